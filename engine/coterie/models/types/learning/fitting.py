"""Training: fit each term, stack them, and pass on beliefs, in rounds.

Everything that depends on labels is computed once for each fold. Only the few stacking weights
are shared, and they are fitted to the labels that each fold has not seen.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.encoding.ties import Weighting
from coterie.models.types.learning import boosting
from coterie.models.types.learning.batch import (
    DEGREE,
    LATE,
    OUTGOING,
)
from coterie.models.types.learning.inputs import TrainingData
from coterie.models.types.learning.rounds import Fold, passed_on, stacked
from coterie.models.types.learning.slices import in_slices
from coterie.models.types.learning.stack import Fit, LearnedModel
from coterie.models.types.learning.stacking import (
    MIN_GAIN,
    Stacking,
)
from coterie.models.types.learning.terms import TERMS
from coterie.models.types.learning.terms.features import first_logits
from coterie.models.types.learning.terms.term import Term
from coterie.numerics.arrays import Floats, softmax
from coterie.numerics.trees import unavailable

# The powers of a tie's weight that are tried, unless all but this share of weights are equal.
_EXPONENTS = (0.25, 0.5, 1.0, -0.5)
_MIN_UNEQUAL = 0.01
# A budget: only so many of the largest kinds are tried, since each try is a pass over all kinds.
_MOST_WEIGHTED = 6
# Set by hand: the most that the log odds are moved to make a declared prior come true.
_MAX_OFFSET = 3


def fit(data: TrainingData, job: Job, *, trees: bool = True) -> Fit:
    graph, count = data.inputs.graph, len(data.folds.numbers)
    # Each fold keeps a few numbers per person and type, and each thread two per tie and type.
    per_type = count * graph.people * (4 + len(graph.channels))
    per_type += 2 * min(job.threads, count) * len(graph)
    require_memory(4 * data.folds.n_types * per_type, "Learning from the labels")
    # The folds are the parallel tasks; threads within them would only change the rounding.
    with threadpool_limits(1, "blas"):
        folds, stacking = _rounds(data, job)
        if not data.past and (weightings := _choose_weightings(data, folds, stacking.gain, job)):
            del folds
            data = data.weighted(weightings)
            folds, stacking = _rounds(data, job)
        last = folds[-1]
        if trees and boosting.applies(data.inputs, data.folds) and not unavailable():
            last, stacking = boosting.with_trees(data, folds, stacking, job)
        del folds
        return _final(data, last, stacking, job)


def _rounds(data: TrainingData, job: Job) -> tuple[list[Fold], Stacking]:
    folds = _fit_terms(data, job)
    for done in range(1, data.rounds):
        weights, stage = stacked(data, folds, job).weights, f"Passing on beliefs, round {done}"
        folds = passed_on(data, folds, weights, job, stage)
        folds = _refit_terms(data, folds, job)
    return folds, stacked(data, folds, job)


def _fit_terms(data: TrainingData, job: Job) -> list[Fold]:
    inputs, numbers = data.inputs, data.folds.numbers
    kinds = [kind for kind in TERMS if kind.applies(inputs) and kind.suits(data)]
    standalone = [kind for kind in kinds if kind.standalone]
    found = job.map(
        lambda kind: kind.fit(data, [], job),
        standalone,
        "Learning from features",
        shared_memory=True,
    )
    ready = dict(zip(standalone, found, strict=True))
    terms: list[list[Term]] = [[] for _ in numbers]
    signals = [{DEGREE: inputs.graph.degree} for _ in numbers]
    for kind in kinds:
        for fold, own in zip(numbers, ready.get(kind) or kind.fit(data, terms, job), strict=True):
            terms[fold].append(own.term)
            signals[fold].update(own.signals)

    def first_round(fold: int) -> Fold:
        signals[fold][OUTGOING] = first_logits(data, fold, terms[fold])
        return Fold.of(fold, terms[fold], signals[fold], data.inputs_in(fold))

    return job.map(first_round, numbers, shared_memory=True)


def _refit_terms(data: TrainingData, folds: Sequence[Fold], job: Job) -> list[Fold]:
    refitted = [
        type(same[0]).refit(same, data, lambda fold: folds[fold].batch(data), job)
        for same in zip(*(fold.stack.terms for fold in folds), strict=True)
    ]
    renewed = []
    for fold, fits in zip(folds, zip(*refitted, strict=True), strict=True):
        signals = {**fold.signals, **{k: v for fit in fits for k, v in fit.signals.items()}}
        renewed.append(replace(fold.having([fit.term for fit in fits]), signals=signals))
    return renewed


def _choose_weightings(
    data: TrainingData, folds: Sequence[Fold], best: float, job: Job
) -> dict[str, Weighting]:
    """The kinds whose weights tell more about the hidden labels than counting ties does."""
    chosen: dict[str, Weighting] = {}
    weighted = {
        kind: ties
        for kind, ties in data.inputs.graph.ties.items()
        if (ties.weight != np.median(ties.weight)).mean() > _MIN_UNEQUAL
    }
    for kind in sorted(weighted, key=lambda kind: -len(weighted[kind]))[:_MOST_WEIGHTED]:
        ties, needed = weighted[kind], best + MIN_GAIN
        for exponent in _EXPONENTS:
            job.progress("Learning how much weights matter", None)
            tried = chosen | {kind: Weighting.of(exponent, ties.weight)}
            gain = stacked(data.weighted(tried), folds, job).gain
            if gain > needed:
                chosen, best, needed = tried, gain, gain
    return chosen


def _final(data: TrainingData, last: Fold, stacking: Stacking, job: Job) -> Fit:
    stack = replace(last.stack, weights=stacking.weights)
    [logits] = in_slices([stack.forward(last.batch(data))], job, "Weighing the evidence")
    offset = _offset_to_prior(data, logits)
    model = LearnedModel(
        replace(stack, offset=offset),
        data.folds.prior(last.number),
        data.folds.smoothing(),
        data.inputs.knots,
        data.inputs.graph.weightings,
        data.inputs.attributes.derived.measures,
        data.inputs.attributes.conduct.measures,
        data.inputs.attributes.clock,
    )
    signals = dict(last.signals)
    if data.inputs.has_ties:
        signals[LATE] = np.zeros(len(logits), np.float32)
    return Fit(model, signals, model.log_evidence(logits + offset), stacking)


def _offset_to_prior(data: TrainingData, logits: Floats) -> Floats:
    """Examples of one type cannot tell how common it is, so the declared prior must come true."""
    folds = data.folds
    offset = np.zeros(folds.n_types, np.float32)
    if folds.background is None:
        return offset
    every = 1 + len(logits) // 100_000
    logs, prior = logits[::every] + data.inputs.declared[::every], folds.prior(0)
    for _ in range(50):
        offset += np.log(prior / (softmax(logs + offset).mean(axis=0) + 1e-9))
    # The labels alone may exceed a share, and then no offset would be enough.
    return np.asarray(np.clip(offset - offset[folds.background], -_MAX_OFFSET, _MAX_OFFSET))
