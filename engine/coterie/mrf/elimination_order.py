"""Elimination orders, and what exact inference would cost in each."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coterie.mrf.graph import NEIGHBOUR, Adjacency, adjacency_of, banded_order
from coterie.mrf.network import Network
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.tiers import helper, sized

MAX_WIDTH = 28
"""No bucket has more neighbours: with two states that is already 2^28 rows."""

# Chosen by hand, to bound the time spent on an order that seldom helps in a large network.
_MAX_NODES_FOR_A_SECOND_ORDER = 20_000


@helper
def bucket_cost(n_states: int, width: Any) -> Any:
    """Nanoseconds, roughly, to eliminate a node with `width` neighbours and to come back.

    The table has K^width rows. The work for each row is a formula tuned by hand to the kernel.
    """
    return float(n_states) ** width * (n_states + 4) * (width + 6) / 2


@helper
def _least_cost(n_states: int, nodes: Any, edges: Any) -> Any:
    """In any order the widths add up to the edges at least, and cost is convex in width."""
    return nodes * bucket_cost(n_states, np.minimum(edges / nodes, MAX_WIDTH + 1))


class Eliminated(NamedTuple):
    """Nodes in order, and end to end the neighbours that each had left, `width` of them."""

    order: Integers
    width: Integers
    scopes: Integers


@dataclass(frozen=True)
class Plan:
    """cost: for each component; infinite if over its budget. position: for each node."""

    cost: Floats
    position: Integers


def plan(network: Network, component: Integers, budget: Floats) -> Plan:
    """The minimum-degree order; where that costs too much, a banded one, which suits grids."""
    nodes = np.bincount(component)
    edges = np.bincount(component[network.first], minlength=len(nodes))
    hopeful = (edges > 0) & (_least_cost(network.n_states, nodes, edges) <= budget)
    found = Plan(np.where(edges > 0, np.inf, 0), np.zeros(len(network), np.int64))
    for banded in (False, True):
        if hopeful.any():
            inside = hopeful[component]
            part = network if inside.all() else network.among(inside)
            left = budget.copy()
            given = banded_order(part) if banded else None
            order = eliminate(part, given, component[inside], left).order
            found.position[np.flatnonzero(inside)[order]] = np.arange(len(order))
            afforded = hopeful & (left >= 0)
            found.cost[afforded] = (budget - left)[afforded]
            hopeful &= ~afforded & (nodes <= _MAX_NODES_FOR_A_SECOND_ORDER) & (edges < nodes**1.5)
    return found


def eliminate(
    network: Network, order: Integers | None, component: Integers, left: Floats
) -> Eliminated:
    """Eliminate nodes in this order, or by minimum degree, adding the fill-in edges.

    Each one's cost comes off what is `left` for its component. That is dropped, with `left`
    below 0, as soon as the nodes and edges that remain are sure to cost more.
    """
    given = np.empty(0, np.int64) if order is None else order
    loop = sized(_eliminate, 15 * (len(network) + network.n_edges))
    return Eliminated(*loop(adjacency_of(network), network.n_states, given, component, left))


def _eliminate(
    graph: Adjacency, n_states: int, given: Integers, component: Integers, left: Floats
) -> tuple[Integers, Integers, Integers]:
    size = len(component)
    degree, gone = np.empty(size, np.int64), np.zeros(size, np.bool_)
    # Linked lists in one store: the nodes of each degree, then the new neighbours of each node.
    head, item, after = np.full(MAX_WIDTH + 1 + size, -1), [0], [0]
    joined, scopes = {-1}, [0]
    order, widths, done = np.empty(size, np.int64), np.empty(size, np.int64), 0

    def push(list_: int, value: int) -> None:
        item.append(value)
        after.append(head[list_])
        head[list_] = len(item) - 1

    nodes, edges = np.zeros(len(left)), np.zeros(len(left))
    for node in range(size - 1, -1, -1):
        degree[node] = graph.end[node] - graph.begin[node]
        nodes[component[node]] += 1
        edges[component[node]] += degree[node] / 2
        if degree[node] <= MAX_WIDTH and not len(given):
            push(degree[node], node)
    lowest = turn = 0
    while turn < len(given) if len(given) else lowest <= MAX_WIDTH:
        if len(given):
            node = given[turn]
            turn += 1
        elif head[lowest] < 0:
            lowest += 1
            continue
        else:
            node, head[lowest] = item[head[lowest]], after[head[lowest]]
            if gone[node] or degree[node] != lowest:
                continue
        own = component[node]
        if left[own] < 0 or _least_cost(n_states, nodes[own], edges[own]) > left[own]:
            left[own] = -1
            continue
        left[own] -= bucket_cost(n_states, min(degree[node], 2 * MAX_WIDTH))
        if left[own] < 0 or degree[node] > MAX_WIDTH:
            continue
        nodes[own] -= 1
        edges[own] -= degree[node]
        gone[node], order[done], widths[done] = True, node, degree[node]
        done += 1
        start, link = len(scopes), head[MAX_WIDTH + 1 + node]
        for slot in range(graph.begin[node], graph.end[node]):
            if not gone[graph.slots[slot, NEIGHBOUR]]:
                scopes.append(int(graph.slots[slot, NEIGHBOUR]))
        while link >= 0:
            if not gone[item[link]]:
                scopes.append(item[link])
            link = after[link]
        for place in range(start, len(scopes)):
            one = scopes[place]
            degree[one] -= 1
            for later in range(place + 1, len(scopes)):
                other = scopes[later]
                key = min(one, other) * size + max(one, other)
                if not _linked(graph, one, other) and key not in joined:
                    joined.add(key)
                    edges[own] += 1
                    for near, far in ((one, other), (other, one)):
                        push(MAX_WIDTH + 1 + near, far)
                        degree[near] += 1
            if degree[one] <= MAX_WIDTH and not len(given):
                push(degree[one], one)
                lowest = min(lowest, degree[one])
    for node in range(size):
        if not gone[node]:
            left[component[node]] = -1
    return order[:done], widths[:done], np.array(scopes)[1:]


@helper
def _linked(graph: Adjacency, one: int, other: int) -> bool:
    low, high = graph.begin[one], graph.end[one]
    while low < high:
        middle = (low + high) // 2
        if graph.slots[middle, NEIGHBOUR] == other:
            return True
        if graph.slots[middle, NEIGHBOUR] < other:
            low = middle + 1
        else:
            high = middle
    return False
