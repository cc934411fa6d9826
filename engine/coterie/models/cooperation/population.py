"""Fitting the population of a trait, by maximum marginal likelihood with weak priors.

This is not EM. Quadrature gives the exact gradient and Hessian of the marginal likelihood, so a
trust-region Newton method climbs it directly, and the Hessian gives the intervals.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from coterie.core.job import Job
from coterie.models.cooperation.motives import Moves
from coterie.models.cooperation.quadrature import Population, Quadrature, Traits
from coterie.numerics.arrays import Floats, Integers, softmax

Answer = TypeVar("Answer")

_UNITS_PER_TASK = 1024

# Every constant below was set by hand. A test holds the fine grid to dense integration.
_BINS, _FINE_BINS = 22, 72
# The means and standard deviations of weak normal priors. Two deviations either side span a
# sharpness from 0.25 to 100, and a spread of the trait from 0.09 to 0.68.
_LOG_SHARPNESS_PRIOR = (np.log(5), 1.5)
_WEIGHT_PRIOR = (0, 3)
_LOG_VARIANCE_PRIOR = (2 * np.log(0.25), 1)
# The trust region, in standard deviations of the prior.
_FIRST_RADIUS, _LEAST_RADIUS = 0.7, 1e-4
_MOST_STEPS = 60
# In nats that a further step would gain: small enough to stop at, and to count as converged.
_STOPPING_GAIN, _CONVERGED_GAIN = 0.01, 0.5
# A log sharpness with this standard deviation leaves no ridge worth following. Otherwise the
# ridge is followed, in widening steps of so many deviations, until it has dropped by 4 nats.
_WELL_KNOWN = 0.02
_RIDGE_STEPS, _RIDGE_DROP = 3 * np.sinh(np.arange(1, 14) / 3), 4


def fit(
    moves: Moves, job: Job, start: Floats | None = None, arm: Integers | None = None
) -> Population:
    """`arm` gives each unit's arm; `start` is the parameters of a fit with a single arm."""
    arm = np.zeros(moves.units, np.int64) if arm is None else arm
    shared = moves.shared
    prior_mean, prior_sd = _prior(moves, int(arm.max()) + 1)

    def derivatives(parameters: Floats) -> tuple[Floats, Floats]:
        at = Population(parameters, shared, np.empty(0))
        parts = _in_parts(moves, at, arm, job, _BINS, Quadrature.derivatives)
        gradient = sum((part[0] for part in parts), (prior_mean - parameters) / prior_sd**2)
        return gradient, sum((-part[1] for part in parts), np.diag(prior_sd**-2.0))

    at = prior_mean
    if start is not None:
        at = np.pad(start, (0, len(at) - len(start)), mode="edge")
    scales = np.outer(prior_sd, prior_sd)
    gradient, information = derivatives(at)
    radius = _FIRST_RADIUS
    for _ in range(_MOST_STEPS):
        # Far from the mode the surface may curve upwards; the step must still climb.
        eigenvalues, vectors = np.linalg.eigh(information * scales)
        covariance = (vectors / np.maximum(np.abs(eigenvalues), 1)) @ vectors.T * scales
        step = covariance @ gradient
        if (gain := gradient @ step / 2) < _STOPPING_GAIN or radius < _LEAST_RADIUS:
            break
        step *= min(1, radius / np.abs(step / prior_sd).max())
        there = derivatives(at + step)
        # Grids shift with the parameters, which disturbs the value far more than the slopes.
        if (gradient + there[0]) @ step > 0:
            at, (gradient, information) = at + step, there
        else:
            radius = np.abs(step / prior_sd).max() / 2
    return Population(at, shared, covariance, converged=bool(gain < _CONVERGED_GAIN))


def with_mean_sharpness(moves: Moves, population: Population, job: Job) -> Population:
    """With the posterior mean and variance of the log sharpness, in place of their Laplace ones.

    A few people's moves leave a long ridge on which sharpness trades against α. The mode then
    tends to sit at one end of it, where somebody's α meets a bound.
    """
    sd = np.sqrt(population.covariance[0, 0])
    if sd < _WELL_KNOWN:
        return population
    ridge = population.covariance[0] / sd**2
    prior_mean, prior_sd = _prior(moves, 1)

    def log_posterior(shift: float) -> float:
        at = replace(population, parameters=population.parameters + shift * ridge)
        penalty = (((at.parameters - prior_mean) / prior_sd) ** 2).sum() / 2
        return float(traits(moves, at, job).log_marginal.sum() - penalty)

    profile = {0.0: log_posterior(0)}
    for side in (-1, 1):
        for shift in side * sd * _RIDGE_STEPS:
            profile[shift] = log_posterior(shift)
            if profile[shift] < profile[0] - _RIDGE_DROP:
                break
    shifts, logs = np.array(sorted(profile.items())).T
    weights = softmax(logs + np.log(np.gradient(shifts)))
    mean = weights @ shifts
    added = max(weights @ (shifts - mean) ** 2 - sd**2, 0) * np.outer(ridge, ridge)
    return replace(
        population,
        parameters=population.parameters + mean * ridge,
        covariance=population.covariance + added,
    )


def _prior(moves: Moves, arms: int) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each parameter's normal prior."""
    low, high = moves.bounds
    centre = ((low + high) / 2, (high - low) / 4)
    priors = [_LOG_SHARPNESS_PRIOR, _WEIGHT_PRIOR, _LOG_VARIANCE_PRIOR, centre]
    mean, sd = np.repeat(priors, (1, moves.shared - 1, 1, arms), axis=0).T
    return mean, sd


def traits(moves: Moves, population: Population, job: Job, *, fine: bool = False) -> Traits:
    """Each unit's posterior under a population with one arm. Intervals need the fine grid."""
    arm, bins = np.zeros(moves.units, np.int64), _FINE_BINS if fine else _BINS
    return Traits(*np.hstack(_in_parts(moves, population, arm, job, bins, Quadrature.summary)))


def scores(moves: Moves, population: Population, arm: Integers, job: Job) -> Floats:
    """The gradient of each unit's log marginal by its own parameters, shape (parameters, units)."""
    return np.hstack(_in_parts(moves, population, arm, job, _BINS, Quadrature.gradients))


def _in_parts(
    moves: Moves,
    population: Population,
    arm: Integers,
    job: Job,
    bins: int,
    question: Callable[[Quadrature], Answer],
) -> list[Answer]:
    def answer(first: int) -> Answer:
        stop = min(first + _UNITS_PER_TASK, moves.units)
        return question(Quadrature(moves.between(first, stop), population, arm[first:stop], bins))

    return job.map(answer, range(0, moves.units, _UNITS_PER_TASK), shared_memory=True)
