"""What people's games say about their beliefs and their α."""

import numpy as np
import polars as pl

from coterie.encoding.games import OUTCOMES, Games
from coterie.models.cooperation.minds import advantage_line, pseudo_counts
from coterie.numerics.arrays import Floats, Integers

_SITUATIONS = ("cooperate", "depends", "defect")


def belief_shifts(counts: Floats, mind: str, alpha: Floats) -> pl.DataFrame:
    """How far the games of each outcome moved p and q from ½. Each column adds up exactly.

    From counts of shape (4, people), four rows for each person in turn. The mean of
    Beta(1 + a, 1 + b) is ½ + (a − b) / (2 (a + b + 2)), where a and b sum over games.
    """
    added = (pseudo_counts(mind, alpha[:, None, None]) * counts.T[:, None]).swapaxes(0, 1)
    p, q = (
        (a - b) / (2 * ((a + b).sum(axis=1, keepdims=True) + 2)) for a, b in (added[:2], added[2:])
    )
    outcomes, games = OUTCOMES * len(alpha), counts.T.ravel().astype(np.int64)
    return pl.DataFrame({"outcome": outcomes, "games": games, "p": p.ravel(), "q": q.ravel()})


def counts_along(games: Games, most: int) -> tuple[Integers, Integers, Floats]:
    """At up to `most` evenly spaced steps of each history: whose, after which game, the counts."""
    players, first, played = np.unique(games.person, return_index=True, return_counts=True)
    steps = np.linspace(0, played, most, axis=1).round().astype(np.int64)
    own, step = np.nonzero(np.diff(steps, axis=1, prepend=-1))
    so_far = np.pad(games.outcomes, ((0, 0), (1, 0))).cumsum(axis=1, dtype=float)
    after = steps[own, step]
    return players[own], after, so_far[:, first[own] + after] - so_far[:, first[own]]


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
