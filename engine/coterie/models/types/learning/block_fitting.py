"""The block model of each fold, with more states than types where that helps."""

from collections.abc import Callable, Sequence

import numpy as np

from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.models.types.evidence import known_types
from coterie.models.types.learning.block_model import BlockFit, Blocks, Propagation, expected_counts
from coterie.models.types.learning.inputs import TrainingData
from coterie.models.types.learning.slices import Steps, finished, in_slices
from coterie.numerics.arrays import Floats, Integers, softmax

# Enough for a mixed type to hold bystanders and two roles, such as go-betweens and victims.
_EXTRA_STATES = 2
# The rest are budgets. Sizes are in ties × states, and work is in sizes × sweeps.
_SWEEPS = 16
_SWEEPS_ON_MILLIONS = 10
_MAX_STARTS = 8
_LABELS_TO_TELL, _STARTS_WITH_MANY_LABELS = 500, 2
_SIZE_OF_MILLIONS = 10_000_000
_SIZE_AT_ONCE = 90_000_000
_WORK_OF_A_TASK = 30_000_000
_WORK_OF_STARTS = 400_000_000

FeatureLogits = Callable[[int], Floats]
"""(people, K): the log evidence of people's features in a fold."""


def fit_plain(data: TrainingData, features: FeatureLogits, job: Job) -> list[BlockFit]:
    """With one state for each type."""
    owner, tasks = np.arange(data.folds.n_types), [(fold, None) for fold in data.folds.numbers]
    sweeps = sweep_count(data.inputs.graph, owner)
    return _fits(data, features, owner, sweeps, tasks, job, "Learning how types link")


def fit_split(
    data: TrainingData, features: FeatureLogits, job: Job, helps: Callable[[BlockFit], bool]
) -> list[BlockFit] | None:
    """With several states for the background, or for the commoner of just two types.

    Such a type is often a mixed bag. None if the study has no such type, or if the first fold
    hides enough labels to tell alone, and its fit is not one that `helps`.
    """
    folds, graph, stage = data.folds, data.inputs.graph, "Looking for hidden types"
    if data.past or (folds.background is None and folds.n_types > 2):
        return None
    mixed = folds.prior(folds.n_held).argmax() if folds.background is None else folds.background
    owner = np.array([*range(folds.n_types), *[mixed] * _EXTRA_STATES])
    sweeps, best = 2 * sweep_count(graph, owner), 0
    many = folds.background is None and folds.hidden(0).sum() >= _LABELS_TO_TELL
    count = min(_WORK_OF_STARTS // (len(graph) * len(owner) * sweeps), _MAX_STARTS)
    if (count := min(count, _STARTS_WITH_MANY_LABELS) if many else count) > 1:
        # The folds share only the best start's number: its parameters would betray hidden labels.
        tasks = [(folds.n_held, start) for start in range(count)]
        starts = _fits(data, features, owner, sweeps, tasks, job, stage)
        best = int(np.argmax([start.log_likelihood for start in starts]))
    by_fold, alone = [(fold, best) for fold in folds.numbers], int(many)
    first = _fits(data, features, owner, sweeps, by_fold[:alone], job, stage)
    if not all(map(helps, first)):
        return None
    return first + _fits(data, features, owner, sweeps, by_fold[alone:], job, stage)


def sweep_count(graph: TieGraph, owner: Integers) -> int:
    return _SWEEPS if len(graph) * len(owner) < _SIZE_OF_MILLIONS else _SWEEPS_ON_MILLIONS


def _fits(
    data: TrainingData,
    features: FeatureLogits,
    owner: Integers,
    sweeps: int,
    tasks: Sequence[tuple[int, int | None]],
    job: Job,
    stage: str,
) -> list[BlockFit]:
    """A task is a fold, and the number of a random start if it is to have one."""
    graph = data.inputs.graph

    def begin(fold: int, start: int | None) -> Propagation:
        prior, shown = data.folds.prior(fold), data.inputs_in(fold).declared
        blocks = _from_labels(graph, owner, prior, shown)
        blocks = blocks if start is None else blocks.perturbed(job.rng(1, start))
        return Propagation(graph, blocks, features(fold), shown, prior, sweeps)

    def steps(fold: int, start: int | None) -> Steps[BlockFit]:
        return (yield from begin(fold, start).steps())

    size = len(graph) * len(owner)
    if size * sweeps <= _WORK_OF_A_TASK:
        return job.map(_propagated, [begin(*task) for task in tasks], stage)
    return in_slices([steps(*task) for task in tasks], job, stage, max(_SIZE_AT_ONCE // size, 1))


def _from_labels(graph: TieGraph, owner: Integers, prior: Floats, declared: Floats) -> Blocks:
    known = known_types(declared)[:, None] >= 0
    seeds = softmax(declared[:, owner]) * known
    return Blocks.m_step(graph, owner, prior, seeds.T, expected_counts(graph, seeds))


def _propagated(propagation: Propagation) -> BlockFit:
    return finished(propagation.steps())
