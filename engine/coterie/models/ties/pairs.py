"""The questions that this model answers: is there a tie of this kind from one person to another?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.encoding.ties import TieGraph
from coterie.numerics.arrays import Integers, Mask, grouped, pair_keys


@dataclass(frozen=True)
class Pairs:
    """`kind` is a place among the graph's kinds."""

    source: Integers
    target: Integers
    kind: Integers

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: Integers | Mask | slice) -> "Pairs":
        return Pairs(self.source[rows], self.target[rows], self.kind[rows])

    @classmethod
    def joined(cls, parts: Iterable["Pairs"]) -> "Pairs":
        columns = zip(*((part.source, part.target, part.kind) for part in parts), strict=True)
        return cls(*(np.concatenate(column, dtype=np.int32) for column in columns))

    @classmethod
    def recorded_in(cls, graph: TieGraph) -> "Pairs":
        kinds = enumerate(graph.ties.values())
        return cls.joined(cls(t.source, t.target, np.full(len(t), kind)) for kind, t in kinds)

    @classmethod
    def of_every_kind(cls, source: Integers, target: Integers, kinds: int) -> "Pairs":
        """Each pair with its kinds in turn."""
        every = np.tile(np.arange(kinds), len(source))
        return cls(source.repeat(kinds), target.repeat(kinds), every)

    def named(self, ids: pl.Series, kinds: Sequence[str]) -> pl.DataFrame:
        """As rows of `source, target, kind`."""
        ends = {"source": ids.gather(self.source), "target": ids.gather(self.target)}
        return pl.DataFrame({**ends, "kind": pl.Series(kinds).gather(self.kind)})

    def turned(self, which: Mask) -> "Pairs":
        source, target = self.source, self.target
        return Pairs(np.where(which, target, source), np.where(which, source, target), self.kind)

    def in_order(self, directed: Sequence[bool]) -> "Pairs":
        """With the lower number first in each undirected pair, as in `Ties`."""
        return self.turned(~np.array(directed)[self.kind] & (self.source > self.target))

    def by_kind(self) -> Iterable[tuple[int, Integers]]:
        """Each kind that occurs, with its rows."""
        order, starts = grouped(self.kind, int(self.kind.max(initial=0)) + 1)
        return ((k, rows) for k, rows in enumerate(np.split(order, starts[1:-1])) if len(rows))

    def are_in(self, graph: TieGraph) -> Mask:
        found, kinds = np.zeros(len(self), np.bool_), list(graph.ties.values())
        ordered = self.in_order([ties.directed for ties in kinds])
        keys = pair_keys(ordered.source, ordered.target)
        for kind, rows in self.by_kind():
            if len(known := pair_keys(kinds[kind].source, kinds[kind].target)):
                found[rows] = known.take(known.searchsorted(keys[rows]), mode="clip") == keys[rows]
        return found

    def are_open(self, graph: TieGraph) -> Mask:
        """Whether each could be a missing tie: it joins two people, and is not recorded."""
        return np.asarray((self.source != self.target) & ~self.are_in(graph))
