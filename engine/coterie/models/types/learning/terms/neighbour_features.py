"""Logistic regression of the labels on the sum of a person's and their neighbours' features.

This is one step of a simplified graph convolution.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coterie.core.job import Job
from coterie.models.types.learning.batch import Batch, Contributions, Signals, owners
from coterie.models.types.learning.design import side_by_side
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.regression import regress
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms.aggregation import Aggregate, NeighbourTerm
from coterie.models.types.learning.terms.term import ByFold, TermFit, Weights
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats

FEATURE_MESSAGES = "feature_messages"
"""(people, channels, K): what a person's features say about those who are tied to them."""

FEATURE_SCALE = "feature_scale"
"""(people,): what gives unit length to the sum of a person's and their neighbours' features."""

# Set by hand: the prior standard deviation of a departure, beside that of a shared coefficient.
_DEPARTURE = 0.4
_ENTRIES_AT_ONCE = 10_000_000


@dataclass(frozen=True)
class NeighbourFeatures(NeighbourTerm):
    """`coef` is (1 + channels, columns, K): for the person, and then for each channel."""

    name = "neighbour_features"
    standalone = True

    coef: Floats

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        return inputs.has_features and inputs.has_ties

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        inputs, people = data.inputs, data.folds.people
        design, channels, scale = inputs.design, inputs.graph.channels, _unit_scale(inputs)
        sums = [design[people], *(channel.matrix[people] @ design for channel in channels)]
        mixing = _mixing(len(channels))
        mixed = [sum(w * part for w, part in zip(row, sums, strict=True) if w) for row in mixing]
        fits = []
        for coef in regress(side_by_side(mixed, scale[people]), data.folds):
            term = cls(np.tensordot(mixing.T, coef.reshape(len(mixing), design.shape[1], -1), 1))
            fits.append(TermFit(term, term._signals(inputs, scale)))
        return fits

    def signals(self, inputs: Inputs, job: Job) -> Signals:
        return self._signals(inputs, _unit_scale(inputs))

    def _signals(self, inputs: Inputs, scale: Floats) -> Signals:
        channels, columns, types = self.coef[1:].shape
        sent = inputs.design @ self.coef[1:].swapaxes(0, 1).reshape(columns, channels * types)
        return {FEATURE_MESSAGES: sent.reshape(len(sent), channels, types), FEATURE_SCALE: scale}

    def aggregates(self, batch: Batch) -> Iterator[Aggregate]:
        outgoing = dict(enumerate(batch.signals[FEATURE_MESSAGES].swapaxes(0, 1)))
        yield Aggregate(self.name, Role.NEIGHBOURS, outgoing, batch.signals[FEATURE_SCALE])

    def columns(self, batch: Batch) -> Iterator[Column]:
        [column] = super().columns(batch)
        own = batch.design @ self.coef[0] * batch.signals[FEATURE_SCALE][batch.people, None]
        yield column._replace(logits=column.logits + own)

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        super().explain(batch, weights, into)
        scale = weights[self.name] * batch.signals[FEATURE_SCALE][batch.people]
        into.features += scale[owners(batch.design), None] * into.by_feature(self.coef[0])


def _mixing(channels: int) -> Floats:
    """Blocks of regressors, as sums over the person and each of their channels.

    All share the first block's coefficients, as alike people would; each may depart from them.
    """
    departures = _DEPARTURE * np.eye(1 + channels)[: 1 + channels * (channels > 1)]
    return np.vstack([np.ones(1 + channels), departures], dtype=np.float32)


def _unit_scale(inputs: Inputs) -> Floats:
    graph, design = inputs.graph, inputs.design
    squares = np.ones(graph.people, np.float32)
    entries = design.nnz * (1 + 2 * len(graph) / graph.people)
    for people in np.array_split(np.arange(graph.people), 1 + int(entries // _ENTRIES_AT_ONCE)):
        sums = design[people] + sum(channel.matrix[people] for channel in graph.channels) @ design
        sums.data **= 2
        squares[people] = sums.sum(axis=1)
    return squares ** np.float32(-0.5)
