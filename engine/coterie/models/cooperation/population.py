"""Traits pooled across people.

A trait is a normal draw around the centre of its arm of the experiment, moved to the nearest
bound if it falls outside. Traits are integrated out on a grid, and Newton's method finds the mode
of the rest: log sharpness, the other weights, log variance, and each arm's centre, in that order.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy.special import ndtr, softmax

from coterie.core.job import Job
from coterie.models.cooperation.likelihood import curves, windows
from coterie.models.cooperation.minds import TAILS
from coterie.models.cooperation.motives import Moves
from coterie.models.cooperation.threads import Numbers, Reals

Answer = TypeVar("Answer")

_BINS, _FINE_BINS = 22, 72
_UNITS_PER_TASK = 1024
_MOST_STEPS = 60
# This share of people may have any trait, so that one odd person is not dragged to the rest.
_ODD = 0.002
# A log sharpness known this closely leaves no ridge worth following.
_WELL_KNOWN = 0.02


@dataclass(frozen=True)
class Population:
    """The mode of the parameters, and their covariance in a normal approximation."""

    parameters: Reals
    shared: int
    covariance: Reals
    converged: bool = False

    @property
    def weights(self) -> Reals:
        return np.append(np.exp(self.parameters[0]), self.parameters[1 : self.shared])

    @property
    def variance(self) -> float:
        return float(np.exp(self.parameters[self.shared]))

    @property
    def centres(self) -> Reals:
        return self.parameters[self.shared + 1 :]

    def scale(self, moves: Moves) -> float:
        """What turns a trait into the figure reported: α as it is, a rival's in log-odds."""
        return float(self.weights[0] + moves.reach) if moves.reach else 1.0

    def means(self, moves: Moves) -> Reals:
        """The mean figure in each arm."""
        sd = np.sqrt(self.variance)
        above = [(self.centres - bound) / sd for bound in moves.bounds]
        low, high = (z * ndtr(z) + _density(z) for z in above)
        return np.asarray(self.scale(moves) * (moves.bounds[0] + sd * (low - high)))


@dataclass(frozen=True)
class Traits:
    """One value per unit. `evidence` is the log-probability of the unit's moves."""

    evidence: Reals
    mean: Reals
    sd: Reals
    low: Reals
    high: Reals


def fit(
    moves: Moves, job: Job, start: Reals | None = None, arm: Numbers | None = None
) -> Population:
    """`arm` gives each unit's arm; `start` is the parameters of a fit with a single arm."""
    arm = np.zeros(moves.units, np.int64) if arm is None else arm
    shared = moves.covariates.shape[1] - 1
    usual, doubt = _prior(moves, int(arm.max()) + 1)

    def slopes(parameters: Reals) -> tuple[Reals, Reals]:
        at = Population(parameters, shared, np.empty(0))
        parts = _in_parts(moves, at, arm, job, _BINS, _Posterior.derivatives)
        gradient = sum((part[0] for part in parts), (usual - parameters) / doubt**2)
        return gradient, sum((-part[1] for part in parts), np.diag(doubt**-2.0))

    at = usual if start is None else np.pad(start, (0, len(usual) - len(start)), mode="edge")
    gradient, information = slopes(at)
    trust = 0.7
    for _ in range(_MOST_STEPS):
        # Far from the mode the surface may curve upwards; the step must still climb.
        bends, axes = np.linalg.eigh(information * np.outer(doubt, doubt))
        covariance = (axes / np.maximum(np.abs(bends), 1)) @ axes.T * np.outer(doubt, doubt)
        step = covariance @ gradient
        if (gain := gradient @ step / 2) < 0.01 or trust < 1e-4:
            break
        step *= min(1, trust / np.abs(step / doubt).max())
        there = slopes(at + step)
        # Grids shift with the parameters, which disturbs the value far more than the slopes.
        if (gradient + there[0]) @ step > 0:
            at, (gradient, information) = at + step, there
        else:
            trust = np.abs(step / doubt).max() / 2
    return Population(at, shared, covariance, converged=bool(gain < 0.5))


def recentred(moves: Moves, population: Population, job: Job) -> Population:
    """With the posterior mean and variance of the log sharpness, in place of its mode and bend.

    A few people's moves leave a long ridge on which sharpness trades against α. The mode then
    tends to sit at one end of it, where somebody's α meets a bound.
    """
    sd = np.sqrt(population.covariance[0, 0])
    if sd < _WELL_KNOWN:
        return population
    ridge = population.covariance[0] / sd**2
    usual, doubt = _prior(moves, 1)

    def height(shift: float) -> float:
        at = replace(population, parameters=population.parameters + shift * ridge)
        penalty = (((at.parameters - usual) / doubt) ** 2).sum() / 2
        return float(traits(moves, at, job).evidence.sum() - penalty)

    heights = {0.0: height(0)}
    for side in (-1, 1):
        for shift in side * sd * 3 * np.sinh(np.arange(1, 14) / 3):
            heights[shift] = height(shift)
            if heights[shift] < heights[0] - 4:
                break
    shifts, logs = np.array(sorted(heights.items())).T
    weights = softmax(logs + np.log(np.gradient(shifts)))
    mean = weights @ shifts
    added = max(weights @ (shifts - mean) ** 2 - sd**2, 0) * np.outer(ridge, ridge)
    return replace(
        population,
        parameters=population.parameters + mean * ridge,
        covariance=population.covariance + added,
    )


def _prior(moves: Moves, arms: int) -> tuple[Reals, Reals]:
    """The mean and standard deviation of each parameter's normal prior."""
    low, high = moves.bounds
    repeats = (1, moves.covariates.shape[1] - 2, 1, arms)
    usual = np.repeat([np.log(5), 0, 2 * np.log(0.25), (low + high) / 2], repeats)
    return usual, np.repeat([1.5, 3, 1, (high - low) / 4], repeats)


def traits(moves: Moves, population: Population, job: Job, *, fine: bool = False) -> Traits:
    """Each unit's posterior under a population with one arm. Intervals need the fine grid."""
    arm, bins = np.zeros(moves.units, np.int64), _FINE_BINS if fine else _BINS
    return Traits(*np.hstack(_in_parts(moves, population, arm, job, bins, _Posterior.summary)))


def scores(moves: Moves, population: Population, arm: Numbers, job: Job) -> Reals:
    """The gradient of each unit's evidence by its own parameters, shape (parameters, units)."""
    return np.hstack(_in_parts(moves, population, arm, job, _BINS, _Posterior.gradients))


def _density(z: Reals) -> Reals:
    return np.asarray(np.exp(-np.minimum(z * z, 400) / 2) / np.sqrt(2 * np.pi))


def _in_parts(
    moves: Moves,
    population: Population,
    arm: Numbers,
    job: Job,
    bins: int,
    question: Callable[["_Posterior"], Answer],
) -> list[Answer]:
    def answer(first: int) -> Answer:
        stop = min(first + _UNITS_PER_TASK, moves.units)
        return question(_Posterior(moves.between(first, stop), population, arm[first:stop], bins))

    return job.map(answer, range(0, moves.units, _UNITS_PER_TASK), shared_memory=True)


class _Posterior:
    """Each unit's trait: equal bins across its window, and a node at either end for the tails.

    A unit's own parameters are the weights, the variance and its arm's centre.
    """

    def __init__(self, moves: Moves, population: Population, arm: Numbers, bins: int) -> None:
        self.population, self.arm, self.bounds = population, arm, moves.bounds
        start, width = windows(moves, population.weights)
        nodes = np.clip((np.arange(bins + 2) - 0.5) / bins, 0, 1)
        self.curves = curves(moves, population.weights, start, width, nodes)
        self.traits = start[:, None] + width[:, None] * nodes
        self.edges = start[:, None] + width[:, None] * np.linspace(0, 1, bins + 1)

        # A prior much narrower than a bin would make the evidence a staircase in the centre.
        self.sd = np.sqrt(population.variance + (0.4 * width[:, None] / bins) ** 2)
        self.z = (self.edges - population.centres[arm, None]) / self.sd
        prior = (1 - _ODD) * np.diff(ndtr(self.z), prepend=0, append=1)
        prior[:, 1:-1] += _ODD * width[:, None] / bins / np.ptp(moves.bounds)

        top = self.curves.value.max(axis=1, keepdims=True)
        likelihood = np.exp(np.maximum(self.curves.value - top, -200))
        total = (likelihood * prior).sum(axis=1, keepdims=True)
        self.evidence = (top + np.log(total))[:, 0]
        self.ratio = likelihood / total
        self.mass = self.ratio * prior

        self.bell = (_ODD - 1) * _density(self.z)
        # By the heat equation, a derivative by the variance is half of two by the centre.
        self.by_prior = np.array([self._by_centre(self.z, 2) / 2, self._by_centre(1, 1)])
        self.scores = np.concatenate([self.mass * self.curves.gradient, self.by_prior])
        self.logged = np.isin(np.arange(len(self.scores)), (0, population.shared))
        self.stretch = np.ones(len(self.scores))
        self.stretch[self.logged] = population.weights[0], population.variance

    def _by_centre(self, hermite: Reals | float, order: int) -> Reals:
        """A derivative of each node's prior by the centre, times its share of the likelihood."""
        change = np.diff(self.bell * hermite, prepend=0, append=0)
        return np.asarray(change * self.ratio / self.sd**order)

    def gradients(self) -> Reals:
        return np.asarray(self.scores.sum(axis=2) * self.stretch[:, None])

    def derivatives(self) -> tuple[Reals, Reals]:
        """The gradient and Hessian of the evidence by the population's parameters."""
        shared, z, slopes = self.population.shared, self.z, self.curves.gradient
        first = self.scores.sum(axis=2)
        second = np.empty((len(first), *first.shape))
        second[:shared] = np.einsum("aun,bun->abu", slopes, self.scores)
        second[shared:, :shared] = second[:shared, shared:].swapaxes(0, 1)
        second[:shared, :shared] += np.einsum("abun,un->abu", self.curves.hessian, self.mass)
        second[-1, -1] = 2 * first[-2]
        second[-1, -2] = second[-2, -1] = self._by_centre(z * z - 1, 3).sum(axis=1) / 2
        second[-2, -2] = self._by_centre(z * (z * z - 3), 4).sum(axis=1) / 4
        second -= first[:, None] * first

        first = self.gradients()
        second *= np.outer(self.stretch, self.stretch)[..., None]
        second[self.logged, self.logged] += first[self.logged]

        size = len(self.population.parameters)
        place = np.repeat(np.arange(len(first))[:, None], len(self.arm), axis=1)
        place[-1] += self.arm
        hessian = np.bincount((place[:, None] * size + place).ravel(), second.ravel(), size**2)
        gradient = np.bincount(place.ravel(), first.ravel(), size)
        return gradient.astype(float), hessian.astype(float).reshape(size, size)

    def summary(self) -> Reals:
        """The rows of `Traits`, widened by what is unknown about the population."""
        mean = (self.mass * self.traits).sum(axis=1)
        away = self.traits - mean[:, None]
        variance = (self.mass * away**2).sum(axis=1) + 1e-18
        response = (self.scores * away).sum(axis=2) * self.stretch[:, None]
        total = variance + (response * (self.population.covariance @ response)).sum(axis=0)
        low, high = (mean + (self._quantile(t) - mean) * np.sqrt(total / variance) for t in TAILS)
        low, high = np.clip(low, self.bounds[0], mean), np.clip(high, mean, self.bounds[1])
        return np.array([self.evidence, mean, np.sqrt(total), low, high])

    def _quantile(self, level: float) -> Reals:
        below = np.cumsum(self.mass, axis=1) - self.mass
        filled = np.clip((level - below) / np.maximum(self.mass, 1e-300), 0, 1)[:, 1:-1]
        return np.asarray(self.edges[:, 0] + (filled * np.diff(self.edges)).sum(axis=1))
