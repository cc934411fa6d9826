"""What a method is asked, and what it answers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from coterie.numerics.arrays import Reals, Wholes
from coterie.settings.types import Method

_TOLERATED_ERROR = 0.01


@dataclass(frozen=True)
class Aim:
    """With `maximise` the answer is the likeliest joint assignment, as marginals of 0 and 1."""

    method: Method = "auto"
    tolerance: float = 1e-4
    maximise: bool = False


@dataclass(frozen=True)
class Report:
    """How the approximate methods fared; over several components, the worst of each measure.

    changes: the largest move of a probability in each sweep of propagation.
    error: the largest Monte Carlo standard error of a sampled probability.
    """

    propagation_settled: bool = True
    changes: tuple[float, ...] = ()
    warm: bool = False
    draws: int = 0
    error: float = 0.0

    @property
    def sampling_settled(self) -> bool:
        return self.error < _TOLERATED_ERROR

    @property
    def converged(self) -> bool:
        return self.propagation_settled and self.sampling_settled

    @classmethod
    def of(cls, reports: Iterable["Report"]) -> "Report":
        every = [cls(), *reports]
        return cls(
            propagation_settled=all(report.propagation_settled for report in every),
            changes=tuple(map(max, zip_longest(*(r.changes for r in every), fillvalue=0.0))),
            warm=any(report.warm for report in every),
            draws=min((report.draws for report in every if report.draws), default=0),
            error=max(report.error for report in every),
        )


@dataclass(frozen=True)
class Solution:
    """marginals: (people, K). chances: (asked edges, relations)."""

    marginals: Reals
    chances: Reals
    report: Report = field(default_factory=Report)


def certainly(types: Wholes, count: int) -> Reals:
    """Marginals that are sure of each person's type."""
    return np.eye(count)[types]
