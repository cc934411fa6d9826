"""Ties in the sampler. They join people, so they cannot be scored one person at a time."""

from math import lgamma, log
from typing import NamedTuple

import numpy as np

from coterie.models.groups.evidence import Floats, Ties
from coterie.models.groups.sampling.kinds.kind import DRAW, Integers, Random
from coterie.numerics.native import ZERO, inlined, inner

_STRENGTH = Ties.STRENGTH


class Network(NamedTuple):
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


def network_of(ties: Ties | None, slots: int) -> Network:
    if ties is None:
        starts, others, reach, slots = np.zeros(0), np.zeros(0), np.zeros(0), 0
    else:
        starts, others = ties.linked.indptr, ties.linked.indices
        reach = ties.degrees / np.sqrt(max(ties.degrees.sum(), 1))
    rows = starts.astype(np.int64), others.astype(np.int64), reach
    squares = np.zeros((slots, slots)), np.ones((slots, slots)), np.zeros((slots, slots))
    return Network(*rows, np.zeros((2, slots)), *squares, np.zeros(slots))


@inner
def _tally(network: Network, labels: Integers, lowest: int, end: int) -> None:
    """Count every group's mass, and the links of the groups lowest..end."""
    for group in range(len(network.load)):
        network.mass[0, group] = network.mass[1, group] = 0.0
        for own in range(lowest, end):
            network.links[own, group] = 0.0
    for person in range(len(labels)):
        group, reach = labels[person], network.reach[person]
        network.mass[0, group] += reach
        network.mass[1, group] += reach * reach
        if lowest <= group < end:
            for tie in range(network.starts[person], network.starts[person + 1]):
                network.links[group, labels[network.others[tie]]] += 1


@inlined
def _shape_and_rate(network: Network, one: int, other: int) -> tuple[float, float]:
    """Of the gamma posterior of two groups' affinity."""
    links, expected = network.links[one, other], network.mass[0, one] * network.mass[0, other]
    if one == other:
        links, expected = links / 2, max(expected - network.mass[1, one], 0.0) / 2
    return _STRENGTH + links, _STRENGTH + expected


@inner
def log_evidence(network: Network, labels: Integers) -> float:
    """Of the ties given the groups, with affinities integrated out."""
    _tally(network, labels, ZERO, len(network.load))
    total = 0.0
    for one in range(len(network.load)):
        for other in range(one + 1):
            if network.mass[0, one] and network.mass[0, other]:
                shape, rate = _shape_and_rate(network, one, other)
                total += lgamma(shape) - shape * log(rate)
                total -= lgamma(_STRENGTH) - _STRENGTH * log(_STRENGTH)
    return total


@inner
def set_affinities(
    network: Network, rng: Random, labels: Integers, lowest: int, end: int, mode: int
) -> None:
    """Draw those of the groups lowest..end with every group before `end`, or take their means."""
    _tally(network, labels, lowest, end)
    for one in range(lowest, end):
        for other in range(one + 1):
            shape, rate = _shape_and_rate(network, one, other)
            value = max(rng.standard_gamma(shape) if mode == DRAW else shape, 1e-30) / rate
            network.affinity[one, other] = network.affinity[other, one] = value
            network.log_affinity[one, other] = network.log_affinity[other, one] = log(value)
    for one in range(lowest, end):
        network.load[one] = 0.0
        for other in range(end):
            network.load[one] += network.affinity[one, other] * network.mass[0, other]


@inlined
def log_likelihood(network: Network, labels: Integers, person: int, group: int) -> float:
    """Of a person's ties if they were in `group`, given everyone else's."""
    reach = network.reach[person]
    total = -reach * (network.load[group] - reach * network.affinity[group, labels[person]])
    for tie in range(network.starts[person], network.starts[person + 1]):
        total += network.log_affinity[group, labels[network.others[tie]]]
    return float(total)


@inlined
def shift(network: Network, person: int, old: int, new: int, groups: int) -> None:
    for group in range(groups):
        change = network.affinity[group, new] - network.affinity[group, old]
        network.load[group] += network.reach[person] * change
