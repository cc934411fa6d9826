"""Search for the partition with the most evidence under a full table of affinities.

Such groups need not keep to themselves: their members are alike in whom they are tied to. The
search starts from too many groups, and in turn merges some and moves people (Peixoto, 2014).
"""

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.couplings import PRIOR_TIES
from coterie.mixture.couplings.affinities import Cells, Tally
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.communities import renumbered
from coterie.mixture.couplings.labels import Relabelling
from coterie.numerics.arrays import Floats, Integers

# All set by trial on planted graphs. A round merges away at most one group in so many, and the
# search ends after so many rounds without a new best.
_MERGED_ONE_IN, _PATIENCE = 5, 2
_DRAWN_SWEEPS, _GREEDY_SWEEPS, _POWER_STEPS = 4, 2, 50


def two_sided(ties: Channels, labels: Integers, rng: np.random.Generator) -> Integers:
    """Cut each community into the two sides that have most ties between them."""
    entries = ties.adjacency.tocoo()
    inside = entries.data * (labels[entries.row] == labels[entries.col])
    within = csr_array((inside, (entries.row, entries.col)), entries.shape)
    side, degree = rng.normal(size=len(labels)), np.maximum(within.sum(axis=1), 1)
    for _ in range(_POWER_STEPS):
        side = (side - within @ side / degree) / 2
    return renumbered(2 * labels + (side > 0))


def roles(ties: Channels, labels: Integers, most: int, rng: np.random.Generator) -> Integers:
    """The best partition, into at most `most` groups, on the way down from these."""
    best, evidence, waited = np.zeros_like(labels), -np.inf, 0
    while labels.max() > 0 and waited < _PATIENCE:
        labels = _settled(ties, labels, rng)
        tally = Tally.of(ties, labels, planted=False)
        if len(tally.members) <= most:
            waited += 1
            if tally.evidence > evidence:
                best, evidence, waited = labels, tally.evidence, 0
        labels = renumbered(_merges(tally, most)[labels])
    return best


def _settled(ties: Channels, labels: Integers, rng: np.random.Generator) -> Integers:
    for sweep in range(_DRAWN_SWEEPS + _GREEDY_SWEEPS):
        labels = renumbered(labels)
        tally = Tally.of(ties, labels, planted=False)
        moves = Relabelling(ties, tally.affinities(), False, np.log(tally.members)[None])
        moves.sweep(labels, rng if sweep < _DRAWN_SWEEPS else None)
    return renumbered(labels)


def _merges(tally: Tally, most: int) -> Integers:
    """Each group's new number, after joining the pairs whose rows of ties are most alike."""
    ties, members, groups = tally.ties, tally.members, len(tally.members)
    seen = np.hstack(list(tally.pairs))
    by_chance = np.hstack(
        list((ties.ends[:, None] * tally.shares)[..., None] * tally.shares[ties.mirror, None])
    )

    def worth(seen: Floats, by_chance: Floats, members: Floats) -> Floats:
        rows = Cells(seen, by_chance, PRIOR_TIES, 1.0).evidence.sum(axis=1)
        return np.asarray(rows + members * np.log(members))

    apart, gains = worth(seen, by_chance, members), np.full((groups, groups), -np.inf)
    for one in range(1, groups):
        together = worth(*(own[:one] + own[one] for own in (seen, by_chance, members)))
        gains[one, :one] = together - apart[:one] - apart[one]
    joined = np.arange(groups)
    for merge in range(max(groups // _MERGED_ONE_IN, 1)):
        if merge and (groups - merge == most or (gains.max() < 0 and groups - merge < most)):
            break
        lost, kept = np.unravel_index(gains.argmax(), gains.shape)
        joined[lost] = kept
        gains[[lost, kept]] = gains[:, [lost, kept]] = -np.inf
    return joined
