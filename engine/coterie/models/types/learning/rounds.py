"""A fold in training, and the two steps of a round: weigh the columns, and pass on beliefs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from coterie.core.job import Job
from coterie.models.types.learning.batch import (
    DEGREE,
    EVERYONE,
    OUTGOING,
    UNLABELLED,
    Batch,
    People,
    Signals,
)
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.slices import Steps, in_slices
from coterie.models.types.learning.stack import Stack
from coterie.models.types.learning.stacking import Column, Stacking, fit_weights, out_of_fold
from coterie.models.types.learning.terms.term import Term, Weights
from coterie.numerics.arrays import softmax


@dataclass(frozen=True)
class Fold:
    number: int
    stack: Stack
    signals: Signals

    @classmethod
    def of(cls, number: int, terms: Sequence[Term], signals: Signals, inputs: Inputs) -> "Fold":
        beliefs = softmax(signals[OUTGOING] + inputs.declared)
        tie_ends = signals[DEGREE] @ beliefs + np.float32(0.5)
        return cls(number, Stack(terms, tie_ends / tie_ends.sum()), signals)

    def batch(self, data: TrainingData, people: People = EVERYONE) -> Batch:
        return self.stack.batch(data.inputs_in(self.number), self.signals, people)

    def hidden(self, data: TrainingData) -> Batch:
        return self.batch(data, data.folds.hidden_people(self.number))

    def having(self, terms: Sequence[Term]) -> "Fold":
        return replace(self, stack=replace(self.stack, terms=terms))


def stacked(data: TrainingData, folds: Sequence[Fold], job: Job) -> Stacking:
    def of_hidden(fold: Fold) -> list[Column]:
        return list(fold.stack.columns(fold.hidden(data)))

    columns = out_of_fold(job.map(of_hidden, folds[:-1], shared_memory=True))
    return fit_weights(columns, data.folds, data.weight_priors, ties=data.inputs.has_ties)


def passed_on(
    data: TrainingData, folds: Sequence[Fold], weights: Weights, job: Job, stage: str
) -> list[Fold]:
    def steps(fold: Fold) -> Steps[Fold]:
        batch = fold.batch(data)
        logits = yield from replace(fold.stack, weights=weights).forward(batch)
        outgoing = np.where(fold.signals[UNLABELLED][:, None], fold.signals[OUTGOING], logits)
        signals = {**fold.signals, OUTGOING: outgoing}
        return Fold.of(fold.number, fold.stack.terms, signals, batch.inputs)

    return in_slices([steps(fold) for fold in folds], job, stage)
