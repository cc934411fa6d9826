"""Move nodes, one at a time, to the community where they raise an objective most."""

from math import lgamma, log

import numpy as np

from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.jit import kernel
from coterie.numerics.native import inner

# The columns of a table of totals, which has a row for each layer.
INSIDE, SENT, RECEIVED, LOOPS, SIZE = range(5)
COLUMNS = 5


@inner
def _worth(totals: Floats, group: int, terms: Floats, people: float) -> float:
    """A community's part of the objective. With `people` of 0 it is linear, as modularity is."""
    size, worth = totals[group, 0, SIZE], 0.0
    if size < 0.5:
        return 0.0
    for layer in range(len(terms)):
        seen = totals[group, layer, INSIDE]
        by_chance = totals[group, layer, SENT] * totals[group, layer, RECEIVED]
        by_chance -= totals[group, layer, LOOPS]
        worth += terms[layer, 0] * seen - terms[layer, 1] * by_chance
        if people:
            rate = size / people
            worth += lgamma(seen + 1) - (seen + 1) * log(by_chance + rate) + log(rate)
    return worth + lgamma(size + 1) if people else worth


@inner
def _add(totals: Floats, into: int, group: int, own: Floats, links: Floats, sign: float) -> None:
    """Row `into` becomes `group` with a node, or without it."""
    for layer in range(len(own)):
        for column in range(COLUMNS):
            totals[into, layer, column] = totals[group, layer, column] + sign * own[layer, column]
        totals[into, layer, INSIDE] += sign * links[group, layer]


@kernel
def move(
    starts: Integers,
    far_ends: Integers,
    layers: Integers,
    counts: Floats,
    own: Floats,
    terms: Floats,
    people: float,
    fence: Integers,
    queue: Integers,
    visits: int,
    labels: Integers,
) -> None:
    """Visit the nodes in `queue`, and again those whose neighbour has moved, `visits` at most.

    `own` is each node's table of totals. A node follows ties only to those with its own `fence`.
    `terms` has, for each layer, the worth of a tie inside and the cost of one expected by chance.
    """
    nodes, width = len(labels), len(terms)
    totals, links = np.zeros((nodes + 1, width, COLUMNS)), np.zeros((nodes + 1, width))
    worth, near, empty = np.zeros(nodes), np.zeros(nodes + 2, np.int64), np.zeros(nodes, np.int64)
    met, waiting = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
    for node in range(nodes):
        group, waiting[node] = labels[node], 1
        _add(totals, group, group, own[node], links, 1.0)
        for entry in range(starts[node], starts[node + 1]):
            if labels[far_ends[entry]] == group:
                totals[group, layers[entry], INSIDE] += counts[entry] / 2
    spare = 0
    for group in range(nodes):
        worth[group] = _worth(totals, group, terms, people)
        if totals[group, 0, SIZE] < 0.5:
            empty[spare], spare = group, spare + 1

    queued = nodes
    for visit in range(visits):
        if visit == queued:
            break
        node = queue[visit % nodes]
        old, waiting[node] = labels[node], 0
        near[0], met[old], found = old, visit + 1, 1
        for entry in range(starts[node], starts[node + 1]):
            if fence[far_ends[entry]] == fence[node]:
                group = labels[far_ends[entry]]
                links[group, layers[entry]] += counts[entry]
                if met[group] != visit + 1:
                    near[found], met[group], found = group, visit + 1, found + 1
        _add(totals, old, old, own[node], links, -1.0)
        worth[old] = _worth(totals, old, terms, people)
        if totals[old, 0, SIZE] < 0.5:
            empty[spare], spare = old, spare + 1
        else:
            near[found], found = empty[spare - 1], found + 1

        best, most, others = old, -np.inf, max(nodes - spare, 1)
        for place in range(found):
            group = near[place]
            _add(totals, nodes, group, own[node], links, 1.0)
            gain = _worth(totals, nodes, terms, people) - worth[group]
            if people and totals[group, 0, SIZE] < 0.5:
                gain += log(others * (others + 1) / (people + others))
            if gain > most + 1e-7:
                best, most = group, gain
        if totals[best, 0, SIZE] < 0.5:
            spare -= 1
        _add(totals, best, best, own[node], links, 1.0)
        worth[best], labels[node] = _worth(totals, best, terms, people), best
        for place in range(found):
            for layer in range(width):
                links[near[place], layer] = 0.0
        if best != old:
            for entry in range(starts[node], starts[node + 1]):
                other = far_ends[entry]
                if labels[other] != best and not waiting[other]:
                    queue[queued % nodes], waiting[other], queued = other, 1, queued + 1
