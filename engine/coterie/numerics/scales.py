"""Scales on which skewed or bounded numbers are nearly normal."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from coterie.numerics.arrays import Floats

# Past any real size and spread, and short of overflow when squared.
_LARGEST_LOG, _WIDEST_LOG_SD = 200, 10


class Power(NamedTuple):
    """x to this `power`, or for a power of 0 its logarithm. Only a power of 1 takes any number."""

    power: float

    def forward(self, given: Floats) -> Floats:
        if self == PLAIN:
            return given
        positive = np.where(given > 0, given, np.nan)
        return np.log(positive) if self == LOG else positive**self.power

    def back(self, scaled: Floats) -> Floats:
        return np.exp(scaled) if self == LOG else scaled ** round(1 / self.power)

    def log_slope(self, scaled: Floats) -> Floats:
        """Of `forward`, at the numbers that it takes to these."""
        if self == PLAIN:
            return 0 * scaled
        if self == LOG:
            return -scaled
        return np.asarray(np.log(self.power) + (1 - 1 / self.power) * np.log(np.abs(scaled)))

    def moments(self, normal: Floats) -> Floats:
        """From the mean and deviation on this scale, along the first axis, to those as given."""
        if self == PLAIN:
            return normal
        mean, variance = normal[0], normal[1] ** 2
        if self == LOG:
            variance = np.minimum(variance, _WIDEST_LOG_SD**2)
            given = np.exp(np.minimum(mean, _LARGEST_LOG) + variance / 2)
            return np.array([given, given * np.sqrt(np.expm1(variance))])
        spread = 9 * mean**4 * variance + 36 * mean**2 * variance**2 + 15 * variance**3
        return np.array([mean**3 + 3 * mean * variance, np.sqrt(spread)])


class Bounded(NamedTuple):
    """The probit of a number's place from `low` to `high`, which makes uniform numbers normal.

    The data ran from `least` to `most`. A number beyond them counts as the nearer of the two.
    """

    low: float
    least: float
    most: float
    high: float

    def forward(self, given: Floats) -> Floats:
        from scipy.special import ndtri

        return np.asarray(ndtri((given.clip(self.least, self.most) - self.low) / self._span))

    def back(self, scaled: Floats) -> Floats:
        from scipy.special import ndtr

        return np.asarray(self.low + self._span * ndtr(scaled))

    def log_slope(self, scaled: Floats) -> Floats:
        return np.asarray(scaled**2 / 2 + np.log(np.sqrt(2 * np.pi) / self._span))

    def moments(self, normal: Floats) -> Floats:
        from scipy.special import ndtr, owens_t

        centre = normal[0] / np.sqrt(1 + normal[1] ** 2)
        mean = ndtr(centre)
        variance = mean * (1 - mean) - 2 * owens_t(centre, (1 + 2 * normal[1] ** 2) ** -0.5)
        return np.array([self.back(centre), self._span * np.sqrt(np.maximum(variance, 0))])

    @property
    def _span(self) -> float:
        return self.high - self.low


Scale = Power | Bounded

PLAIN, LOG = Power(1), Power(0)
CUBE_ROOT = Power(1 / 3)
"""It makes a gamma distribution nearly normal (Wilson and Hilferty, 1931)."""


def by_column(
    method: Literal["forward", "back", "log_slope", "moments"],
    scales: Sequence[Scale],
    values: Floats,
) -> Floats:
    """Apply a method of its own scale to each column of the last axis."""
    changed = np.empty(values.shape)
    for scale in set(scales):
        own = [other == scale for other in scales]
        changed[..., own] = getattr(scale, method)(values[..., own])
    return changed
