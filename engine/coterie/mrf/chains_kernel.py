"""The kernels of the sampler: Gibbs sweeps, cluster moves, regrown blocks, and swaps of replicas.

Logs are in base 2 and double precision. Rows of states are padded to the width of `like`.
"""

from typing import Any, NamedTuple

import numpy as np

from coterie.mrf.cluster_moves import Moves
from coterie.mrf.graph import NEIGHBOUR, SIDE, Adjacency
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import inlined, inner, lean
from coterie.numerics.simd import (
    broadcast,
    exp2,
    first,
    load,
    log2,
    prefetch,
    reduce_max,
    reduce_sum,
    store,
    to_double,
    to_single,
)

Like = tuple[int, ...]
SWEEPS = 2
"""Gibbs sweeps in a scan. Each costs a fraction of the cluster move that follows them."""
GIBBS, CLUSTERS = range(2)
# Chosen by hand, as are the caps, in bits. They bear on the error, and not on the target.
_LOWEST_CAP, _CAP_DOUBLINGS = 0.5, 2.5
_SMALLEST_BLOCK, _LARGEST_BLOCK = 4, 40
_ONE, _NUMBER, _SLOT = (0, 0), (0,), (0, 0, 0)
# SplitMix64 (Steele, Lea and Flood, 2014). NumPy's generators cannot be inlined.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX, _MIX_AGAIN = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class Target(NamedTuple):
    """A network with one edge for each term of a factor, so that all tables are shared.

    basis, scale: for each side of a term, its table and what multiplies that.
    tables: (bases, K + 1, width) finite log weights, by the neighbour's state and then one's own.
        The last row is of zeros, for a neighbour that has no state yet.
    place: for each slot, as in `RelationSums` or -1. It is empty if no edge is queried.
    """

    graph: Adjacency
    log_potentials: Floats
    basis: Integers
    scale: Floats
    tables: Floats
    place: Integers
    relations: Integers


class Tally(NamedTuple):
    """Sums over scans at the coldest level, of conditional probabilities (Rao-Blackwellisation).

    marginals: (2, nodes, width), from the Gibbs sweeps and from the cluster moves.
    rejections: of swaps with each next level.
    """

    marginals: Floats
    relation_marginals: Floats
    rejections: Floats
    best: Integers


class Scratch(NamedTuple):
    """`mark` is 0 for every node between moves. `random` is the generator's state."""

    random: Integers
    members: Integers
    mark: Integers
    old: Integers
    logs: Floats
    chances: Floats
    log_weights: Floats


@inlined
def _uniform(state: Any) -> float:
    state[0] += _GOLDEN
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * _MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_AGAIN
    return float(np.int64(bits >> np.uint64(11))) * 2.0**-53


@inlined
def _exponential(state: Integers) -> float:
    """A variate that exceeds x with probability 2^-x."""
    return abs(float(first(log2(broadcast(1 - _uniform(state), _ONE)))))


@inlined
def _conditional(target: Target, states: Integers, node: int, like: Like) -> Any:
    """The log weights of a node's states, given its neighbours'."""
    graph, rows = target.graph, target.tables.shape[1]
    logs = load(target.log_potentials, node, like)
    for slot in range(max(graph.begin[node], 0), graph.end[node]):
        side, neighbour = max(graph.slots[slot, SIDE], 0), max(graph.slots[slot, NEIGHBOUR], 0)
        row = load(target.tables, target.basis[side] * rows + states[neighbour], like)
        logs += to_double(broadcast(target.scale[side], like)) * row
    return logs


@inlined
def _draw(logs: Any, beta: float, scratch: Scratch, like: Like) -> int:
    """Draw a lane by its weight to the power `beta`, and leave the chances in `scratch`."""
    weights = exp2(broadcast(beta, like) * to_single(logs - reduce_max(logs)))
    store(scratch.chances, 0, weights / reduce_sum(weights))
    left, drawn = _uniform(scratch.random), 0
    for lane in range(len(like)):
        drawn = lane if (left >= 0) & (scratch.chances[lane] > 0) else drawn
        left -= scratch.chances[lane]
    return drawn


@inner
def _gibbs_sweep(
    target: Target,
    states: Integers,
    beta: float,
    tally: Tally,
    counted: bool,
    with_relations: bool,
    scratch: Scratch,
    like: Like,
) -> None:
    graph, relations = target.graph, target.relations
    for node in range(len(states)):
        states[node] = _draw(_conditional(target, states, node, like), beta, scratch, like)
        if counted:
            sums = load(tally.marginals, node, like) + load(scratch.chances, 0, like)
            store(tally.marginals, node, sums)
        for slot in range(graph.begin[node], graph.end[node] if with_relations else 0):
            place, theirs = target.place[slot], states[graph.slots[slot, NEIGHBOUR]]
            for own in range(relations.shape[1] if place >= 0 else 0):
                relation = relations[place & 1, own, theirs]
                tally.relation_marginals[place >> 1, relation] += scratch.chances[own]


@inlined
def _fetch_ahead(graph: Adjacency, queue: Integers, at: int, size: int) -> None:
    """A large cluster is visited in no order, and would otherwise wait on memory for each node."""
    if at + 8 < size:
        prefetch(graph.begin, queue[at + 8], _NUMBER)
        prefetch(graph.end, queue[at + 8], _NUMBER)
        for slot in range(graph.begin[queue[at + 4]], graph.end[queue[at + 4]], 5):
            prefetch(graph.slots, slot, _SLOT)


@inner
def _cluster_move(
    target: Target,
    moves: Moves,
    states: Integers,
    beta: float,
    tally: Tally,
    counted: bool,
    scratch: Scratch,
    like: Like,
) -> None:
    """Swendsen and Wang's move for any tables; `cluster_moves` says why it is valid.

    Bonds split the nodes into clusters, and each in turn takes one of the move's permutations,
    drawn by its exact probability given the bonds and all other nodes.
    """
    graph, members, mark, logs = target.graph, scratch.members, scratch.mark, scratch.logs
    move = moves.turns[int(_uniform(scratch.random) * len(moves.turns))]
    images, bonds, rest = moves.images[move], moves.bonds[move], moves.rest[move]
    choices, uneven = moves.choices[move], moves.uneven[move]
    # Capped bonds still hold a clique together, but let it go from the clique next to it.
    cap = _LOWEST_CAP * first(exp2(broadcast(_CAP_DOUBLINGS * _uniform(scratch.random), _ONE)))
    capped = beta * moves.strongest[move] > 2 * cap and _uniform(scratch.random) < 0.5
    cap = cap if capped else np.inf
    # Bonds are laid end to end, and a Poisson process falls on them: one variate for each join.
    wait = _exponential(scratch.random)
    for seed in range(len(states)):
        if mark[seed]:
            continue
        members[0], mark[seed] = seed, seed + 1
        size, grown = 1, 0
        while grown < size:
            node = members[grown]
            grown += 1
            own = max(states[node], 0)
            _fetch_ahead(graph, members, grown, size)
            for slot in range(max(graph.begin[node], 0), graph.end[node]):
                side, other = max(graph.slots[slot, SIDE], 0), max(graph.slots[slot, NEIGHBOUR], 0)
                bond = bonds[max(target.basis[side], 0), max(states[other], 0), own]
                wait -= min(beta * target.scale[side] * bond, cap) * (mark[other] == 0)
                if wait < 0:
                    wait = _exponential(scratch.random)
                    members[size], mark[other] = other, seed + 1
                    size += 1
        for choice in range(len(like)):
            logs[choice] = 0.0 if choice < choices else -np.inf
        for member in range(size):
            node = members[member]
            own = states[node]
            for choice in range(choices):
                logs[choice] += target.log_potentials[node, images[own, choice]]
            for slot in range(graph.begin[node], graph.end[node] if uneven[-1] or capped else 0):
                side, other = graph.slots[slot, SIDE], graph.slots[slot, NEIGHBOUR]
                basis, inside = target.basis[side], mark[other] == seed + 1
                # A term within the cluster is met from both of its ends.
                scale = target.scale[side] * (0.5 if inside else 1.0)
                for choice in range(choices if uneven[basis] else 0):
                    theirs = images[states[other], choice] if inside else states[other]
                    logs[choice] += scale * rest[basis, theirs, images[own, choice]]
                for choice in range(choices if capped and not inside else 0):
                    whole = scale * bonds[basis, states[other], images[own, choice]]
                    logs[choice] += max(whole - cap / beta, 0.0)
        drawn = _draw(load(logs, 0, like), beta, scratch, like)
        for member in range(size):
            node = members[member]
            own = states[node]
            for choice in range(choices if counted else 0):
                tally.marginals[CLUSTERS, node, images[own, choice]] += scratch.chances[choice]
            states[node] = images[own, drawn]
    for node in range(len(states)):
        mark[node] = 0


@inner
def _regrow(
    target: Target, states: Integers, beta: float, seed: int, scratch: Scratch, like: Like
) -> int:
    """Draw the nodes near `seed` afresh, each given those before it; return the slots read.

    This is configurational-bias Monte Carlo (Siepmann and Frenkel, 1992). It carries a clique
    between arrangements that no permutation relates. Some proposals are flattened, so that an
    arrangement can be reached whose first nodes look unlikely.
    """
    graph, members, mark, random = target.graph, scratch.members, scratch.mark, scratch.random
    most = _SMALLEST_BLOCK + int(_uniform(random) ** 2 * (_LARGEST_BLOCK - _SMALLEST_BLOCK))
    members[0], mark[seed] = seed, 1
    size, grown, read = 1, 0, 0
    while grown < size:
        node = members[grown]
        scratch.old[grown] = states[node]
        grown += 1
        degree = graph.end[node] - graph.begin[node]
        read += degree + 1
        turn = int(_uniform(random) * degree)
        for step in range(min(degree, most) if size < most else 0):
            other = graph.slots[graph.begin[node] + (turn + step) % degree, NEIGHBOUR]
            if size < most and not mark[other]:
                members[size], mark[other] = other, 1
                size += 1
    flattening = 24 * max(_uniform(random) - 0.5, 0.0) ** 2
    proposing, gain = beta * first(exp2(broadcast(-flattening, _ONE))), 0.0
    for sign in range(-1, 2, 2):  # The old arrangement is retraced, and then a new one is grown.
        for member in range(size):
            states[members[member]], mark[members[member]] = target.tables.shape[1] - 1, 0
        for member in range(size):
            logs = _conditional(target, states, members[member], like)
            drawn = _draw(logs, proposing, scratch, like)
            state = drawn if sign > 0 else scratch.old[member]
            store(scratch.logs, 0, logs)
            below = scratch.logs[state] - first(reduce_max(logs))
            log_chance = proposing * below + first(log2(reduce_max(load(scratch.chances, 0, like))))
            gain += sign * (beta * scratch.logs[state] - log_chance)
            states[members[member]] = state
    for member in range(0 if _exponential(random) > -gain else size):
        states[members[member]] = scratch.old[member]
    return read


@lean
def log_weight_of(target: Target, states: Integers) -> float:
    graph, total = target.graph, 0.0
    for node in range(len(states)):
        total += target.log_potentials[node, states[node]]
        for slot in range(graph.begin[node], graph.end[node]):
            side, theirs = graph.slots[slot, SIDE], states[graph.slots[slot, NEIGHBOUR]]
            total += (
                target.scale[side] * target.tables[target.basis[side], theirs, states[node]] / 2
            )
    return total


@lean
def scan(
    target: Target,
    moves: Moves,
    replicas: Integers,
    betas: Floats,
    seeds: Integers,
    regrown: int,
    scans: int,
    tally: Tally,
    scratch: Scratch,
    like: Like,
) -> None:
    """Move each replica at its inverse temperature, of which the last is the coldest.

    Blocks are regrown around some of `seeds`, until `regrown` slots are read. Several levels swap
    as in non-reversible parallel tempering (Syed and others, 2022).
    """
    levels, log_weights = len(betas), scratch.log_weights
    best = log_weight_of(target, tally.best) if levels > 1 else 0.0
    for turn in range(scans):
        for level in range(levels):
            states, beta, coldest = replicas[level], betas[level], level == levels - 1
            for sweep in range(SWEEPS):
                relations = coldest and sweep == 0 and len(target.place) > 0
                _gibbs_sweep(target, states, beta, tally, coldest, relations, scratch, like)
            _cluster_move(target, moves, states, beta, tally, coldest, scratch, like)
            read = 0
            while read < regrown:
                seed = seeds[int(_uniform(scratch.random) * len(seeds))]
                read += _regrow(target, states, beta, seed, scratch, like)
            log_weights[level] = log_weight_of(target, states) if levels > 1 else best
            if log_weights[level] > best:
                best = log_weights[level]
                for node in range(len(states)):
                    tally.best[node] = states[node]
        for level in range(levels - 1):
            gain = (betas[level + 1] - betas[level]) * (log_weights[level] - log_weights[level + 1])
            accepted = _exponential(scratch.random) > -gain
            tally.rejections[level] += not accepted
            for node in range(replicas.shape[1] if accepted and (level + turn) % 2 else 0):
                hotter, colder = replicas[level, node], replicas[level + 1, node]
                replicas[level, node], replicas[level + 1, node] = colder, hotter
