"""Latent classes of independent people: search among a pilot sample, then finish on everyone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coterie.core.job import Job
from coterie.models.groups.evidence import Evidence, Floats, Parameters
from coterie.models.groups.fitting.climbing import Climb, climb, stack, take
from coterie.models.groups.fitting.expectation import Expectation, Patterns
from coterie.models.groups.fitting.fit import Fit
from coterie.models.groups.kinds import Mixture
from coterie.models.groups.kinds.choices import ChoiceKind
from coterie.models.groups.kinds.kind import Statistics

PILOT = 4_000
_BLOCK = 25_000
_BATCH = 12
_BATCH_NUMBERS = 2_000_000
_SEARCH_WORK = 2_400_000
_AGREEING = 3
_FINALISTS = 4
_SAME_OPTIMUM = 0.02


class _Effort(NamedTuple):
    """The range of starts, and the change of log-likelihood per person at which each climb ends."""

    fewest_starts: int
    most_starts: int
    search: float
    finish: float


# A small survey's maximum likelihoods are read to the last digit. Smoothed fits serve forecasts.
_EXACTING = _Effort(24, 240, 3e-7, 1e-10)
_COSTLY = _Effort(24, 48, 1e-5, 1e-7)
_QUICK = _Effort(12, 24, 5e-5, 2e-6)


def pilot_of(people: int) -> NDArray[np.intp]:
    """The numbers of the people among whom the optima are sought."""
    if people <= PILOT:
        return np.arange(people)
    return np.sort(np.random.default_rng(0).choice(people, PILOT, replace=False))


@dataclass(frozen=True)
class Population:
    """`expect` passes over everyone, wherever they are; it is None if the pilot is everyone.

    `informed` counts the people who have any evidence.
    """

    pilot: Patterns
    expect: Callable[[Parameters], Expectation] | None
    informed: float

    @classmethod
    def of(cls, evidence: Evidence, equal_sizes: bool, job: Job) -> "Population":
        everyone = Patterns.of(Mixture(evidence, equal_sizes))
        informed = float(evidence.weights @ evidence.informed())
        if len(evidence) <= PILOT:
            return cls(everyone, None, informed)
        blocks = everyone.blocks(_BLOCK)

        def expect(parameters: Parameters) -> Expectation:
            work = partial(Patterns.expect, parameters=parameters)
            return Expectation.total(job.map(work, blocks, shared_memory=True))

        pilot = Mixture(evidence.of_people(pilot_of(len(evidence))), equal_sizes)
        return cls(Patterns.of(pilot), expect, informed)


@dataclass(frozen=True)
class Search:
    """`warm` holds the pilot's memberships in an earlier run, as one more start."""

    population: Population
    smooth: bool
    starts: int | None
    job: Job
    warm: Floats | None = None

    @property
    def _effort(self) -> _Effort:
        kinds = self.population.pilot.mixture.kinds.values()
        costly = self.population.expect or any(isinstance(kind, ChoiceKind) for kind in kinds)
        return _QUICK if self.smooth else _COSTLY if costly else _EXACTING

    def fit(self, groups: int) -> Fit:
        pilot, everyone = self.population.pilot, self.population.expect
        statistics, scores = self._explore(groups)
        found = _climb(
            self._parameters,
            pilot.expect,
            take(statistics, _finalists(scores)),
            self._effort.finish,
        )
        if everyone:
            leaders = take(found.statistics, _finalists(found.log_likelihood)[:2])
            found = _climb(
                self._parameters,
                everyone,
                everyone(self._parameters(leaders)).statistics,
                self._effort.search,
            )
            found = _climb(self._parameters, everyone, _best(found).statistics, self._effort.finish)
        best = _best(found)
        return Fit(
            float(best.log_likelihood[0]),
            pilot.mixture.free_parameters(groups),
            float(best.entropy[0]),
            self._parameters(best.statistics),
            best.statistics,
            bool(best.converged[0]),
            len(scores),
            _agreeing(scores),
        )

    def _parameters(self, statistics: Statistics) -> Parameters:
        return self.population.pilot.mixture.parameters(statistics, self.smooth)

    def _explore(self, groups: int) -> tuple[Statistics, Floats]:
        """Climb from random starts; by default, until several agree on the best optimum."""
        pilot, effort = self.population.pilot, self._effort
        work = pilot.cells.nnz * groups
        affordable = np.clip(_SEARCH_WORK // work, effort.fewest_starts, effort.most_starts)
        wanted = 1 if groups == 1 else self.starts or int(affordable)
        # Small problems spend their time in the interpreter, so they go in fewer, wider batches.
        batch = _BATCH * (5 if work < 10_000 else 1)
        batch = int(np.clip(_BATCH_NUMBERS // (pilot.cells.shape[1] * groups), 1, batch))
        from_tallies = partial(_from_tallies, pilot, self.smooth, effort.search)
        climbs = []
        if self.warm is not None and self.warm.shape[1] == groups:
            climbs.append(from_tallies(pilot.mixture.tallies(self.warm)))
        for attempt in range(3 if effort is _EXACTING and not self.starts and groups > 1 else 1):
            tallies = (
                _random_tallies(
                    pilot, min(batch, wanted - n), groups, self.job.rng(groups, attempt, n)
                )
                for n in range(0, wanted, batch)
            )
            stage = f"Fitting {groups} group{'s' * (groups > 1)}"
            climbs += self.job.map(from_tallies, tallies, stage)
            scores = np.concatenate([found.log_likelihood for found in climbs])
            if _agreeing(scores) >= _AGREEING:
                break
        return stack([found.statistics for found in climbs]), scores


def _climb(
    estimate: Callable[[Statistics], Parameters],
    expect: Callable[[Parameters], Expectation],
    statistics: Statistics,
    change: float,
) -> Climb:
    people = statistics["members"][0].sum()
    return climb(lambda state, _: expect(estimate(state)), statistics, change * people)


def _from_tallies(pilot: Patterns, smooth: bool, change: float, tallies: Floats) -> Climb:
    mixture = pilot.mixture
    statistics = mixture.statistics(mixture.neutral(), tallies)
    return _climb(partial(mixture.parameters, smooth=smooth), pilot.expect, statistics, change)


def _random_tallies(pilot: Patterns, starts: int, groups: int, rng: np.random.Generator) -> Floats:
    """Each group begins at a random size, as three random people and some of the average one."""
    seeds = rng.choice(np.flatnonzero(pilot.weights), (starts, groups, 3))
    rows = pilot.cells[seeds.ravel()].toarray().reshape(*seeds.shape, -1)
    blend = 0.9 * rng.dirichlet([0.7, 0.7, 0.7, 0.5], (starts, groups))
    tallies = np.einsum("sgp,sgpc->sgc", blend[..., :3], rows) * pilot.weights.sum()
    tallies += (blend[..., 3:] + 0.1) * (pilot.weights @ pilot.cells)
    return np.asarray(tallies * rng.dirichlet(np.full(groups, 2.0), starts)[..., None])


def _agreeing(scores: Floats) -> int:
    return int((scores > scores.max() - _SAME_OPTIMUM - 1e-5 * abs(scores.max())).sum())


def _finalists(scores: Floats) -> NDArray[np.intp]:
    """The best start, and the next best that are close behind at other optima."""
    order = np.argsort(-scores, kind="stable")
    distinct = np.diff(scores[order], prepend=np.inf) < -_SAME_OPTIMUM / 4
    return np.asarray(order[distinct & (scores[order] > scores.max() - 5)][:_FINALISTS])


def _best(found: Climb) -> Climb:
    best = found.log_likelihood.argmax(axis=0, keepdims=True)
    statistics = take(found.statistics, best)
    return Climb(statistics, found.log_likelihood[best], found.entropy[best], found.converged[best])
