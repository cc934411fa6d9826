"""Integrating out each unit's latent trait, on a grid of the unit's own.

A trait is a censored normal draw: it falls around the centre of its arm of the experiment, and is
moved to the nearest bound if it falls outside.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from coterie.models.cooperation.likelihood import log_likelihood, windows
from coterie.models.cooperation.minds import TAILS
from coterie.models.cooperation.motives import Moves
from coterie.numerics.arrays import Floats, Integers

# Both were set by hand. This share of people may have any trait, so that an outlier is not
# dragged to the rest.
_CONTAMINATION = 0.002
# The prior's least standard deviation, in bins. A narrower one would make the marginal likelihood
# a staircase in the centre.
_SMOOTHING = 0.4


@dataclass(frozen=True)
class Population:
    """The mode of the parameters, and their covariance in the Laplace approximation.

    They are the log sharpness, the other shared weights, the log variance of the trait, and each
    arm's centre, in that order.
    """

    parameters: Floats
    shared: int
    covariance: Floats
    converged: bool = False

    @property
    def weights(self) -> Floats:
        return np.append(np.exp(self.parameters[0]), self.parameters[1 : self.shared])

    @property
    def variance(self) -> float:
        return float(np.exp(self.parameters[self.shared]))

    @property
    def centres(self) -> Floats:
        return self.parameters[self.shared + 1 :]

    def scale(self, moves: Moves) -> float:
        """What turns a trait into the figure reported: α as it is, a rival's in log-odds."""
        return float(self.weights[0] + moves.offset) if moves.offset else 1.0

    def means(self, moves: Moves) -> Floats:
        """The mean figure in each arm."""
        sd = np.sqrt(self.variance)
        above = [(self.centres - bound) / sd for bound in moves.bounds]
        low, high = (z * ndtr(z) + _density(z) for z in above)
        return np.asarray(self.scale(moves) * (moves.bounds[0] + sd * (low - high)))


@dataclass(frozen=True)
class Traits:
    """One value per unit. `log_marginal` is the log-probability of the unit's moves."""

    log_marginal: Floats
    mean: Floats
    sd: Floats
    low: Floats
    high: Floats


def _density(z: Floats) -> Floats:
    return np.asarray(np.exp(-np.minimum(z * z, 400) / 2) / np.sqrt(2 * np.pi))


class Quadrature:
    """Each unit's trait: equal bins across its window, and a node at either end for the tails.

    A unit's own parameters are the weights, the variance and its arm's centre.
    """

    def __init__(self, moves: Moves, population: Population, arm: Integers, bins: int) -> None:
        self.population, self.arm, self.bounds = population, arm, moves.bounds
        start, width = windows(moves, population.weights)
        nodes = np.clip((np.arange(bins + 2) - 0.5) / bins, 0, 1)
        self.grid = log_likelihood(moves, population.weights, start, width, nodes)
        self.traits = start[:, None] + width[:, None] * nodes
        self.edges = start[:, None] + width[:, None] * np.linspace(0, 1, bins + 1)

        self.sd = np.sqrt(population.variance + (_SMOOTHING * width[:, None] / bins) ** 2)
        self.z = (self.edges - population.centres[arm, None]) / self.sd
        prior = (1 - _CONTAMINATION) * np.diff(ndtr(self.z), prepend=0, append=1)
        prior[:, 1:-1] += _CONTAMINATION * width[:, None] / bins / np.ptp(moves.bounds)

        top = self.grid.value.max(axis=1, keepdims=True)
        likelihood = np.exp(np.maximum(self.grid.value - top, -200))
        total = (likelihood * prior).sum(axis=1, keepdims=True)
        self.log_marginal = (top + np.log(total))[:, 0]
        self.ratio = likelihood / total
        self.mass = self.ratio * prior

        self.density = (_CONTAMINATION - 1) * _density(self.z)
        # By the heat equation, a derivative by the variance is half of two by the centre.
        self.by_prior = np.array([self._by_centre(self.z, 2) / 2, self._by_centre(1, 1)])
        self.scores = np.concatenate([self.mass * self.grid.gradient, self.by_prior])
        self.logged = np.isin(np.arange(len(self.scores)), (0, population.shared))
        self.jacobian = np.ones(len(self.scores))
        self.jacobian[self.logged] = population.weights[0], population.variance

    def _by_centre(self, hermite: Floats | float, order: int) -> Floats:
        """A derivative of each node's prior by the centre, times its share of the likelihood."""
        change = np.diff(self.density * hermite, prepend=0, append=0)
        return np.asarray(change * self.ratio / self.sd**order)

    def gradients(self) -> Floats:
        return np.asarray(self.scores.sum(axis=2) * self.jacobian[:, None])

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient and Hessian of the log marginal by the population's parameters."""
        shared, z, slopes = self.population.shared, self.z, self.grid.gradient
        first = self.scores.sum(axis=2)
        second = np.empty((len(first), *first.shape))
        second[:shared] = np.einsum("aun,bun->abu", slopes, self.scores)
        second[shared:, :shared] = second[:shared, shared:].swapaxes(0, 1)
        second[:shared, :shared] += np.einsum("abun,un->abu", self.grid.hessian, self.mass)
        second[-1, -1] = 2 * first[-2]
        second[-1, -2] = second[-2, -1] = self._by_centre(z * z - 1, 3).sum(axis=1) / 2
        second[-2, -2] = self._by_centre(z * (z * z - 3), 4).sum(axis=1) / 4
        second -= first[:, None] * first

        first = self.gradients()
        second *= np.outer(self.jacobian, self.jacobian)[..., None]
        second[self.logged, self.logged] += first[self.logged]

        size = len(self.population.parameters)
        place = np.repeat(np.arange(len(first))[:, None], len(self.arm), axis=1)
        place[-1] += self.arm
        hessian = np.bincount((place[:, None] * size + place).ravel(), second.ravel(), size**2)
        gradient = np.bincount(place.ravel(), first.ravel(), size)
        return gradient.astype(float), hessian.astype(float).reshape(size, size)

    def summary(self) -> Floats:
        """The rows of `Traits`, widened by what is unknown about the population."""
        mean = (self.mass * self.traits).sum(axis=1)
        away = self.traits - mean[:, None]
        variance = (self.mass * away**2).sum(axis=1) + 1e-18
        response = (self.scores * away).sum(axis=2) * self.jacobian[:, None]
        total = variance + (response * (self.population.covariance @ response)).sum(axis=0)
        low, high = (mean + (self._quantile(t) - mean) * np.sqrt(total / variance) for t in TAILS)
        low, high = np.clip(low, self.bounds[0], mean), np.clip(high, mean, self.bounds[1])
        return np.array([self.log_marginal, mean, np.sqrt(total), low, high])

    def _quantile(self, level: float) -> Floats:
        below = np.cumsum(self.mass, axis=1) - self.mass
        filled = np.clip((level - below) / np.maximum(self.mass, 1e-300), 0, 1)[:, 1:-1]
        return np.asarray(self.edges[:, 0] + (filled * np.diff(self.edges)).sum(axis=1))
