"""The best fit with a given number of groups, and its information criteria."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from coterie.mixture.params import SIZES, Params, ParamSpecs, Stats
from coterie.mixture.posterior import FitRow
from coterie.numerics.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class Fit:
    """`parameters` and `statistics` are one draw. `entropy` is summed over people.

    `starts_at_best` of the `starts` ended at this optimum. `errors` are the standard errors that
    the fit itself gives; the bootstrap finds the rest. `empty` says that some group is nobody's
    likeliest.
    """

    log_likelihood: float
    n_free: int
    entropy: float
    params: ParamSpecs
    parameters: Params
    statistics: Stats
    converged: bool
    structure: Mapping[str, str]
    starts: int = 1
    starts_at_best: int = 1
    errors: Params = field(default_factory=dict)
    empty: bool = False

    @property
    def members(self) -> Floats:
        """The expected number of people in each group."""
        return np.asarray(self.statistics[SIZES]["members"][0])

    @property
    def groups(self) -> int:
        return len(self.members)

    def criterion(self, name: str, n: float) -> float:
        """Lower is better. The adjusted BIC is that of Sclove, Psychometrika 52 (1987)."""
        penalty = {"aic": 2, "bic": np.log(n), "adjusted_bic": np.log((n + 2) / 24)}[name]
        return float(penalty * self.n_free - 2 * self.log_likelihood)

    def row(self, n: float, log_jacobian: float) -> FitRow:
        """In the units of the data as they were given."""
        people = self.members.sum()
        return FitRow(
            groups=self.groups,
            log_likelihood=self.log_likelihood + log_jacobian,
            parameters=self.n_free,
            aic=self.criterion("aic", n) - 2 * log_jacobian,
            bic=self.criterion("bic", n) - 2 * log_jacobian,
            entropy=float(1 - self.entropy / (people * np.log(max(self.groups, 2)))),
            adjusted_bic=self.criterion("adjusted_bic", n) - 2 * log_jacobian,
            n=n,
            smallest=float(self.members.min() / people),
            starts=self.starts,
            starts_at_best=self.starts_at_best,
            converged=self.converged,
        )
