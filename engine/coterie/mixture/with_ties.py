"""Fit a study with its ties and without, and decide whether to use them."""

from dataclasses import dataclass, replace

from coterie.mixture.couplings.block_search import BlockSearch
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.coupled import CoupledFit
from coterie.mixture.e_step import Patterns
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.families.fixed import Fixed
from coterie.mixture.families.utility import Utility
from coterie.mixture.fit import Fit
from coterie.mixture.model import Mixture
from coterie.mixture.posterior import Posterior, TieGain
from coterie.mixture.search import Population, pilot_of
from coterie.mixture.selection import ModelSelection, with_people
from coterie.numerics.arrays import Floats, softmax_and_logsumexp

# Chosen by hand. Fewer ties than this are never called noise: the fit could not tell.
_ENOUGH_TIES = 100


@dataclass(frozen=True)
class TieComparison:
    """`gain` is None if ties are the only evidence."""

    selection: ModelSelection
    mixture: Mixture
    population: Population
    untied: list[Fit]
    tied: list[CoupledFit]
    gain: TieGain | None
    use_ties: bool

    @classmethod
    def of(
        cls, selection: ModelSelection, mixture: Mixture, ties: Channels, warm: Floats | None
    ) -> "TieComparison":
        """Unless `use` names them, ties that are noise or spoil forecasts of choices are left."""
        population = Population.of(mixture, selection.job)
        population = replace(population, n=float((mixture.observed() | (ties.degree > 0)).sum()))
        untied = selection.fits(population) if mixture.observed().any() else []
        without = selection.best(population, untied) if untied else None
        structured = mixture.variant(without.structure) if without else mixture
        search = BlockSearch(structured, ties, selection.prior, selection.job)

        def fit(groups: int) -> CoupledFit:
            known = [mixture.memberships(one.parameters) for one in untied if one.groups == groups]
            return search.fit(groups, known if warm is None else [warm, *known])

        tied = selection.each_size(population, fit)
        if without is None:
            return cls(selection, mixture, population, untied, tied, None, True)
        best = selection.best(population, tied)
        alone = softmax_and_logsumexp(mixture.log_joint(without.parameters)[0], axis=0)[1]
        gain = TieGain.of(best.predictive(mixture) - alone, best.n_free - without.n_free)
        # Ties that say nothing add 0 to the log-likelihood, so the two criteria compare.
        saved = selection.criterion(population, without) - selection.criterion(population, best)
        noise = saved <= 1 and ties.adjacency.nnz >= 2 * _ENOUGH_TIES
        has_choices = mixture.find(DirichletMultinomial) or mixture.find(Utility)
        spoil = gain.hurt and without.groups > 1 and has_choices
        use_ties = bool(selection.settings.use) or gain.helped or not (noise or spoil)
        return cls(selection, mixture, population, untied, tied, gain, use_ties)

    def posterior(self) -> Posterior:
        if self.use_ties:
            return coupled_posterior(self.selection, self.mixture, self.population, self.tied)
        return with_people(self.selection.posterior(self.population, self.untied), self.mixture)


def coupled_posterior(
    selection: ModelSelection, mixture: Mixture, population: Population, fits: list[CoupledFit]
) -> Posterior:
    """Of the best fit. The bootstrap takes what couplings say of each person as known."""
    best = selection.best(population, fits)
    pilot = population.pilot.including(Fixed((), best.log_field[pilot_of(len(mixture))]))
    population = replace(population, pilot=pilot, patterns=Patterns.of(pilot))
    return with_people(selection.posterior(population, fits), mixture, best.memberships)
