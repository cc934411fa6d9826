"""The kernels of loopy propagation.

Messages are base-2 logs in single precision, kept in the receiver's slot, and a node adds
them up in double precision, so neither a hub nor an extreme weight can overflow. A factor of
moderate depth is applied as a shared table of plain weights; any other, term by term in logs.
"""

from typing import Any, NamedTuple

import numpy as np

from coterie.mrf.factors import Factors
from coterie.mrf.graph import BACK, NEIGHBOUR, SIDE, Adjacency
from coterie.mrf.network import RelationSums
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.jit import kernel
from coterie.numerics.native import inlined
from coterie.numerics.simd import (
    broadcast,
    exp2,
    first,
    load,
    log2,
    maximum,
    prefetch,
    reduce_max,
    reduce_sum,
    store,
    take,
    to_double,
    to_single,
)

COLOURS = 63
OWNER = NEIGHBOUR
"""Propagation never asks for a slot's neighbour, so that column holds its own node's row."""
# Stands for the log of 0 in messages, which must be finite to be taken out of a belief again.
_NEVER = -1e30
_BLOCK = 64
_FULL, _SLOT = (0,) * 16, (0, 0, 0)
Like = tuple[int, ...]


class Shortcuts(NamedTuple):
    """The weights of side s of factor f are `floor[f] + (1 - floor[f]) * tables[table[f] ^ s]`.

    `table` is -1 for a factor that has no such form. If a table is a single 1 in each column, as
    for liking one's own state, `sources` holds the rows of those ones, and a message costs K steps
    in place of K². Otherwise it holds -1.
    """

    tables: Floats
    sources: Integers
    table: Integers
    floor: Floats


class Arrays(NamedTuple):
    """Rows as wide as a SIMD vector. Nodes are in the order of their slots, which `ends` marks.

    `sent` is `messages` itself, except in a sweep whose messages are not to be received yet.
    """

    ends: Integers
    log_potentials: Floats
    beliefs: Floats
    marginals: Floats
    messages: Floats
    sent: Floats


@kernel
def colour(first: Integers, second: Integers, size: int) -> Integers:
    """Greedy colouring. Nodes that find no colour free share the last, and may be neighbours."""
    taken, colours, edge = np.zeros(size, np.int64), np.empty(size, np.int64), 0
    for node in range(size):
        own = 0
        while own < COLOURS - 1 and taken[node] >> own & 1:
            own += 1
        colours[node] = own
        while edge < len(first) and first[edge] == node:
            taken[second[edge]] |= 1 << own
            edge += 1
    return colours


@inlined
def _rows(
    factors: Factors, side: int, cavities: Floats, start: int, rows: Floats, like: Like
) -> Any:
    """Set each state's row to its log table plus its cavity; return the largest of each column."""
    n_states, top = factors.bases.shape[1], broadcast(_NEVER, like)
    begin, end = factors.starts[side >> 1], factors.starts[(side >> 1) + 1]
    for own in range(n_states):
        row = broadcast(cavities[start + own], like)
        for term in range(begin, end):
            base = load(factors.bases, (factors.basis[term] ^ (side & 1)) * n_states + own, like)
            row += broadcast(factors.scale[term], like) * base
        store(rows, own, row)
        top = maximum(top, row)
    return top


@kernel
def update_nodes(
    slots: Integers,
    factors: Factors,
    shortcuts: Shortcuts,
    arrays: Arrays,
    begin: int,
    end: int,
    together: int,
    step: float,
    maximise: bool,
    like: Like,
) -> float:
    """Renew these nodes' beliefs, and move their messages by `step` of the way to new ones.

    Nodes go `together` at a time, and their messages in blocks, one short loop after another:
    that fills the machine's vectors however few the states. Returns the largest change of a
    marginal.
    """
    ends, log_potentials, beliefs, marginals, messages, sent = arrays
    tables, sources, table, floor = shortcuts
    width, n_states = len(like), factors.bases.shape[1]
    cavities, block = np.zeros(_BLOCK * width, np.float32), np.zeros(_BLOCK * width, np.float32)
    rows, change = np.empty((n_states, width), np.float32), broadcast(0, like)
    for low in range(begin, end, together):
        high = min(low + together, end)
        for node in range(low, high):
            summed = to_double(load(log_potentials, node, like))
            for slot in range(ends[node], ends[node + 1]):
                summed += to_double(load(messages, slot, like))
            belief = to_single(summed - reduce_max(summed))
            weights = exp2(belief)
            marginal, before = weights / reduce_sum(weights), load(marginals, node, like)
            change = maximum(change, maximum(marginal - before, before - marginal))
            store(beliefs, node, belief)
            store(marginals, node, marginal)
        for start in range(ends[low], ends[high] if step else 0, _BLOCK):
            # Indices known not to be negative spare numba its checks for counting from the end.
            size, origin = min(_BLOCK, ends[high] - start), max(start, 0)
            for at in range(size):
                prefetch(sent, slots[origin + at, BACK], like)
                belief = load(beliefs, slots[origin + at, OWNER], like)
                cavity = belief - load(messages, origin + at, like)
                store(cavities, at, cavity - reduce_max(cavity))
            vectors = (size * width + len(_FULL) - 1) // len(_FULL)
            for at in range(vectors):
                store(block, at, exp2(load(cavities, at, _FULL)))
            in_logs = False
            for at in range(size):
                side = max(slots[origin + at, SIDE], 0)
                if table[side >> 1] < 0:
                    in_logs = True
                    continue
                number = table[side >> 1] ^ (side & 1)
                if width > 4 and sources[number, 0] >= 0:
                    raised = take(load(block, at, like), load(sources, number, like))
                else:
                    even = odd = broadcast(0, like)
                    for own in range(0, width, 2):
                        cell, row = at * width + own, number * width + own
                        even += broadcast(block[cell], like) * load(tables, row, like)
                        odd += broadcast(block[cell + 1], like) * load(tables, row + 1, like)
                    raised = even + odd
                rest = reduce_sum(load(block, at, like)) - raised
                store(block, at, raised + broadcast(floor[side >> 1], like) * rest)
            for at in range(vectors):
                store(block, at, log2(load(block, at, _FULL)))
            for at in range(size if in_logs else 0):
                side = slots[origin + at, SIDE]
                if table[side >> 1] < 0:
                    message = _rows(factors, side, cavities, at * width, rows, like)
                    if not maximise:
                        weights = broadcast(0, like)
                        for own in range(n_states):
                            weights += exp2(load(rows, own, like) - message)
                        message += log2(weights)
                    store(block, at, message - reduce_max(message))
            for at in range(size if step < 1 else 0):
                kept = broadcast(1 - step, like) * load(sent, slots[origin + at, BACK], like)
                store(block, at, kept + broadcast(step, like) * load(block, at, like))
            for at in range(size):
                store(sent, slots[origin + at, BACK], load(block, at, like))
    return float(first(reduce_max(change)))


@kernel
def read_relations(
    graph: Adjacency,
    factors: Factors,
    arrays: Arrays,
    relation_sums: RelationSums,
    edges: Integers,
    like: Like,
) -> None:
    """Push these edges' pair beliefs through the relation table."""
    width, n_states = len(like), factors.bases.shape[1]
    scratch, rows = np.empty(width, np.float32), np.empty((n_states, width), np.float32)
    for edge in edges:
        slot, place = graph.slot[edge], relation_sums.place[edge]
        back = graph.slots[slot, BACK]
        one, other = graph.slots[slot, OWNER], graph.slots[back, OWNER]
        store(scratch, 0, load(arrays.beliefs, one, like) - load(arrays.messages, slot, like))
        theirs = load(arrays.beliefs, other, like) - load(arrays.messages, back, like)
        top = reduce_max(_rows(factors, graph.slots[slot, SIDE], scratch, 0, rows, like) + theirs)
        for own in range(n_states):
            store(rows, own, exp2(load(rows, own, like) + theirs - top))
        for own in range(n_states):
            for state in range(n_states):
                relation = relation_sums.relations[place & 1, own, state]
                relation_sums.marginals[place >> 1, relation] += rows[own, state]


@kernel
def weigh_nodes(
    slots: Integers,
    factors: Factors,
    arrays: Arrays,
    terms: Floats,
    begin: int,
    end: int,
    like: Like,
) -> None:
    """Set these nodes' terms of the Bethe log partition function; an edge goes to its earlier end.

    A node's term is the log of its total weight. An edge's is the log of the total weight of its
    pair of cavities, less those of the two beliefs.
    """
    width, n_states = len(like), factors.bases.shape[1]
    cavity, rows = np.empty(width, np.float32), np.empty((n_states, width), np.float32)
    (ends, log_potentials, beliefs, _, messages, _), last = arrays, len(slots) - 1
    for node in range(begin, end):
        summed, belief = (
            to_double(load(log_potentials, node, like)),
            load(beliefs, node, like),
        )
        total, alone = 0.0, reduce_sum(exp2(belief))
        for slot in range(ends[node], ends[node + 1]):
            far, near = min(slot + 32, last), min(slot + 16, last)
            prefetch(slots, max(slots[far, BACK], slot), _SLOT)
            ahead = max(slots[near, BACK], slot)
            prefetch(messages, ahead, like)
            prefetch(beliefs, slots[ahead, OWNER], like)
            back, received = slots[slot, BACK], load(messages, slot, like)
            summed += to_double(received)
            if back < slot:
                continue
            other = load(beliefs, slots[back, OWNER], like)
            theirs = other - load(messages, back, like)
            store(cavity, 0, belief - received)
            top = reduce_max(_rows(factors, slots[slot, SIDE], cavity, 0, rows, like) + theirs)
            pair = broadcast(0, like)
            for own in range(n_states):
                pair += exp2(load(rows, own, like) + theirs - top)
            total += first(top + log2(reduce_sum(pair) / (alone * reduce_sum(exp2(other)))))
        terms[node] = first(reduce_max(summed)) + first(log2(alone)) + total
