"""Label spreading over the symmetrically normalised graph. It reaches further than the rounds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.models.types.evidence import known_types
from coterie.models.types.learning.batch import DEGREE, Batch, Signals
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.slices import Steps, in_slices
from coterie.models.types.learning.terms.aggregation import (
    NOISE,
    Aggregate,
    NeighbourTerm,
    degree_scale,
    on_every_channel,
)
from coterie.models.types.learning.terms.term import ByFold, TermFit
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats, Integers

SPREAD = "spread"
"""(people, K): how much of each type's labels has spread to a person."""

# The share that each step passes on, and a budget of steps. Both were set by hand, and stored
# weights refer to them.
_ALPHA = 0.9
_STEPS = 12
_STAGE = "Spreading labels"


@dataclass(frozen=True)
class LabelSpreading(NeighbourTerm):
    """`mean`, (K,), is the average of `SPREAD` in the training data."""

    name = "label_spreading"

    mean: Floats

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        def steps(fold: int) -> Steps[TermFit]:
            spread = yield from _spread(data.inputs_in(fold))
            each = np.full(len(spread), 1 / len(spread), np.float32)
            return TermFit(cls(each @ spread + each[0] / 2), {SPREAD: spread})

        return in_slices([steps(fold) for fold in data.folds.numbers], job, _STAGE)

    def signals(self, inputs: Inputs, job: Job) -> Signals:
        return {SPREAD: in_slices([_spread(inputs)], job, _STAGE)[0]}

    def local_signals(self, batch: Batch, before: Inputs, added: TieGraph, job: Job) -> Signals:
        """Only the change is spread, so that where nothing changed the stored signal stays."""
        seeds, stored = _seeds(batch.known, len(self.mean)), batch.signals[SPREAD]
        degree, change = batch.signals[DEGREE], np.zeros_like(stored)
        scale, old_scale = degree_scale(degree), degree_scale(degree - added.degree)
        for step in range(_STEPS):
            # What had spread by this step is not stored. On average it is a geometric sum.
            so_far = stored * np.float32((1 - _ALPHA**step) / (1 - _ALPHA**_STEPS))
            change = _step(batch.inputs.graph, seeds, so_far + change, scale)
            change -= _step(before.graph, seeds, so_far, old_scale)
        return {SPREAD: np.maximum(stored + change, 0)}

    def aggregates(self, batch: Batch) -> Iterator[Aggregate]:
        scale, seeds = degree_scale(batch.signals[DEGREE]), _seeds(batch.known, len(self.mean))
        sent = _passed_on(seeds, batch.signals[SPREAD], scale) / self.mean
        yield Aggregate(self.name, Role.NEIGHBOURS, on_every_channel(batch, sent), scale, NOISE)


def _spread(inputs: Inputs) -> Steps[Floats]:
    seeds = _seeds(known_types(inputs.declared), inputs.declared.shape[1])
    spread, scale = np.zeros_like(seeds), degree_scale(inputs.graph.degree)
    for step in range(_STEPS):
        spread = _step(inputs.graph, seeds, spread, scale)
        yield step / _STEPS
    return spread


def _step(graph: TieGraph, seeds: Floats, spread: Floats, scale: Floats) -> Floats:
    sent = _passed_on(seeds, spread, scale)
    return np.asarray(scale[:, None] * sum(channel.matrix @ sent for channel in graph.channels))


def _seeds(known: Integers, n_types: int) -> Floats:
    return np.asarray(known[:, None] == np.arange(n_types), np.float32)


def _passed_on(seeds: Floats, spread: Floats, scale: Floats) -> Floats:
    return (seeds + spread) * (_ALPHA * scale[:, None])
