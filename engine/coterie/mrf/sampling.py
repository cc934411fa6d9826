"""Sampling: eight chains from dispersed starts, run until they agree or the budget is spent.

A component whose chains will not agree in time is tried again with parallel tempering, which
costs many times as much for each scan. So is the search for a MAP assignment.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coterie.core.errors import LimitError
from coterie.core.job import Job
from coterie.mrf.chains import Chains, Task, run, scan_cost, start_near
from coterie.mrf.graph import banded_order, components
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solution import Diagnostics, Solution, one_hot
from coterie.numerics.arrays import Floats, Integers, Mask

CHAINS = 8
# Half of Student's t at 97.5% for eight chains, so that two errors cover 95%.
_WIDENING = 2.365 / 2
# All tuned by hand. They bear on the Monte Carlo error, which is measured, not on the target.
_ALIGNED_STARTS, _TUNING_ROUNDS = 5, 5
_MAP_INVERSE_TEMPERATURE = 12.0  # of the coldest level, in the search for the MAP assignment
_FEWEST_SCANS = 48  # of each chain, whatever the budget
_SCANS_FOR_TEMPERING = 100_000  # 8 chains, a dozen levels, and a thousand scans of each
_MARGIN = 1.4  # Errors are estimates, so the chains aim so far below what is acceptable.
_WARM_UP, _FIRST_TUNING = 60, 16  # scans
_SLOW = 4  # A node is slow if so many scans tell no more of it than one independent draw.
_MOST_NANOSECONDS_A_MAP_SCAN = 3e7
_SAMPLERS_AT_ONCE = 16
# Past this, scans wait on memory: at 100,000 nodes, a banded order saved two fifths of their time.
_NODES_IN_CACHE = 5_000


class Problem(NamedTuple):
    """A network, and an assignment of it that has weight."""

    network: Network
    feasible: Integers


class _Stuck(NamedTuple):
    """A component, with its place in the solution that tempering may improve."""

    problem: Problem
    within: Solution
    nodes: Integers
    rows: Integers


def sample(problems: Sequence[Problem], options: Options, job: Job) -> list[Solution]:
    if options.maximise:
        return [sampler.best() for sampler in _finished(problems, options, job, tempered=True)]
    solutions = [sampler.solution for sampler in _finished(problems, options, job)]
    stuck = [
        one
        for problem, solution in zip(problems, solutions, strict=True)
        for one in _stuck(problem, solution, options)
    ]
    again = _finished([one.problem for one in stuck], options, job, tempered=True)
    for (_, within, nodes, rows), sampler in zip(stuck, again, strict=True):
        before = within.relation_errors[rows].max(initial=within.errors[nodes].max())
        if sampler.solution.worst_error < before:
            within.put(nodes, rows, sampler.solution)
    return [_judged(solution, options) for solution in solutions]


def _stuck(problem: Problem, solution: Solution, options: Options) -> Iterator[_Stuck]:
    """The components whose errors are too large, and that are small enough for tempering."""
    network, component = problem.network, components(problem.network)
    mean = np.bincount(component, solution.errors) / np.bincount(component)
    of_row, worst = component[network.queried_pairs()[0]], np.zeros(len(mean))
    np.maximum.at(worst, component, solution.errors)
    np.maximum.at(worst, of_row, solution.relation_errors)
    for label in np.flatnonzero(_temperable(network, options)):
        if options.stopping.excess(mean[label], worst[label]) > 1:
            inside = component == label
            part = Problem(network.among(inside), problem.feasible[inside])
            yield _Stuck(part, solution, np.flatnonzero(inside), np.flatnonzero(of_row == label))


def _temperable(network: Network, options: Options) -> Mask:
    """For each component."""
    component = components(network)
    nodes = np.bincount(component)
    edges = np.bincount(component[network.first], minlength=len(nodes))
    cost = _SCANS_FOR_TEMPERING * scan_cost(nodes, edges, network.n_states)
    return cost <= options.budget.effort * options.budget.sampling


def _judged(solution: Solution, options: Options) -> Solution:
    settled = options.stopping.excess(solution.errors.mean(), solution.worst_error) <= 1
    found = replace(solution.diagnostics, standard_error=solution.worst_error, settled=settled)
    return replace(solution, diagnostics=found)


def _cost(network: Network) -> float:
    return float(scan_cost(len(network), network.n_edges, network.n_states))


def _finished(
    problems: Sequence[Problem], options: Options, job: Job, *, tempered: bool = False
) -> Iterator["_Sampler"]:
    """Each problem's share of the budget is its share of the size."""
    total, done = sum(_cost(network) for network, _ in problems), 0.0
    for start in range(0, len(problems), _SAMPLERS_AT_ONCE):
        samplers = [
            _Sampler(problem, options, _cost(problem.network) / total, job, tempered=tempered)
            for problem in problems[start : start + _SAMPLERS_AT_ONCE]
        ]
        while unfinished := [sampler for sampler in samplers if not sampler.finished]:
            answers = job.map(run, [task for sampler in unfinished for task in sampler.tasks()])
            for sampler in unfinished:
                sampler.chains.take(answers[:CHAINS])
                del answers[:CHAINS]
                sampler.review()
            job.progress("Sampling", done + sum(sampler.progress() for sampler in samplers))
        done += sum(sampler.share for sampler in samplers)
        yield from samplers


def _dispersed_starts(problem: Problem, job: Job) -> Iterator[Integers]:
    """Some with all nodes in one state, since chance never finds those, and the rest at random."""
    network, rng = problem.network, job.rng(2)
    favourites = rng.permutation(network.n_states)[:_ALIGNED_STARTS]
    for chain in range(CHAINS):
        preference = rng.random(network.log_potentials.shape, np.float32)
        preference[:, favourites[chain : chain + 1]] += 1
        yield start_near(network, preference, problem.feasible, job)


class _Sampler:
    """The chains of one problem. They warm up, or tune their ladder, and then count."""

    solution: Solution

    def __init__(
        self, problem: Problem, options: Options, share: float, job: Job, *, tempered: bool
    ) -> None:
        network = problem.network
        if options.maximise and _cost(network) > _MOST_NANOSECONDS_A_MAP_SCAN:
            raise LimitError(
                f"A component of {len(network):,} people and {network.n_edges:,} links is too "
                "large to find its assignment by sampling. Use the method auto or propagation."
            )
        order = banded_order(network) if len(network) > _NODES_IN_CACHE else None
        self.chains = chains = Chains(network, list(_dispersed_starts(problem, job)), job, order)
        self.share, self.finished, self._options = share, False, options
        if tempered:
            chains.heat(_MAP_INVERSE_TEMPERATURE if options.maximise else 1)
        effort = options.budget.effort
        self._ample = effort * share * options.budget.ample
        self._budget = effort * max(share * options.budget.sampling, _FEWEST_SCANS * chains.cost)
        self._tuning = _TUNING_ROUNDS * tempered
        self._may_temper = not tempered and bool(_temperable(network, options).all())
        self._may_restart = True
        # The number of counted scans at which the chains are next looked at.
        self._due = int(
            np.clip(self._budget / chains.cost / 8, 2, _FIRST_TUNING if tempered else _WARM_UP)
        )
        self._warming, self._excess = True, np.inf

    def tasks(self) -> list[Task]:
        return self.chains.tasks(self._due - self.chains.counted + 1)

    def review(self) -> None:
        chains, stopping = self.chains, self._options.stopping
        if chains.counted < self._due:
            return
        left = (self._budget - chains.spent) / chains.cost
        if self._tuning:
            self._tuning -= 1
            chains.space_ladder()
            self._due = int(np.clip(left / 12, 2, 2 * self._due))
        elif self._warming:
            chains.forget()
            self._warming, self._due = False, int(np.clip(left, 2, stopping.min_scans))
        elif self._options.maximise:
            self.finished = True
        else:
            self._estimate()
            self._decide(left)

    def _estimate(self) -> None:
        chains = self.chains
        draws = CHAINS * chains.counted
        marginals, relation_marginals = chains.averages()

        def errors(each: Floats) -> Floats:
            # What is rarer than one draw in all has not been seen.
            spread = each.std(axis=0, ddof=1).max(axis=1, initial=0).astype(np.float64)
            return np.asarray(np.hypot(_WIDENING * spread / CHAINS**0.5, 1 / draws))

        self.solution = Solution(
            marginals.mean(axis=0, dtype=np.float64),
            relation_marginals.mean(axis=0, dtype=np.float64),
            errors(marginals),
            errors(relation_marginals),
            Diagnostics(draws=draws),
        )
        chains.attend_to(self.solution.errors**2 * draws > _SLOW / 4)

    def _decide(self, left: float) -> None:
        """Finish, start counting afresh, or set the next look. `left` is in scans."""
        chains, stopping, worst = self.chains, self._options.stopping, self.solution.worst_error
        demand = max(self._options.budget.effort, 1) ** 0.5
        # Each is how many times too large the errors are.
        imprecise = demand * worst / stopping.standard_error
        poor = demand * _MARGIN * stopping.excess(self.solution.errors.mean(), worst)
        had_ample = chains.spent >= self._ample
        self._excess = min(imprecise, poor) if had_ample else imprecise
        hopeless = had_ample and poor**2 * chains.counted > 2 * (chains.counted + left)
        self.finished = self._excess <= 1 or left < 2 or (hopeless and self._may_temper)
        if self._may_restart and poor > 2 and self._budget / 10 < chains.spent < self._budget / 5:
            # Slow chains may still remember their starts.
            self._may_restart, self._due = False, 2 * chains.counted
            chains.forget()
        else:
            wanted = chains.counted * np.clip(self._excess**2 - 1, 0.2, 0.6)
            self._due = chains.counted + int(np.clip(wanted, 2, max(left, 2)))

    def progress(self) -> float:
        done = max(self.chains.spent / self._budget, min(1 / self._excess**2, 0.9))
        return self.share * (1.0 if self.finished else min(done, 1.0))

    def best(self) -> Solution:
        network = self.chains.network
        relations = self.chains.averages().relation_marginals.mean(axis=0)
        return Solution.exact(one_hot(self.chains.best, network.n_states), relations)
