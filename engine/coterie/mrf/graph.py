"""A network's structure: its adjacency lists, its components, and the trees that hang from it."""

from typing import NamedTuple

import numpy as np

from coterie.mrf.network import Network
from coterie.numerics.arrays import Integers, offsets
from coterie.numerics.tiers import sized

NEIGHBOUR, SIDE, BACK = range(3)
_EDGES_AT_ONCE = 2**22


class Adjacency(NamedTuple):
    """Each node has a run of slots from `begin` to `end`: one for each neighbour, in order.

    slots: (2 edges, 3), the neighbour, the node's side of the factor, and the slot back.
    slot: for each edge, its slot at its first node.
    """

    begin: Integers
    end: Integers
    slots: Integers
    slot: Integers


def adjacency_of(network: Network, order: Integers | None = None) -> Adjacency:
    """With the nodes' runs laid out in this order."""
    order = np.arange(len(network)) if order is None else order
    begin = np.empty(len(network), np.int64)
    begin[order] = offsets(network.degrees()[order])[:-1]
    end = begin.copy()
    slots, slot = np.empty((2 * network.n_edges, 3), np.int32), np.empty(network.n_edges, np.int32)
    for start in range(0, network.n_edges, _EDGES_AT_ONCE):
        some = slice(start, start + _EDGES_AT_ONCE)
        edges = network.first[some], network.second[some], network.factor[some]
        sized(_place, 4 * network.n_edges)(*edges, end, slots, slot[some])
    return Adjacency(begin, end, slots, slot)


def _place(
    first: Integers,
    second: Integers,
    factor: Integers,
    end: Integers,
    slots: Integers,
    slot: Integers,
) -> None:
    for edge in range(len(first)):
        one, other = first[edge], second[edge]
        here, there = end[one], end[other]
        end[one], end[other], slot[edge] = here + 1, there + 1, here
        slots[here, NEIGHBOUR], slots[there, NEIGHBOUR] = other, one
        slots[here, SIDE], slots[there, SIDE] = 2 * factor[edge], 2 * factor[edge] + 1
        slots[here, BACK], slots[there, BACK] = there, here


def banded_order(network: Network) -> Integers:
    """The nodes in an order that keeps neighbours near each other."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    links = np.ones(network.n_edges, np.int8), (network.first, network.second)
    return np.array(reverse_cuthill_mckee(csr_array(links, shape=(len(network),) * 2)), np.int64)


def components(network: Network) -> Integers:
    """Each node's component, numbered in the order of the components' first nodes."""
    label = np.arange(len(network), dtype=np.int32)
    if network.n_edges:
        sized(_label, 3 * network.n_edges + len(network))(network.first, network.second, label)
    return label


def _label(first: Integers, second: Integers, leader: Integers) -> None:
    for edge in range(len(first)):
        one, other = first[edge], second[edge]
        while leader[one] != leader[other]:  # Rem's union with splicing
            if leader[one] < leader[other]:
                one, other = other, one
            above = leader[one]
            leader[one] = leader[other]
            one = above
    count = 0
    for node in range(len(leader)):
        if leader[node] == node:
            leader[node] = count
            count += 1
        else:
            leader[node] = leader[leader[node]]


def hanging_trees(graph: Adjacency) -> Integers:
    """The nodes outside the 2-core, each before the node that it hangs from."""
    order = np.empty(len(graph.begin), np.int64)
    count = sized(_peel, len(graph.slots) + len(order))(graph, graph.end - graph.begin, order)
    return order[:count]


def _peel(graph: Adjacency, degree: Integers, order: Integers) -> int:
    count = 0
    for start in range(len(degree)):
        node = start
        while degree[node] == 1:
            degree[node] = 0
            order[count] = node
            count += 1
            slot = graph.begin[node]
            while degree[graph.slots[slot, NEIGHBOUR]] == 0:
                slot += 1
            node = graph.slots[slot, NEIGHBOUR]
            degree[node] -= 1
    return count
