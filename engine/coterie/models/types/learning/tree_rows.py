"""What the trees see: a person's own columns, their neighbours', and their neighbours' types."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from coterie.encoding.ties import Channel
from coterie.models.types.learning import design
from coterie.models.types.learning.batch import DEGREE, EVERYONE, OUTGOING, Batch, People
from coterie.models.types.learning.inputs import Inputs
from coterie.numerics.arrays import Floats, Integers, softmax

CONTEXT = "context"
"""(people, columns): summaries of the neighbours' own columns, and of their neighbours'."""

# Budgets. The context is stored with every person, so a large study has less of it.
_MOST_NUMBERS, _MOST_LEVELS, _MOST_CHANNELS = 100, 40, 4
_CONTEXT_IN_ALL, _LEAST_CONTEXT, _MOST_CONTEXT = 6_000_000, 8, 64
_MOST_TYPES_BY_CHANNEL = 4
_PEOPLE_AT_ONCE = 100_000

_KINDS = MEAN, FURTHER, SPREAD = range(3)
"""The summaries: the neighbours' mean, their neighbours' mean, and their own spread."""


@dataclass(frozen=True)
class Layout:
    """Which columns there are. No label has a say in that.

    levels: the columns of the design matrix for the commonest values and tags.
    channels: the largest ones, which have columns of their own.
    summaries: for each column of the context, an own column, a channel and a summary.
    knots: the quantiles of the own columns.
    """

    levels: Integers
    channels: Integers
    summaries: Integers
    knots: Floats

    @classmethod
    def of(cls, inputs: Inputs) -> "Layout":
        graph, none = inputs.graph, np.zeros((0, 3), np.int64)
        levels = design.largest(design.holders(inputs.design, inputs.attributes), _MOST_LEVELS)
        sizes = np.array([channel.matrix.nnz for channel in graph.channels])
        layout = cls(levels, design.largest(sizes, _MOST_CHANNELS), none, np.zeros(0))
        own = layout.own(inputs, slice(None, None, 1 + graph.people // _PEOPLE_AT_ONCE))
        knots = design.knots_of(own)
        varied = np.flatnonzero(knots[:, 0] < knots[:, -1])
        wanted = [(own, at, kind) for kind in _KINDS for own in varied for at in layout.channels]
        room = np.clip(_CONTEXT_IN_ALL // graph.people, _LEAST_CONTEXT, _MOST_CONTEXT)
        summaries = np.array(wanted[:room], np.int64).reshape(-1, 3)
        return cls(layout.levels, layout.channels, summaries, knots)

    def own(self, inputs: Inputs, people: People) -> Floats:
        """Each channel's number and weight of ties, then conduct, numbers, derived and levels."""
        attributes, count = inputs.attributes, len(inputs.graph.channels)
        activity = design.BASIS_SIZE * np.concatenate([self.channels, count + self.channels])
        largest = np.finfo(np.float32).max
        blocks = [
            inputs.activity[people][:, activity],
            attributes.conduct.values[people],
            attributes.features.numbers[people, :_MOST_NUMBERS].clip(-largest, largest),
            attributes.derived.values[people, :_MOST_NUMBERS],
            inputs.design[people][:, self.levels].toarray(),
        ]
        return np.hstack(blocks, dtype=np.float32)

    def own_places(self, inputs: Inputs) -> Iterator[tuple[str, int]]:
        """For each own column, its block and its place among the block's channels or columns."""
        attributes = inputs.attributes
        yield from (("channel", at) for at in [*self.channels, *self.channels])
        yield from (("conduct", at) for at in range(len(attributes.conduct)))
        yield from (
            ("number", at) for at in range(len(attributes.features.numeric))[:_MOST_NUMBERS]
        )
        yield from (("derived", at) for at in range(len(attributes.derived))[:_MOST_NUMBERS])
        yield from (("level", at) for at in self.levels)

    def context(self, inputs: Inputs) -> Floats:
        scores = self._scores(inputs)
        context: Floats = np.zeros((inputs.graph.people, len(self.summaries)), np.float32)
        for at, sources, means, further, spreads in self._by_channel():
            channel, own = inputs.graph.channels[at], scores[:, sources]
            degree = np.maximum(channel.degree, 1e-9)[:, None]
            context[:, means] = mean = channel.matrix @ own / degree
            context[:, further] = channel.matrix @ mean[:, : len(further)] / degree
            squares = channel.matrix @ own[:, : len(spreads)] ** 2 / degree
            context[:, spreads] = _spread(squares, mean)
        return context

    def changed_context(self, batch: Batch, before: Inputs) -> Floats:
        """The stored context, plus the change in each sum within a neighbourhood.

        The own columns of those on its rim are wrong, but equally so before and after.
        """
        stored, after = batch.signals[CONTEXT], batch.inputs
        context: Floats = stored.copy()
        old, new = self._scores(before), self._scores(after)
        unread = np.maximum(batch.signals[DEGREE] / np.maximum(after.graph.degree, 1e-9), 1)
        for at, sources, means, further, spreads in self._by_channel():
            channels = before.graph.channels[at], after.graph.channels[at]
            renewed = partial(_renewed_mean, *channels, unread)
            was, own, mean = old[:, sources], new[:, sources], stored[:, means]
            context[:, means] = renewed(mean, was, own)
            now = context[:, means]
            first = slice(len(further))
            context[:, further] = renewed(stored[:, further], mean[:, first], now[:, first])
            first = slice(len(spreads))
            squares: Floats = stored[:, spreads] ** 2 + mean[:, first] ** 2
            squares = renewed(squares, was[:, first] ** 2, own[:, first] ** 2)
            context[:, spreads] = _spread(squares, now)
        return context

    def _scores(self, inputs: Inputs) -> Floats:
        """Of the own columns that are summarised. With normal scores, no outlier rules a mean."""
        used = np.unique(self.summaries[:, 0])
        return design.normal_scores(self.own(inputs, EVERYONE)[:, used], self.knots[used])

    def _by_channel(self) -> Iterator[tuple[int, Integers, Integers, Integers, Integers]]:
        """A channel, its columns of `_scores`, and the places of each kind of summary.

        The later kinds are of the first of those columns only.
        """
        sources, channels, kinds = self.summaries.T
        columns = np.unique(sources, return_inverse=True)[1]
        for at in np.unique(channels):
            means, further, spreads = (
                np.flatnonzero((channels == at) & (kinds == kind)) for kind in _KINDS
            )
            yield at, columns[means], means, further, spreads

    def heard_on(self, batch: Batch) -> list[int | None]:
        """The channels whose neighbours' types have columns of their own; None is all."""
        count, types = len(batch.ties), batch.shape[1]
        apart = self.channels.tolist() if types <= _MOST_TYPES_BY_CHANNEL and count > 1 else []
        return [None, *apart] if count else []

    def rows(self, batch: Batch) -> Floats:
        """The own columns, then the context, then what is believed of the neighbours."""
        return np.vstack(list(self.rows_in_parts(batch)))

    def rows_in_parts(self, batch: Batch) -> Iterator[Floats]:
        people = np.arange(batch.inputs.graph.people)[batch.people]
        sent = _sent(batch) if batch.ties else None
        for start in range(0, len(people), _PEOPLE_AT_ONCE):
            part = slice(start, start + _PEOPLE_AT_ONCE)
            blocks = [self.own(batch.inputs, people[part])]
            if sent is not None:
                blocks.append(batch.signals[CONTEXT][people[part]])
            for at in self.heard_on(batch):
                channels = batch.ties if at is None else [batch.ties[at]]
                blocks += _heard(np.asarray(sum(ties[part] @ sent for ties in channels)), batch)
            yield np.hstack(blocks, dtype=np.float32)


def _spread(squares: Floats, means: Floats) -> Floats:
    return np.sqrt(np.maximum(squares - means[:, : squares.shape[1]] ** 2, 0))


def _renewed_mean(
    before: Channel, after: Channel, unread: Floats, mean: Floats, old: Floats, new: Floats
) -> Floats:
    """Of the neighbours' values. People have `unread` times as many ties as were read."""
    change = after.matrix @ new - before.matrix @ old
    change -= mean * (after.degree - before.degree)[:, None]
    return np.asarray(mean + change / np.maximum(after.degree * unread, 1e-9)[:, None])


def told_types(n_types: int) -> slice:
    """Of two types, one says it all."""
    return slice(n_types == 2, None)


def _sent(batch: Batch) -> Floats:
    """(everyone, columns): 1, whether labelled, and by type what `_heard` unpacks."""
    types, known = told_types(batch.shape[1]), batch.known[:, None] >= 0
    beliefs, expected = batch.beliefs[:, types], softmax(batch.signals[OUTGOING])[:, types]
    parts = beliefs, beliefs > 0.5, known * beliefs, known * (beliefs - expected)
    looks = expected, expected * beliefs
    return np.hstack([np.ones_like(known), known, *parts, *looks], dtype=np.float32)


def _heard(sums: Floats, batch: Batch) -> list[Floats]:
    """The mean belief, its total, the likely count, the labels' share, and the labels' surprise.

    Then what the neighbours look like apart from their labels, which tells of their own neighbours.
    """
    ties, labels = np.where(sums[:, :1] > 0, sums[:, :1], np.nan), sums[:, 1:2] + 1
    beliefs, likely, labelled, surprise, *looks = np.split(sums[:, 2:], 6, axis=1)
    usual = batch.mean_belief[told_types(batch.shape[1])]
    of_labels = (labelled + usual) / labels, surprise / labels
    return [beliefs / ties, beliefs, likely, *of_labels, *(look / ties for look in looks)]
