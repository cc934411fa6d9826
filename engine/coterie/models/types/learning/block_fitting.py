"""Starts and folds of the block model, as tasks of about a second."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import TypeVar

import numpy as np

from coterie.job import Job
from coterie.models.types.arrays import Reals, Wholes, normalised
from coterie.models.types.evidence import known_types
from coterie.models.types.learning.blend import WORTHWHILE, blend
from coterie.models.types.learning.blocks import Blocks, Propagation
from coterie.models.types.learning.examples import Examples
from coterie.models.types.learning.material import Material
from coterie.models.types.learning.network import Network
from coterie.models.types.learning.terms import blocks_term

Answer = TypeVar("Answer")

_SWEEPS = 16
_SWEEPS_ON_MILLIONS = 10
_MOST_STARTS = 8
_EXTRA_STATES = 2
# In ties × states × sweeps.
_WORK_OF_A_TASK = 40_000_000
_WORK_OF_MILLIONS = 10_000_000
_WORK_OF_STARTS = 400_000_000


Outcome = tuple[Blocks, Reals]
"""The blocks, and each person's log evidence for states, (people, S)."""


def fit_blocks(material: Material, features: Callable[[int], Reals], job: Job) -> list[Outcome]:
    """For each view, given the log evidence of people's `features` in it."""
    examples, network = material.examples, material.network
    whole, plain = examples.held_folds, np.arange(examples.count)
    if not network.channels:
        blocks = _from_labels(network, plain, examples.prior(whole), material.declared)
        return [(blocks, np.zeros_like(material.declared))] * len(examples.views)

    def begin(owner: Wholes, view: int, start: int | None = None) -> Propagation:
        prior, shown = examples.prior(view), material.declared_in(view)
        blocks = _from_labels(network, owner, prior, shown)
        blocks = blocks if start is None else blocks.shaken(job.rng(1, start))
        return Propagation(network, blocks, features(view), shown, prior)

    views, work = [partial(begin, plain, v) for v in examples.views], len(network) * len(plain)
    simple = _run(views, _sweeps(work), work, _outcome, "Learning how types link", job)
    if examples.background is None and examples.count > 2:
        return simple
    # A background is a mixed bag, and so may be the commoner of two types.
    mixed = examples.prior(whole).argmax() if examples.background is None else examples.background
    owner = np.array([*plain, *[mixed] * _EXTRA_STATES])
    work, stage, best = len(network) * len(owner), "Looking for hidden types", 0
    sweeps = 2 * _sweeps(work)
    if (count := min(_WORK_OF_STARTS // (work * sweeps), _MOST_STARTS)) > 1:
        # The views share only the best start's number: its parameters would betray hidden labels.
        starts = [partial(begin, owner, whole, start) for start in range(count)]
        best = int(np.argmax(_run(starts, sweeps, work, Propagation.log_likelihood, stage, job)))
    views = [partial(begin, owner, view, best) for view in examples.views]
    split = _run(views, sweeps, work, _outcome, stage, job)
    return split if _gain(split, examples) > _gain(simple, examples) + WORTHWHILE else simple


def _gain(outcomes: Sequence[Outcome], examples: Examples) -> float:
    priors, verdicts = [], []
    for view, (blocks, states) in enumerate(outcomes[:-1]):
        prior, hidden = examples.prior(view), examples.people[examples.hidden(view)]
        priors.append(np.tile(np.log(prior), (len(hidden), 1)))
        verdicts.append(blocks_term(states[hidden], blocks.belongs, prior))
    return blend({"prior": np.vstack(priors), "blocks": np.vstack(verdicts)}, examples).gain


def apply_blocks(
    network: Network, blocks: Blocks, features: Reals, declared: Reals, job: Job
) -> Reals:
    """(people, S): log evidence for states, under blocks that stay as they are."""
    work = len(network) * len(blocks.owner)
    begin = partial(Propagation, network, blocks, features, declared, None)
    return _run([begin], _sweeps(work), work, _outcome, "Applying what was learned", job)[0][1]


def _sweeps(work: int) -> int:
    return _SWEEPS if work < _WORK_OF_MILLIONS else _SWEEPS_ON_MILLIONS


def _from_labels(network: Network, owner: Wholes, prior: Reals, declared: Reals) -> Blocks:
    known = known_types(declared)[:, None] >= 0
    seeds = normalised(declared[:, owner]) * known
    return Blocks.estimate(network, owner, prior, seeds.T, network.counted(seeds))


def _outcome(propagation: Propagation) -> Outcome:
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
