"""Training the trees, which come last and learn what the other terms get wrong.

An example's row and logits come from the fold that hides it, so they are like those of the people
whose type is unknown. The trees are kept only if they predict the hidden labels better.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from coterie.core.job import Job
from coterie.models.types.learning.folds import Folds
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.rounds import Fold, passed_on, stacked
from coterie.models.types.learning.stacking import Column, Stacking, fit_weights
from coterie.models.types.learning.terms.boosted_trees import BoostedTrees
from coterie.models.types.learning.tree_rows import CONTEXT, Layout
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats, Integers, Mask, softmax
from coterie.numerics.metrics import measures
from coterie.numerics.trees import Examples, Growth, Trees, boost

# With fewer labels or more types, trees have too few examples of each to find anything. A table
# of numbers without ties has far fewer columns to be fooled by.
_FEWEST_LABELS, _FEWEST_IN_A_TABLE, _MOST_TYPES = 100, 25, 20
# A tree is offered about so many columns, so that it can find how those of a narrow table interact.
_COLUMNS_OFFERED = 10
_MOST_PARTS, _FEWEST_PARTS = 5, 3
# Set by hand. With numbers and fewer examples, a test would too often miss a real gain.
_PARTS_OF_A_TEST, _ENOUGH_TO_TEST = 2, 2_000
# Beliefs are passed on and the trees grown anew while they save this share of the loss.
_ROUNDS, _WORTH_A_ROUND = 2, 0.02
# Budgets, in people × trees, of which a core passes some twenty million a second.
_WORK_OF_A_PASS, _WORK_OF_ANOTHER_ROUND = 300_000_000, 100_000_000


class _Trust(NamedTuple):
    """The share of the other terms' evidence that trees learn anew, and the nats they must gain."""

    set_aside: float
    least_gain: float


# These and the growths were compared on benchmarks/simulated_alerts.py and on parts of public data.
# With only tags and ties, small gains proved to be luck. With numbers and few labels they did not.
_WITH_NUMBERS, _WITH_FEW_LABELS, _WITH_DOZENS, _WITHOUT_NUMBERS = (
    _Trust(0.75, 2),
    _Trust(0.5, 0),
    _Trust(0.25, 2),
    _Trust(0.25, 10),
)
_FEW_LABELS = 1_000


def _trust(data: TrainingData) -> _Trust:
    if not data.inputs.attributes.measured:
        return _WITHOUT_NUMBERS
    if (labels := len(data.folds.held_out)) < _FEWEST_LABELS:
        return _WITH_DOZENS
    return _WITH_FEW_LABELS if labels < _FEW_LABELS else _WITH_NUMBERS


def applies(inputs: Inputs, folds: Folds) -> bool:
    table = inputs.attributes.measured and not inputs.has_ties
    fewest = _FEWEST_IN_A_TABLE if table else _FEWEST_LABELS
    enough = len(folds.held_out) >= fewest and folds.n_types <= _MOST_TYPES
    return enough and (inputs.has_ties or bool(inputs.attributes))


def with_trees(
    data: TrainingData, folds: Sequence[Fold], linear: Stacking, job: Job
) -> tuple[Fold, Stacking]:
    """The last fold and the weights, with trees if they help."""
    best, people = (folds[-1], linear), data.inputs.graph.people
    layout = Layout.of(data.inputs)
    context = {CONTEXT: layout.context(data.inputs)} if data.inputs.has_ties else {}
    folds = [replace(fold, signals={**fold.signals, **context}) for fold in folds]
    parts, by_fold = _parts(data, job)
    needed = linear.gain + _trust(data).least_gain
    for done in range(1, _ROUNDS + 1):
        rows = np.vstack([layout.rows(fold.hidden(data)) for fold in folds[:-1]])
        test = done == 1 and (len(rows) >= _ENOUGH_TO_TEST or not data.inputs.attributes.measured)
        if (grown := _grown(data, rows, linear, parts, job, test=test)) is None:
            break
        by_part, logits = grown
        stacking = _stacked_with(logits, linear, data)
        if stacking.gain <= needed:
            break
        work = people * np.cumsum([sum(map(len, bags)) for bags in by_part])
        affordable = by_part[: max((work <= _WORK_OF_A_PASS).sum(), 1)]
        kept = BoostedTrees(layout, [bag for bags in affordable for bag in bags])
        saved = (stacking.gain - best[1].gain) / (stacking.baseline_loss - best[1].gain)
        best, needed = (folds[-1].having([*folds[-1].stack.terms, kept]), stacking), stacking.gain
        worth = saved > _WORTH_A_ROUND and work[-1] <= _WORK_OF_ANOTHER_ROUND
        if done == _ROUNDS or not (context and by_fold and worth) or data.past:
            break
        # The last fold, too, hears one part's trees, so its neighbours are like the examples'.
        terms = (BoostedTrees(layout, by_part[fold.number % len(by_part)]) for fold in folds)
        folds = [f.having([*f.stack.terms, term]) for f, term in zip(folds, terms, strict=True)]
        folds = passed_on(data, folds, stacking.weights, job, "Passing on what the trees found")
        folds = [fold.having(fold.stack.terms[:-1]) for fold in folds]
        linear = stacked(data, folds, job)
    return best


def _parts(data: TrainingData, job: Job) -> tuple[Integers, bool]:
    """The part of each held-out example, and whether every fold lies within one part."""
    folds = data.folds
    if folds.n_held >= _FEWEST_PARTS:
        return folds.fold[folds.held_out] % _MOST_PARTS, True
    return job.rng(3).permutation(len(folds.held_out)) % _MOST_PARTS, False


def _growths(data: TrainingData, columns: int) -> list[Growth]:
    """Trees with sharp thresholds, and extremely randomised ones, which suit smooth effects."""
    examples, people = len(data.folds.held_out), data.inputs.graph.people
    outputs = 1 if data.folds.n_types == 2 else data.folds.n_types
    steps = int(np.clip(_WORK_OF_A_PASS / (2 * people * outputs), 30, 400 / outputs**0.5))
    sharp = Growth(
        learning_rate=min(32 / steps, 0.3),
        num_iterations=steps,
        early_stopping_round=20,
        num_leaves=int(np.clip(examples**0.5 / 8, 4, 16)),
        min_data_in_leaf=int(np.clip(examples // 50, 5, 20)),
        lambda_l2=2.0,
        max_delta_step=4.0,
        feature_fraction=float(np.clip(_COLUMNS_OFFERED / max(columns, 1), 0.4, 0.9)),
        max_bin=127,
    )
    smooth = replace(sharp, num_leaves=2 * sharp.num_leaves, extra_trees=True, max_bin=63)
    if data.past:
        # The same people recur in every snapshot, and large trees would learn them by heart.
        return [replace(smooth, num_leaves=8, lambda_l2=10.0)]
    if not data.inputs.has_ties:
        # A person's own columns are less noisy than their neighbours', and bear finer cuts.
        sharp = replace(
            sharp,
            num_leaves=int(np.clip(examples**0.5 / 3, 4, 24)),
            min_data_in_leaf=int(np.clip(examples // 100, 4, 20)),
            lambda_l2=1.0,
            max_bin=255,
        )
    return [sharp, smooth]


def _grown(
    data: TrainingData, rows: Floats, linear: Stacking, parts: Integers, job: Job, *, test: bool
) -> tuple[list[list[Trees]], Floats] | None:
    """For each part, trees that have not seen it: of one growth or both, whichever does best.

    With them, the logits of each example under its part's trees. With `test`, a few sets are grown
    first, and the answer is None if they promise nothing.
    """
    folds, count, growths = data.folds, parts.max() + 1, _growths(data, rows.shape[1])
    aside, types = _set_aside(linear, data), folds.types[folds.held_out]
    offset = folds.label_logits(linear.held_out - aside)
    tasks = [
        _Task(parts == part, growth, int(job.rng(4, number).integers(2**31)))
        for number, (growth, part) in enumerate(product(growths, range(count)))
    ]
    grow, first = partial(_grow, Examples(rows, types, offset)), _PARTS_OF_A_TEST * test
    grown, logits = job.map(grow, tasks[:first]), np.zeros((len(growths), *offset.shape))

    def loss(added: Floats, among: Mask | slice = slice(None)) -> float:
        predicted = softmax(offset + added)[among]
        return len(predicted) * measures(predicted, types[among])["log_loss"]

    if test:
        tested, without = parts < first, folds.label_logits(linear.held_out) - offset
        for task, (_, own) in zip(tasks, grown, strict=False):
            logits[0, task.unseen] = own
        least = min(loss(logits[0], tested), loss((logits[0] + without) / 2, tested))
        if loss(without, tested) - least < _trust(data).least_gain * tested.mean() / 2:
            return None
    grown += job.map(grow, tasks[first:], "Growing trees")
    for number, (task, (_, own)) in enumerate(zip(tasks, grown, strict=True)):
        logits[number // count, task.unseen] = own
    mixes = [[0], [1], [0, 1]] if len(growths) > 1 else [[0]]
    mix = min(mixes, key=lambda mix: loss(logits[mix].mean(axis=0)))
    by_part = [[grown[growth * count + part][0] for growth in mix] for part in range(count)]
    return by_part, logits[mix].mean(axis=0)


class _Task(NamedTuple):
    unseen: Mask
    growth: Growth
    seed: int


def _grow(examples: Examples, task: _Task) -> tuple[Trees, Floats]:
    """Trees, and their logits of the examples that they have not seen."""
    shown, hidden = examples.among(~task.unseen), examples.among(task.unseen)
    assert examples.offset is not None
    trees = boost(shown, examples.offset.shape[1], task.growth, task.seed, hidden)
    # A copy has no handle of the library, and so can leave a worker.
    return replace(trees), trees.logits(hidden.rows)


def _set_aside(linear: Stacking, data: TrainingData) -> Floats:
    evidence: Floats = linear.held_out - linear.columns[0].logits
    return _trust(data).set_aside * evidence


def _stacked_with(logits: Floats, linear: Stacking, data: TrainingData) -> Stacking:
    """The trees' column is what they change, so a weight of 0 leaves the other terms alone."""
    columns = [
        *linear.columns,
        Column(BoostedTrees.name, Role.TREES, logits - _set_aside(linear, data)),
    ]
    stacking = fit_weights(columns, data.folds, data.weight_priors, ties=data.inputs.has_ties)
    weights, share = (
        dict(stacking.weights),
        _trust(data).set_aside * stacking.weights[BoostedTrees.name],
    )
    for name, weight in linear.weights.items():
        weights[name] -= share * (weight - (name == columns[0].name))
    return replace(stacking, weights=weights)
