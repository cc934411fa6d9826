"""What the trees see: a person's own columns, their neighbours', and their neighbours' types."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coterie.encoding.ties import TieGraph
from coterie.models.types.learning import design
from coterie.models.types.learning.batch import EVERYONE, OUTGOING, Batch, People
from coterie.models.types.learning.inputs import Inputs
from coterie.numerics.arrays import Floats, Integers, Mask, softmax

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
        held = np.bincount(inputs.design.indices, minlength=inputs.design.shape[1])
        held = np.where(design.is_level(inputs.attributes), held, 0)
        sizes = np.array([channel.matrix.nnz for channel in graph.channels])
        layout = cls(
            _largest(held, _MOST_LEVELS), _largest(sizes, _MOST_CHANNELS), none, np.zeros(0)
        )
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

    def context(self, inputs: Inputs, kept: tuple[Mask, Floats, TieGraph] | None = None) -> Floats:
        """By normal scores, so that one outlier does not rule a mean.

        `kept` marks the people whose rows are to be those of an earlier context. Their means
        take in the ties that have been added since, which are its last part.
        """
        (sources, channels, kinds), people = self.summaries.T, inputs.graph.people
        used, columns = np.unique(sources, return_inverse=True)
        scores = design.normal_scores(self.own(inputs, EVERYONE)[:, used], self.knots[used])
        context = np.zeros((people, len(kinds)), np.float32)
        for at in np.unique(channels):
            channel = inputs.graph.channels[at]
            degree = np.maximum(channel.degree, 1e-9)[:, None]
            # The summaries of one kind are of the first columns that have a mean.
            means, further, spreads = (
                np.flatnonzero((channels == at) & (kinds == k)) for k in _KINDS
            )
            context[:, means] = channel.matrix @ scores[:, columns[means]] / degree
            if kept:
                members, earlier, added = *kept[:2], kept[2].channels[at]
                mixed = earlier[:, means] * (1 - added.degree[:, None] / degree)
                mixed += added.matrix @ scores[:, columns[means]] / degree
                context[np.ix_(members, means)] = mixed[members]
            context[:, further] = channel.matrix @ context[:, means[: len(further)]] / degree
            squares = channel.matrix @ scores[:, columns[spreads]] ** 2 / degree
            context[:, spreads] = (
                np.maximum(squares - context[:, means[: len(spreads)]] ** 2, 0) ** 0.5
            )
        return (
            np.where(kept[0][:, None] & (kinds != _KINDS[0]), kept[1], context) if kept else context
        )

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


def told_types(n_types: int) -> slice:
    """Of two types, one says it all."""
    return slice(n_types == 2, None)


def _sent(batch: Batch) -> Floats:
    """(everyone, columns): 1, whether labelled, and by type what `_heard` unpacks."""
    types, known = told_types(batch.shape[1]), batch.known[:, None] >= 0
    beliefs, expected = batch.beliefs[:, types], softmax(batch.signals[OUTGOING])[:, types]
    parts = beliefs, beliefs > 0.5, known * beliefs, known * (beliefs - expected)
    return np.hstack([np.ones_like(known), known, *parts], dtype=np.float32)


def _heard(sums: Floats, batch: Batch) -> list[Floats]:
    """The mean belief, its total, the likely count, the labels' share, and the labels' surprise."""
    ties, labels = sums[:, :1], sums[:, 1:2]
    beliefs, likely, labelled, surprise = np.split(sums[:, 2:], 4, axis=1)
    usual = batch.mean_belief[told_types(batch.shape[1])]
    mean = beliefs / np.where(ties > 0, ties, np.nan)
    return [mean, beliefs, likely, (labelled + usual) / (labels + 1), surprise / (labels + 1)]


def _largest(sizes: Integers, most: int) -> Integers:
    order = np.argsort(-sizes, kind="stable")[:most]
    return order[sizes[order] > 0]
