"""The kernels of the sampler: single changes, changes of whole clusters, and swaps of heat."""

import math
from typing import NamedTuple

import numpy as np

from coterie.mrf.graph import NEIGHBOUR, SIDE, Graph
from coterie.numerics.arrays import Flags, Reals, Wholes
from coterie.numerics.jit import kernel


class Target(NamedTuple):
    """tables: (sides, K, K) finite log weights, by the neighbour's type and then one's own.

    place: for each slot, as in `Readings` at the first person of an edge, and -1 at the second.
    symmetries: (S, K) permutations of the types under which the tables may be alike.
    """

    graph: Graph
    logs: Reals
    tables: Reals
    place: Wholes
    relations: Wholes
    symmetries: Wholes


class Tally(NamedTuple):
    """Sums over scans, of the coldest level but for `refusals`, between each level and the next."""

    marginals: Reals
    chances: Reals
    refusals: Reals
    best: Wholes


@kernel
def score(target: Target, types: Wholes) -> float:
    graph, total = target.graph, 0.0
    for person in range(len(types)):
        total += target.logs[person, types[person]]
        for slot in range(graph.begin[person], graph.end[person]):
            theirs = types[graph.slots[slot, NEIGHBOUR]]
            total += target.tables[graph.slots[slot, SIDE], theirs, types[person]] / 2
    return total


@kernel
def _redraw(
    target: Target, types: Wholes, cold: float, tally: Tally, counts: bool, rng: np.random.Generator
) -> None:
    """Draw each person's type given the rest. The chances drawn from are what is counted."""
    graph, tables, count = target.graph, target.tables, target.logs.shape[1]
    weights = np.empty(count)
    for person in range(len(types)):
        for own in range(count):
            weights[own] = target.logs[person, own]
        for slot in range(graph.begin[person], graph.end[person]):
            side, theirs = graph.slots[slot, SIDE], types[graph.slots[slot, NEIGHBOUR]]
            for own in range(count):
                weights[own] += tables[side, theirs, own]
        top, total = -math.inf, 0.0
        for own in range(count):
            top = max(top, weights[own])
        for own in range(count):
            weights[own] = math.exp(cold * (weights[own] - top))
            total += weights[own]
        left = rng.random() * total
        for own in range(count):
            if weights[own] > 0 and left >= 0:
                types[person] = own
                left -= weights[own]
        if counts:
            for own in range(count):
                tally.marginals[person, own] += weights[own] / total
            for slot in range(graph.begin[person], graph.end[person]):
                place, theirs = target.place[slot], types[graph.slots[slot, NEIGHBOUR]]
                for own in range(count if place >= 0 else 0):
                    relation = target.relations[place & 1, own, theirs]
                    tally.chances[place >> 1, relation] += weights[own] / total


@kernel
def _permute_cluster(
    target: Target,
    types: Wholes,
    cold: float,
    members: Wholes,
    inside: Flags,
    rng: np.random.Generator,
) -> int:
    """Wolff's move for any tables: permute the types of people who hold each other in place.

    A neighbour joins by how much better the pair fares moving together than apart. That bond is
    the same for the move back, so only the cluster's rim enters the Hastings ratio.
    """
    graph, tables, count = target.graph, target.tables, target.logs.shape[1]
    seed = int(rng.random() * len(types))
    forth, back = np.arange(count), np.arange(count)
    if len(target.symmetries) and rng.random() < 0.7:
        symmetry = int(rng.random() * len(target.symmetries))
        for own in range(count):
            forth[own] = target.symmetries[symmetry, own]
    else:
        other = (types[seed] + 1 + int(rng.random() * (count - 1))) % count
        forth[types[seed]], forth[other] = other, types[seed]
    for own in range(count):
        back[forth[own]] = own

    def bond(side: int, own: int, theirs: int, to: Wholes) -> float:
        together = min(tables[side, theirs, own], tables[side, to[theirs], to[own]])
        apart = max(tables[side, theirs, to[own]], tables[side, to[theirs], own])
        return float(max(together - apart, 0.0))

    members[0], inside[seed] = seed, True
    size, grown, gain = 1, 0, 0.0
    while grown < size:
        person = members[grown]
        grown += 1
        for slot in range(graph.begin[person], graph.end[person]):
            neighbour = graph.slots[slot, NEIGHBOUR]
            if not inside[neighbour]:
                hold = bond(graph.slots[slot, SIDE], types[person], types[neighbour], forth)
                if hold > 0 and rng.standard_exponential() < cold * hold:
                    members[size], inside[neighbour] = neighbour, True
                    size += 1
    for member in range(size):
        person = members[member]
        old, new = types[person], forth[types[person]]
        gain += target.logs[person, new] - target.logs[person, old]
        for slot in range(graph.begin[person], graph.end[person]):
            side, neighbour = graph.slots[slot, SIDE], graph.slots[slot, NEIGHBOUR]
            theirs = types[neighbour]
            if inside[neighbour]:
                gain += (tables[side, forth[theirs], new] - tables[side, theirs, old]) / 2
            else:
                gain += tables[side, theirs, new] - tables[side, theirs, old]
                gain += bond(side, old, theirs, forth) - bond(side, new, theirs, back)
    accepted = rng.standard_exponential() > -cold * gain
    for member in range(size):
        inside[members[member]] = False
        if accepted:
            types[members[member]] = forth[types[members[member]]]
    return size


@kernel
def scan(
    target: Target,
    states: Wholes,
    colds: Reals,
    clusters: int,
    scans: int,
    tally: Tally,
    rng: np.random.Generator,
) -> int:
    """Non-reversible parallel tempering (Syed and others, 2022); the last level is the coldest.

    Returns how many people were in the clusters of that level.
    """
    levels, size = states.shape
    members, inside = np.empty(size, np.int64), np.zeros(size, np.bool_)
    scores, best, moved = np.empty(levels), score(target, tally.best), 0
    for turn in range(scans):
        for level in range(levels):
            types, coldest = states[level], level == levels - 1
            for _ in range(clusters):
                moved += coldest * _permute_cluster(
                    target, types, colds[level], members, inside, rng
                )
            _redraw(target, types, colds[level], tally, coldest, rng)
            scores[level] = score(target, types)
            if scores[level] > best:
                best = scores[level]
                for person in range(size):
                    tally.best[person] = types[person]
        for level in range(levels - 1):
            gain = (colds[level + 1] - colds[level]) * (scores[level] - scores[level + 1])
            chance = math.exp(min(gain, 0.0))
            tally.refusals[level] += 1 - chance
            if (level + turn) % 2 and rng.random() < chance:
                for person in range(size):
                    hotter, colder = states[level, person], states[level + 1, person]
                    states[level, person], states[level + 1, person] = colder, hotter
    return moved
