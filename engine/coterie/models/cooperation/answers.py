"""What a run of cooperation says, as data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from coterie.settings.cooperation import Mind

Verdict = Literal["supported", "beaten", "undecided"]
Towards = Literal["partner", "anyone"]


@dataclass(frozen=True)
class FitInfo:
    """How the hierarchical fit went.

    verdict: whether α predicts held-out moves better than its rivals do.
    payoff_span: the mean range of a game's payoffs, which is the unit of the sharpness.
    reciprocity_towards: whose last move people answer.
    reciprocity_opening: the log-odds that stand in for reciprocity when no move has been seen.
    by, cluster: the columns of the contrasts, if there are any.
    """

    verdict: Verdict
    best_motive: str | None
    held_out_moves: int
    match_length: float
    payoff_span: float
    reciprocity_towards: Towards
    reciprocity_opening: float
    by: str | None
    cluster: str | None


@dataclass(frozen=True)
class StrategyInfo:
    """`names` give the order of each person's probabilities. `by` and `cluster` are columns."""

    names: Sequence[str]
    match_length: float
    by: str | None
    cluster: str | None


@dataclass(frozen=True)
class RunInfo:
    """`alpha` is that of the self-absorbed mind, and `fit` belongs to the fitted one.

    `payoffs` are the study's commonest reward, sucker, temptation and punishment.
    """

    mind: Mind
    alpha: float | None
    games: int
    players: int
    cooperation_rate: float
    payoffs: list[float] | None
    converged: bool
    fit: FitInfo | None
    strategies: StrategyInfo | None = None


@dataclass(frozen=True)
class Beliefs:
    """`people` has the rows of the table `cooperation` for a person or a pair.

    For a pair, `together` counts their games with each other that ended CC, CD, DC and DD, with
    the first person's move first.
    """

    people: pl.DataFrame
    together: tuple[int, ...] | None = None


@dataclass(frozen=True)
class AlphaEvidence:
    """Why a person's α differs from the study's mean.

    `situations` divides their games by the best move at the time: "cooperate" or "defect" at
    every α, or "depends". Each row has the `games`, how many they `cooperated` in, how many were
    expected `at_mean` α and `at_own` α, and the `log_likelihood_ratio` of their own α to the mean.
    """

    alpha: float
    low: float
    high: float
    study_mean: float
    situations: pl.DataFrame


@dataclass(frozen=True)
class Histories:
    """What every player's games did to their beliefs. Each frame has `person`.

    paths: `game, p, q`, at evenly spaced games from 0 to the last.
    outcomes: as those of an `Explanation`.
    partners: `partner, games`, the most played first.
    """

    paths: pl.DataFrame
    outcomes: pl.DataFrame
    partners: pl.DataFrame


@dataclass(frozen=True)
class Explanation:
    """`outcomes` has the `games` that ended each way, and how far they moved `p` and `q` from ½.

    `alpha` is None unless α was fitted to some of the person's games. In a run of
    strategies, each has its `share`, the moves that it `missed`, and its `probability`.
    """

    person: str
    p: float
    q: float
    outcomes: pl.DataFrame
    alpha: AlphaEvidence | None
    strategies: pl.DataFrame | None = None
