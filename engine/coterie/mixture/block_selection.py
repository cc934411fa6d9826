"""Which numbers of groups to fit where there are ties.

The network's own partition gives one at a stroke. It misses groups that show only faintly, or only
together with other evidence, so where those may be, the usual steps up are taken too.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import entr

from coterie.mixture.couplings.affinities import Tally
from coterie.mixture.couplings.block_search import BlockFit, BlockSearch
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.partition import find_partition
from coterie.mixture.search import Population
from coterie.mixture.selection import ModelSelection
from coterie.numerics.arrays import Floats, Integers

# Set by trial on planted graphs, for time. Each row has the most ends of ties times groups, and the
# doubt, in nats a person, above which more groups are tried than the partition has.
_WORTH_MORE_FITS = ((1_000_000, 0.12), (20_000_000, 0.3))
# Among more groups than this, the extra fits took longest and in no trial did better.
_MOST_TO_ADD_TO = 40
# Set by hand. Hubs are at most this share of people, and chance gives two of them so many ties.
# If the others have less affinity than the last for each other, the network has two modes.
_MOST_HUBS, _HUB_PAIR, _ONE_MODE = 0.05, 0.2, 0.5


def block_fits(
    selection: ModelSelection,
    population: Population,
    search: BlockSearch,
    known: Sequence[Floats],
    heard: int,
) -> list[BlockFit]:
    """`known` memberships are starts. Other evidence is `heard` on up to so many groups."""
    settings, prior = selection.settings, selection.group_prior
    partition = find_partition(search.ties, selection.job, settings.max, settings.affinities)
    leader = search.refined(partition) if partition.groups >= max(prior.fewest, 2) else None
    fits: dict[int, BlockFit] = {}

    def fit(groups: int) -> BlockFit:
        if groups not in fits:
            form = settings.affinities
            if leader and groups >= leader.groups:
                form = "planted" if leader.planted else "full"
            fits[groups] = search.fit(groups, form, known, fits.get(groups - 1))
            if leader and groups == leader.groups:
                fits[groups] = selection.best(population, [leader, fits[groups]])
        return fits[groups]

    def step_up(fewest: int, most: int) -> None:
        within = replace(prior, fewest=fewest, most=max(most, fewest))
        replace(selection, group_prior=within).each_size(population, fit)

    if leader is None or (settings.method == "em" and settings.max):
        step_up(prior.fewest, prior.most)
    else:
        if heard > 1 or prior.fewest == 1:
            step_up(prior.fewest, min(heard, prior.most))
        fits.setdefault(leader.groups, leader)
        best = selection.best(population, [*fits.values()])
        more = _in_doubt(search.ties, best) or (best is not leader and best.groups >= heard)
        # Where ties echo each other, more groups would only soak up the triangles.
        if more and not search.closure(best):
            step_up(best.groups, prior.most)
    found = without_empty_groups(selection, population, search, [*fits.values()])
    if selection.prior and prior.fewest == 1 and heard <= 2:
        labels = selection.best(population, found).memberships.argmax(axis=1)
        if _only_hubs(search.ties.collapsed, labels):
            return [fit(1)]
    return found


def without_empty_groups(
    selection: ModelSelection,
    population: Population,
    search: BlockSearch,
    found: Sequence[BlockFit],
    mend: Callable[[BlockFit], BlockFit] = lambda fit: fit,
) -> list[BlockFit]:
    """In the best fit, once it is mended, each group is someone's likeliest, if `min` allows.

    Any other group only led the rest to a better optimum. `em` keeps such a fit in its table.
    """
    fits, fewest = {fit.groups: fit for fit in found}, selection.group_prior.fewest
    while True:
        best = mend(selection.best(population, [*fits.values()]))
        fits[best.groups], occupied = best, np.unique(best.memberships.argmax(axis=1))
        if best.groups in (len(occupied), fewest) or best.empty:
            return [fits[groups] for groups in sorted(fits)]
        fits[best.groups] = replace(best, empty=True)
        if selection.prior and len(occupied) >= fewest:
            fewer = search.among(occupied, fits.pop(best.groups))
            fits[fewer.groups] = selection.best(population, [fits.get(fewer.groups, fewer), fewer])


def _only_hubs(ties: Channels, labels: Integers) -> bool:
    """Whether these groups only set a few hubs apart, for the repeated ties that they lack.

    The model expects several ties between two hubs, and a pair is never counted twice.
    """
    apart = labels != np.bincount(labels).argmax()
    if not 0 < apart.mean() <= _MOST_HUBS:
        return False
    among_rest, among_hubs = (
        Tally.of(ties, apart.astype(np.int64), False).affinities()[0].diagonal()
    )
    by_chance = np.median(ties.degree[apart]) ** 2 / ties.ends[0]
    return bool(by_chance > _HUB_PAIR and among_hubs < 1 and among_rest > _ONE_MODE)


def _in_doubt(ties: Channels, fit: BlockFit) -> bool:
    work, linked = len(ties.far_ends) * fit.groups, ties.degree > 0
    doubt = entr(fit.memberships).sum(axis=1)[linked].mean()
    few = fit.groups <= _MOST_TO_ADD_TO
    return few and any(work <= most and doubt > least for most, least in _WORTH_MORE_FITS)
