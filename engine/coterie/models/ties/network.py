"""All that is known of a network when a pair in it is judged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coterie.encoding.ties import Sparse, TieGraph
from coterie.models.ties import positions, walks
from coterie.models.ties.positions import Geometry
from coterie.models.ties.traits import Traits
from coterie.numerics.arrays import Floats, Integers


@dataclass(frozen=True)
class Totals:
    """Of the whole network: its people, their total degree, and the ties of each kind."""

    people: int
    degree: int
    ties: Integers

    @property
    def shares(self) -> Floats:
        """Of each kind, and never 0."""
        return np.asarray((self.ties + 1) / (self.ties + 1).sum())


@dataclass(frozen=True)
class Network:
    """`graph` may be only the part around some people, with the `totals` of the whole."""

    graph: TieGraph
    adjacency: Sparse
    traits: Traits
    totals: Totals
    geometry: Geometry
    signals: Floats

    @classmethod
    def of(cls, graph: TieGraph, traits: Traits, rng: np.random.Generator) -> "Network":
        adjacency, counts = graph.adjacency(np.float32), [*map(len, graph.ties.values())]
        totals = Totals(graph.people, adjacency.nnz, np.array(counts))
        return cls(graph, adjacency, traits, totals, *positions.locate(graph, adjacency, rng))

    def prepare(self) -> None:
        """Compute the costliest of what is cached, so that threads do not each do so."""
        _ = self.returns, self.traits.lengths, self.simple or self.kind_numbers

    @cached_property
    def directed(self) -> list[bool]:
        return [ties.directed for ties in self.graph.ties.values()]

    @property
    def simple(self) -> bool:
        """Whether there is one kind of tie, without direction."""
        return self.directed == [False]

    @cached_property
    def degree(self) -> Floats:
        """(people,): how many others each is tied to, in any way."""
        return np.asarray(np.diff(self.adjacency.indptr), np.float32)

    @cached_property
    def discounts(self) -> Floats:
        """(people, 3): what a path through someone counts: 1, 1 / √degree and 1 / degree."""
        powers = np.array([0, -0.5, -1], np.float32)
        return np.asarray(np.maximum(self.degree, 1)[:, None] ** powers)

    @cached_property
    def returns(self) -> Floats:
        """(people, 2): the chance that a random walk is back after two steps, and after three."""
        everyone, ties, inverse = (
            np.arange(self.graph.people),
            self.adjacency,
            self.discounts[:, 2:],
        )
        three = walks.paths(everyone, everyone, (ties, ties, ties), inverse, inverse)
        return np.hstack([ties @ inverse, three]) * inverse

    @cached_property
    def ways(self) -> list[tuple[Sparse, Sparse]]:
        """For each kind, the ties that each person sent and those that they received."""
        found = {(c.kind, c.direction): c.matrix for c in self.graph.channels}
        return [
            (found[kind, "out"], found[kind, "in"]) if ties.directed else (found[kind, "both"],) * 2
            for kind, ties in self.graph.ties.items()
        ]

    @cached_property
    def kinds_sent(self) -> Sparse:
        """(people, people): how many kinds of tie go from one to the other."""
        return _stacked_sum([sent for sent, _ in self.ways])

    @cached_property
    def kind_numbers(self) -> Sparse:
        """(people, people): the sum of those kinds' numbers, by which trees tell them apart."""
        return _stacked_sum([sent * (1 + kind) for kind, (sent, _) in enumerate(self.ways)])


def _stacked_sum(matrices: list[Sparse]) -> Sparse:
    """By halves, since adding many kinds one by one would cost the square of their number."""
    half = len(matrices) // 2
    return _stacked_sum(matrices[:half]) + _stacked_sum(matrices[half:]) if half else matrices[0]
