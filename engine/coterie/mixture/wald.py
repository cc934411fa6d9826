"""Estimates that are roughly normal: their intervals and their tests."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, stdtr, stdtrit

from coterie.mixture.params import INTERVAL
from coterie.numerics.arrays import Floats, Mask

# Below this share of the largest, an eigenvalue of a correlation matrix is rounding error.
_SINGULAR = 1e-9


class WaldTest(NamedTuple):
    """`statistic` and `p` are NaN if an error that the test needs was withheld."""

    statistic: float
    df: int
    p: float


@dataclass(frozen=True)
class Estimated:
    """`values` has any shape, and `withheld` marks those whose errors would mean nothing.

    `covariance` follows the flattened values. It rests on `dof` degrees of freedom, which is
    infinite unless people were drawn in clusters.
    """

    values: Floats
    covariance: Floats
    withheld: Mask
    dof: float = np.inf

    @property
    def se(self) -> Floats:
        errors = np.sqrt(np.abs(self.covariance.diagonal())).reshape(self.values.shape)
        return np.where(self.withheld, np.nan, errors)

    @property
    def margin(self) -> Floats:
        """Half the width of the interval."""
        return np.asarray(stdtrit(self.dof, (1 + INTERVAL) / 2) * self.se)

    @property
    def p(self) -> Floats:
        """Of each value against 0, on both sides."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(2 * stdtr(self.dof, -np.abs(self.values / self.se)))

    def columns(self, name: str = "estimate") -> dict[str, Floats]:
        """The flattened values under this name, then `se`, `low` and `high`."""
        values, margin = self.values.ravel(), self.margin.ravel()
        return {
            name: values,
            "se": self.se.ravel(),
            "low": values - margin,
            "high": values + margin,
        }

    def test(self, contrasts: Floats) -> WaldTest:
        """Whether all the contrasts, shape (contrasts, flattened values), are 0.

        With clusters, p is from the adjusted F of Korn and Graubard (1990).
        """
        df = len(contrasts)
        covariance = contrasts @ self.covariance @ contrasts.T
        needed = contrasts.any(axis=0)
        if not 0 < df <= self.dof or self.withheld.ravel()[needed].any():
            return WaldTest(np.nan, df, np.nan)
        scales = np.sqrt(np.abs(covariance.diagonal())) + 1e-300
        sizes, axes = np.linalg.eigh(covariance / np.outer(scales, scales))
        if sizes[0] <= _SINGULAR * sizes[-1]:
            return WaldTest(np.nan, df, np.nan)
        statistic = float(((contrasts @ self.values.ravel() / scales @ axes) ** 2 / sizes).sum())
        if np.isinf(self.dof):
            return WaldTest(statistic, df, float(chdtrc(df, statistic)))
        left = self.dof - df + 1
        return WaldTest(statistic, df, float(fdtrc(df, left, statistic * left / (self.dof * df))))
