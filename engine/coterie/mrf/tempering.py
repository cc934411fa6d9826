"""Parallel tempering for small or dense components: several chains, run until they agree.

Zeros in the tables become a penalty so deep that only hot levels cross it. Rounds are tasks
that leave their arguments alone, so the chains of many components can run anywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coterie.core.errors import LimitError
from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.mrf.graph import adjacency_of
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solution import Diagnostics, Solution, one_hot
from coterie.mrf.tempering_kernel import Tally, Target, log_weight_of, scan
from coterie.numerics.arrays import Floats, Integers

# All tuned by hand. They bear on the Monte Carlo error, which is measured, not on the target.
CHAINS = 8
_TUNING_ROUNDS, _MAX_LEVELS = 5, 40
_MAP_INVERSE_TEMPERATURE = 12.0  # of the coldest level, in the search for the MAP assignment
_NANOSECONDS_A_TASK = 3e8

_PENALTY = 800.0  # nats past all other weights; the exponential of its negative is exactly 0


def sample(
    problems: Sequence[tuple[Network, Integers]], options: Options, job: Job
) -> list[Solution]:
    """Solve each network, which comes with an assignment that has weight."""
    budget = np.clip(options.budget.sampling / len(problems), *options.budget.sampling_each)
    samplers = [_Sampler(*problem, options, float(budget), job) for problem in problems]
    while unfinished := [sampler for sampler in samplers if not sampler.finished]:
        done = job.map(_run, [task for sampler in unfinished for task in sampler.tasks()])
        for place, sampler in enumerate(unfinished):
            sampler.take(done[place * CHAINS : (place + 1) * CHAINS])
        job.progress("Sampling", float(np.mean([sampler.progress() for sampler in samplers])))
    return [sampler.solution() for sampler in samplers]


@dataclass(frozen=True)
class _Task:
    target: Target
    replicas: Integers
    betas: Floats
    clusters: int
    scans: int
    blank: Tally
    rng: np.random.Generator


@dataclass(frozen=True)
class _Done:
    replicas: Integers
    tally: Tally
    moved: int


def _run(task: _Task) -> _Done:
    replicas, tally = task.replicas.copy(), Tally._make(array.copy() for array in task.blank)
    moved = scan(task.target, replicas, task.betas, task.clusters, task.scans, tally, task.rng)
    return _Done(replicas, tally, moved)


class _Sampler:
    """The chains of one component. They tune their inverse temperatures, `betas`, then count."""

    def __init__(
        self, network: Network, feasible: Integers, options: Options, budget: float, job: Job
    ) -> None:
        self._target, self._never = _target(network)
        self._best, self._budget, self._job = feasible, budget, job
        self._maximise, self._stopping = options.maximise, options.stopping
        nodes, n_states = network.log_potentials.shape
        # Nanoseconds for one scan of one level, by a formula tuned by hand to the kernel.
        self._level_cost = 1.5 * network.n_edges * (n_states + 12) + nodes * (12 * n_states + 90)
        if self._level_cost * _MAX_LEVELS > 4 * _NANOSECONDS_A_TASK:
            raise LimitError(
                f"A component of {len(network):,} people and {network.n_edges:,} links is too "
                "large to sample. Use the method auto or propagation."
            )
        finite = np.where(network.log_potentials > -np.inf, network.log_potentials, 0)
        deepest = max(-self._target.tables.min(), -finite.min(), 1)
        coldest = _MAP_INVERSE_TEMPERATURE if options.maximise else 1
        self._betas = np.geomspace(0.01 / deepest, coldest, _MAX_LEVELS // 2)
        noise = job.rng().random((CHAINS, len(self._betas), nodes, n_states), np.float32)
        self._replicas = (noise + np.where(network.log_potentials > -np.inf, 1, -1)).argmax(axis=-1)
        self._marginals = np.zeros((CHAINS, *network.log_potentials.shape))
        self._relation_marginals = np.zeros((CHAINS, *network.blank_relation_marginals().shape))
        self._round = self._counted = self._scans = 0
        self._clusters, self._spent, self._error = 2, 0.0, 1.0

    @property
    def finished(self) -> bool:
        precise = self._maximise or self._error < self._stopping.standard_error
        enough = precise and self._counted >= self._stopping.min_scans
        return enough or (self._counted > 0 and self._spent >= self._budget)

    def progress(self) -> float:
        if self.finished:
            return 1.0
        precision = min((self._stopping.standard_error / self._error) ** 2, 0.9)
        return max(self._spent / self._budget, precision)

    def tasks(self) -> list[_Task]:
        cost = self._level_cost * len(self._betas)
        wanted = max(self._stopping.min_scans, self._counted // 2)
        if self._round < _TUNING_ROUNDS:
            wanted = 16 << self._round
        affordable = min(_NANOSECONDS_A_TASK, self._budget / CHAINS / 12) / cost
        self._scans = 2 * max(int(min(wanted, affordable)) // 2, 1)
        self._spent += CHAINS * self._scans * cost
        rejections = np.zeros(len(self._betas) - 1)
        blank = Tally(
            0 * self._marginals[0], 0 * self._relation_marginals[0], rejections, self._best
        )
        settings = self._betas, self._clusters, self._scans, blank
        return [
            _Task(self._target, replicas, *settings, self._job.rng(self._round, chain, 1))
            for chain, replicas in enumerate(self._replicas)
        ]

    def take(self, chains: Sequence[_Done]) -> None:
        self._replicas = np.array([chain.replicas for chain in chains])
        self._best = max(
            (c.tally.best for c in chains), key=lambda b: log_weight_of(self._target, b)
        )
        self._round += 1
        if self._round <= _TUNING_ROUNDS:
            self._tune(chains)
            return
        self._marginals += [chain.tally.marginals for chain in chains]
        self._relation_marginals += [chain.tally.relation_marginals for chain in chains]
        self._counted += self._scans
        spread = (
            sums.std(axis=0, ddof=1).max(initial=0)
            for sums in (self._marginals, self._relation_marginals)
        )
        self._error = max(float(max(spread)) / self._counted / CHAINS**0.5, 1e-9)

    def _tune(self, chains: Sequence[_Done]) -> None:
        """Space the levels so that swaps are rejected equally often, about two times in five."""
        rejected = np.mean([chain.tally.rejections for chain in chains], axis=0) / self._scans
        barrier = np.append(0, np.cumsum(rejected + 1e-9))
        levels = int(np.clip(2.5 * barrier[-1] + 2, 3, _MAX_LEVELS))
        places = np.interp(np.linspace(0, barrier[-1], levels), barrier, np.arange(len(barrier)))
        self._betas = np.interp(places, np.arange(len(barrier)), self._betas)
        self._replicas = np.ascontiguousarray(self._replicas[:, places.round().astype(int)])
        cluster = sum(chain.moved for chain in chains) / (CHAINS * self._scans * self._clusters)
        self._clusters = int(np.clip(len(self._best) / cluster / 3, 1, len(self._best)))
        if self._round == _TUNING_ROUNDS:
            for replicas in self._replicas:
                if log_weight_of(self._target, replicas[-1]) <= self._never:
                    replicas[-1] = self._best

    def solution(self) -> Solution:
        relation_marginals = self._relation_marginals.sum(axis=0)
        if self._maximise:
            return Solution(one_hot(self._best, self._marginals.shape[-1]), relation_marginals)
        draws = CHAINS * self._counted
        diagnostics = Diagnostics(draws=draws, standard_error=self._error)
        return Solution(self._marginals.sum(axis=0) / draws, relation_marginals, diagnostics)


def _target(network: Network) -> tuple[Target, float]:
    """Also the log weight at or below which an assignment breaks a certain fact."""
    require_memory(40 * network.factors.size * network.n_states**2, "Sampling")
    tables = network.factors.tables()
    depths = -np.where(tables > -np.inf, tables, 0).min(axis=(1, 2))
    own = -np.where(network.log_potentials > -np.inf, network.log_potentials, 0).min(axis=1)
    never = -float(depths[network.factor].sum() + own.sum() + _PENALTY)
    tables = np.maximum(tables, 2 * never)
    sides = np.stack([tables.transpose(0, 2, 1), tables], axis=1).reshape(-1, *tables.shape[1:])
    graph, relation_sums = adjacency_of(network), network.relation_sums()
    place = np.full(len(graph.slots), -1, np.int32)
    place[graph.slot] = relation_sums.place
    unary, sides = np.ascontiguousarray(network.log_potentials), np.ascontiguousarray(sides)
    return Target(graph, unary, sides, place, relation_sums.relations, _symmetries(network)), never


def _symmetries(network: Network) -> Integers:
    """Permutations that may leave the tables as they are, each with its inverse.

    Where every relation gives each state one partner, these are the maps that keep all relations
    to one state. Otherwise they are the tables' own pairings of states.
    """
    n_states, relations = network.n_states, network.relations
    if relations.size and (np.sort(relations, axis=1) == np.arange(n_states)).all():
        candidates = np.argsort(relations, axis=1)[:, relations[0]]
    else:
        candidates = network.factors.bases.argmax(axis=2)
    each = np.arange(n_states)
    useful = (np.sort(candidates) == each).all(axis=1) & (candidates != each).any(axis=1)
    return np.unique(np.concatenate([candidates[useful], np.argsort(candidates[useful])]), axis=0)
