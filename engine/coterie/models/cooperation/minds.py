"""The five minds: what a person expects of a partner, given the games they have played.

Counts are nCC, nCD, nDC and nDD, and payoffs are reward, sucker, temptation and punishment,
each along the first axis.
"""

from dataclasses import dataclass

import numpy as np

from coterie.models.cooperation.threads import Reals

TAILS = (0.05, 0.95)
"""The ends of every interval."""

# What one game of each outcome (columns) adds to the evidence for p, against p, for q and
# against q (rows).
_OBJECTIVE = np.eye(4)
_SUPERRATIONAL = np.array([[1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 1, 1]], float)
LESSONS: dict[str, Reals] = {
    "objective": _OBJECTIVE,
    "theory-of-mind": np.array([[2, 0, 0, 0], [0, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 2]], float),
    "quasi-magical": _OBJECTIVE + _SUPERRATIONAL,
    "superrational": _SUPERRATIONAL,
}
PROJECTION = _SUPERRATIONAL - _OBJECTIVE
"""What each unit of α adds to the lessons of the objective mind."""


@dataclass(frozen=True)
class Belief:
    """A Beta distribution over the chance that a partner cooperates."""

    yes: Reals
    no: Reals

    @property
    def mean(self) -> Reals:
        return self.yes / (self.yes + self.no)

    def columns(self, mean: str, low: str, high: str) -> dict[str, Reals]:
        """The mean and the ends of the interval, under these names."""
        from scipy.special import betaincinv

        # Many people share a history, and a quantile costs far more than a sort.
        shapes, back = np.unique(self.yes + 1j * self.no, return_inverse=True)
        ends = [betaincinv(shapes.real, shapes.imag, tail)[back] for tail in TAILS]
        return {mean: self.mean, low: ends[0], high: ends[1]}

    def blurred(self, shift: Reals) -> "Belief":
        """With the same mean, and the variance it has if `yes` is itself uncertain by `shift`."""
        size, mean = self.yes + self.no, self.mean
        spread = mean * (1 - mean)
        size = np.maximum(spread * (size + 1) / (spread + shift**2 / size) - 1, 2)
        return Belief(mean * size, (1 - mean) * size)


def beliefs(
    mind: str, counts: Reals, alpha: Reals | float = 0.0, alpha_sd: Reals | float = 0.0
) -> tuple[Belief, Belief]:
    """p and q. The self-absorbed mind has an α, and the fitted mind an uncertain one."""
    if mind in LESSONS:
        evidence = 1 + LESSONS[mind] @ counts
        return Belief(*evidence[:2]), Belief(*evidence[2:])
    projected = PROJECTION @ counts
    evidence = 1 + counts + alpha * projected
    p, q = Belief(*evidence[:2]), Belief(*evidence[2:])
    if mind == "fitted":
        return p.blurred(alpha_sd * projected[0]), q.blurred(alpha_sd * projected[2])
    return p, q


def advantage(p: Reals, q: Reals, payoffs: Reals) -> Reals:
    """What cooperating is expected to pay, less what defecting is."""
    reward, sucker, temptation, punishment = payoffs
    gain = p * reward + (1 - p) * sucker - q * temptation - (1 - q) * punishment
    # Rounding must not turn an exact tie into a reason to cooperate.
    return np.where(np.abs(gain) < 1e-14 * np.abs(payoffs).max(axis=0), 0.0, gain)


def advantage_line(counts: Reals, payoffs: Reals) -> tuple[Reals, Reals]:
    """The advantage is linear in α: its value at 0, and its slope."""
    objective, superrational = (
        advantage(p.mean, q.mean, payoffs)
        for p, q in (beliefs("objective", counts), beliefs("superrational", counts))
    )
    return objective, superrational - objective


def least_alpha(at_zero: Reals, slope: Reals) -> Reals:
    """The α above which the advantage is positive; NaN if none up to 1 will do."""
    crosses = (at_zero <= 0) & (at_zero + slope > 0)
    crossing = np.divide(np.abs(at_zero), slope, out=np.full_like(slope, np.nan), where=crosses)
    return np.where(at_zero > 0, 0.0, crossing)
