"""The five minds: Beta–Bernoulli learning of what a partner will do, from a uniform prior.

Counts are nCC, nCD, nDC and nDD, and payoffs are reward, sucker, temptation and punishment,
each along the first axis.
"""

from dataclasses import dataclass

import numpy as np

from coterie.numerics.arrays import Floats

TAILS = (0.05, 0.95)
"""The ends of every interval."""

# What one game of each outcome (columns) adds to the counts for p, against p, for q and against q
# (rows). The quasi-magical mind is Masel's (2007), and the self-absorbed one Kaznatcheev's (2013).
_OBJECTIVE = np.eye(4)
_SUPERRATIONAL = np.array([[1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 1, 1]], float)
PSEUDO_COUNTS: dict[str, Floats] = {
    "objective": _OBJECTIVE,
    "theory-of-mind": np.array([[2, 0, 0, 0], [0, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 2]], float),
    "quasi-magical": _OBJECTIVE + _SUPERRATIONAL,
    "superrational": _SUPERRATIONAL,
}
PROJECTION = _SUPERRATIONAL - _OBJECTIVE
"""What each unit of α adds to the pseudo-counts of the objective mind."""


@dataclass(frozen=True)
class Beta:
    """A Beta distribution over the probability that a partner cooperates."""

    yes: Floats
    no: Floats

    @property
    def mean(self) -> Floats:
        return self.yes / (self.yes + self.no)

    def interval(self, low: str, high: str) -> dict[str, Floats]:
        """The ends of the interval, under these names."""
        from scipy.special import betaincinv

        # Many people share a history, and a quantile costs far more than a sort.
        shapes, back = np.unique(self.yes + 1j * self.no, return_inverse=True)
        ends = [betaincinv(shapes.real, shapes.imag, tail)[back] for tail in TAILS]
        return {low: ends[0], high: ends[1]}

    def widened(self, shift: Floats) -> "Beta":
        """With the same mean, and the variance it has if `yes` is itself uncertain by `shift`."""
        size, mean = self.yes + self.no, self.mean
        spread = mean * (1 - mean)
        # Never wider than the uniform prior, whose two shapes add up to 2.
        size = np.maximum(spread * (size + 1) / (spread + shift**2 / size) - 1, 2)
        return Beta(mean * size, (1 - mean) * size)


def pseudo_counts(mind: str, alpha: Floats | float) -> Floats:
    """What a game of each outcome adds to the counts. The minds not listed above have an α."""
    return PSEUDO_COUNTS.get(mind, _OBJECTIVE + alpha * PROJECTION)


def beliefs(
    mind: str, counts: Floats, alpha: Floats | float = 0.0, alpha_sd: Floats | float = 0.0
) -> tuple[Beta, Beta]:
    """p and q. The self-absorbed mind has an α, and the fitted mind an uncertain one."""
    if mind in PSEUDO_COUNTS:
        shapes = 1 + PSEUDO_COUNTS[mind] @ counts
        return Beta(*shapes[:2]), Beta(*shapes[2:])
    projected = PROJECTION @ counts
    shapes = 1 + counts + alpha * projected
    p, q = Beta(*shapes[:2]), Beta(*shapes[2:])
    if mind == "fitted":
        return p.widened(alpha_sd * projected[0]), q.widened(alpha_sd * projected[2])
    return p, q


def advantage(p: Floats, q: Floats, payoffs: Floats) -> Floats:
    """What cooperating is expected to pay, less what defecting is."""
    reward, sucker, temptation, punishment = payoffs
    gain = p * reward + (1 - p) * sucker - q * temptation - (1 - q) * punishment
    # Rounding must not turn an exact tie into a reason to cooperate.
    return np.where(np.abs(gain) < 1e-14 * np.abs(payoffs).max(axis=0), 0.0, gain)


def advantage_line(counts: Floats, payoffs: Floats) -> tuple[Floats, Floats]:
    """The advantage is linear in α: its value at 0, and its slope."""
    objective, superrational = (
        advantage(p.mean, q.mean, payoffs)
        for p, q in (beliefs("objective", counts), beliefs("superrational", counts))
    )
    return objective, superrational - objective


def least_alpha(at_zero: Floats, slope: Floats) -> Floats:
    """The α above which the advantage is positive; NaN if none up to 1 will do."""
    crosses = (at_zero <= 0) & (at_zero + slope > 0)
    crossing = np.divide(np.abs(at_zero), slope, out=np.full_like(slope, np.nan), where=crosses)
    return np.where(at_zero > 0, 0.0, crossing)
