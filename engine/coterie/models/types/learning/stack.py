"""The learned model, and the one forward pass that training and every question share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from coterie.core.job import Job
from coterie.encoding.measures import Clock, Measure
from coterie.encoding.ties import Weighting
from coterie.models.types.learning.batch import (
    EVERYONE,
    Batch,
    Contributions,
    People,
    Signals,
)
from coterie.models.types.learning.inputs import Inputs, Knots
from coterie.models.types.learning.slices import Steps, finished
from coterie.models.types.learning.stacking import Column, Stacking
from coterie.models.types.learning.terms.term import Term, Weights
from coterie.models.types.learning.terms.votes import Votes
from coterie.numerics.arrays import Floats, softmax

# A budget: stacking's work grows with the square of the number of columns.
_MOST_CHANNELS_APART = 24
_FEWEST_IN_THREADS = 20_000


@dataclass(frozen=True)
class Stack:
    """Logits are `offset` plus the weighted sum of every term's columns."""

    terms: Sequence[Term]
    mean_belief: Floats
    weights: Weights = field(default_factory=dict)
    offset: Floats | float = 0.0

    def batch(self, inputs: Inputs, signals: Signals, people: People = EVERYONE) -> Batch:
        return Batch(inputs, signals, self.mean_belief, people, self._apart(inputs))

    def _apart(self, inputs: Inputs) -> list[int]:
        """The channels that have weights of their own, or in training, the largest ones."""
        sizes = np.array([channel.matrix.nnz for channel in inputs.graph.channels])
        if self.weights:
            return [at for at in range(len(sizes)) if f"{Votes.name}:{at}" in self.weights]
        largest = np.argsort(-sizes, kind="stable")[:_MOST_CHANNELS_APART]
        return sorted(largest.tolist()) if len(sizes) > 1 else []

    def columns(self, batch: Batch) -> Iterator[Column]:
        for term in self.terms:
            yield from term.columns(batch)

    def forward(self, batch: Batch) -> Steps[Floats]:
        """(batch, K): logits, in steps between which a long pass can be interrupted."""
        logits = np.full(batch.shape, self.offset, np.float32)
        for done, column in enumerate(self.columns(batch)):
            logits += self.weights[column.name] * column.logits
            yield done / len(self.weights)
        return logits

    def logits(self, batch: Batch, job: Job | None = None) -> Floats:
        """Given a job, the terms of a large batch share its threads."""
        if job is None or batch.shape[0] < _FEWEST_IN_THREADS:
            return finished(self.forward(batch))
        alone = (replace(self, terms=[term], offset=0.0) for term in self.terms)
        parts = job.map(lambda stack: stack.logits(batch), alone, shared_memory=True)
        return sum(parts, np.full(batch.shape, self.offset, np.float32))

    def contributions(self, batch: Batch) -> Contributions:
        """The parts of the batch's logits."""
        parts = Contributions.none(batch)
        parts.baseline += self.offset
        for term in self.terms:
            term.explain(batch, self.weights, parts)
        return parts


@dataclass(frozen=True)
class LearnedModel:
    """A stack, with what turns a study into its inputs, and its logits into log evidence."""

    stack: Stack
    prior: Floats
    smoothing: Floats
    knots: Knots
    weightings: Mapping[str, Weighting]
    derived: Sequence[Measure] = ()
    conduct: Sequence[Measure] = ()
    clock: Clock = field(default_factory=Clock)

    def log_evidence(self, logits: Floats) -> Floats:
        """Log probabilities of at least `smoothing`, since few labels cannot rule a type out."""
        return np.asarray(np.log((1 - self.smoothing.sum()) * softmax(logits) + self.smoothing))


@dataclass(frozen=True)
class Fit:
    model: LearnedModel
    signals: Signals
    log_evidence: Floats
    stacking: Stacking
