"""Sampling for small dense components: tempered chains, run until they agree.

Zeros in the tables become a penalty so deep that only hot levels cross it. Rounds are tasks
that leave their arguments alone, so the chains of many components can run anywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coterie.core.errors import LimitError
from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.mrf.graph import graph_of
from coterie.mrf.moves import Tally, Target, scan, score
from coterie.mrf.network import Network
from coterie.mrf.solution import Report, Solution, certainly
from coterie.numerics.arrays import Reals, Wholes

CHAINS = 8
WANTED_ERROR = 0.004
_TUNING_ROUNDS, _LEAST_SCANS, _MOST_LEVELS = 5, 300, 40
_ANNEALED = 12.0  # how much colder than the posterior the search for the likeliest goes
_PENALTY = 800.0  # nats past all other weights; the exponential of its negative is exactly 0
_NANOSECONDS_AT_ONCE, _NANOSECONDS_IN_ALL = 3e8, 6e10
_LEAST_NANOSECONDS, _MOST_NANOSECONDS = 1e8, 3e10


def sample(problems: Sequence[tuple[Network, Wholes]], maximise: bool, job: Job) -> list[Solution]:
    """Solve each network, which comes with an assignment that has weight."""
    budget = np.clip(_NANOSECONDS_IN_ALL / len(problems), _LEAST_NANOSECONDS, _MOST_NANOSECONDS)
    samplers = [_Sampler(*problem, maximise, float(budget), job) for problem in problems]
    while unfinished := [sampler for sampler in samplers if not sampler.finished]:
        done = job.map(_run, [task for sampler in unfinished for task in sampler.tasks()])
        for place, sampler in enumerate(unfinished):
            sampler.take(done[place * CHAINS : (place + 1) * CHAINS])
        job.progress("Sampling", float(np.mean([sampler.progress() for sampler in samplers])))
    return [sampler.solution() for sampler in samplers]


@dataclass(frozen=True)
class _Task:
    target: Target
    states: Wholes
    colds: Reals
    clusters: int
    scans: int
    blank: Tally
    rng: np.random.Generator


@dataclass(frozen=True)
class _Done:
    states: Wholes
    tally: Tally
    moved: int


def _run(task: _Task) -> _Done:
    states, tally = task.states.copy(), Tally._make(array.copy() for array in task.blank)
    moved = scan(task.target, states, task.colds, task.clusters, task.scans, tally, task.rng)
    return _Done(states, tally, moved)


class _Sampler:
    """The chains of one component. They first tune their ladder of heats, and then count."""

    def __init__(
        self, network: Network, fitting: Wholes, maximise: bool, budget: float, job: Job
    ) -> None:
        self._target, self._never = _target(network)
        self._best, self._maximise, self._budget, self._job = fitting, maximise, budget, job
        count = network.types
        self._level_cost = 1.5 * network.edges * (count + 12) + len(network) * (12 * count + 90)
        if self._level_cost * _MOST_LEVELS > 4 * _NANOSECONDS_AT_ONCE:
            raise LimitError(
                f"A component of {len(network):,} people and {network.edges:,} links is too "
                "large to sample. Use the method auto or propagation."
            )
        finite = np.where(network.logs > -np.inf, network.logs, 0)
        deepest = max(-self._target.tables.min(), -finite.min(), 1)
        self._colds = np.geomspace(0.01 / deepest, _ANNEALED if maximise else 1, _MOST_LEVELS // 2)
        noise = job.rng().random((CHAINS, len(self._colds), *network.logs.shape), np.float32)
        self._states = (noise + np.where(network.logs > -np.inf, 1, -1)).argmax(axis=-1)
        self._marginals = np.zeros((CHAINS, *network.logs.shape))
        self._chances = np.zeros((CHAINS, *network.no_chances().shape))
        self._round = self._counted = self._scans = 0
        self._clusters, self._spent, self._error = 2, 0.0, 1.0

    @property
    def finished(self) -> bool:
        enough = self._counted >= _LEAST_SCANS and (self._maximise or self._error < WANTED_ERROR)
        return enough or (self._counted > 0 and self._spent >= self._budget)

    def progress(self) -> float:
        if self.finished:
            return 1.0
        return max(self._spent / self._budget, min((WANTED_ERROR / self._error) ** 2, 0.9))

    def tasks(self) -> list[_Task]:
        cost = self._level_cost * len(self._colds)
        wanted = max(_LEAST_SCANS, self._counted // 2)
        if self._round < _TUNING_ROUNDS:
            wanted = 16 << self._round
        affordable = min(_NANOSECONDS_AT_ONCE, self._budget / CHAINS / 12) / cost
        self._scans = 2 * max(int(min(wanted, affordable)) // 2, 1)
        self._spent += CHAINS * self._scans * cost
        refusals = np.zeros(len(self._colds) - 1)
        blank = Tally(0 * self._marginals[0], 0 * self._chances[0], refusals, self._best)
        settings = self._colds, self._clusters, self._scans, blank
        return [
            _Task(self._target, states, *settings, self._job.rng(self._round, chain, 1))
            for chain, states in enumerate(self._states)
        ]

    def take(self, chains: Sequence[_Done]) -> None:
        self._states = np.array([chain.states for chain in chains])
        self._best = max((c.tally.best for c in chains), key=lambda b: score(self._target, b))
        self._round += 1
        if self._round <= _TUNING_ROUNDS:
            self._tune(chains)
            return
        self._marginals += [chain.tally.marginals for chain in chains]
        self._chances += [chain.tally.chances for chain in chains]
        self._counted += self._scans
        spread = (
            sums.std(axis=0, ddof=1).max(initial=0) for sums in (self._marginals, self._chances)
        )
        self._error = max(float(max(spread)) / self._counted / CHAINS**0.5, 1e-9)

    def _tune(self, chains: Sequence[_Done]) -> None:
        """Space the levels so that swaps are refused equally often, about two times in five."""
        refused = np.mean([chain.tally.refusals for chain in chains], axis=0) / self._scans
        barrier = np.append(0, np.cumsum(refused + 1e-9))
        levels = int(np.clip(2.5 * barrier[-1] + 2, 3, _MOST_LEVELS))
        places = np.interp(np.linspace(0, barrier[-1], levels), barrier, np.arange(len(barrier)))
        self._colds = np.interp(places, np.arange(len(barrier)), self._colds)
        self._states = np.ascontiguousarray(self._states[:, places.round().astype(int)])
        cluster = sum(chain.moved for chain in chains) / (CHAINS * self._scans * self._clusters)
        self._clusters = int(np.clip(len(self._best) / cluster / 3, 1, len(self._best)))
        if self._round == _TUNING_ROUNDS:
            for states in self._states:
                if score(self._target, states[-1]) <= self._never:
                    states[-1] = self._best

    def solution(self) -> Solution:
        chances = self._chances.sum(axis=0)
        if self._maximise:
            return Solution(certainly(self._best, self._marginals.shape[-1]), chances)
        draws = CHAINS * self._counted
        report = Report(draws=draws, error=self._error)
        return Solution(self._marginals.sum(axis=0) / draws, chances, report)


def _target(network: Network) -> tuple[Target, float]:
    """Also the score at or below which an assignment breaks a certain fact."""
    require_memory(40 * network.factors.size * network.types**2, "Sampling")
    tables = network.factors.tables()
    depths = -np.where(tables > -np.inf, tables, 0).min(axis=(1, 2))
    own = -np.where(network.logs > -np.inf, network.logs, 0).min(axis=1)
    never = -float(depths[network.factor].sum() + own.sum() + _PENALTY)
    tables = np.maximum(tables, 2 * never)
    sides = np.stack([tables.transpose(0, 2, 1), tables], axis=1).reshape(-1, *tables.shape[1:])
    graph, readings = graph_of(network), network.readings()
    place = np.full(len(graph.slots), -1, np.int32)
    place[graph.slot] = readings.place
    logs, symmetries = np.ascontiguousarray(network.logs), _symmetries(network)
    return Target(
        graph, logs, np.ascontiguousarray(sides), place, readings.relations, symmetries
    ), never


def _symmetries(network: Network) -> Wholes:
    """Permutations that may leave the tables as they are, each with its inverse.

    Where every relation gives each type one partner, these are the maps that keep all relations
    to one type. Otherwise they are the tables' own pairings of types.
    """
    count, relations = network.types, network.relations
    if relations.size and (np.sort(relations, axis=1) == np.arange(count)).all():
        candidates = np.argsort(relations, axis=1)[:, relations[0]]
    else:
        candidates = network.factors.bases.argmax(axis=2)
    each = np.arange(count)
    useful = (np.sort(candidates) == each).all(axis=1) & (candidates != each).any(axis=1)
    return np.unique(np.concatenate([candidates[useful], np.argsort(candidates[useful])]), axis=0)
