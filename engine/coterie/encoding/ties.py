"""The one graph that is built from a study's ties.

SciPy is slow to import, so it is imported only when a matrix is asked for.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.spelling import spellings
from coterie.numerics.arrays import Floats, Integers, Mask, pair_keys, pair_of, starts_of_runs

Sparse = Any
"""A `scipy.sparse.csr_array`."""

Direction = Literal["out", "in", "both"]

MAX_STRENGTH = 5.0
"""A cap chosen by hand, so that one huge payment cannot outvote all of a person's other ties."""


@dataclass(frozen=True)
class Ties:
    """The ties of one kind, each once, sorted. An undirected tie has the lower number as source."""

    source: Integers
    target: Integers
    weight: Floats
    directed: bool

    def __len__(self) -> int:
        return len(self.source)

    @classmethod
    def none(cls, directed: bool) -> "Ties":
        return cls(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0), directed)


@dataclass(frozen=True)
class Weighting:
    """A tie has the strength of (weight / unit) ** exponent ties, and `MAX_STRENGTH` at most."""

    exponent: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, exponent: float, weight: Floats) -> "Weighting":
        """With the unit under which the mean strength is 1, found by fixed-point iteration."""
        logs = np.log(weight[:: 1 + len(weight) // 100_000])
        weighting = cls(exponent, float(np.exp(logs.mean())))
        for _ in range(8):
            excess = float(weighting.strengths(logs).mean())
            weighting = cls(exponent, weighting.unit * excess ** (1 / exponent))
        return weighting

    def strengths(self, log_weight: Floats) -> Floats:
        logs = np.clip(self.exponent * (log_weight - np.log(self.unit)), -20, np.log(MAX_STRENGTH))
        strengths: Floats = np.exp(logs, dtype=np.float32)
        return strengths


@dataclass(frozen=True)
class Channel:
    """One kind of tie in one direction.

    Row i of `matrix`, (people, people), has the strength of each of i's ties: those that i sent
    if the direction is `out`, and received if it is `in`. `log_weight` follows its entries, and
    is None if all ties have weight 1.
    """

    kind: str
    direction: Direction
    matrix: Sparse
    log_weight: Floats | None

    @classmethod
    def of(cls, kind: str, direction: Direction, people: int, ties: Ties) -> "Channel":
        """In which every tie has strength 1."""
        from scipy.sparse import csr_array

        # Double precision, because a weight may be as small or as large as a double can be.
        weights = csr_array((ties.weight, (ties.source, ties.target)), (people, people))
        if direction != "out":
            weights = weights.T.tocsr() if direction == "in" else weights + weights.T
        logs = None if (ties.weight == 1).all() else np.log(weights.data).astype(np.float32)
        return cls(kind, direction, _with_values(weights, np.ones(weights.nnz, np.float32)), logs)

    @cached_property
    def degree(self) -> Floats:
        """(people,): the total strength of each person's ties."""
        degree: Floats = self.matrix @ np.ones(self.matrix.shape[1], np.float32)
        return degree

    def mean_log_weight(self) -> Floats:
        """(people,), with NaN for someone without ties."""
        count, logs = np.diff(self.matrix.indptr), self.log_weight
        sums = 0 if logs is None else _with_values(self.matrix, logs).sum(axis=1)
        return np.where(count, sums / np.maximum(count, 1), np.nan)

    def weighted(self, weighting: Weighting) -> "Channel":
        logs = np.zeros(self.matrix.nnz) if self.log_weight is None else self.log_weight
        return replace(self, matrix=_with_values(self.matrix, weighting.strengths(logs)))


@dataclass(frozen=True)
class TieGraph:
    """Who is tied to whom, by kind, with directions and weights.

    `ties` are edge lists, `channels` are the same ties as matrices, and `adjacency` collapses
    them all into one undirected graph. Ties keep their weights, but each has strength 1 until
    `weighted` says how much the weights of its kind matter.
    """

    people: int
    ties: Mapping[str, Ties]
    weightings: Mapping[str, Weighting]
    _built: dict[str, list[Channel]] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(
        cls, data: Dataset, directed: Collection[str] = (), declared: Iterable[str] = ()
    ) -> "TieGraph":
        """Without ties of weight 0 or to oneself. Kinds are sorted, and named as in `tie_kinds`.

        Repeats in one direction add their weights; an undirected pair takes the larger direction.
        """
        kinds = tie_kinds(data.ties, {*declared, *directed})
        counts = pl.col("weight").ne_missing(0) & (pl.col("source") != pl.col("target"))
        ties = {}
        for kind, words in kinds.items():
            wanted = counts if len(kinds) == 1 else counts & pl.col("kind").is_in(words)
            rows = data.ties.lazy().filter(wanted).select("source", "target", "weight").collect()
            if len(rows):
                ties[kind] = _merged(rows, kind in directed)
        return cls.from_ties(len(data), ties)

    @classmethod
    def from_ties(cls, people: int, ties: Mapping[str, Ties]) -> "TieGraph":
        return cls(people, ties, dict.fromkeys(ties, Weighting()))

    def __len__(self) -> int:
        return sum(map(len, self.ties.values()))

    def weighted(self, weightings: Mapping[str, Weighting]) -> "TieGraph":
        """The same graph, with these kinds weighted anew."""
        built = {kind: self._channels_of(kind) for kind in self.ties}
        for kind, weighting in weightings.items():
            if weighting != self.weightings[kind]:
                built[kind] = [channel.weighted(weighting) for channel in built[kind]]
        return TieGraph(self.people, self.ties, {**self.weightings, **weightings}, built)

    def split(self, people: Mask) -> tuple["TieGraph", "TieGraph"]:
        """The ties that none of these people has, and those that one of them has."""
        parts: tuple[dict[str, Ties], dict[str, Ties]] = {}, {}
        for kind, ties in self.ties.items():
            theirs = people[ties.source] | people[ties.target]
            for part, kept in zip(parts, (~theirs, theirs), strict=True):
                part[kind] = Ties(
                    ties.source[kept], ties.target[kept], ties.weight[kept], ties.directed
                )
        others, own = (TieGraph.from_ties(self.people, part) for part in parts)
        return others.weighted(self.weightings), own.weighted(self.weightings)

    @cached_property
    def channels(self) -> list[Channel]:
        """Kind by kind: `both` for an undirected kind, and `out` then `in` for a directed one."""
        return [channel for kind in self.ties for channel in self._channels_of(kind)]

    def _channels_of(self, kind: str) -> list[Channel]:
        if kind not in self._built:
            ties = self.ties[kind]
            ways: tuple[Direction, ...] = ("out", "in") if ties.directed else ("both",)
            self._built[kind] = [Channel.of(kind, way, self.people, ties) for way in ways]
        return self._built[kind]

    @cached_property
    def degrees(self) -> Floats:
        """(channels, people): the total strength of each person's ties."""
        return np.array([c.degree for c in self.channels], np.float32).reshape(-1, self.people)

    @cached_property
    def degree(self) -> Floats:
        """(people,): the same, over all channels."""
        degree: Floats = self.degrees.sum(axis=0)
        return degree

    def adjacency(self, dtype: type[np.floating[Any]] = np.float64) -> Sparse:
        """(people, people), symmetric: 1 for each tied pair, whatever the kind, way or weight."""
        from scipy.sparse import csr_array

        tied = csr_array((self.people, self.people), dtype=np.bool_)
        for ties in self.ties.values():
            tied += csr_array(
                (np.ones(len(ties), np.bool_), (ties.source, ties.target)), tied.shape
            )
        tied += tied.T
        return _with_values(tied, np.ones(tied.nnz, dtype))

    @cached_property
    def components(self) -> Integers:
        """(people,): the same number for all who can reach each other, in either direction."""
        from scipy.sparse.csgraph import connected_components

        first, *others = [c.matrix for c in self.channels] or [self.adjacency()]
        # All the channels together hold each tie both ways, which spares SciPy a transposed copy.
        _, numbers = connected_components(sum(others, first), connection="strong")
        return np.asarray(numbers)

    def by_channel(self, tables: Floats) -> list[Floats]:
        """From a table for each kind, with sources in rows, one for each channel's own rows."""
        of_kind = dict(zip(self.ties, tables, strict=True))
        return [
            of_kind[c.kind].T if c.direction == "in" else of_kind[c.kind] for c in self.channels
        ]


def tie_kinds(ties: pl.DataFrame, declared: Iterable[str] = ()) -> dict[str, list[str]]:
    """Each kind of tie, in sorted order, with the ways in which it was spelled."""
    kinds: dict[str, list[str]] = {}
    for word, kind in spellings(ties["kind"], declared).items():
        kinds.setdefault(kind, []).append(word)
    return dict(sorted(kinds.items()))


def _merged(rows: pl.DataFrame, directed: bool) -> Ties:
    source, target = rows["source"].to_numpy(), rows["target"].to_numpy()
    low, high = source, target
    if not directed:
        low, high = np.minimum(source, target), np.maximum(source, target)
    # One sortable number for a tie: its two people, then a bit for its direction.
    keys = pair_keys(low, high)
    keys <<= 1
    keys |= source != low
    if rows["weight"].null_count() == len(rows):
        keys.sort()
        weight: Floats = np.ones(len(keys))
    else:
        ordered = pl.DataFrame({"key": keys, "weight": rows["weight"].fill_null(1.0)})
        ordered = ordered.sort("key", "weight")
        keys, weight = ordered["key"].to_numpy(), ordered["weight"].to_numpy()
    for combine, shift in ((np.add, 1), (np.maximum, 0)):
        if (keys[1:] == keys[:-1]).any():
            starts = starts_of_runs(keys)
            keys, weight = keys[starts], combine.reduceat(weight, starts)
        keys = keys >> shift
    return Ties(*pair_of(keys), weight, directed)


def _with_values(matrix: Sparse, values: Floats) -> Sparse:
    return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)
