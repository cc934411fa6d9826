"""A network's structure: who neighbours whom, its components, and the trees that hang from it."""

from typing import NamedTuple

import numpy as np

from coterie.mrf.network import Network
from coterie.numerics.arrays import Wholes, offsets
from coterie.numerics.tiers import sized

NEIGHBOUR, SIDE, BACK = range(3)
_EDGES_AT_ONCE = 2**22


class Graph(NamedTuple):
    """Each person has a run of slots from `begin` to `end`: one for each neighbour, in order.

    slots: (2 edges, 3), the neighbour, the person's side of their factor, and the slot back.
    slot: for each edge, its slot at its first person.
    """

    begin: Wholes
    end: Wholes
    slots: Wholes
    slot: Wholes


def graph_of(network: Network, order: Wholes | None = None) -> Graph:
    """With people's runs laid out in this order."""
    order = np.arange(len(network)) if order is None else order
    begin = np.empty(len(network), np.int64)
    begin[order] = offsets(network.degrees()[order])[:-1]
    end = begin.copy()
    slots, slot = np.empty((2 * network.edges, 3), np.int32), np.empty(network.edges, np.int32)
    for start in range(0, network.edges, _EDGES_AT_ONCE):
        some = slice(start, start + _EDGES_AT_ONCE)
        edges = network.first[some], network.second[some], network.factor[some]
        sized(_place, 4 * network.edges)(*edges, end, slots, slot[some])
    return Graph(begin, end, slots, slot)


def _place(
    first: Wholes, second: Wholes, factor: Wholes, end: Wholes, slots: Wholes, slot: Wholes
) -> None:
    for edge in range(len(first)):
        one, other = first[edge], second[edge]
        here, there = end[one], end[other]
        end[one], end[other], slot[edge] = here + 1, there + 1, here
        slots[here, NEIGHBOUR], slots[there, NEIGHBOUR] = other, one
        slots[here, SIDE], slots[there, SIDE] = 2 * factor[edge], 2 * factor[edge] + 1
        slots[here, BACK], slots[there, BACK] = there, here


def components(network: Network) -> Wholes:
    """Each person's component, numbered in the order of their first members."""
    label = np.arange(len(network), dtype=np.int32)
    sized(_label, 3 * network.edges + len(network))(network.first, network.second, label)
    return label


def _label(first: Wholes, second: Wholes, leader: Wholes) -> None:
    for edge in range(len(first)):
        one, other = first[edge], second[edge]
        while leader[one] != leader[other]:  # Rem's union with splicing
            if leader[one] < leader[other]:
                one, other = other, one
            above = leader[one]
            leader[one] = leader[other]
            one = above
    count = 0
    for person in range(len(leader)):
        if leader[person] == person:
            leader[person] = count
            count += 1
        else:
            leader[person] = leader[leader[person]]


def fringe(graph: Graph) -> Wholes:
    """The people on no loop nor between loops, each before whoever they hang from."""
    order = np.empty(len(graph.begin), np.int64)
    count = sized(_peel, len(graph.slots) + len(order))(graph, graph.end - graph.begin, order)
    return order[:count]


def _peel(graph: Graph, degree: Wholes, order: Wholes) -> int:
    count = 0
    for start in range(len(degree)):
        person = start
        while degree[person] == 1:
            degree[person] = 0
            order[count] = person
            count += 1
            slot = graph.begin[person]
            while degree[graph.slots[slot, NEIGHBOUR]] == 0:
                slot += 1
            person = graph.slots[slot, NEIGHBOUR]
            degree[person] -= 1
    return count
