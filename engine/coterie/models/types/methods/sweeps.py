"""The kernels of loopy propagation.

Messages are base-2 logs in single precision, kept in the receiver's slot, and a person adds
theirs up in double precision, so neither a hub nor an extreme weight can overflow. A factor of
moderate depth is applied as a shared table of plain weights; any other, term by term in logs.
"""

from typing import Any, NamedTuple

import numpy as np

from coterie.models.compiled import kernel
from coterie.models.types.arrays import Reals, Wholes
from coterie.models.types.factors import Factors
from coterie.models.types.methods.graph import BACK, NEIGHBOUR, SIDE, Graph
from coterie.models.types.methods.lanes import (
    exp2,
    first,
    larger,
    largest,
    load,
    log2,
    narrowed,
    prefetch,
    spread,
    store,
    total,
    widened,
)
from coterie.models.types.network import Readings

COLOURS = 63
# Stands for the log of 0 in messages, which must be finite to be taken out of a belief again.
_NEVER = -1e30
_SLOTS_AHEAD = 16
Like = tuple[int, ...]


class Shortcuts(NamedTuple):
    """The weights of side s of factor f are `floor[f] + (1 - floor[f]) * tables[table[f] ^ s]`.

    `table` is -1 for a factor that has no such form.
    """

    tables: Reals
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
def _rows(factors: Factors, side: int, cavity: Reals, rows: Reals, like: Like) -> Any:
    """Set each type's row to its log table plus its cavity; return the largest of each column."""
    count, top = factors.bases.shape[1], spread(_NEVER, like)
    begin, end = factors.starts[side >> 1], factors.starts[(side >> 1) + 1]
    for own in range(count):
        row = spread(cavity[own], like)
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
    begin: int,
    end: int,
    step: float,
    maximise: bool,
    like: Like,
) -> float:
    """Renew these people's beliefs and move their messages by `step` of the way to new ones.

    Returns the largest change of a probability.
    """
    ends, logs, beliefs, marginals, messages, sent = state
    tables, table, floor = shortcuts
    width, count = len(like), factors.bases.shape[1]
    scratch, rows = np.empty(width, np.float32), np.empty((count, width), np.float32)
    change, last = spread(0, like), len(slots) - 1
    for person in range(begin, end):
        summed = widened(load(logs, person, like))
        for slot in range(ends[person], ends[person + 1]):
            summed += widened(load(messages, slot, like))
        belief = narrowed(summed - largest(summed))
        weights = exp2(belief)
        marginal, before = weights / total(weights), load(marginals, person, like)
        change = larger(change, larger(marginal - before, before - marginal))
        store(beliefs, person, belief)
        store(marginals, person, marginal)
        for slot in range(ends[person], ends[person + 1] if step else 0):
            prefetch(sent, slots[min(slot + _SLOTS_AHEAD, last), BACK], like)
            side, back = slots[slot, SIDE], slots[slot, BACK]
            cavity = belief - load(messages, slot, like)
            cavity -= largest(cavity)
            if table[side >> 1] >= 0:
                weights = exp2(cavity)
                store(scratch, 0, weights)
                row = (table[side >> 1] ^ (side & 1)) * width
                even = odd = spread(0, like)
                for own in range(0, width, 2):
                    even += spread(scratch[own], like) * load(tables, row + own, like)
                    odd += spread(scratch[own + 1], like) * load(tables, row + own + 1, like)
                raised = even + odd
                message = log2(raised + spread(floor[side >> 1], like) * (total(weights) - raised))
            else:
                store(scratch, 0, cavity)
                message = _rows(factors, side, scratch, rows, like)
                if not maximise:
                    weights = spread(0, like)
                    for own in range(count):
                        weights += exp2(load(rows, own, like) - message)
                    message += log2(weights)
                message -= largest(message)
            if step < 1:
                kept = spread(1 - step, like) * load(sent, back, like)
                message = kept + spread(step, like) * message
            store(sent, back, message)
    return float(first(largest(change)))


@kernel
def read_relations(
    graph: Graph,
    factors: Factors,
    state: State,
    rank: Wholes,
    readings: Readings,
    edges: Wholes,
    like: Like,
) -> None:
    """Push these edges' pair beliefs through the relation table. `rank` is each person's row."""
    width, count = len(like), factors.bases.shape[1]
    scratch, rows = np.empty(width, np.float32), np.empty((count, width), np.float32)
    for edge in edges:
        slot, place = graph.slot[edge], readings.place[edge]
        back = graph.slots[slot, BACK]
        one, other = rank[graph.slots[back, NEIGHBOUR]], rank[graph.slots[slot, NEIGHBOUR]]
        store(scratch, 0, load(state.beliefs, one, like) - load(state.messages, slot, like))
        theirs = load(state.beliefs, other, like) - load(state.messages, back, like)
        top = largest(_rows(factors, graph.slots[slot, SIDE], scratch, rows, like) + theirs)
        for own in range(count):
            store(rows, own, exp2(load(rows, own, like) + theirs - top))
        for own in range(count):
            for type_ in range(count):
                relation = readings.relations[place & 1, own, type_]
                readings.chances[place >> 1, relation] += rows[own, type_]
