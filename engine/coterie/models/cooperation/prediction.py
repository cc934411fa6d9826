"""The probability of cooperating next: a regression and boosted trees on a person's history."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from coterie.core.job import Job
from coterie.core.tables import COLUMNS, PAYOFFS, Table
from coterie.encoding.games import CLOCK, Games, has
from coterie.models.cooperation.history import history
from coterie.numerics.arrays import Floats

# Set by hand, to bound the time of training.
_MOST_MOVES = 100_000
_ROWS_AT_ONCE = 200_000


class Predictor:
    """Learns from all the games it is given, or from a sample of a large study.

    The settings of both models, and their weights in the blend, were tuned by hand.
    """

    def __init__(self, games: Games, job: Job) -> None:
        rng = job.rng(2)
        share = _MOST_MOVES / len(games)
        if share < 1:
            uniforms = rng.random(games.person[-1] + 1)[games.person]
            games = Games(
                games.rows.filter(uniforms <= np.quantile(uniforms, share, method="higher"))
            )
        wanted = np.sort(rng.permutation(len(games))[:_MOST_MOVES])
        features, cooperated = history(games, wanted), games.own[wanted] > 0
        self._centre, self._spread = features.mean(axis=0), features.std(axis=0) + 0.1
        self._rate = (cooperated.sum() + 1) / (len(wanted) + 2)
        self._models: list[tuple[float, Any]] = []
        if cooperated.all() or not cooperated.any():
            return

        features = self._standard(features)
        # People settle into habits, so their later moves say more about the next.
        recency = np.exp(games.by_person.position / np.bincount(games.person)[games.person])[wanted]
        regression = LogisticRegression(C=0.03, solver="newton-cholesky")
        trees = HistGradientBoostingClassifier(
            max_iter=100,
            learning_rate=0.075,
            max_leaf_nodes=12,
            max_features=0.2,
            max_bins=32,
            l2_regularization=5,
            early_stopping=False,
            random_state=int(rng.integers(2**31)),
        )
        with threadpool_limits(1):
            regression.fit(features.astype(float), cooperated, recency / recency.mean())
            trees.fit(features, cooperated)
        # The regression does better on a few hundred moves, and the trees on many thousands.
        weight = 0.8 * len(wanted) / (len(wanted) + 1200)
        self._models = [(1 - weight, regression), (weight, trees)]

    def _standard(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray((features - self._centre) / self._spread)

    def probabilities(self, games: Games, wanted: NDArray[Any]) -> Floats:
        """P(C) in the wanted games, each from the person's games before it."""
        if not self._models:
            return np.full(len(wanted), self._rate)
        features, odds = history(games, wanted), np.zeros(len(wanted))
        with threadpool_limits(1):
            for first in range(0, len(wanted), _ROWS_AT_ONCE):
                rows = slice(first, first + _ROWS_AT_ONCE)
                part = self._standard(features[rows])
                odds[rows] = sum(w * model.decision_function(part) for w, model in self._models)
        return np.asarray(expit(odds))


def predict(
    games: Games, ids: pl.Series, asked: Table, payoffs: Sequence[float] | None, job: Job
) -> Floats:
    """P(C) for each row, from the person's stored games and their earlier rows."""
    if asked.rows.is_empty():
        return np.empty(0)
    # A column helps only if the games learned from and the rows asked about both have it.
    lacking = [c for c in ("partner", *CLOCK) if not (has(games.rows, c) and has(asked.rows, c))]
    blank = [pl.when(False).then(column).alias(column) for column in lacking]
    stored = games.rows.select(*COLUMNS["games"])
    predictor = Predictor(Games(stored.with_columns(blank)), job)

    newcomers = asked.people().sort()
    everyone = pl.Enum(pl.concat([ids, newcomers.filter(~newcomers.is_in(ids.implode()))]))
    rows = asked.rows.select(*COLUMNS["games"]).with_row_index("asked")
    rows = rows.with_columns(
        pl.col("person", "partner").cast(everyone).to_physical().cast(pl.Int32)
    )
    rows = _merged(
        stored.join(rows, "person", "semi", maintain_order="left"), Games.of(rows, payoffs).rows
    )
    rows = rows.with_columns(*blank, pl.col(PAYOFFS).forward_fill().over("person"))
    wanted = rows["asked"].arg_sort(nulls_last=True)[: len(asked.rows)].to_numpy()
    return predictor.probabilities(Games(rows), wanted)


def _merged(stored: pl.DataFrame, asked: pl.DataFrame) -> pl.DataFrame:
    """Both in one order: by the clock that they share, and otherwise the stored games first."""
    clock: list[str] = []
    for column in CLOCK:
        if has(stored, column) != has(asked, column) and not clock:
            break
        if not (stored[column].has_nulls() or asked[column].has_nulls()):
            clock.append(column)
    key = ["person", *clock]
    if clock and not stored.select(key).is_duplicated().any():
        # A row that is also stored must not be predicted from its own copy.
        stored = stored.join(asked, key, "anti", maintain_order="left")
    return pl.concat([stored, asked], how="diagonal").sort(key, maintain_order=True)
