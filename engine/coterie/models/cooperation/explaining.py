"""What one person's games say about their beliefs and their α."""

import numpy as np
import polars as pl

from coterie.encoding.games import OUTCOMES, Games
from coterie.models.cooperation.minds import advantage_line, pseudo_counts
from coterie.numerics.arrays import Floats

_SITUATIONS = ("cooperate", "depends", "defect")


def belief_shifts(games: Games, mind: str, alpha: float) -> pl.DataFrame:
    """How far the games of each outcome moved p and q from ½. Each column adds up exactly.

    The mean of Beta(1 + a, 1 + b) is ½ + (a − b) / (2 (a + b + 2)), where a and b sum over games.
    """
    counts = games.outcomes.sum(axis=1)
    added = pseudo_counts(mind, alpha) * counts
    p, q = ((a - b) / (2 * (a.sum() + b.sum() + 2)) for a, b in (added[:2], added[2:]))
    return pl.DataFrame({"outcome": OUTCOMES, "games": counts, "p": p, "q": q})


def situations(games: Games, own: float, mean: float, sharpness: float) -> pl.DataFrame:
    """The table of `AlphaEvidence`. Here `sharpness` is per unit of payoff."""
    at_zero, slope = (
        part[games.has_payoffs] for part in advantage_line(games.counts_before(), games.payoffs)
    )
    cooperated = games.own[games.has_payoffs] > 0

    def log_p(alpha: float, move: Floats | float) -> Floats:
        return np.asarray(-np.logaddexp(0, -move * sharpness * (at_zero + alpha * slope)))

    made = np.where(cooperated, 1.0, -1.0)
    defects = (at_zero <= 0).astype(int) + (at_zero + slope <= 0)
    moves = pl.DataFrame(
        {
            "situation": pl.Series(_SITUATIONS, dtype=pl.Enum(_SITUATIONS)).gather(defects),
            "games": 1,
            "cooperated": cooperated.astype(int),
            "at_mean": np.exp(log_p(mean, 1.0)),
            "at_own": np.exp(log_p(own, 1.0)),
            "log_likelihood_ratio": log_p(own, made) - log_p(mean, made),
        }
    )
    return moves.group_by("situation").sum().sort("situation").cast({"situation": pl.String})
