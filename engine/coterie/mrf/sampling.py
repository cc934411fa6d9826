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
from coterie.mrf.graph import components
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
_SLOW = 4  # A node is slow if so many scans tell no more of it than one independent draw.
_MOST_NANOSECONDS_A_MAP_SCAN = 3e7
_SAMPLERS_AT_ONCE = 16


class Problem(NamedTuple):
    """A network, and an assignment of it that has weight."""

    network: Network
    feasible: Integers


def sample(problems: Sequence[Problem], options: Options, job: Job) -> list[Solution]:
    if options.maximise:
        return [sampler.best() for sampler in _finished(problems, options, job, tempered=True)]
    solutions: list[Solution] = []
    stuck: list[tuple[int, Integers, Integers, Problem]] = []
    for sampler, problem in zip(_finished(problems, options, job), problems, strict=True):
        for inside in sampler.stuck_components():
            network, feasible = problem
            rows: Integers = np.flatnonzero(inside[network.queried_pairs()[0]])
            part = Problem(network.among(inside), feasible[inside])
            stuck.append((len(solutions), np.flatnonzero(inside), rows, part))
        solutions.append(sampler.solution)
    again = _finished([part for *_, part in stuck], options, job, tempered=True)
    for (number, nodes, rows, _), sampler in zip(stuck, again, strict=True):
        if sampler.solution.errors.mean() < solutions[number].errors[nodes].mean() or (
            sampler.solution.worst_error < solutions[number].relation_errors[rows].max(initial=0)
        ):
            solutions[number].put(nodes, rows, sampler.solution)
    return [_judged(solution, options) for solution in solutions]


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
        self.chains = chains = Chains(network, list(_dispersed_starts(problem, job)), job)
        self.share, self.finished, self._options = share, False, options
        if tempered:
            chains.heat(_MAP_INVERSE_TEMPERATURE if options.maximise else 1)
        effort = options.budget.effort
        self._ample = effort * share * options.budget.ample
        self._budget = effort * max(share * options.budget.sampling, _FEWEST_SCANS * chains.cost)
        self._tuning = _TUNING_ROUNDS * tempered
        self._may_temper, self._restarted = not tempered, False
        # The number of counted scans at which the chains are next looked at.
        self._due = int(np.clip(self._budget / chains.cost / 8, 2, 16 if tempered else 60))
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
        chains, stopping, worst = self.chains, self._options.stopping, self.solution.worst_error
        effort = self._options.budget.effort
        precise = worst * max(effort, 1) ** 0.5 / stopping.standard_error
        # The errors are estimates, so the chains aim some way below what is acceptable.
        good = 1.4 * max(effort, 1) ** 0.5 * stopping.excess(self.solution.errors.mean(), worst)
        had_ample = chains.spent >= self._ample
        self._excess = min(precise, good) if had_ample else precise
        hopeless = had_ample and good**2 * chains.counted > 2 * (chains.counted + left)
        gives_way = hopeless and self._may_temper and bool(self._temperable().all())
        self.finished = self._excess <= 1 or left < 2 or gives_way
        if (
            not self._restarted
            and good > 2
            and chains.spent > self._budget / 10
            and left > 5 * chains.counted
        ):
            # Slow chains may still remember their starts.
            self._restarted, self._due = True, 2 * chains.counted
            chains.forget()
        else:
            wanted = chains.counted * np.clip(self._excess**2 - 1, 0.2, 0.6)
            self._due = chains.counted + int(np.clip(wanted, 2, max(left, 2)))

    def _temperable(self) -> Mask:
        """For each node, whether its component is small enough for tempering."""
        network = self.chains.network
        component = components(network)
        nodes = np.bincount(component)
        edges = np.bincount(component[network.first], minlength=len(nodes))
        cost = _SCANS_FOR_TEMPERING * scan_cost(nodes, edges, network.n_states)
        return np.asarray(cost <= self._options.budget.effort * self._options.budget.sampling)[
            component
        ]

    def stuck_components(self) -> Iterator[Mask]:
        """A mask for each component whose errors are too large, and that tempering could help."""
        network, solution, stopping = self.chains.network, self.solution, self._options.stopping
        if stopping.excess(solution.errors.mean(), solution.worst_error) <= 1:
            return
        component, temperable = components(network), self._temperable()
        worst = np.zeros(component.max() + 1)
        np.maximum.at(worst, component, solution.errors)
        np.maximum.at(worst, component[network.queried_pairs()[0]], solution.relation_errors)
        mean = np.bincount(component, solution.errors) / np.bincount(component)
        for label in np.unique(component[temperable]):
            if stopping.excess(mean[label], worst[label]) > 1:
                yield component == label

    def progress(self) -> float:
        done = max(self.chains.spent / self._budget, min(1 / self._excess**2, 0.9))
        return self.share * (1.0 if self.finished else min(done, 1.0))

    def best(self) -> Solution:
        network = self.chains.network
        relations = self.chains.averages().relation_marginals.mean(axis=0)
        return Solution.exact(one_hot(self.chains.best, network.n_states), relations)
