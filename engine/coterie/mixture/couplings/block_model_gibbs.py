"""Gibbs updates of the block model, for one undirected channel in which every tie counts once."""

from math import lgamma, log
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.couplings import PRIOR_TIES
from coterie.mixture.mcmc.kernels import DRAW, Random
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import ZERO, inlined, inner


class TieState(NamedTuple):
    """Without ties, `reach` is empty.

    reach: each degree over the root of all ends, so that a pair expects the product of theirs.
    mass: (2, groups), the sums of the members' reach and of its square.
    links: (groups, groups), the ends that each group has in each other, or in itself.
    load: (groups,), the ties that a member would expect for each unit of their reach.
    """

    starts: Integers
    others: Integers
    reach: Floats
    mass: Floats
    links: Floats
    affinity: Floats
    log_affinity: Floats
    load: Floats


def tie_state(adjacency: csr_array | None, slots: int) -> TieState:
    if adjacency is None:
        starts, others, reach, slots = np.zeros(0), np.zeros(0), np.zeros(0), 0
    else:
        starts, others = adjacency.indptr, adjacency.indices
        reach = np.diff(starts) / np.sqrt(max(adjacency.nnz, 1))
    rows = starts.astype(np.int64), others.astype(np.int64), reach
    squares = np.zeros((slots, slots)), np.ones((slots, slots)), np.zeros((slots, slots))
    return TieState(*rows, np.zeros((2, slots)), *squares, np.zeros(slots))


@inner
def _count_links(ties: TieState, labels: Integers, lowest: int, end: int) -> None:
    """Count every group's mass, and the links of the groups lowest..end."""
    for group in range(len(ties.load)):
        ties.mass[0, group] = ties.mass[1, group] = 0.0
        for own in range(lowest, end):
            ties.links[own, group] = 0.0
    for person in range(len(labels)):
        group, reach = labels[person], ties.reach[person]
        ties.mass[0, group] += reach
        ties.mass[1, group] += reach * reach
        if lowest <= group < end:
            for tie in range(ties.starts[person], ties.starts[person + 1]):
                ties.links[group, labels[ties.others[tie]]] += 1


@inlined
def _shape_and_rate(ties: TieState, one: int, other: int) -> tuple[float, float]:
    """Of the gamma posterior of two groups' affinity."""
    links, expected = ties.links[one, other], ties.mass[0, one] * ties.mass[0, other]
    if one == other:
        links, expected = links / 2, max(expected - ties.mass[1, one], 0.0) / 2
    return PRIOR_TIES + links, PRIOR_TIES + expected


@inner
def log_evidence(ties: TieState, labels: Integers) -> float:
    """Of the ties given the groups, with affinities integrated out."""
    _count_links(ties, labels, ZERO, len(ties.load))
    total = 0.0
    for one in range(len(ties.load)):
        for other in range(one + 1):
            if ties.mass[0, one] and ties.mass[0, other]:
                shape, rate = _shape_and_rate(ties, one, other)
                total += lgamma(shape) - shape * log(rate)
                total -= lgamma(PRIOR_TIES) - PRIOR_TIES * log(PRIOR_TIES)
    return total


@inner
def set_affinities(
    ties: TieState, rng: Random, labels: Integers, lowest: int, end: int, mode: int
) -> None:
    """Draw those of the groups lowest..end with every group before `end`, or take their means."""
    _count_links(ties, labels, lowest, end)
    for one in range(lowest, end):
        for other in range(one + 1):
            shape, rate = _shape_and_rate(ties, one, other)
            value = max(rng.standard_gamma(shape) if mode == DRAW else shape, 1e-30) / rate
            ties.affinity[one, other] = ties.affinity[other, one] = value
            ties.log_affinity[one, other] = ties.log_affinity[other, one] = log(value)
    for one in range(lowest, end):
        ties.load[one] = 0.0
        for other in range(end):
            ties.load[one] += ties.affinity[one, other] * ties.mass[0, other]


@inlined
def log_likelihood(ties: TieState, labels: Integers, person: int, group: int) -> float:
    """Of a person's ties if they were in `group`, given everyone else's."""
    reach = ties.reach[person]
    total = -reach * (ties.load[group] - reach * ties.affinity[group, labels[person]])
    for tie in range(ties.starts[person], ties.starts[person + 1]):
        total += ties.log_affinity[group, labels[ties.others[tie]]]
    return float(total)


@inlined
def shift(ties: TieState, person: int, old: int, new: int, groups: int) -> None:
    for group in range(groups):
        change = ties.affinity[group, new] - ties.affinity[group, old]
        ties.load[group] += ties.reach[person] * change
