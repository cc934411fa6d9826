"""Fit a study with its ties and without, and decide whether to use them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from coterie.mixture.block_selection import block_fits, without_empty_groups
from coterie.mixture.couplings.block_model import MOST_BLOCKS
from coterie.mixture.couplings.block_search import BlockFit, BlockSearch, occam_of_sizes
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.coupled import CoupledFit
from coterie.mixture.couplings.partition import plainest
from coterie.mixture.e_step import Patterns
from coterie.mixture.echoes import Echoes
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
    """`search` has the ties that were worth keeping. `gain` is None if they are all there is."""

    selection: ModelSelection
    mixture: Mixture
    population: Population
    search: BlockSearch
    echoes: Echoes | None
    untied: list[Fit]
    tied: list[BlockFit]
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
        search = BlockSearch(structured, ties, selection.prior, population.n, selection.job)
        known = [mixture.variant(one.structure).memberships(one.parameters) for one in untied]
        known += [] if warm is None else [warm]
        # Other evidence gets its say on every number of groups up to one past its own best.
        heard = without.groups + 1 if without else 1
        fits = partial(block_fits, selection, population, known=known, heard=heard)
        best = selection.best(population, tied := fits(search))
        if (plainer := plainest(ties, best.memberships.argmax(axis=1), best.planted)) is not ties:
            search = replace(search, ties=plainer)
            best = selection.best(population, tied := fits(search))
        if echoes := Echoes.of(search, best, bool(selection.settings.max or without)):
            search = echoes.search()
            best = selection.best(population, tied := fits(search))
        found = selection, mixture, population, search, echoes, untied, tied
        if without is None:
            return cls(*found, None, True)
        alone = softmax_and_logsumexp(structured.log_joint(without.parameters)[0], axis=0)[1]
        gain = TieGain.of(best.predictive(structured) - alone, best.n_free - without.n_free)
        # Ties that say nothing add 0 to the log-likelihood, so the two criteria compare.
        saved = selection.criterion(population, without) - selection.criterion(population, best)
        # The shares' parameters must cost the same on both sides.
        occam, sizes = occam_of_sizes(mixture, without.members)
        saved += selection.criterion(population, replace(best, occam=occam, integrated=sizes))
        saved -= selection.criterion(population, replace(best, occam=0.0, integrated=0))
        noise = saved <= 1 and ties.adjacency.nnz >= 2 * _ENOUGH_TIES
        has_choices = mixture.find(DirichletMultinomial) or mixture.find(Utility)
        spoil = gain.hurt and without.groups > 1 and has_choices
        use_ties = bool(selection.settings.use) or gain.helped or not (noise or spoil)
        return cls(*found, gain, use_ties)

    def posterior(self) -> Posterior:
        selection, population = self.selection, self.population
        if not self.use_ties:
            return with_people(selection.posterior(population, self.untied), self.mixture)
        fits = without_empty_groups(selection, population, self.search, self.tied, self._mended)
        posterior = coupled_posterior(selection, self.mixture, population, fits)
        return replace(posterior, ties=self.search.ties)

    def _mended(self, fit: BlockFit) -> BlockFit:
        fit = self.search.checked(fit)
        return replace(fit, memberships=self.echoes.averaged(fit)) if self.echoes else fit


def coupled_posterior(
    selection: ModelSelection, mixture: Mixture, population: Population, fits: Sequence[CoupledFit]
) -> Posterior:
    """Of the best fit. The bootstrap takes what couplings say of each person as known."""
    best = selection.best(population, fits)
    # The shares of many groups, if nothing else is fitted, are not worth a bootstrap of everyone.
    if best.groups <= MOST_BLOCKS or len(mixture.families) > 1:
        pilot = population.pilot.including(Fixed((), best.log_field[pilot_of(len(mixture))]))
        population = replace(population, pilot=pilot, patterns=Patterns.of(pilot))
    return with_people(selection.posterior(population, fits), mixture, best.memberships)
