"""Training the predictor of moves: four forecasters, stacked by how they forecast later moves.

One is a plain regression on the last moves and discounted histories, so the stack falls back on
that where nothing richer does better. All constants here were chosen on simulated populations and
on parts of laboratory data.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, product

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from coterie.core.job import Job
from coterie.encoding.games import MATCHING, Games
from coterie.models.cooperation.history import Rows, situation
from coterie.models.cooperation.predictor import Predictor, Regression, columns
from coterie.numerics.arrays import Floats, Mask, softmax
from coterie.numerics.logistic import regress
from coterie.numerics.trees import Examples, Growth, Trees, boost, unavailable

# Training sees so many moves, or this share of a large study's, and a person's latest at most.
_FEWEST_MOVES, _MOST_MOVES, _SHARE, _LATEST = 30_000, 100_000, 0.02, 1_000
# Up to so many moves, the forecasters are trained again with those that were held out.
_FEW_MOVES = 10_000
# About so many moves are held out at most, from this last part of each person's games.
_HELD_OUT, _LATER = 1_500, 0.25
_PENALTIES, _LEAST_SPREAD = (5.0, 10.0, 50.0), 0.1
_GROWTH = Growth(
    0.1,
    80,
    num_leaves=12,
    lambda_l2=5,
    feature_fraction=0.2,
    max_bin=31,
    bin_construct_sample_cnt=3_000,
)
# The four weights are sought in such steps.
_STEPS = 8


def train_both(games: Games, job: Job) -> list[Predictor]:
    """If games tell matches apart, a second and smaller predictor is for rows that do not."""
    tasks = [(games, 0)]
    if games.tells_matches:
        tasks.append((games.without(MATCHING), _FEW_MOVES))
    with threadpool_limits(1, "blas"):
        return job.map(lambda task: train(task[0], job, task[1]), tasks, shared_memory=True)


def train(games: Games, job: Job, most: int = 0) -> Predictor:
    rng = job.rng(2)
    games = _sample(games, most or np.clip(_SHARE * len(games), _FEWEST_MOVES, _MOST_MOVES), rng)
    cooperated, seed = games.own > 0, int(rng.integers(2**31))
    anyone = Regression(*regress(situation(games), cooperated, _PENALTIES[0], 1, _LEAST_SPREAD))
    parts = columns(games, anyone, slice(None))
    rows, widths = np.hstack(parts), list(accumulate(part.shape[1] for part in parts))
    played = np.bincount(games.person)
    progress = (games.by_person.position + 0.5) / played[games.person]
    asked = rng.random(len(played)) * _LATER * len(games) < _HELD_OUT
    later = asked[games.person] & (progress >= 1 - _LATER)

    def trained_on(kept: Mask | slice) -> _Forecasters:
        return _Forecasters.of(rows[kept], cooperated[kept], progress[kept], widths, seed)

    forecasters = trained_on(~later)
    weights = _stacked(forecasters.logits(rows[later]), cooperated[later])
    if len(games) <= _FEW_MOVES:
        forecasters = trained_on(slice(None))
    trees_weight = float(weights[len(widths) :].sum())
    summed = _summed(forecasters.regressions, weights)
    return Predictor(anyone, summed, forecasters.trees, trees_weight, 1 / (len(games) + 2))


def _sample(games: Games, most: float, rng: np.random.Generator) -> Games:
    """The latest games of as many people as have about `most` together."""
    played = np.bincount(games.person)
    order = rng.permutation(len(played))
    kept = played.clip(max=_LATEST)
    drawn = np.zeros(len(played), bool)
    drawn[order] = np.cumsum(kept[order]) - kept[order] < most
    first = np.cumsum(played) - kept * drawn
    return Games(games.rows.filter(pl.Series(np.arange(len(games)) >= first[games.person])))


@dataclass(frozen=True)
class _Forecasters:
    """Regressions on more and more of the columns, and trees on all if this system can grow any."""

    regressions: Sequence[Regression]
    trees: Trees

    @classmethod
    def of(
        cls, rows: Rows, cooperated: Mask, progress: Floats, widths: Sequence[int], seed: int
    ) -> "_Forecasters":
        # People settle into habits, so their later moves say more about the next.
        recency = np.exp(progress) / np.exp(progress).mean()
        regressions = [
            Regression(*regress(rows[:, :width], cooperated, penalty, recency, _LEAST_SPREAD))
            for width, penalty in zip(widths, _PENALTIES, strict=True)
        ]
        if unavailable() or cooperated.all() or not cooperated.any():
            return cls(regressions, Trees(b"", 2))
        return cls(regressions, boost(Examples(rows, 1 * cooperated), 2, _GROWTH, seed))

    def logits(self, rows: Rows) -> Floats:
        """Shape (forecasters, moves)."""
        linear = [regression.logits(rows) for regression in self.regressions]
        return np.array([*linear, self.trees.logits(rows)[:, 1]] if self.trees.text else linear)


def _stacked(logits: Floats, cooperated: Mask) -> Floats:
    """The posterior mean of the forecasters' weights, which are uniform on the simplex a priori."""
    steps = product(range(_STEPS + 1), repeat=len(logits))
    grid = np.array([weights for weights in steps if sum(weights) == _STEPS], np.float32) / _STEPS
    against = grid @ (logits * np.where(cooperated, -1, 1)).astype(np.float32)
    return np.asarray(softmax(-np.logaddexp(0, against).sum(axis=1, dtype=float)) @ grid)


def _summed(regressions: Sequence[Regression], weights: Floats) -> Regression:
    """They were trained on the same rows, so they centre their columns alike."""
    widest, intercept = regressions[-1].linear, 0.0
    total = np.zeros_like(widest.weights)
    for regression, weight in zip(regressions, weights, strict=False):
        total[: len(regression.linear.weights)] += weight * regression.linear.weights
        intercept += float(weight * regression.intercept)
    return Regression(replace(widest, weights=total), intercept)
