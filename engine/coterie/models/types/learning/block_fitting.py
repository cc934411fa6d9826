"""Starts and folds of the block model, as tasks of about a second."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import TypeVar

import numpy as np

from coterie.job import Job
from coterie.models.types.arrays import Reals, Wholes, normalised
from coterie.models.types.evidence import known_types
from coterie.models.types.learning.blocks import Blocks, Propagation
from coterie.models.types.learning.examples import Examples
from coterie.models.types.learning.network import Network

Answer = TypeVar("Answer")

_SWEEPS = 16
_SWEEPS_ON_MILLIONS = 10
_SWEEPS_OF_A_START = 40
_MOST_STARTS = 8
_STATES_OF_A_MIXED_TYPE = 3
# In ties × states × sweeps.
_WORK_OF_A_TASK = 40_000_000
_WORK_OF_STARTS = 100_000_000


def _owners(examples: Examples) -> Wholes:
    """The type of each state. A background is a mixed bag, and so is the commoner of two types."""
    mixed = examples.background
    if mixed is None and examples.count == 2:
        mixed = int(examples.prior(examples.held_folds).argmax())
    extra = [] if mixed is None else [mixed] * (_STATES_OF_A_MIXED_TYPE - 1)
    return np.array([*range(examples.count), *extra])


def fit_blocks(
    network: Network,
    examples: Examples,
    features: Callable[[int], Reals],
    declared: Callable[[int], Reals],
    job: Job,
) -> list[tuple[Blocks, Reals]]:
    """For each view, the blocks and each person's log evidence for states, (people, S)."""
    owner, whole = _owners(examples), examples.held_folds
    if not network.channels:
        blocks = _from_labels(network, owner, examples.prior(whole), declared(whole))
        return [(blocks, np.zeros((network.people, len(owner)), np.float32))] * (whole + 1)

    def begin(view: int, blocks: Blocks | None) -> Propagation:
        prior, shown = examples.prior(view), declared(view)
        blocks = blocks or _from_labels(network, owner, prior, shown)
        return Propagation(network, blocks, features(view), shown, prior)

    start, work = None, len(network) * len(owner)
    if len(owner) > examples.count:
        # Hidden states have many optima. The ties decide among them, so all views share the best.
        plain = _from_labels(network, owner, examples.prior(whole), declared(whole))
        count = int(np.clip(_WORK_OF_STARTS // (work * _SWEEPS_OF_A_START), 1, _MOST_STARTS))
        starts = [partial(begin, whole, plain.shaken(job.rng(1, n))) for n in range(count)]
        sweeps = _SWEEPS_OF_A_START if work < _WORK_OF_A_TASK / 4 else _SWEEPS
        fits = _run(starts, sweeps, work, _scored, "Looking for hidden types", job)
        start = max(fits, key=lambda fit: fit[0])[1]
    views = [partial(begin, view, start) for view in examples.views]
    return _run(views, _sweeps(work), work, _outcome, "Learning how types link", job)


def apply_blocks(
    network: Network, blocks: Blocks, features: Reals, declared: Reals, job: Job
) -> Reals:
    """(people, S): log evidence for states, under blocks that stay as they are."""
    work = len(network) * len(blocks.owner)
    begin = partial(Propagation, network, blocks, features, declared, None)
    return _run([begin], _sweeps(work), work, _outcome, "Applying what was learned", job)[0][1]


def _sweeps(work: int) -> int:
    return _SWEEPS if work < _WORK_OF_A_TASK / 4 else _SWEEPS_ON_MILLIONS


def _from_labels(network: Network, owner: Wholes, prior: Reals, declared: Reals) -> Blocks:
    known = known_types(declared)[:, None] >= 0
    seeds = normalised(declared[:, owner]) * known
    return Blocks.estimate(network, owner, prior, seeds.T, network.counted(seeds))


def _scored(propagation: Propagation) -> tuple[float, Blocks]:
    return propagation.log_likelihood(), propagation.blocks


def _outcome(propagation: Propagation) -> tuple[Blocks, Reals]:
    return propagation.blocks, np.ascontiguousarray(propagation.log_states().T)


def _completed(sweeps: int, finish: Callable[[Propagation], Answer], begun: Propagation) -> Answer:
    return finish(deepcopy(begun, {id(begun.network): begun.network}).advanced(sweeps))


def _run(
    beginnings: Sequence[Callable[[], Propagation]],
    sweeps: int,
    work: int,
    finish: Callable[[Propagation], Answer],
    stage: str,
    job: Job,
) -> list[Answer]:
    if work * sweeps <= _WORK_OF_A_TASK:
        return job.map(
            partial(_completed, sweeps, finish), [begin() for begin in beginnings], stage
        )
    # A large graph goes sweep by sweep, with no more sets of messages than there are threads.
    answers: list[Answer] = []
    for first in range(0, len(beginnings), job.threads):
        running = [begin() for begin in beginnings[first : first + job.threads]]
        for sweep in range(sweeps):
            job.progress(stage, (first + len(running) * sweep / sweeps) / len(beginnings))
            job.map(partial(Propagation.advanced, sweeps=1), running, shared_memory=True)
        answers += map(finish, running)
        running.clear()
    return answers
