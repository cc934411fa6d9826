"""The probability of cooperating next: a regression and boosted trees on a person's history."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, log_expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from coterie.core.job import Job
from coterie.core.tables import COLUMNS, PAYOFFS, Table
from coterie.encoding.games import CLOCK, Games, has
from coterie.models.cooperation.history import history, outline
from coterie.numerics.arrays import Floats, Integers, Mask

# Set by hand, to bound the time of training.
_MOST_MOVES = 100_000
_ROWS_AT_ONCE = 200_000
# With more moves than this, the simple forecaster adds nothing, in the laboratory or in simulation.
_FEW_MOVES = 10_000


class Predictor:
    """Learns from all the games it is given, or from a sample of a large study."""

    def __init__(self, games: Games, job: Job) -> None:
        rng = job.rng(2)
        share = _MOST_MOVES / len(games)
        if share < 1:
            uniforms = rng.random(games.person[-1] + 1)[games.person]
            games = Games(
                games.rows.filter(uniforms <= np.quantile(uniforms, share, method="higher"))
            )
        wanted = np.sort(rng.permutation(len(games))[:_MOST_MOVES])
        moves = _Moves(
            history(games, wanted),
            outline(games, wanted),
            games.own[wanted] > 0,
            (games.by_person.position / np.bincount(games.person)[games.person])[wanted],
        )
        seed = int(rng.integers(2**31))
        with threadpool_limits(1):
            self._forecasters = _Forecasters(moves, seed)
            self._simple = _share_of_simple(moves, seed) if len(wanted) <= _FEW_MOVES else 0.0

    def probabilities(self, games: Games, wanted: Integers) -> Floats:
        """P(C) in the wanted games, each from the person's games before it."""
        full, few, odds = history(games, wanted), outline(games, wanted), np.zeros(len(wanted))
        with threadpool_limits(1):
            for first in range(0, len(wanted), _ROWS_AT_ONCE):
                rows = slice(first, first + _ROWS_AT_ONCE)
                both = self._forecasters.odds(full[rows], few[rows])
                odds[rows] = both @ (1 - self._simple, self._simple)
        return np.asarray(expit(odds))


class _Moves(NamedTuple):
    history: NDArray[np.float32]
    outline: NDArray[np.float32]
    cooperated: Mask
    progress: Floats
    """How far through the person's games each move came, from 0 to 1."""

    def where(self, kept: Mask) -> "_Moves":
        return _Moves._make(column[kept] for column in self)


class _Forecasters:
    """A rich forecaster, which can follow a strategy, and a simple one, which needs few moves.

    Their settings, and the weight of the trees within the rich one, were tuned by hand.
    """

    def __init__(self, moves: _Moves, seed: int) -> None:
        cooperated = moves.cooperated
        self._base = float(np.log((cooperated.sum() + 1) / ((~cooperated).sum() + 1)))
        self._varied = cooperated.any() and not cooperated.all()
        if not self._varied:
            return
        # People settle into habits, so their later moves say more about the next.
        recency = np.exp(moves.progress) / np.exp(moves.progress).mean()
        self._simple = _regression(moves.outline, cooperated, recency, 0.3)
        self._linear = _regression(moves.history, cooperated, recency, 0.03)
        self._trees = HistGradientBoostingClassifier(
            max_iter=100,
            learning_rate=0.075,
            max_leaf_nodes=12,
            max_features=0.2,
            max_bins=32,
            l2_regularization=5,
            early_stopping=False,
            random_state=seed,
        ).fit(moves.history, cooperated)
        # The regression does better on a few hundred moves, and the trees on many thousands.
        self._weight = 0.8 * len(cooperated) / (len(cooperated) + 1200)

    def odds(self, full: NDArray[np.float32], few: NDArray[np.float32]) -> Floats:
        """The log-odds of cooperating, shape (moves, 2): the rich one's, then the simple one's."""
        if not self._varied:
            return np.full((len(full), 2), self._base)
        rich = (1 - self._weight) * self._linear(full)
        rich += self._weight * self._trees.decision_function(full)
        return np.column_stack([rich, self._simple(few)])


def _regression(
    features: NDArray[np.float32], cooperated: Mask, weights: Floats, variance: float
) -> Callable[[NDArray[np.float32]], Floats]:
    centre, spread = features.mean(axis=0, dtype=float), features.std(axis=0) + 0.1
    fitted = LogisticRegression(C=variance, solver="newton-cholesky")
    fitted.fit((features - centre) / spread, cooperated, weights)
    return lambda asked: np.asarray(fitted.decision_function((asked - centre) / spread))


def _share_of_simple(moves: _Moves, seed: int) -> float:
    """The posterior mean of the simple forecaster's weight, from forecasts of later moves."""
    shares = np.linspace(0, 1, 11)
    evidence = np.zeros(len(shares))
    for start, end in ((0.5, 0.75), (0.75, 1)):
        past = moves.where(moves.progress < start)
        future = moves.where((moves.progress >= start) & (moves.progress < end))
        if len(past.cooperated) and len(future.cooperated):
            both = _Forecasters(past, seed).odds(future.history, future.outline)
            signs = 2.0 * future.cooperated[:, None] - 1
            evidence += log_expit(signs * (both @ [1 - shares, shares])).sum(axis=0)
    return float(softmax(evidence) @ shares)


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
