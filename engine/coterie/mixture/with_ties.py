"""Fit a study with its ties and without, and decide whether to use them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr

from coterie.mixture.couplings.block_model import MOST_BLOCKS
from coterie.mixture.couplings.block_search import BlockFit, BlockSearch, occam_of_sizes
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.checking import checked
from coterie.mixture.couplings.coupled import CoupledFit
from coterie.mixture.couplings.labels import Relabelling
from coterie.mixture.couplings.partition import find_partition, plainest
from coterie.mixture.e_step import Patterns
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.families.fixed import Fixed
from coterie.mixture.families.utility import Utility
from coterie.mixture.fit import Fit
from coterie.mixture.model import Mixture
from coterie.mixture.params import TIES
from coterie.mixture.posterior import Posterior, TieGain
from coterie.mixture.search import Population, pilot_of
from coterie.mixture.selection import ModelSelection, with_people
from coterie.numerics.arrays import Floats, softmax_and_logsumexp

# Chosen by hand. Fewer ties than this are never called noise: the fit could not tell.
_ENOUGH_TIES = 100
# Chosen by hand. Fitting goes so far past the best number of groups. A partition is taken as it is
# if the fit from it leaves less doubt than this, in nats for each person with ties.
_PATIENCE, _CLEAR = 2, 0.25


@dataclass(frozen=True)
class TieComparison:
    """`ties` are in the layers that were worth keeping. `gain` is None if they are all there is."""

    selection: ModelSelection
    mixture: Mixture
    population: Population
    ties: Channels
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
        tied = _fits(selection, population, mixture, search, untied, warm)
        best = selection.best(population, tied)
        if (plainer := plainest(ties, best.memberships.argmax(axis=1), best.planted)) is not ties:
            ties = plainer
            tied = _fits(selection, population, mixture, replace(search, ties=ties), untied, warm)
            best = selection.best(population, tied)
        if without is None:
            return cls(selection, mixture, population, ties, untied, tied, None, True)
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
        return cls(selection, mixture, population, ties, untied, tied, gain, use_ties)

    def posterior(self) -> Posterior:
        selection, population = self.selection, self.population
        if not self.use_ties:
            return with_people(selection.posterior(population, self.untied), self.mixture)
        best, mixture, fits = selection.best(population, self.tied), self.mixture, self.tied
        if best.groups > 1:
            own = mixture.variant(best.structure).log_joint(best.parameters)[0].T
            tables = self.ties.by_channel(best.parameters[TIES])
            moves = Relabelling(self.ties, tables, best.planted, np.ascontiguousarray(own))
            mended = replace(best, memberships=checked(moves, best.memberships, selection.job))
            fits = [mended if fit is best else fit for fit in fits]
        return replace(coupled_posterior(selection, mixture, population, fits), ties=self.ties)


def _fits(
    selection: ModelSelection,
    population: Population,
    mixture: Mixture,
    search: BlockSearch,
    untied: Sequence[Fit],
    warm: Floats | None,
) -> list[BlockFit]:
    """The fit from the network's own partition, and one for each number of groups worth a try.

    A partition misses groups that show only faintly, or only together with other evidence.
    """
    settings, fewest = selection.settings, selection.group_prior.fewest
    partition = find_partition(search.ties, selection.job, settings.max, settings.affinities)
    fits: dict[int, BlockFit] = {}
    if partition.groups >= max(fewest, 2):
        fits[partition.groups] = search.refined(partition)
    leader = fits.get(partition.groups)
    linked = search.ties.degree > 0
    clear = leader and entr(leader.memberships[linked]).sum() < _CLEAR * linked.sum()
    whole_table = not selection.prior and settings.max is not None
    # Other evidence gets its say on every number of groups up to one past its own best.
    heard = selection.best(population, untied).groups + 1 if untied else 1

    def worth_trying(groups: int, best: BlockFit) -> bool:
        if whole_table or groups <= min(heard, best.groups + _PATIENCE):
            return True
        if best is leader and (clear or groups > MOST_BLOCKS):
            return False
        return best.groups < groups <= best.groups + (1 if best is leader else _PATIENCE)

    most = settings.max or max(selection.group_prior.most, partition.groups + 1)
    for groups in range(fewest, most + 1):
        if groups > fewest and not worth_trying(
            groups, selection.best(population, [*fits.values()])
        ):
            continue
        form = settings.affinities
        if leader and groups >= leader.groups:
            form = "planted" if leader.planted else "full"
        known = [
            mixture.variant(one.structure).memberships(one.parameters)
            for one in untied
            if one.groups == groups
        ]
        fit = search.fit(
            groups, form, known if warm is None else [warm, *known], fits.get(groups - 1)
        )
        fits[groups] = selection.best(population, [fits.get(groups, fit), fit])
    return [fits[groups] for groups in sorted(fits)]


def coupled_posterior(
    selection: ModelSelection, mixture: Mixture, population: Population, fits: Sequence[CoupledFit]
) -> Posterior:
    """Of the best fit. The bootstrap takes what couplings say of each person as known."""
    best = selection.best(population, fits)
    pilot = population.pilot.including(Fixed((), best.log_field[pilot_of(len(mixture))]))
    population = replace(population, pilot=pilot, patterns=Patterns.of(pilot))
    return with_people(selection.posterior(population, fits), mixture, best.memberships)
