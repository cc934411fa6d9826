"""Infer labels that were withheld, and score the answers beside simple baselines.

The labels are either hidden at random, or those that came after some time: a backtest.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.core.times import DAY
from coterie.encoding.measures import Clock
from coterie.encoding.ties import Sparse
from coterie.models import DEFAULT_HIDDEN_SHARE
from coterie.models.types import timing
from coterie.models.types.codec import marginals_in
from coterie.models.types.evidence import declared_logs, known_types, tie_graph
from coterie.models.types.fitting import fit
from coterie.models.types.learning.snapshots import Forecast, History
from coterie.models.types.schema import Schema, declared_names
from coterie.numerics import metrics
from coterie.numerics.arrays import Floats, Integers
from coterie.settings import Settings

# With this many hidden labels, an accuracy has a standard error of 0.025 at most.
_ENOUGH_HIDDEN = 400
_MAX_ROUNDS, _MAX_PERIODS = 5, 3
# For the baselines: PageRank's customary chance of a restart, and steps that leave 1% to do.
_RESTART = 0.15
_STEPS = 30
_SHARES, _PAGERANK = "type shares", "personalised PageRank"


class _Trial(NamedTuple):
    """A study to infer from, and the `truth` about some `people`: a type, or -1 if unknown.

    `shares` are the baseline's, where they are not those of the labels shown.
    """

    data: Dataset
    settings: Settings
    people: Integers
    truth: Integers
    shares: Floats | None = None


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    """With few labels, there are several trials, whose answers are pooled."""
    schema = Schema.of(settings.types, data.beliefs)
    known = _known(data, schema) if len(schema) else np.zeros(0, np.int32)
    labelled = np.flatnonzero((known >= 0) & (known != schema.background))
    if len(labelled) < 2:
        raise InputError(
            f"Evaluation hides known labels, so it needs at least 2, and found {len(labelled)}. "
            "Ingest beliefs without a weight, or label some people."
        )
    # A type whose only label is hidden must still exist.
    names = {} if declared_names(settings.types) else {"names": list(schema.names)}
    settings = settings.overridden("types", {"reuse": False, "joint": False, **names})
    asked, trials = settings.types.backtest, list[_Trial]()
    if asked or (asked is None and hide == DEFAULT_HIDDEN_SHARE):
        trials = list(_backtests(data, settings, schema, known))
    if asked and not trials:
        raise InputError(
            "A backtest needs labels with a `time`, some from before the last `horizon` and some "
            "from within it. Ingest such beliefs, or set a shorter `horizon` under [types]."
        )
    target = "later labels" if trials else "labels"
    trials = trials or [
        _hiding(hidden, data, settings, schema, known)
        for hidden in _hidden_sets(labelled, known, hide, job.rng(0))
    ]
    answers = [_answers(trial, schema, job) for trial in trials]
    truth = np.concatenate([trial.truth for trial in trials])
    scores = {
        method: _scores(np.concatenate([own[method] for own in answers]), truth, schema, method)
        for method in answers[0]
        if all(method in own for own in answers)
    }
    return metrics.score_table(target, scores)


def _known(data: Dataset, schema: Schema) -> Integers:
    return known_types(declared_logs(data, schema))


def _backtests(
    data: Dataset, settings: Settings, schema: Schema, known: Integers
) -> Iterator[_Trial]:
    """The last periods, each foreseen from its start by the model that a run would fit today."""
    today = Forecast.of(data, known, schema, settings.types)
    history = History.of(data, known, schema.background)
    if not len(times := history.label_times) or not (today or settings.types.backtest):
        return
    clock = timing.clock_of(data, settings.types) if today else Clock(times.max())
    now, scored = float(clock.now), 0
    horizon = timing.horizon(settings.types, clock.dated)
    horizon = horizon or timing.usual_period(now - times.min(), clock.dated)
    for back in range(1, _MAX_PERIODS + 1):
        past = timing.until(data, start := now - back * horizon)
        given = {"as_of": start, "horizon": horizon / (DAY if clock.dated else 1)}
        then, shown = settings.overridden("types", given), _known(past, schema)
        forecast = Forecast.of(past, shown, schema, then.types)
        if scored >= _ENOUGH_HIDDEN or (today and not forecast) or (shown < 0).all():
            return
        people, truth = history.outcomes(start, horizon)
        if found := int((truth != schema.background).sum()):
            scored += found
            # Only a forecast is a probability of the outcome that a background stands for.
            truth = truth if forecast else np.where(truth == schema.background, -1, truth)
            yield _Trial(
                past, then, people, truth, forecast.shares(len(schema)) if forecast else None
            )


def _hiding(
    hidden: Integers, data: Dataset, settings: Settings, schema: Schema, known: Integers
) -> _Trial:
    """The hidden lose every belief about them. The labels that stay are taken as timeless."""
    beliefs = data.beliefs.filter(~pl.col("person").is_in(pl.Series(hidden).implode()))
    shown = replace(data, beliefs=beliefs.with_columns(time=pl.lit(None, pl.Float64)))
    # With examples of one type only, the hidden ones must be found among all the unknown.
    people = hidden if schema.background is None else np.union1d(hidden, np.flatnonzero(known < 0))
    if timing.activity_span(data) is None:
        settings = settings.overridden("types", {"as_of": None})
    return _Trial(shown, settings, people, known[people])


def _answers(trial: _Trial, schema: Schema, job: Job) -> dict[str, Floats]:
    ties = tie_graph(trial.data, schema).adjacency(np.float32)
    answers = {
        "coterie": marginals_in(fit(trial.data, trial.settings, job)),
        **_baselines(ties, _known(trial.data, schema), schema, trial.shares),
    }
    return {method: own[trial.people] for method, own in answers.items()}


def _hidden_sets(
    labelled: Integers, known: Integers, hide: float, rng: np.random.Generator
) -> Iterator[Integers]:
    """Sets that do not overlap, each with about the same share of every type."""
    shuffled = rng.permutation(labelled)
    by_type = shuffled[np.argsort(known[shuffled], kind="stable")]
    size = int(np.clip(round(hide * len(labelled)), 1, len(labelled) - 1))
    rounds = min(_MAX_ROUNDS, len(labelled) // size, -(-_ENOUGH_HIDDEN // size))
    for offset in range(rounds):
        yield np.sort(by_type[np.arange(size) * len(labelled) // size + offset]).astype(np.int32)


def _baselines(
    ties: Sparse, shown: Integers, schema: Schema, shares: Floats | None
) -> Mapping[str, Floats]:
    seeds = (shown[:, None] == np.arange(len(schema))).astype(np.float32)
    counts = seeds.sum(axis=0) + 0.5
    if shares is None:
        shares = counts / counts.sum() if schema.background is None else schema.prior
    baselines = {_SHARES: np.broadcast_to(shares, seeds.shape)}
    if not ties.nnz:
        return baselines
    degree, reached = np.maximum(ties.sum(axis=1), 1)[:, None], seeds
    if schema.background is not None:
        for _ in range(_STEPS):
            reached = _RESTART * seeds + (1 - _RESTART) * (ties @ (reached / degree))
        return {_PAGERANK: reached, **baselines}
    for _ in range(_STEPS):
        reached = np.where(shown[:, None] >= 0, seeds, ties @ reached / degree)
    # A pinch of the shares gives an answer where no label reaches, and keeps the log-loss finite.
    reached = reached + 0.01 * shares * (reached.sum(axis=1, keepdims=True) + 1e-6)
    return {"label propagation": reached / reached.sum(axis=1, keepdims=True), **baselines}


def _scores(answers: Floats, truth: Integers, schema: Schema, method: str) -> dict[str, float]:
    """Precision at k: of the k likeliest of a type, the share that are, where k were withheld."""
    calibrated = (truth >= 0).all() and method != _PAGERANK
    scores = metrics.measures(answers, truth) if calibrated else {}
    # The shares rank nobody, although they differ a little from one trial to the next.
    ranks = np.zeros_like(answers) if method == _SHARES else answers
    for type_ in np.unique(truth[(truth >= 0) & (truth != schema.background)]):
        name, own, wanted = schema.names[type_], ranks[:, type_], truth == type_
        if wanted.all():
            continue
        scores[f"auc:{name}"] = metrics.auc(own, wanted)
        scores[f"average_precision:{name}"] = metrics.average_precision(own, wanted)
        scores[f"precision_at_k:{name}"] = metrics.recall_in_top(own, wanted, wanted.sum())
        if schema.background is not None:
            scores[f"recall_at_10k:{name}"] = metrics.recall_in_top(own, wanted, 10 * wanted.sum())
    return scores
