"""How a run of cooperation is stored. No other module knows these names.

They are those of format 1, so none may change. Each mapping is from a column to its property.
"""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np
import polars as pl

from coterie.core.findings import Findings, Notice, Record
from coterie.models.cooperation.answers import FitInfo, RunInfo, StrategyInfo
from coterie.models.cooperation.predictor import Predictor, Regression
from coterie.numerics.arrays import Floats
from coterie.numerics.logistic import Linear
from coterie.numerics.trees import Trees

_BELIEFS = {
    "person": "id",
    "p": "cooperationP",
    "q": "cooperationQ",
    "advantage": "cooperationAdvantage",
    "move": "cooperationMove",
}
_TRAITS = {
    "alpha": "cooperationAlpha",
    "alpha_low": "cooperationAlphaLow",
    "alpha_high": "cooperationAlphaHigh",
    "motive": "cooperationMotive",
    "motive_probability": "cooperationMotiveProbability",
    "liking": "cooperationLiking",
    "reciprocity": "cooperationReciprocity",
}
_DETAILS = {
    "p_low": "cooperationPLow",
    "p_high": "cooperationPHigh",
    "q_low": "cooperationQLow",
    "q_high": "cooperationQHigh",
    "least_alpha": "cooperationLeastAlpha",
    "games": "cooperationGames",
    "rate": "cooperationRate",
}
_MOTIVE = {
    "motive": "name",
    "log_loss": "logLoss",
    "excess": "excess",
    "excess_low": "excessLow",
    "excess_high": "excessHigh",
    "share": "share",
    "mean": "mean",
    "sharpness": "sharpness",
}
_PLAYS = {
    "treatment": "cooperationTreatment",
    "strategy": "cooperationStrategy",
    "strategy_probability": "cooperationStrategyProbability",
    "strategy_probabilities": "cooperationStrategyProbabilities",
}
_STRATEGY = {
    "treatment": "treatment",
    "strategy": "strategy",
    "share": "share",
    "se": "se",
    "tremble": "tremble",
}
_CONTRAST = {
    "first": "first",
    "second": "second",
    "parameter": "parameter",
    "difference": "difference",
    "low": "low",
    "high": "high",
}
# The arrays of each motive's population. Runs made by 0.1.0 have none.
_POPULATIONS = {
    "alpha": ("alphaParameters", "alphaCovariance"),
    "liking": ("likingParameters", "likingCovariance"),
    "reciprocity": ("reciprocityParameters", "reciprocityCovariance"),
}
_SHARES = "motiveShares"
# The arrays of each predictor of moves, after which comes its number. They know their columns by
# order, so a change of the columns needs new names.
_PREDICTOR = ("movesAnyone", "movesRegression", "movesTrees", "movesConstants")

# Set by hand: a rerun leaves a person alone if no figure of theirs moved by this much.
_TOLERANCE = 1e-3

Populations = Mapping[str, tuple[Floats, Floats]]
"""By motive, the parameters of its population and their covariance."""


def encode(info: RunInfo, people: pl.DataFrame, notices: Sequence[Notice]) -> Findings:
    """A run whose beliefs follow from a formula."""
    return Findings(_run(info), _stored(people, _BELIEFS | _DETAILS), notices=notices)


def encode_fitted(
    info: RunInfo,
    people: pl.DataFrame,
    notices: Sequence[Notice],
    *,
    rivals: pl.DataFrame,
    contrasts: pl.DataFrame | None,
    populations: Populations,
    shares: Floats,
) -> Findings:
    assert info.fit
    nodes = {"Motive": _stored(rivals, _MOTIVE)}
    if contrasts is not None:
        name = contrasts.select(name=pl.format("{}: {} → {}", "parameter", "first", "second"))
        nodes["Contrast"] = name.hstack(_stored(contrasts, _CONTRAST))
    arrays = {_SHARES: shares}
    for motive, names in _POPULATIONS.items():
        arrays.update(zip(names, populations[motive], strict=True))
    return Findings(
        _run(info),
        _stored(people, _BELIEFS | _TRAITS | _DETAILS),
        nodes,
        arrays=arrays,
        # The advantage is in the payoffs' units, which may be tiny.
        tolerance=_TOLERANCE * min(info.fit.payoff_span, 1),
        notices=notices,
    )


def encode_strategies(
    info: RunInfo,
    people: pl.DataFrame,
    notices: Sequence[Notice],
    *,
    shares: pl.DataFrame,
    rivals: pl.DataFrame | None,
) -> Findings:
    name = shares.select(name=pl.format("{}: {}", "treatment", "strategy"))
    nodes = {"Strategy": name.hstack(_stored(shares, _STRATEGY))}
    if rivals is not None:
        blank = {c: pl.lit(None, pl.Float64) for c in _MOTIVE if c not in rivals.columns}
        nodes["Motive"] = _stored(rivals.with_columns(**blank), _MOTIVE)
    return Findings(
        _run(info), _stored(people, _BELIEFS | _PLAYS | _DETAILS), nodes, notices=notices
    )


def with_predictors(found: Findings, predictors: Sequence[Predictor], told: list[str]) -> Findings:
    """`told` are the columns from which the first predictor knew of matches."""
    arrays = dict(found.arrays)
    for number, one in enumerate(predictors):
        tables = [np.stack(astuple(part.linear)) for part in (one.anyone, one.regression)]
        constants = one.anyone.intercept, one.regression.intercept, one.trees_weight, one.least
        own = *tables, one.trees.to_array(), np.array(constants)
        arrays |= {f"{name}{number}": array for name, array in zip(_PREDICTOR, own, strict=True)}
    return replace(found, run={**found.run, "matchesToldBy": " ".join(told)}, arrays=arrays)


def predictors(record: Record) -> tuple[list[Predictor], list[str]] | None:
    if "matchesToldBy" not in record.run:
        return None

    def predictor(number: int) -> Predictor:
        anyone, summed, trees, constants = (record.array(f"{name}{number}") for name in _PREDICTOR)
        first, second, trees_weight, least = constants
        regressions = Regression(Linear(*anyone), first), Regression(Linear(*summed), second)
        return Predictor(*regressions, Trees.from_array(trees, 2), trees_weight, least)

    told = record.run["matchesToldBy"].split()
    return [predictor(number) for number in range(2 if told else 1)], told


def _stored(table: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame:
    return table.select(pl.col(column).alias(stored) for column, stored in names.items())


def _run(info: RunInfo) -> dict[str, Any]:
    run: dict[str, Any] = {
        "method": "quadrature" if info.fit else "em" if info.strategies else "closed-form",
        "converged": info.converged,
        "mind": info.mind,
        "alpha": info.alpha,
        "games": info.games,
        "players": info.players,
        "cooperationRate": info.cooperation_rate,
        "payoffs": info.payoffs,
    }
    if fit := info.fit:
        run |= {
            "alphaVerdict": fit.verdict,
            "bestMotive": fit.best_motive,
            "heldOutMoves": fit.held_out_moves,
            "matchLength": fit.match_length,
            "payoffSpan": fit.payoff_span,
            "reciprocityTowards": fit.reciprocity_towards,
            "reciprocityOpening": fit.reciprocity_opening,
        }
        if fit.by:
            run |= {"by": fit.by, "cluster": fit.cluster}
    if strategies := info.strategies:
        run |= {
            "strategies": list(strategies.names),
            "matchLength": strategies.match_length,
            "by": strategies.by,
            "cluster": strategies.cluster,
        }
    return run


def info(record: Record) -> RunInfo:
    run, fit, strategies = record.run, None, None
    if run["mind"] == "strategies":
        by, cluster = run.get("by"), run.get("cluster")
        strategies = StrategyInfo(run["strategies"], run["matchLength"], by, cluster)
    if run["mind"] == "fitted":
        fit = FitInfo(
            verdict=run["alphaVerdict"],
            best_motive=run.get("bestMotive"),
            held_out_moves=run["heldOutMoves"],
            match_length=run["matchLength"],
            payoff_span=run["payoffSpan"],
            reciprocity_towards=run["reciprocityTowards"],
            reciprocity_opening=run["reciprocityOpening"],
            by=run.get("by"),
            cluster=run.get("cluster"),
        )
    return RunInfo(
        mind=run["mind"],
        alpha=run.get("alpha"),
        games=run["games"],
        players=run["players"],
        cooperation_rate=run["cooperationRate"],
        payoffs=run.get("payoffs"),
        converged=run["converged"],
        fit=fit,
        strategies=strategies,
    )


def seed(record: Record) -> int:
    return int(record.run["seed"])


def people(record: Record, ids: Sequence[str] | None = None) -> pl.DataFrame:
    run = info(record)
    traits = _TRAITS if run.fit else _PLAYS if run.strategies else {}
    return record.people(ids).select(**_BELIEFS, **traits, **_DETAILS)


def rivals(record: Record) -> pl.DataFrame:
    return record.nodes("Motive").select(**_MOTIVE)


def strategies(record: Record) -> pl.DataFrame:
    return record.nodes("Strategy").select(**_STRATEGY)


def contrasts(record: Record) -> pl.DataFrame:
    return record.nodes("Contrast").select(**_CONTRAST)


def populations(record: Record) -> tuple[Populations, Floats] | None:
    """The populations and the motives' mixing proportions, if the run kept them."""
    try:
        shares = np.asarray(record.array(_SHARES))
    except KeyError:
        return None
    return {m: (record.array(a), record.array(b)) for m, (a, b) in _POPULATIONS.items()}, shares
