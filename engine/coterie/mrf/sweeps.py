"""The kernels of loopy propagation.

Messages are base-2 logs in single precision, kept in the receiver's slot, and a person adds
theirs up in double precision, so neither a hub nor an extreme weight can overflow. A factor of
moderate depth is applied as a shared table of plain weights; any other, term by term in logs.
"""

from typing import Any, NamedTuple

import numpy as np

from coterie.mrf.factors import Factors
from coterie.mrf.graph import BACK, NEIGHBOUR, SIDE, Graph
from coterie.mrf.network import Readings
from coterie.numerics.arrays import Reals, Wholes
from coterie.numerics.jit import kernel
from coterie.numerics.simd import (
    exp2,
    fetch_add,
    first,
    larger,
    largest,
    load,
    log2,
    narrowed,
    picked,
    prefetch,
    spread,
    store,
    total,
    widened,
)

COLOURS = 63
OWNER = NEIGHBOUR
"""Propagation never asks for a slot's neighbour, so that column holds its own person's row."""
# Stands for the log of 0 in messages, which must be finite to be taken out of a belief again.
_NEVER = -1e30
_BLOCK = 64
_TAKEN, _FINISHED = range(2)
_FULL = (0,) * 16
Like = tuple[int, ...]


class Shortcuts(NamedTuple):
    """The weights of side s of factor f are `floor[f] + (1 - floor[f]) * tables[table[f] ^ s]`.

    `table` is -1 for a factor that has no such form. If a table is a single 1 in each column, as
    for liking one's own type, `sources` holds the rows of those ones; otherwise -1.
    """

    tables: Reals
    sources: Wholes
    table: Wholes
    floor: Reals


class State(NamedTuple):
    """Rows as wide as the lanes. People are in the order of their slots, which `ends` marks.

    `sent` is `messages` itself, except in a sweep whose messages nobody is to hear yet.
    """

    ends: Wholes
    logs: Reals
    beliefs: Reals
    marginals: Reals
    messages: Reals
    sent: Reals


@kernel
def colour(first: Wholes, second: Wholes, size: int) -> Wholes:
    """Neighbours get different colours, but for those who find none free and share the last."""
    taken, colours, edge = np.zeros(size, np.int64), np.empty(size, np.int64), 0
    for person in range(size):
        own = 0
        while own < COLOURS - 1 and taken[person] >> own & 1:
            own += 1
        colours[person] = own
        while edge < len(first) and first[edge] == person:
            taken[second[edge]] |= 1 << own
            edge += 1
    return colours


@kernel
def _rows(factors: Factors, side: int, cavities: Reals, start: int, rows: Reals, like: Like) -> Any:
    """Set each type's row to its log table plus its cavity; return the largest of each column."""
    count, top = factors.bases.shape[1], spread(_NEVER, like)
    begin, end = factors.starts[side >> 1], factors.starts[(side >> 1) + 1]
    for own in range(count):
        row = spread(cavities[start + own], like)
        for term in range(begin, end):
            base = load(factors.bases, (factors.basis[term] ^ (side & 1)) * count + own, like)
            row += spread(factors.scale[term], like) * base
        store(rows, own, row)
        top = larger(top, row)
    return top


@kernel
def sweep(
    slots: Wholes,
    factors: Factors,
    shortcuts: Shortcuts,
    state: State,
    runs: Wholes,
    counts: Wholes,
    until: int,
    step: float,
    maximise: bool,
    like: Like,
) -> float:
    """Take the next of the `runs` until they are gone. Returns the largest change of a probability.

    A run is its first person, its end, how many people go together, and how many runs must be
    finished first. Threads share `counts` of the runs taken and finished. They wait by spinning,
    and only for a run that has begun: a stage is over sooner than a thread would wake.
    """
    width, change = len(like), 0.0
    cavities, block = np.zeros(_BLOCK * width, np.float32), np.zeros(_BLOCK * width, np.float32)
    scratch = cavities, block, np.empty((factors.bases.shape[1], width), np.float32)
    run = fetch_add(counts, _TAKEN, 1)
    while run < until:
        begin, end, together, after = runs[run]
        while fetch_add(counts, _FINISHED, 0) < after:
            pass
        moved = _renew(
            slots, factors, shortcuts, state, scratch, begin, end, together, step, maximise, like
        )
        change = max(change, moved)
        fetch_add(counts, _FINISHED, 1)
        run = fetch_add(counts, _TAKEN, 1)
    return change


@kernel
def _renew(
    slots: Wholes,
    factors: Factors,
    shortcuts: Shortcuts,
    state: State,
    scratch: tuple[Reals, Reals, Reals],
    begin: int,
    end: int,
    together: int,
    step: float,
    maximise: bool,
    like: Like,
) -> float:
    """Renew these people's beliefs and move their messages by `step` of the way to new ones.

    People go `together` at a time, and their messages in blocks, one short loop after another:
    that fills the machine's vectors however few the types.
    """
    ends, logs, beliefs, marginals, messages, sent = state
    tables, sources, table, floor = shortcuts
    width, count = len(like), factors.bases.shape[1]
    (cavities, block, rows), change = scratch, spread(0, like)
    for low in range(begin, end, together):
        high = min(low + together, end)
        for person in range(low, high):
            summed = widened(load(logs, person, like))
            for slot in range(ends[person], ends[person + 1]):
                summed += widened(load(messages, slot, like))
            belief = narrowed(summed - largest(summed))
            weights = exp2(belief)
            marginal, before = weights / total(weights), load(marginals, person, like)
            change = larger(change, larger(marginal - before, before - marginal))
            store(beliefs, person, belief)
            store(marginals, person, marginal)
        for start in range(ends[low], ends[high] if step else 0, _BLOCK):
            # Indices known not to be negative spare numba its checks for counting from the end.
            size, origin = min(_BLOCK, ends[high] - start), max(start, 0)
            for at in range(size):
                prefetch(sent, slots[origin + at, BACK], like)
                belief = load(beliefs, slots[origin + at, OWNER], like)
                cavity = belief - load(messages, origin + at, like)
                store(cavities, at, cavity - largest(cavity))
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
                    raised = picked(load(block, at, like), load(sources, number, like))
                else:
                    even = odd = spread(0, like)
                    for own in range(0, width, 2):
                        cell, row = at * width + own, number * width + own
                        even += spread(block[cell], like) * load(tables, row, like)
                        odd += spread(block[cell + 1], like) * load(tables, row + 1, like)
                    raised = even + odd
                rest = total(load(block, at, like)) - raised
                store(block, at, raised + spread(floor[side >> 1], like) * rest)
            for at in range(vectors):
                store(block, at, log2(load(block, at, _FULL)))
            for at in range(size if in_logs else 0):
                side = slots[origin + at, SIDE]
                if table[side >> 1] < 0:
                    message = _rows(factors, side, cavities, at * width, rows, like)
                    if not maximise:
                        weights = spread(0, like)
                        for own in range(count):
                            weights += exp2(load(rows, own, like) - message)
                        message += log2(weights)
                    store(block, at, message - largest(message))
            for at in range(size if step < 1 else 0):
                kept = spread(1 - step, like) * load(sent, slots[origin + at, BACK], like)
                store(block, at, kept + spread(step, like) * load(block, at, like))
            for at in range(size):
                store(sent, slots[origin + at, BACK], load(block, at, like))
    return float(first(largest(change)))


@kernel
def read_relations(
    graph: Graph,
    factors: Factors,
    state: State,
    readings: Readings,
    edges: Wholes,
    like: Like,
) -> None:
    """Push these edges' pair beliefs through the relation table."""
    width, count = len(like), factors.bases.shape[1]
    scratch, rows = np.empty(width, np.float32), np.empty((count, width), np.float32)
    for edge in edges:
        slot, place = graph.slot[edge], readings.place[edge]
        back = graph.slots[slot, BACK]
        one, other = graph.slots[slot, OWNER], graph.slots[back, OWNER]
        store(scratch, 0, load(state.beliefs, one, like) - load(state.messages, slot, like))
        theirs = load(state.beliefs, other, like) - load(state.messages, back, like)
        top = largest(_rows(factors, graph.slots[slot, SIDE], scratch, 0, rows, like) + theirs)
        for own in range(count):
            store(rows, own, exp2(load(rows, own, like) + theirs - top))
        for own in range(count):
            for type_ in range(count):
                relation = readings.relations[place & 1, own, type_]
                readings.chances[place >> 1, relation] += rows[own, type_]
