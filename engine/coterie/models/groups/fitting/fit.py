"""The best fit with a given number of groups, and the choice between such fits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from coterie.models.groups.evidence import Floats, Parameters
from coterie.models.groups.kinds.kind import Statistics

Found = TypeVar("Found", bound="Fit")

_PATIENCE = 2


@dataclass(frozen=True)
class Fit:
    """`parameters` and `statistics` are one draw. `entropy` is summed over people.

    `agreeing` of the `starts` ended at the best optimum.
    """

    log_likelihood: float
    free: int
    entropy: float
    parameters: Parameters
    statistics: Statistics
    converged: bool
    starts: int = 1
    agreeing: int = 1

    @property
    def groups(self) -> int:
        return int(self.parameters["size"].shape[1])

    def certainty(self) -> float:
        """Relative entropy: 1 when everyone's group is certain, as it is with one group."""
        most = self.statistics["members"].sum() * np.log(max(self.groups, 2))
        return float(1 - self.entropy / most)

    def criterion(self, name: str, people: float) -> float:
        """Lower is better. The adjusted BIC is that of Sclove, Psychometrika 52 (1987)."""
        cost = {"aic": 2, "bic": np.log(people), "adjusted_bic": np.log((people + 2) / 24)}[name]
        return float(cost * self.free - 2 * self.log_likelihood)


def ascending(
    sizes: Iterable[int], fit: Callable[[int], Found], cost: Callable[[Found], float] | None
) -> list[Found]:
    """Fit each number of groups in turn; given a cost, stop once more groups no longer pay."""
    fits: list[Found] = []
    for groups in sizes:
        fits.append(fit(groups))
        if cost and len(fits) - 1 - np.argmin([cost(found) for found in fits]) >= _PATIENCE:
            break
    return fits


def group_count(fits: Sequence[Fit], costs: Sequence[float], most: int) -> Floats:
    """The chance of each number of groups, taking a cost as -2 log evidence."""
    chances = np.zeros(most)
    chances[[fit.groups - 1 for fit in fits]] = np.exp((min(costs) - np.array(costs)) / 2)
    return np.asarray(chances / chances.sum())


def fit_lists(fits: Sequence[Fit], people: float, shift: float) -> dict[str, list[Any]]:
    """The fit table as properties of the run. `shift` is added to each log-likelihood."""
    fits = [replace(fit, log_likelihood=fit.log_likelihood + shift) for fit in fits]
    rows = [
        {
            "fitGroups": fit.groups,
            "fitLogLikelihood": fit.log_likelihood,
            "fitParameters": fit.free,
            "fitAic": fit.criterion("aic", people),
            "fitBic": fit.criterion("bic", people),
            "fitEntropy": fit.certainty(),
            "fitAdjustedBic": fit.criterion("adjusted_bic", people),
            "fitN": people,
            "fitSmallest": float(fit.statistics["members"].min() / fit.statistics["members"].sum()),
            "fitStarts": fit.starts,
            "fitStartsAtBest": fit.agreeing,
            "fitConverged": fit.converged,
        }
        for fit in fits
    ]
    return {name: [row[name] for row in rows] for name in rows[0]}
