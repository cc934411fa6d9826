"""EM from many random starts: search among a pilot sample, then finish on everyone.

All the constants here were tuned by hand, for the best optimum in the least time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from coterie.core.job import Job
from coterie.core.words import counted
from coterie.mixture.e_step import EStep, Expectation, Patterns
from coterie.mixture.em import Optima, Stopping, fit_em
from coterie.mixture.fit import Fit
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, Params, Stats, stack_draws
from coterie.mixture.starts import halved, one_split, pruned, random_starts
from coterie.numerics.arrays import Floats, Integers

PILOT = 4_000
_ROWS_A_THREAD = 25_000
_BATCH, _BATCH_NUMBERS = 12, 2_000_000
# The starts together get about this many multiplications an iteration.
_SEARCH_WORK = 2_400_000
# Starts within _SAME_OPTIMUM nats agree, and the search goes on until _AGREEING of them do.
_SAME_OPTIMUM, _AGREEING = 0.02, 3
# So many optima are finished, if they are within so many nats of the best.
_FINALISTS, _CLOSE_BEHIND = 4, 5
# So many of a smaller fit's largest groups are each split, and all at once for so many cycles.
_SPLITS, _SPLIT_CYCLES = 4, 2


class _Effort(NamedTuple):
    """The range of starts, and EM's tolerance for each person while searching and finishing."""

    fewest_starts: int
    most_starts: int
    search: float
    finish: float
    searching_cycles: int = Stopping.max_cycles


# A small survey's maximum likelihoods are read to the last digit. Fits with priors serve forecasts.
_EXACTING = _Effort(24, 240, 3e-7, 1e-10)
_COSTLY = _Effort(24, 48, 1e-5, 1e-7)
_QUICK = _Effort(12, 24, 5e-5, 2e-6)
# Variants also start from each other's fits, and only the best of them is finished.
_AMONG_VARIANTS = _Effort(1, 8, 2e-4, 1e-5, searching_cycles=3)
_RIVAL_CYCLES = 10


def pilot_of(people: int) -> Integers:
    """The numbers of the people among whom the optima are sought."""
    if people <= PILOT:
        return np.arange(people)
    return np.sort(np.random.default_rng(0).choice(people, PILOT, replace=False))


@dataclass(frozen=True)
class Population:
    """The mixture of a `pilot` sample, with its `patterns`, and a way to reach everyone.

    `everyone` passes over all people, wherever they are; it is None if the pilot is everyone.
    `n` counts those who have any evidence, and `log_jacobian` is the sum of theirs.
    """

    pilot: Mixture
    patterns: Patterns
    everyone: EStep | None
    n: float
    log_jacobian: float

    @classmethod
    def of(cls, mixture: Mixture, job: Job) -> "Population":
        patterns = Patterns.of(mixture)
        totals = float(mixture.weights @ mixture.observed()), mixture.log_jacobian()
        if len(mixture) <= PILOT:
            return cls(mixture, patterns, None, *totals)
        firsts = range(0, len(patterns), _ROWS_A_THREAD)
        parts = [patterns.take(slice(first, first + _ROWS_A_THREAD)) for first in firsts]

        def everyone(params: Params, active: Integers) -> Expectation:
            work = partial(Patterns.e_step, params=params)
            return Expectation.total(job.map(work, parts, shared_memory=True))

        pilot = mixture.take(pilot_of(len(mixture)))
        return cls(pilot, Patterns.of(pilot), everyone, *totals)

    def of_pilot(self) -> "Population":
        """As if the pilot were everyone."""
        return replace(self, everyone=None, n=float(self.pilot.weights.sum()))


class PilotFit(NamedTuple):
    """The best `fit` to the pilot, and the `optima` of which it is one."""

    fit: Fit
    optima: Optima


@dataclass(frozen=True)
class Search:
    """`mixture` is the pilot or a variant of it. `warm`, its earlier memberships, is one start."""

    population: Population
    mixture: Mixture
    prior: bool
    starts: int | None
    job: Job
    warm: Floats | None = None

    @cached_property
    def _effort(self) -> _Effort:
        if len(self.population.pilot.variants()) > 1:
            return _AMONG_VARIANTS if self.prior else _COSTLY
        costly = any(family.costly for family in self.mixture.families.values())
        return (
            _QUICK if self.prior else _COSTLY if costly or self.population.everyone else _EXACTING
        )

    def portable(self) -> "Search":
        """As one task for a worker, which is sent the pilot alone."""
        alone = Job(self.job.seed, threads=1)
        return replace(self, population=self.population.of_pilot(), job=alone)

    def fit(self, groups: int) -> Fit:
        return self.finished(self.on_pilot(groups))

    def on_pilot(self, groups: int, near: Sequence[Fit] = (), at_random: bool = True) -> PilotFit:
        """`near` are other fits to start from, of any number of groups."""
        explored, e_step = self._explore(groups, near, at_random), self.population.patterns.e_step
        scores = explored.log_likelihood
        if self._effort is not _AMONG_VARIANTS:
            found = self._run(
                e_step, self._effort.finish, explored.take(_finalists(scores)).statistics
            )
        elif at_random:
            leaders = explored.take(np.argsort(-scores, kind="stable")[:2]).statistics
            found = self._run(e_step, self._effort.search, leaders, _RIVAL_CYCLES)
        else:
            found = explored
        return PilotFit(self._best(found, len(scores), _at_best(scores)), found)

    def finished(self, pilot: PilotFit) -> Fit:
        effort, found = self._effort, pilot.optima
        if everyone := self.population.everyone:
            leaders = _finalists(found.log_likelihood)[:2]
            first = everyone(self._m_step(found.take(leaders)), leaders)
            found = self._run(everyone, effort.search, first.statistics)
        if everyone or effort is _AMONG_VARIANTS:
            e_step = everyone or self.population.patterns.e_step
            found = self._run(e_step, effort.finish, found.best().statistics)
        return self._best(found, pilot.fit.starts, pilot.fit.starts_at_best)

    def _run(
        self, e_step: EStep, tolerance: float, starts: Stats, cycles: int = Stopping.max_cycles
    ) -> Optima:
        return _run(self.mixture, self.prior, e_step, tolerance, cycles, starts)

    def _m_step(self, optima: Optima) -> Params:
        return self.mixture.m_step(optima.statistics, prior=self.prior)

    def _best(self, found: Optima, starts: int, starts_at_best: int) -> Fit:
        best = found.best()
        return Fit(
            log_likelihood=float(best.log_likelihood[0]),
            n_free=self.mixture.n_free(best.statistics[SIZES]["members"].shape[1]),
            entropy=float(best.entropy[0]),
            params=self.mixture.params,
            parameters=self._m_step(best),
            statistics=best.statistics,
            converged=bool(best.converged[0]),
            structure=self.mixture.structure,
            starts=starts,
            starts_at_best=starts_at_best,
        )

    def _explore(self, groups: int, near: Sequence[Fit], at_random: bool) -> Optima:
        """Run from random starts; by default, until several agree on the best optimum."""
        patterns, effort = self.population.patterns, self._effort
        work = patterns.work(groups)
        affordable = np.clip(_SEARCH_WORK // work, effort.fewest_starts, effort.most_starts)
        wanted = 1 if groups == 1 else self.starts or int(affordable)
        # Small problems spend their time in the interpreter, so they go in fewer, wider batches.
        batch = _BATCH * (5 if work < 10_000 else 1)
        batch = int(np.clip(_BATCH_NUMBERS // max(patterns.design.shape[1] * groups, 1), 1, batch))
        run = partial(
            _run, self.mixture, self.prior, patterns.e_step, effort.search, effort.searching_cycles
        )
        known = [start for fit in near for start in self._from(fit, groups)]
        if self.warm is not None and self.warm.shape[1] == groups:
            known.append(self.warm)
        found = (
            [run(stack_draws([*map(self.population.pilot.statistics_of, known)]))] if known else []
        )
        wanted *= at_random
        for attempt in range(3 if effort is _EXACTING and not self.starts and groups > 1 else 1):
            batches = (
                random_starts(
                    self.mixture,
                    patterns,
                    min(batch, wanted - n),
                    groups,
                    self.job.rng(groups, attempt, n),
                )
                for n in range(0, wanted, batch)
            )
            found += self.job.map(run, batches, f"Fitting {counted(groups, 'group')}")
            scores = np.concatenate([optima.log_likelihood for optima in found])
            if _at_best(scores) >= _AGREEING:
                break
        entropy = np.concatenate([optima.entropy for optima in found])
        converged = np.concatenate([optima.converged for optima in found])
        return Optima(stack_draws([one.statistics for one in found]), scores, entropy, converged)

    def _from(self, fit: Fit, groups: int) -> list[Floats]:
        """Memberships of so many groups, made from those of another fit."""
        pilot, patterns = self.population.pilot, self.population.patterns
        if fit.groups >= groups:
            return [pruned(pilot.log_joint(fit.parameters)[0], pilot.weights, groups)]
        halves = halved(pilot, pilot.memberships(fit.parameters), self.job.rng(groups))
        largest = np.argsort(-fit.members)[: _SPLITS * (groups == fit.groups + 1)]
        starts = [one_split(halves, group) for group in largest]
        if 2 * fit.groups > groups:
            stop, start = Stopping(0, _SPLIT_CYCLES), pilot.statistics_of(halves)
            found = fit_em(self.mixture, patterns.e_step, start, stop, prior=self.prior)
            starts.append(pruned(pilot.log_joint(self._m_step(found))[0], pilot.weights, groups))
        return starts


def _run(
    mixture: Mixture, prior: bool, e_step: EStep, tolerance: float, cycles: int, starts: Stats
) -> Optima:
    people = starts[SIZES]["members"][0].sum()
    return fit_em(mixture, e_step, starts, Stopping(tolerance * people, cycles), prior=prior)


def _at_best(scores: Floats) -> int:
    return int((scores > scores.max() - _SAME_OPTIMUM - 1e-5 * abs(scores.max())).sum())


def _finalists(scores: Floats) -> Integers:
    """The best start, and the next best that are close behind at other optima."""
    order = np.argsort(-scores, kind="stable")
    distinct = np.diff(scores[order], prepend=np.inf) < -_SAME_OPTIMUM / 4
    close = scores[order] > scores.max() - _CLOSE_BEHIND
    return np.asarray(order[distinct & close][:_FINALISTS])
