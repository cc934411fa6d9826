"""When to stop: what is watched, and how precise it has to be.

Everything watched is the same however the groups are numbered.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from coterie.mixture.mcmc.packing import Columns
from coterie.mixture.mcmc.sweep import Draws
from coterie.mixture.params import ParamSpecs
from coterie.numerics.arrays import Integers
from coterie.numerics.diagnostics import precision
from coterie.settings.groups import USUAL_TOLERANCE

# The usual limits: Vehtari and others (2021) ask for an effective size of 400, and 1.05 is the
# R-hat past which Stan's manual says not to use a sample.
MOST_R_HAT = 1.05
LEAST_EFFECTIVE_SIZE = 100
AMPLE_EFFECTIVE_SIZE = 400

# Monte Carlo errors that were judged too small to matter: of the probability of an event, and of
# a parameter that is itself a probability.
_EVENT_ERROR, _PARAMETER_ERROR = USUAL_TOLERANCE, 0.0025
# Set by hand: an event that is nearly certain does not count as poorly mixed.
_LEAST_VARIANCE = 0.1**2

# In estimated seconds of one core: how long to try for those errors, then for an ample effective
# size, and then for convergence at all. Set by hand, as what a user will wait for.
_FOR_PRECISION, _FOR_AMPLE, _FOR_CONVERGENCE = 3.0, 12.0, 60.0

# How much is watched, set by hand so that checking costs less than sampling.
_PEOPLE, _MOST_COLUMNS, _VALUES = 6, 6, 1_000_000


@dataclass(frozen=True)
class Convergence:
    """The worst of each figure. `shortfall` is how many times the draws precision would take.

    `slowest` is "groups", "pairs", "fit", or a parameter as `block.name`.
    """

    r_hat: float
    effective_size: float
    error: float
    shortfall: float
    slowest: str

    @property
    def converged(self) -> bool:
        return self.r_hat <= MOST_R_HAT and self.effective_size >= LEAST_EFFECTIVE_SIZE

    def seconds_wanted(self, spent: float, effort: float) -> float:
        """What the whole run now looks like taking; no more than `spent` once it may stop.

        `effort` is how many times the usual number of draws the tolerance asks for.
        """
        usual = min(spent * self.shortfall, _FOR_PRECISION)
        precise = min(usual * effort, _FOR_CONVERGENCE)
        ample = min(spent * AMPLE_EFFECTIVE_SIZE / self.effective_size, _FOR_AMPLE)
        needed = 0 if self.converged else max(1.2, LEAST_EFFECTIVE_SIZE / self.effective_size)
        return max(precise, ample, min(spent * needed, _FOR_CONVERGENCE))


def assess(draws: Draws, columns: Columns, params: ParamSpecs) -> Convergence:
    """`draws` has an axis of chains in front."""
    people = _spaced(draws.labels.shape[2], _PEOPLE)
    labels = np.ascontiguousarray(np.moveaxis(draws.labels[..., people], -1, 0))
    counts = range(draws.occupied.min(), int(draws.groups.max()) + 1)
    events = {
        "groups": [c == n for c in (draws.groups, draws.occupied) for n in counts],
        "pairs": [one == other for one, other in combinations(labels, 2)],
    }
    watched = [
        (name, np.array(traces), _EVENT_ERROR) for name, traces in events.items() if len(traces)
    ]
    watched.append(("fit", draws.fit[None], np.inf))
    rows = draws.parameters.reshape(-1, draws.parameters.shape[-1])
    first_row = np.arange(0, len(rows), draws.parameters.shape[2]).reshape(draws.fit.shape)
    for block, name in ((b, name) for b, names in columns.items() for name in names):
        own = columns[block][name].ravel()
        own = own[_spaced(len(own), _MOST_COLUMNS)]
        # Long traces are of few people, each of whom says much the same.
        some = labels[_spaced(len(labels), max(1, _VALUES // (4 * len(own) * first_row.size)))]
        traces = np.concatenate([rows[:, column][first_row + some] for column in own])
        bounded = params[block][name].support == "probability"
        watched.append((f"{block}.{name}", traces, _PARAMETER_ERROR if bounded else np.inf))

    found = [
        (name, precision(traces, _LEAST_VARIANCE if traces.dtype == bool else 1e-12), goal)
        for name, traces, goal in watched
    ]
    slowest, least, _ = min(found, key=lambda entry: entry[1].effective_size.min())
    return Convergence(
        r_hat=float(max(figures.r_hat.max() for _, figures, _ in found)),
        effective_size=float(least.effective_size.min()),
        error=float(max(figures.error.max() for _, figures, goal in found if goal < np.inf)),
        shortfall=float(max(figures.error.max() / goal for _, figures, goal in found)) ** 2,
        slowest=slowest,
    )


def _spaced(count: int, most: int) -> Integers:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
