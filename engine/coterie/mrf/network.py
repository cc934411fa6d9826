"""A pairwise Markov network: a potential for each node, and a factor for each edge."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coterie.mrf.factors import Factors
from coterie.numerics.arrays import Floats, Integers, Mask

UNQUERIED, FORWARD, BACKWARD = 0, 1, 2


@dataclass(frozen=True)
class Network:
    """Edges are distinct pairs with `first` below `second`, in sorted order.

    log_potentials: (nodes, K), the unary log potentials; minus infinity rules a state out.
    factor: for each edge, its place in `factors`.
    queried: for each edge, whether its relation is wanted, and read from which end.
    relations: (K, K), the number of the relation between two states; empty if there are none.
    """

    log_potentials: Floats
    first: Integers
    second: Integers
    factor: Integers
    queried: Integers
    factors: Factors
    relations: Integers

    def __len__(self) -> int:
        return len(self.log_potentials)

    @property
    def n_states(self) -> int:
        return int(self.log_potentials.shape[1])

    @property
    def n_edges(self) -> int:
        return len(self.first)

    def degrees(self) -> Integers:
        size = len(self)
        return np.bincount(self.first, minlength=size) + np.bincount(self.second, minlength=size)

    def queried_pairs(self) -> tuple[Integers, Integers]:
        """The source and the target of each queried edge."""
        queried = self.queried != UNQUERIED
        first, second = self.first[queried], self.second[queried]
        backward = self.queried[queried] == BACKWARD
        return np.where(backward, second, first), np.where(backward, first, second)

    def queried_among(self, inside: Mask) -> Mask:
        """For each queried edge, whether both of its nodes are inside."""
        source, target = self.queried_pairs()
        return inside[source] & inside[target]

    def around(self, nodes: Mask) -> Integers:
        """How many of these nodes each node is next to."""
        ends = self.first[nodes[self.second]], self.second[nodes[self.first]]
        return np.bincount(np.concatenate(ends), minlength=len(self))

    def with_edges(self, edges: Integers | Mask) -> "Network":
        factor, factors = self.factor[edges], self.factors
        if len(factor) < factors.size:
            used, places = np.unique(factor, return_inverse=True)
            factor, factors = places.astype(np.int32), factors.only(used)
        ends = self.first[edges], self.second[edges]
        return Network(
            self.log_potentials, *ends, factor, self.queried[edges], factors, self.relations
        )

    def part(self, nodes: Integers, edges: Integers | Mask) -> "Network":
        """These nodes, given in order and numbered afresh, with these edges among them."""
        number = np.empty(len(self), np.int32)
        number[nodes] = np.arange(len(nodes))
        kept = self.with_edges(edges)
        return replace(
            kept,
            log_potentials=self.log_potentials[nodes],
            first=number[kept.first],
            second=number[kept.second],
        )

    def among(self, inside: Mask) -> "Network":
        return self.part(np.flatnonzero(inside), inside[self.first] & inside[self.second])

    def tables(self) -> Floats:
        """(edges, K, K) log weights, by the first node's state. For small networks only."""
        return self.factors.tables()[self.factor]

    def relation_sums(self) -> "RelationSums":
        queried = self.queried != UNQUERIED
        rows = np.cumsum(queried, dtype=np.int32) - 1
        place = np.where(queried, 2 * rows + (self.queried == BACKWARD), -1).astype(np.int32)
        table = self.relations if self.relations.size else np.zeros((0, 0), np.int32)
        return RelationSums(place, np.array([table, table.T]), self.blank_relation_marginals())

    def blank_relation_marginals(self) -> Floats:
        """(queried edges, relations) of zeros."""
        return np.zeros((np.count_nonzero(self.queried), self.relations.max(initial=-1) + 1))


def only_states(log_potentials: Floats) -> Integers:
    """Each node's state where its potential leaves just one, else -1."""
    possible = log_potentials > -np.inf
    return np.where(possible.sum(axis=1) == 1, possible.argmax(axis=1), -1).astype(np.int32)


class RelationSums(NamedTuple):
    """Where a compiled loop adds the probability of a pair of states to that of their relation.

    place: for each edge -1, or twice its row of `marginals`, plus 1 if it is read backward.
    relations: (2, K, K), the relation table and its transpose.
    """

    place: Integers
    relations: Integers
    marginals: Floats
