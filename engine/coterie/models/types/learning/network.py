"""The ties to learn from, as each person sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from coterie.encoding.ties import Ties
from coterie.numerics.arrays import Reals, Wholes

Sparse = Any

STRONGEST = 5.0


@dataclass(frozen=True)
class Weighting:
    """A tie counts as (weight / unit) ** exponent ties, and as `STRONGEST` at most."""

    exponent: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, exponent: float, weight: Reals) -> "Weighting":
        """With the unit under which a tie counts as one on average."""
        logs = np.log(weight[:: 1 + len(weight) // 100_000])
        weighting = cls(exponent, float(np.exp(logs.mean())))
        for _ in range(8):
            excess = float(weighting.strengths(logs).mean())
            weighting = cls(exponent, weighting.unit * excess ** (1 / exponent))
        return weighting

    def strengths(self, log_weight: Reals) -> Reals:
        logs = np.clip(self.exponent * (log_weight - np.log(self.unit)), -20, np.log(STRONGEST))
        strengths: Reals = np.exp(logs, dtype=np.float32)
        return strengths


@dataclass(frozen=True)
class Channel:
    """One kind of tie in one direction: `out`, `in` or `both`.

    A row of `matrix` has the strength of each tie of one listener, by the other person's number.
    `log_weight` follows its entries, unless all ties have weight 1.
    """

    kind: str
    direction: str
    matrix: Sparse
    log_weight: Reals | None

    @classmethod
    def of(cls, kind: str, direction: str, people: int, ties: Ties) -> "Channel":
        # Double precision, because a weight may be as small or as large as a double can be.
        weights = sparse.csr_array((ties.weight, (ties.source, ties.target)), (people, people))
        if direction != "out":
            weights = weights.T.tocsr() if direction == "in" else weights + weights.T
        logs = None if (ties.weight == 1).all() else np.log(weights.data).astype(np.float32)
        return cls(kind, direction, _with(weights, np.ones(weights.nnz, np.float32)), logs)

    @cached_property
    def degree(self) -> Reals:
        degree: Reals = self.matrix @ np.ones(self.matrix.shape[1], np.float32)
        return degree

    def mean_log_weight(self) -> Reals:
        """NaN for someone without ties."""
        count = np.diff(self.matrix.indptr)
        sums = 0 if self.log_weight is None else _with(self.matrix, self.log_weight).sum(axis=1)
        return np.where(count, sums / np.maximum(count, 1), np.nan)

    def weighted(self, weighting: Weighting) -> "Channel":
        if self.log_weight is None:
            strengths = np.full(self.matrix.nnz, weighting.strengths(np.zeros(1))[0])
        else:
            strengths = weighting.strengths(self.log_weight)
        return replace(self, matrix=_with(self.matrix, strengths))


def _with(matrix: Sparse, values: Reals) -> Sparse:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _by_region(ties: Ties) -> Ties:
    """In an order in which successive targets lie near each other, and so in the cache."""
    order = np.argsort((ties.target >> 15).astype(np.uint16), kind="stable")
    return Ties(ties.source[order], ties.target[order], ties.weight[order], ties.directed)


@dataclass(frozen=True)
class Listeners:
    """Some people, and their rows of each channel's matrix."""

    people: Wholes | slice
    matrices: list[Sparse]


@dataclass(frozen=True)
class Network:
    """A channel for each undirected kind of tie and two for each directed kind, in order."""

    people: int
    ties: Mapping[str, Ties]
    weightings: Mapping[str, Weighting]
    channels: list[Channel]

    @classmethod
    def of(cls, people: int, ties: Mapping[str, Ties]) -> "Network":
        """In which every tie counts as one, whatever its weight."""
        channels = [
            Channel.of(kind, direction, people, own)
            for kind, own in ties.items()
            for direction in (("out", "in") if own.directed else ("both",))
        ]
        ties = {kind: _by_region(own) for kind, own in ties.items()}
        return cls(people, ties, dict.fromkeys(ties, Weighting()), channels)

    def weighted(self, weightings: Mapping[str, Weighting]) -> "Network":
        changed = {k: w for k, w in weightings.items() if w != self.weightings[k]}
        channels = [c.weighted(changed[c.kind]) if c.kind in changed else c for c in self.channels]
        return Network(self.people, self.ties, {**self.weightings, **changed}, channels)

    def __len__(self) -> int:
        return sum(map(len, self.ties.values()))

    @cached_property
    def degrees(self) -> Reals:
        """(channels, people): the total strength of each person's ties."""
        return np.array([c.degree for c in self.channels], np.float32).reshape(-1, self.people)

    @cached_property
    def degree(self) -> Reals:
        degree: Reals = self.degrees.sum(axis=0)
        return degree

    @cached_property
    def components(self) -> Wholes:
        """(people,): the same number for all who can reach each other."""
        # Slow to import, and questions about one person never need it.
        from scipy.sparse.csgraph import connected_components

        first, *others = (c.matrix for c in self.channels)
        # All the channels together hold each tie both ways, which spares SciPy a transposed copy.
        _, numbers = connected_components(sum(others, first), connection="strong")
        return np.asarray(numbers)

    def listeners(self, people: Wholes | slice) -> Listeners:
        """A slice stands for everyone."""
        everyone = isinstance(people, slice)
        return Listeners(
            people, [c.matrix if everyone else c.matrix[people] for c in self.channels]
        )

    def facing(self, tables: Reals) -> list[Reals]:
        """From a table for each kind, one for each channel with the listener's state in rows."""
        of_kind = dict(zip(self.ties, tables, strict=True))
        return [
            of_kind[c.kind].T if c.direction == "in" else of_kind[c.kind] for c in self.channels
        ]

    def counted(self, beliefs: Reals) -> Reals:
        """(kinds, K, K): ties by the types of source and target, were beliefs independent."""
        counts = [
            beliefs.T @ (c.matrix @ beliefs) / (2 if c.direction == "both" else 1)
            for c in self.channels
            if c.direction != "in"
        ]
        return np.array(counts, np.float64).reshape(-1, beliefs.shape[1], beliefs.shape[1])

    def affinities(self, counts: Reals) -> Reals:
        """Ties counted over ties expected if types did not matter, shrunk towards 1."""
        tables = np.empty(counts.shape, np.float32)
        for table, ties, seen in zip(tables, self.ties.values(), counts, strict=True):
            seen = seen if ties.directed else seen + seen.T
            expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / (seen.sum() + 1e-9)
            table[:] = (seen + 1) / (expected + 1)
        return tables
