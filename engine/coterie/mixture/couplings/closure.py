"""Triadic closure: ties that friends of friends make, which say nothing new about groups.

The block model takes every tie for an independent witness. A network shows that they are not by
having more triangles than its groups explain. Compare Peixoto, Physical Review X 12 (2022).
"""

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.couplings.affinities import Tally
from coterie.mixture.couplings.channels import Channels
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.numerics.tiers import sized

_PATHS = 20_000
# Planted block models closed at most 1.2 times the paths that their fits expected, and networks
# grown by closure twice as many or more.
_TOO_MANY = 1.6
# Set by hand. Fewer extra triangles, in all or for each tie, may be chance and do no harm.
_FEWEST_TRIANGLES, _TRIANGLES_A_TIE = 30, 0.03


def closure_rate(
    ties: Channels, labels: Integers, planted: bool, rng: np.random.Generator
) -> float:
    """The share of paths of two ties that a third closes, beyond what these groups explain.

    It is 0 unless the excess is clear and large.
    """
    pairs = ties.collapsed
    starts, far, degree = pairs.starts[0], pairs.far_ends, np.diff(pairs.starts[0])
    first = rng.integers(len(far), size=_PATHS)
    first = first[degree[np.searchsorted(starts, first, "right") - 1] > 1]
    if not len(first):
        return 0.0
    middle = np.searchsorted(starts, first, "right") - 1
    second = (first - starts[middle] + rng.integers(1, degree[middle])) % degree[middle]
    one, other = far[first], far[starts[middle] + second]
    affinity = Tally.of(pairs, labels, planted).cells.affinity[0]
    own, theirs = labels[one], labels[other]
    affinity = affinity[np.where(own == theirs, own, -1)] if planted else affinity[own, theirs]
    expected = np.minimum(affinity * degree[one] * degree[other] / len(far), 1).mean()
    seen = pairs.adjacency[one, other].mean()
    extra = (seen - expected) * (degree @ (degree - 1.0)) / 6
    enough = max(_FEWEST_TRIANGLES, _TRIANGLES_A_TIE * len(far) / 2)
    return float(seen - expected) if seen > _TOO_MANY * expected and extra > enough else 0.0


def without_closures(ties: Channels, rate: float, rng: np.random.Generator) -> Channels:
    """One guess at the ties that came first: in a random order, each that closes no triangle.

    One that does close a triangle is kept as often as chance, and not closure, would have made it.
    """
    pairs = ties.collapsed
    starts, far, degree = pairs.starts[0], pairs.far_ends, np.diff(pairs.starts[0])
    near = np.repeat(np.arange(len(degree)), degree)
    # Each tie is taken from its end with fewer ties, where a common neighbour is sooner found.
    own = np.flatnonzero(degree[near] - 0.5 * (near < far) < degree[far])
    time, closes = np.empty(len(far)), np.zeros(len(own), np.bool_)
    time[own] = time[pairs.reverse[own]] = rng.random(len(own))
    sized(_find_closures, 3 * degree[near[own]].sum())(starts, near, far, time, own, closes)
    chance, kept = degree[near[own]] * degree[far[own]] / len(far), np.empty(len(far), np.bool_)
    kept[own] = kept[pairs.reverse[own]] = ~closes | (
        rng.random(len(own)) < chance / (chance + rate)
    )
    return ties.only(csr_array((kept, far, starts), pairs.adjacency.shape))


def _find_closures(
    starts: Integers, near: Integers, far: Integers, time: Floats, ties: Integers, closes: Mask
) -> None:
    """Mark each of these entries that is the latest tie of some triangle."""
    for place in range(len(ties)):
        tie = ties[place]
        for entry in range(starts[near[tie]], starts[near[tie] + 1]):
            if time[entry] < time[tie] and not closes[place]:
                low, high = starts[far[tie]], starts[far[tie] + 1] - 1
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if far[middle] < far[entry] else (low, middle)
                closes[place] = far[low] == far[entry] and time[low] < time[tie]
