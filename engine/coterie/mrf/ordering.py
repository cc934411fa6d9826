"""Orders in which to sum people out, and what exact inference would cost in such an order."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coterie.mrf.graph import NEIGHBOUR, Graph, graph_of
from coterie.mrf.network import Network
from coterie.numerics.arrays import Reals, Wholes
from coterie.numerics.tiers import helper, sized

WIDEST = 28
"""No bucket has more neighbours: with two types that is already 2^28 rows."""

_MOST_FOR_A_SECOND_TRY = 20_000


@helper
def bucket_cost(types: int, width: Any) -> Any:
    """Nanoseconds, roughly, to sum out someone with `width` neighbours and to come back."""
    return float(types) ** width * (types + 4) * (width + 6) / 2


@helper
def _least_cost(types: int, people: Any, edges: Any) -> Any:
    """In any order the widths add up to the edges at least, and cost is convex in width."""
    return people * bucket_cost(types, np.minimum(edges / people, WIDEST + 1))


class Eliminated(NamedTuple):
    """People in order, and end to end the neighbours that each had left, `width` of them."""

    order: Wholes
    width: Wholes
    scopes: Wholes


@dataclass(frozen=True)
class Plan:
    """cost: for each component; infinite if over its budget. position: for each person."""

    cost: Reals
    position: Wholes


def plan(network: Network, component: Wholes, budget: Reals) -> Plan:
    """Fewest neighbours first; where that is too dear, a sweep from one end, which suits grids."""
    people = np.bincount(component)
    edges = np.bincount(component[network.first], minlength=len(people))
    hopeful = (edges > 0) & (_least_cost(network.types, people, edges) <= budget)
    found = Plan(np.where(edges > 0, np.inf, 0), np.zeros(len(network), np.int64))
    for sweep in (False, True):
        if hopeful.any():
            inside = hopeful[component]
            part = network if inside.all() else network.among(inside)
            left = budget.copy()
            given = _end_to_end(part) if sweep else None
            order = eliminate(part, given, component[inside], left).order
            found.position[np.flatnonzero(inside)[order]] = np.arange(len(order))
            afforded = hopeful & (left >= 0)
            found.cost[afforded] = (budget - left)[afforded]
            hopeful &= ~afforded & (people <= _MOST_FOR_A_SECOND_TRY) & (edges < people**1.5)
    return found


def _end_to_end(network: Network) -> Wholes:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    links = np.ones(network.edges, np.int8), (network.first, network.second)
    return np.array(reverse_cuthill_mckee(csr_array(links, shape=(len(network),) * 2)), np.int64)


def eliminate(network: Network, order: Wholes | None, component: Wholes, left: Reals) -> Eliminated:
    """Take people out in this order, or fewest neighbours first, joining those neighbours.

    Each one's cost comes off what is `left` for their component. That is dropped, with `left`
    below 0, as soon as the people and edges that remain are sure to cost more.
    """
    given = np.empty(0, np.int64) if order is None else order
    loop = sized(_eliminate, 15 * (len(network) + network.edges))
    return Eliminated(*loop(graph_of(network), network.types, given, component, left))


def _eliminate(
    graph: Graph, types: int, given: Wholes, component: Wholes, left: Reals
) -> tuple[Wholes, Wholes, Wholes]:
    size = len(component)
    degree, gone = np.empty(size, np.int64), np.zeros(size, np.bool_)
    # Linked lists in one store: the people of each degree, then the new neighbours of each person.
    head, item, after = np.full(WIDEST + 1 + size, -1), [0], [0]
    joined, scopes = {-1}, [0]
    order, widths, done = np.empty(size, np.int64), np.empty(size, np.int64), 0

    def push(list_: int, value: int) -> None:
        item.append(value)
        after.append(head[list_])
        head[list_] = len(item) - 1

    people, edges = np.zeros(len(left)), np.zeros(len(left))
    for person in range(size - 1, -1, -1):
        degree[person] = graph.end[person] - graph.begin[person]
        people[component[person]] += 1
        edges[component[person]] += degree[person] / 2
        if degree[person] <= WIDEST and not len(given):
            push(degree[person], person)
    lowest = turn = 0
    while turn < len(given) if len(given) else lowest <= WIDEST:
        if len(given):
            person = given[turn]
            turn += 1
        elif head[lowest] < 0:
            lowest += 1
            continue
        else:
            person, head[lowest] = item[head[lowest]], after[head[lowest]]
            if gone[person] or degree[person] != lowest:
                continue
        own = component[person]
        if left[own] < 0 or _least_cost(types, people[own], edges[own]) > left[own]:
            left[own] = -1
            continue
        left[own] -= bucket_cost(types, min(degree[person], 2 * WIDEST))
        if left[own] < 0 or degree[person] > WIDEST:
            continue
        people[own] -= 1
        edges[own] -= degree[person]
        gone[person], order[done], widths[done] = True, person, degree[person]
        done += 1
        start, link = len(scopes), head[WIDEST + 1 + person]
        for slot in range(graph.begin[person], graph.end[person]):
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
                        push(WIDEST + 1 + near, far)
                        degree[near] += 1
            if degree[one] <= WIDEST and not len(given):
                push(degree[one], one)
                lowest = min(lowest, degree[one])
    for person in range(size):
        if not gone[person]:
            left[component[person]] = -1
    return order[:done], widths[:done], np.array(scopes)[1:]


@helper
def _linked(graph: Graph, one: int, other: int) -> bool:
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
