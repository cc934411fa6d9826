"""Ties sorted into layers by kind, direction and weight. Each layer has affinities of its own.

Bands of weight, unlike a weight taken as so many ties, need no unit and no law, and weights that
mean nothing cannot pass for evidence.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from coterie.core.dataset import Dataset
from coterie.encoding.ties import Channel, Direction, TieGraph, Ties, tie_kinds
from coterie.numerics.arrays import Floats, Mask, pair_keys, pair_of

Way = Literal["undirected", "directed", "one-way", "mutual"]

ANY_TIE = "any"
"""The name of a study's only layer, if it is undirected and takes ties of any kind and weight."""

# All set by hand. The heaviest ties tell most, so the bands narrow towards them, for as long as the
# top one holds a tie for every other person. A layer has so many ties at least.
_BAND_QUANTILES, _TIES_A_PERSON, _FEWEST_TIES = (1 / 2, 3 / 4, 7 / 8), 0.5, 30
# Less than this share of mutual, one-way or repeated ties may be slips, and is no sign of anything.
_SLIPS = 0.05


class Layer(NamedTuple):
    """The ties of a kind whose weight is above `low` and at most `high`. No kind means any."""

    kind: str | None = None
    way: Way = "undirected"
    low: float = 0.0
    high: float = np.inf

    @property
    def directed(self) -> bool:
        return self.way in ("directed", "one-way")

    @property
    def label(self) -> str:
        """Such as `calls, mutual, 2 < weight ≤ 5`."""
        parts = [self.kind or ANY_TIE] + [self.way] * (self.way != "undirected")
        if self.high < np.inf:
            parts.append(f"{self.low:.12g} < " * (self.low > 0) + f"weight ≤ {self.high:.12g}")
        elif self.low > 0:
            parts.append(f"weight > {self.low:.12g}")
        return ", ".join(parts)


def layer_names(layers: Sequence[Layer]) -> list[str]:
    """What their parameters are called, which is never a user's word."""
    return [ANY_TIE if one.kind is None else f"layer{n}" for n, one in enumerate(layers)]


@dataclass(frozen=True)
class Nominations:
    """Each kind's ties as they were given, from source to target."""

    graph: TieGraph
    _ways: dict[str, Mapping[Way, Ties]] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def of(cls, data: Dataset, declared: Collection[str] = ()) -> "Nominations":
        return cls(TieGraph.of(data, tie_kinds(data.ties, declared), declared))

    def channels(self, layers: Sequence[Layer]) -> list[Channel]:
        """Layer by layer: `both` for an undirected one, and `out` then `in` for a directed one."""
        people, found = self.graph.people, []
        for name, layer in zip(layer_names(layers), layers, strict=True):
            if layer.kind is None:
                found.append(Channel(name, "both", self.graph.adjacency(), None))
                continue
            ties = self._by_way(layer.kind)[layer.way]
            ties = _taken(ties, (layer.low < ties.weight) & (ties.weight <= layer.high))
            plain = Ties(ties.source, ties.target, np.ones(len(ties)), ties.directed)
            ways: tuple[Direction, ...] = ("out", "in") if layer.directed else ("both",)
            found += [Channel.of(name, way, people, plain) for way in ways]
        return found

    def readings(self, kind: str, directed: bool) -> list[list[Layer]]:
        """The ways to sort a kind into layers, from the plainest to the finest."""
        ties = self._by_way(kind)
        enough = max(_SLIPS * len(ties["undirected"]), 1)
        returned, one_way = (len(ties[way]) >= enough for way in ("mutual", "one-way"))
        # A returned tie is no second witness, so where it is common the pair counts once.
        apart: list[Way] = ["one-way", "mutual"] if returned else ["directed"]
        splits: list[list[Way]] = [["undirected"]]
        if directed and len(ties["one-way"]):
            splits = [apart]
        elif one_way and (returned or _circular(ties["one-way"], self.graph.people)):
            splits.append(apart)
        found = []
        for ways in splits:
            found.append([Layer(kind, way) for way in ways])
            banded = [
                Layer(kind, way, *band)
                for way in ways
                for band in _bands(ties[way].weight, self.graph.people)
            ]
            found += [banded] * (len(banded) > len(ways))
        return found

    def _by_way(self, kind: str) -> Mapping[Way, Ties]:
        if kind not in self._ways:
            ties = self.graph.ties.get(kind) or Ties.none(directed=True)
            low, high = np.minimum(ties.source, ties.target), np.maximum(ties.source, ties.target)
            keys, pair, rows = np.unique(pair_keys(low, high), False, True, True)
            weight = np.zeros(len(keys))
            np.maximum.at(weight, pair, ties.weight)
            pairs = Ties(*pair_of(keys), weight, directed=False)
            self._ways[kind] = {
                "undirected": pairs,
                "directed": ties,
                "one-way": _taken(ties, rows[pair] == 1),
                "mutual": _taken(pairs, rows == 2),
            }
        return self._ways[kind]


def _taken(ties: Ties, kept: Mask) -> Ties:
    return Ties(ties.source[kept], ties.target[kept], ties.weight[kept], ties.directed)


def _circular(ties: Ties, people: int) -> bool:
    """Whether most ties lie on a cycle. If none does, a list may merely have been sorted."""
    from scipy.sparse.csgraph import connected_components

    part = connected_components(Channel.of("", "out", people, ties).matrix, connection="strong")[1]
    return bool((part[ties.source] == part[ties.target]).mean() > 0.5)


def _bands(weight: Floats, people: int) -> Iterator[tuple[float, float]]:
    cuts, below = [0.0], 0
    fewest = max(_TIES_A_PERSON * people, _FEWEST_TIES)
    for cut in np.quantile(weight, _BAND_QUANTILES, method="lower"):
        # Where the heaviest weight is the commonest, the cut goes below it.
        cut = min(cut, weight[weight < weight.max()].max(initial=0))
        within = int((weight <= cut).sum())
        above = max(_FEWEST_TIES, _SLIPS * len(weight)) if len(cuts) == 1 else fewest
        if within - below >= _FEWEST_TIES and len(weight) - within >= above:
            cuts, below = [*cuts, float(cut)], within
    return pairwise([*cuts, np.inf])
