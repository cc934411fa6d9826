"""The channels of a `TieGraph`, laid out for the block model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.spelling import matched
from coterie.core.words import listed
from coterie.encoding.layers import ANY_TIE, Layer, Nominations
from coterie.encoding.ties import Channel, Direction, Sparse
from coterie.mixture.params import TIES, Arrays, Param, ParamSpecs
from coterie.numerics.arrays import Floats, Integers, Mask, offsets
from coterie.settings.groups import GroupsSettings

_OPPOSITE: dict[Direction, Direction] = {"out": "in", "in": "out", "both": "both"}


@dataclass(frozen=True, eq=False)
class Channels:
    """A directed layer has both of its channels. Entries are numbered through all of them.

    Every tie counts once. Where the `layers` were made from `nominations`, `readings` has the other
    ways in which each kind might be layered. Where ties were left out as echoes of others,
    `counted` is the share that was not, and `teams` the number of teams that stand in for them.
    """

    channels: Sequence[Channel]
    layers: Sequence[Layer] = (Layer(),)
    nominations: Nominations | None = None
    readings: Sequence[Sequence[Sequence[Layer]]] = ()
    counted: float = 1.0
    teams: int = 0

    @classmethod
    def of(cls, data: Dataset, settings: GroupsSettings) -> "Channels | None":
        """In the finest layers that the rows and the settings allow; None without ties."""
        nominations = Nominations.of(data, settings.directed)
        if not (kinds := list(nominations.graph.ties)):
            return None
        if settings.ties == "alike" or settings.method == "sampling":
            return cls(nominations.channels([Layer()]))
        if unknown := [kind for kind in settings.directed if not matched(kind, kinds)]:
            raise InputError(
                f"groups.directed names {unknown[0]!r}, but the ties' kinds are: {listed(kinds)}."
            )
        readings = [nominations.readings(kind, kind in settings.directed) for kind in kinds]
        return cls.layered(nominations, readings)

    @classmethod
    def of_adjacency(cls, adjacency: Sparse) -> "Channels":
        return cls([Channel(ANY_TIE, "both", adjacency, None)])

    @classmethod
    def layered(
        cls, nominations: Nominations, readings: Sequence[Sequence[Sequence[Layer]]]
    ) -> "Channels":
        """By the last of each kind's readings."""
        layers = [layer for of_kind in readings for layer in of_kind[-1]]
        if layers == [Layer(layers[0].kind)]:
            layers = [Layer()]
        return cls(nominations.channels(layers), layers, nominations, readings)

    def among(self, people: Integers) -> "Channels":
        return Channels([replace(c, matrix=c.matrix[people][:, people]) for c in self.channels])

    def only(self, pairs: Sparse) -> "Channels":
        """The ties of these pairs, a symmetric mask. No layer may be empty, so each keeps one."""
        for channel in self.channels:
            if not channel.matrix.multiply(pairs).count_nonzero():
                one, other = (ends[0] for ends in channel.matrix.nonzero())
                pairs = pairs + csr_array(([True, True], ([one, other], [other, one])), pairs.shape)
        kept = [replace(c, matrix=c.matrix.multiply(pairs), log_weight=None) for c in self.channels]
        return Channels(
            kept, self.layers, counted=sum(c.matrix.nnz for c in kept) / self.ends.sum()
        )

    def by_channel(self, parameters: Arrays) -> Floats:
        """(channels, groups, groups), with each channel's own groups in rows, from one draw."""
        tables = ((parameters[c.kind][0], c.direction == "in") for c in self.channels)
        return np.array([table.T if turned else table for table, turned in tables], np.float64)

    @property
    def params(self) -> ParamSpecs:
        """A table of affinities for each layer, with the senders' groups in rows."""
        return {TIES: {channel.kind: Param("positive", group_axes=2) for channel in self.channels}}

    @property
    def simple(self) -> bool:
        """Whether there is one undirected channel, which is all that the sampler can use."""
        return len(self.channels) == 1

    @cached_property
    def adjacency(self) -> Sparse:
        """(people, people), symmetric: how many ties each pair has."""
        first, *others = (channel.matrix for channel in self.channels)
        return sum(others, first)

    @cached_property
    def collapsed(self) -> "Channels":
        """With one tie for each pair that has any."""
        return self if self.simple else Channels.of_adjacency(self.adjacency.sign())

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
    def loops(self) -> Floats:
        """(channels, people): the ends that chance would give each person with themselves."""
        return np.asarray(self.degrees * self.degrees[self.mirror] / self.ends[:, None])

    @cached_property
    def undirected(self) -> Mask:
        return np.asarray(self.mirror == np.arange(len(self.channels)))

    @cached_property
    def firsts(self) -> Integers:
        """One channel for each layer: its only one, or that of the ties sent."""
        return np.flatnonzero([channel.direction != "in" for channel in self.channels])

    @cached_property
    def layer_of(self) -> Integers:
        return np.searchsorted(self.firsts, np.arange(len(self.channels)), "right") - 1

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
        return np.concatenate([c.matrix.indices for c in self.channels], dtype=np.int64)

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
