"""Scales on which positive, skewed numbers are nearly normal."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from coterie.numerics.arrays import Floats

_WIDEST_LOG_SD = 10  # Past any real spread, and short of overflow.


class Scale(NamedTuple):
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
            given = np.exp(mean + variance / 2)
            return np.array([given, given * np.sqrt(np.expm1(variance))])
        spread = 9 * mean**4 * variance + 36 * mean**2 * variance**2 + 15 * variance**3
        return np.array([mean**3 + 3 * mean * variance, np.sqrt(spread)])


PLAIN, LOG = Scale(1), Scale(0)
CUBE_ROOT = Scale(1 / 3)
"""It makes a gamma distribution nearly normal (Wilson and Hilferty, 1931)."""


def by_column(
    change: Callable[[Scale, Floats], Floats], scales: Sequence[Scale], values: Floats
) -> Floats:
    """Apply a method of `Scale` to each column of the last axis."""
    changed = np.empty(values.shape)
    for scale in set(scales):
        own = [other == scale for other in scales]
        changed[..., own] = change(scale, values[..., own])
    return changed
