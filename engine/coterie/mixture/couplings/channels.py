"""The channels of a `TieGraph`, laid out for the block model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coterie.encoding.ties import Channel, Direction, Sparse, TieGraph
from coterie.mixture.params import TIES, Param, ParamSpecs
from coterie.numerics.arrays import Floats, Integers, offsets

ANY_TIE = "any"
"""The kind of the one channel in which all ties count alike."""

_OPPOSITE: dict[Direction, Direction] = {"out": "in", "in": "out", "both": "both"}


@dataclass(frozen=True, eq=False)
class Channels:
    """A directed kind must have both of its channels. Entries are numbered through all of them."""

    channels: Sequence[Channel]

    @classmethod
    def of_adjacency(cls, adjacency: Sparse) -> "Channels":
        return cls([Channel(ANY_TIE, "both", adjacency, None)])

    @classmethod
    def collapsed(cls, graph: TieGraph) -> "Channels | None":
        """Who is tied to whom, whatever the kind, direction or weight; None without ties."""
        return cls.of_adjacency(graph.adjacency()) if graph else None

    @property
    def params(self) -> ParamSpecs:
        """A table of affinities for each kind, with the senders' groups in rows."""
        return {TIES: {channel.kind: Param("positive", group_axes=2) for channel in self.channels}}

    @property
    def simple(self) -> bool:
        """Whether there is one undirected channel, in which every tie has strength 1."""
        return len(self.channels) == 1 and self.strengths is None

    @cached_property
    def adjacency(self) -> Sparse:
        """(people, people), symmetric: the total strength of each pair's ties."""
        first, *others = (channel.matrix for channel in self.channels)
        return sum(others, first)

    @cached_property
    def degrees(self) -> Floats:
        """(channels, people)."""
        return np.array([channel.degree for channel in self.channels], np.float64)

    @cached_property
    def degree(self) -> Floats:
        return np.asarray(self.degrees.sum(axis=0))

    @cached_property
    def ends(self) -> Floats:
        """Each channel's total degree."""
        return np.asarray(self.degrees.sum(axis=1))

    @cached_property
    def mirror(self) -> Integers:
        """For each channel, the one that holds the same ties as seen from their other ends."""
        place = {(channel.kind, channel.direction): n for n, channel in enumerate(self.channels)}
        return np.array([place[c.kind, _OPPOSITE[c.direction]] for c in self.channels])

    @cached_property
    def starts(self) -> Integers:
        """(channels, people + 1): where each person's entries begin."""
        firsts = offsets(np.array([channel.matrix.nnz for channel in self.channels]))
        return np.asarray([c.matrix.indptr for c in self.channels] + firsts[:-1, None])

    @cached_property
    def most_ties(self) -> int:
        """The most entries that any one person has."""
        return int(np.diff(self.starts).sum(axis=0).max())

    @cached_property
    def far_ends(self) -> Integers:
        return np.concatenate([channel.matrix.indices for channel in self.channels])

    @cached_property
    def strengths(self) -> Floats | None:
        """Of each entry; None if all are 1."""
        strengths = np.concatenate([c.matrix.data for c in self.channels], dtype=np.float32)
        return strengths if (strengths != 1).any() else None

    @cached_property
    def reverse(self) -> Integers:
        """For each entry, that of the same tie at its other end."""
        return np.concatenate(
            [
                self.starts[other, 0]
                + np.argsort(self.channels[other].matrix.indices, kind="stable")
                for other in self.mirror
            ]
        )
