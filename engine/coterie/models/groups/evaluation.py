"""Hide some choices, rewards and answers, and score the groups beside simple baselines."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.encoding.codebook import usable
from coterie.encoding.columns import Column
from coterie.encoding.features import encode
from coterie.encoding.offers import attributes_of
from coterie.encoding.panel import has_waves
from coterie.models.groups.evaluating_choices import choice_tables, scores_of
from coterie.models.groups.evaluating_tasks import task_table
from coterie.models.groups.evaluating_ties import split_ties, tie_table
from coterie.models.groups.fitted import FittedGroups
from coterie.models.groups.inference import infer_whole, prepare
from coterie.numerics.arrays import Floats, Integers, log, softmax_and_logsumexp
from coterie.numerics.metrics import score_table
from coterie.settings import Settings

# Set by hand, to bound the time that scoring takes.
_MOST_CASES = 200_000


def scores(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    """All is hidden at once, but ties only if nothing else can be. Methods fit what is left."""
    data, rng = usable(data, settings.groups), job.rng(0)
    if has_waves(data, settings):
        raise InputError(
            "Groups with waves cannot be evaluated by hiding answers. Compare models by their "
            "table `fit`, or evaluate one wave alone."
        )
    if attributes_of(data, settings.groups.attributes):
        return task_table(data, settings, partial(_fit, job=job), hide, rng)
    kept_choices, hidden = _split_choices(data.choices, hide, rng)
    columns = _hideable(data, settings)
    kept = replace(data, choices=kept_choices, features=_kept_features(data, columns, hide, rng))
    if hidden.is_empty() and len(kept.features) == len(data.features):
        if (table := _tie_scores(data, settings, job, hide)) is not None:
            return table
        raise InputError(
            "Evaluating groups hides choices, answers, counts or ties, and none could be hidden. "
            "Ingest more of them, or hide a larger share."
        )
    options = sorted({*data.choices["option"].unique(), *settings.groups.options})
    settings = settings.overridden("groups", {"options": options, "bootstrap": 0})

    fit = partial(_fit, job=job)
    fits = {"groups": fit(kept, settings)}
    untied = replace(kept, ties=kept.ties.clear())
    if len(kept.ties):
        fits["groups without ties"] = fit(untied, settings)
    tables, beside_one = [], fits
    if len(hidden) or any(column.numeric for column in columns):
        single = settings.overridden("groups", {"min": 1, "max": 1})
        beside_one = fits | {"one group": fit(untied, single)}
    if len(hidden):
        tables += choice_tables(beside_one, kept, hidden, options)
    tables += _answer_tables(fits, data, kept, settings)
    return pl.concat([*tables, *_number_tables(beside_one, data, kept)])


def _fit(data: Dataset, settings: Settings, job: Job) -> FittedGroups:
    found = infer_whole(data, settings, job, None)
    return FittedGroups(MemoryRecord("groups", found, data, settings, job.seed))


def _tie_scores(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame | None:
    kept, hidden = split_ties(data, hide, job.rng(0))
    if hidden.ties.is_empty():
        return None
    return tie_table(_fit(kept, settings, job).stored, kept, hidden)


def _hideable(data: Dataset, settings: Settings) -> list[Column]:
    nothing_else = replace(data, choices=data.choices.clear(), ties=data.ties.clear())
    families = prepare(nothing_else, settings)[1].families.values()
    return [column for family in families if family.evaluated for column in family.columns]


def _split_choices(
    choices: pl.DataFrame, hide: float, rng: np.random.Generator
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What is kept, as counts; and what is hidden, as one row for each choice."""
    rows = choices.group_by("person", "option", "reward").agg(pl.col("count").fill_null(1).sum())
    rows = rows.sort("person", "option", "reward")
    counts = rng.binomial(rows["count"].to_numpy(), hide)
    kept = rows.with_columns(pl.col("count") - counts, time=pl.lit(None, pl.Float64))
    if counts.sum() > _MOST_CASES:
        counts = rng.binomial(counts, _MOST_CASES / counts.sum())
    hidden = rows.drop("count")[np.repeat(np.arange(len(rows)), counts)]
    return kept.filter(pl.col("count") > 0), hidden


def _kept_features(
    data: Dataset, columns: Sequence[Column], hide: float, rng: np.random.Generator
) -> pl.DataFrame:
    names = [column.name.lower() for column in columns]
    if not names:
        return data.features
    hidden = rng.random((len(data), len(names))) < hide
    column = data.features["feature"].str.to_lowercase().cast(pl.Enum(names), strict=False)
    places = data.features["person"].to_numpy(), column.to_physical().fill_null(0).to_numpy()
    return data.features.filter(column.is_null() | ~pl.Series(hidden[places]))


def _answer_tables(
    fits: dict[str, FittedGroups], data: Dataset, kept: Dataset, settings: Settings
) -> list[pl.DataFrame]:
    codebook = fits["groups"].stored.codebook
    whole, known = (encode(rows, settings.features, codebook.columns) for rows in (data, kept))
    hidden = (whole.codes >= 0) & (known.codes < 0)
    if not hidden.any():
        return []

    def scored(predict: Callable[[int, Integers], Floats]) -> dict[str, float]:
        parts = []
        for place in np.flatnonzero(hidden.any(axis=0)):
            people = np.flatnonzero(hidden[:, place])
            rows, truth = predict(int(place), people), whole.codes[people, place]
            parts.append((rows[np.arange(len(rows)), truth], rows.max(1), rows.argmax(1) == truth))
        return scores_of(*(np.concatenate(part) for part in zip(*parts, strict=True)))

    def by_groups(result: FittedGroups) -> dict[str, float]:
        memberships = result.stored.memberships()
        profiles = result.profiles.partition_by("variable", as_dict=True)

        def predict(place: int, people: Integers) -> Floats:
            column = whole.categorical[place]
            profile = profiles[column.name,].filter(pl.col("value").is_in(column.values))
            table = profile["mean"].to_numpy().reshape(-1, len(column.values))
            return np.asarray(memberships[people] @ table)

        return scored(predict)

    def by_frequency(place: int, people: Integers) -> Floats:
        levels = len(whole.categorical[place].values)
        counts = np.bincount(known.codes[:, place] + 1, known.weights, levels + 1)[1:] + 1
        return np.asarray(np.tile(counts / counts.sum(), (len(people), 1)))

    methods = {name: by_groups(result) for name, result in fits.items()}
    return [score_table("answers", methods | {"overall shares": scored(by_frequency)})]


def _number_tables(
    fits: dict[str, FittedGroups], data: Dataset, kept: Dataset
) -> list[pl.DataFrame]:
    """For each family of numbers that were hidden, the log-loss of a hidden cell."""
    stored, tables = fits["groups"].stored, []
    if not any(column.numeric for column in stored.info.columns):
        return []
    whole, known = (stored.mixture(rows).families for rows in (data, kept))
    for block, family in whole.items():
        columns = [column for column in family.columns if column.numeric and family.evaluated]
        given = (encode(rows, stored.record.settings.features, columns) for rows in (data, kept))
        if not columns or not (cells := np.diff([np.isnan(f.numbers).sum() for f in given])[0]):
            continue
        scored = {}
        for name, result in fits.items():
            draws = result.stored.draws_for(len(data))[block]
            of_hidden = family.log_likelihood(draws) - known[block].log_likelihood(draws)
            joint = of_hidden + log(result.stored.memberships().T / len(of_hidden))
            predictive = softmax_and_logsumexp(joint.reshape(-1, len(data)), axis=0)[1]
            scored[name] = {"log_loss": -predictive.sum() / cells}
        tables.append(score_table(block, scored))
    return tables
