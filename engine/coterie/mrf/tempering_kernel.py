"""The kernels of the sampler: Gibbs sweeps, Wolff cluster moves, and swaps between replicas."""

import math
from typing import NamedTuple

import numpy as np

from coterie.mrf.graph import NEIGHBOUR, SIDE, Adjacency
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.numerics.jit import kernel

# Of cluster moves, those that try a symmetry; the rest swap two states. Tuned by hand, for mixing.
_SYMMETRY_SHARE = 0.7


class Target(NamedTuple):
    """tables: (sides, K, K) finite log weights, by the neighbour's state and then one's own.

    place: for each slot, as in `RelationSums` at the first node of an edge, and -1 at the second.
    symmetries: (S, K) permutations of the states under which the tables may be alike.
    """

    graph: Adjacency
    log_potentials: Floats
    tables: Floats
    place: Integers
    relations: Integers
    symmetries: Integers


class Tally(NamedTuple):
    """Sums over scans at the coldest level; `rejections` are of swaps with each next level."""

    marginals: Floats
    relation_marginals: Floats
    rejections: Floats
    best: Integers


@kernel
def log_weight_of(target: Target, assignment: Integers) -> float:
    graph, total = target.graph, 0.0
    for node in range(len(assignment)):
        total += target.log_potentials[node, assignment[node]]
        for slot in range(graph.begin[node], graph.end[node]):
            theirs = assignment[graph.slots[slot, NEIGHBOUR]]
            total += target.tables[graph.slots[slot, SIDE], theirs, assignment[node]] / 2
    return total


@kernel
def _gibbs_sweep(
    target: Target,
    assignment: Integers,
    beta: float,
    tally: Tally,
    tallied: bool,
    rng: np.random.Generator,
) -> None:
    """Draw each node's state given the rest. Tallying the conditionals is Rao-Blackwellisation."""
    graph, tables, n_states = target.graph, target.tables, target.log_potentials.shape[1]
    weights = np.empty(n_states)
    for node in range(len(assignment)):
        for own in range(n_states):
            weights[own] = target.log_potentials[node, own]
        for slot in range(graph.begin[node], graph.end[node]):
            side, theirs = graph.slots[slot, SIDE], assignment[graph.slots[slot, NEIGHBOUR]]
            for own in range(n_states):
                weights[own] += tables[side, theirs, own]
        top, total = -math.inf, 0.0
        for own in range(n_states):
            top = max(top, weights[own])
        for own in range(n_states):
            weights[own] = math.exp(beta * (weights[own] - top))
            total += weights[own]
        left = rng.random() * total
        for own in range(n_states):
            if weights[own] > 0 and left >= 0:
                assignment[node] = own
                left -= weights[own]
        if tallied:
            for own in range(n_states):
                tally.marginals[node, own] += weights[own] / total
            for slot in range(graph.begin[node], graph.end[node]):
                place, theirs = target.place[slot], assignment[graph.slots[slot, NEIGHBOUR]]
                for own in range(n_states if place >= 0 else 0):
                    relation = target.relations[place & 1, own, theirs]
                    tally.relation_marginals[place >> 1, relation] += weights[own] / total


@kernel
def _wolff_move(
    target: Target,
    assignment: Integers,
    beta: float,
    members: Integers,
    inside: Mask,
    rng: np.random.Generator,
) -> int:
    """Wolff's move for any tables: permute the states of nodes that hold each other in place.

    A neighbour joins by how much better the pair fares moving together than apart. That bond is
    the same for the move back, so only the cluster's rim enters the Hastings ratio.
    """
    graph, tables, n_states = target.graph, target.tables, target.log_potentials.shape[1]
    seed = int(rng.random() * len(assignment))
    forth, back = np.arange(n_states), np.arange(n_states)
    if len(target.symmetries) and rng.random() < _SYMMETRY_SHARE:
        symmetry = int(rng.random() * len(target.symmetries))
        for own in range(n_states):
            forth[own] = target.symmetries[symmetry, own]
    else:
        other = (assignment[seed] + 1 + int(rng.random() * (n_states - 1))) % n_states
        forth[assignment[seed]], forth[other] = other, assignment[seed]
    for own in range(n_states):
        back[forth[own]] = own

    def bond(side: int, own: int, theirs: int, to: Integers) -> float:
        together = min(tables[side, theirs, own], tables[side, to[theirs], to[own]])
        apart = max(tables[side, theirs, to[own]], tables[side, to[theirs], own])
        return float(max(together - apart, 0.0))

    members[0], inside[seed] = seed, True
    size, grown, gain = 1, 0, 0.0
    while grown < size:
        node = members[grown]
        grown += 1
        for slot in range(graph.begin[node], graph.end[node]):
            neighbour = graph.slots[slot, NEIGHBOUR]
            if not inside[neighbour]:
                hold = bond(graph.slots[slot, SIDE], assignment[node], assignment[neighbour], forth)
                if hold > 0 and rng.standard_exponential() < beta * hold:
                    members[size], inside[neighbour] = neighbour, True
                    size += 1
    for member in range(size):
        node = members[member]
        old, new = assignment[node], forth[assignment[node]]
        gain += target.log_potentials[node, new] - target.log_potentials[node, old]
        for slot in range(graph.begin[node], graph.end[node]):
            side, neighbour = graph.slots[slot, SIDE], graph.slots[slot, NEIGHBOUR]
            theirs = assignment[neighbour]
            if inside[neighbour]:
                gain += (tables[side, forth[theirs], new] - tables[side, theirs, old]) / 2
            else:
                gain += tables[side, theirs, new] - tables[side, theirs, old]
                gain += bond(side, old, theirs, forth) - bond(side, new, theirs, back)
    accepted = rng.standard_exponential() > -beta * gain
    for member in range(size):
        inside[members[member]] = False
        if accepted:
            assignment[members[member]] = forth[assignment[members[member]]]
    return size


@kernel
def scan(
    target: Target,
    replicas: Integers,
    betas: Floats,
    clusters: int,
    scans: int,
    tally: Tally,
    rng: np.random.Generator,
) -> int:
    """Non-reversible parallel tempering (Syed and others, 2022); the last level is the coldest.

    `betas` are the levels' inverse temperatures, and `replicas` their assignments.
    Returns how many nodes were in the clusters of that level.
    """
    levels, size = replicas.shape
    members, inside = np.empty(size, np.int64), np.zeros(size, np.bool_)
    log_weights, best, moved = np.empty(levels), log_weight_of(target, tally.best), 0
    for turn in range(scans):
        for level in range(levels):
            assignment, coldest = replicas[level], level == levels - 1
            for _ in range(clusters):
                moved += coldest * _wolff_move(
                    target, assignment, betas[level], members, inside, rng
                )
            _gibbs_sweep(target, assignment, betas[level], tally, coldest, rng)
            log_weights[level] = log_weight_of(target, assignment)
            if log_weights[level] > best:
                best = log_weights[level]
                for node in range(size):
                    tally.best[node] = assignment[node]
        for level in range(levels - 1):
            gain = (betas[level + 1] - betas[level]) * (log_weights[level] - log_weights[level + 1])
            acceptance = math.exp(min(gain, 0.0))
            tally.rejections[level] += 1 - acceptance
            if (level + turn) % 2 and rng.random() < acceptance:
                for node in range(size):
                    hotter, colder = replicas[level, node], replicas[level + 1, node]
                    replicas[level, node], replicas[level + 1, node] = colder, hotter
    return moved
