"""Hide some choices, rewards and answers, and score the groups beside simple baselines."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import MemoryRecord, matrix
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.encoding.features import encode
from coterie.models.groups.codebook import features_of, usable
from coterie.models.groups.evidence import Floats
from coterie.models.groups.fitted import FittedGroups
from coterie.models.groups.inference import infer_whole
from coterie.numerics.metrics import calibration_error, log_loss, measures, score_table
from coterie.settings import Settings

Chances = Callable[[pl.DataFrame], Floats]
"""The probability of each row of `person, option`."""

_MOST_CASES = 200_000
_MOST_RANKED_PEOPLE, _MOST_RANKED_OPTIONS = 2_000, 100


def scores(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    """All is hidden at once. Each method is then fitted to what is left."""
    data, rng = usable(data, settings.groups), job.rng(0)
    kept_choices, hidden = _split_choices(data.choices, hide, rng)
    kept = replace(data, choices=kept_choices, features=_kept_features(data, settings, hide, rng))
    if hidden.is_empty() and len(kept.features) == len(data.features):
        raise InputError(
            "Evaluating groups hides choices or categorical answers, and none could be hidden. "
            "Ingest more of them, or hide a larger share."
        )
    options = sorted({*data.choices["option"].unique(), *settings.groups.options})
    settings = settings.overridden("groups", {"options": options})

    def fit(rows: Dataset, settings: Settings) -> FittedGroups:
        found = infer_whole(rows, settings, job, None)
        return FittedGroups(MemoryRecord("groups", found, rows, settings, job.seed))

    fits = {"groups": fit(kept, settings)}
    untied = replace(kept, ties=kept.ties.clear())
    if len(kept.ties):
        fits["groups without ties"] = fit(untied, settings)
    tables = []
    if len(hidden):
        fits["one group"] = fit(untied, settings.overridden("groups", {"min": 1, "max": 1}))
        tables += _choice_tables(fits, kept, hidden, options)
        del fits["one group"]
    return pl.concat([*tables, *_answer_tables(fits, data, kept, settings)])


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
    data: Dataset, settings: Settings, hide: float, rng: np.random.Generator
) -> pl.DataFrame:
    names = [column.name.lower() for column in features_of(data, settings).categorical]
    if not names:
        return data.features
    hidden = rng.random((len(data), len(names))) < hide
    column = data.features["feature"].str.to_lowercase().cast(pl.Enum(names), strict=False)
    places = data.features["person"].to_numpy(), column.to_physical().fill_null(0).to_numpy()
    return data.features.filter(column.is_null() | ~pl.Series(hidden[places]))


def _choice_tables(
    fits: dict[str, FittedGroups], kept: Dataset, hidden: pl.DataFrame, options: list[str]
) -> list[pl.DataFrame]:
    def predictor(result: FittedGroups, what: str, new: bool = False) -> Chances:
        def chances(rows: pl.DataFrame) -> Floats:
            named = rows.select("option", person=kept.ids.gather(rows["person"]))
            return result.predict(what, Table.of("choices", "", named), new=new).to_numpy()

        return chances

    tables, past = [], kept.choices
    if len(trials := hidden.drop_nulls("reward")) and past["reward"].is_not_null().any():
        methods = {name: predictor(result, "rewards") for name, result in fits.items()}
        methods |= {f"{key}'s rate": _rate(past, key) for key in ("option", "person")}
        rates = {name: chances(trials) for name, chances in methods.items()}
        truth = trials["reward"].to_numpy()
        scored = {name: measures(np.c_[1 - rate, rate], truth) for name, rate in rates.items()}
        tables.append(score_table("rewards", scored))
    if fits["groups"].run["taste"] == "utility":
        hidden, past = (rows.filter(pl.col("reward").is_null()) for rows in (hidden, past))
    if len(hidden):
        # Where nobody ever repeats a choice, the question is which new option comes next.
        repeats = len(hidden.join(past, on=["person", "option"], how="semi"))
        new = not repeats and len(options) > 20
        methods = {name: predictor(result, "choices", new) for name, result in fits.items()}
        popular = _popularity(past, options)
        methods["popularity"] = _by_popularity(popular, past, new)
        rivals = _rivals(hidden, past, popular)
        scored = {name: _choice_scores(one, hidden, rivals) for name, one in methods.items()}
        tables.append(score_table("new choices" if new else "choices", scored))
    return tables


def _rate(past: pl.DataFrame, key: str) -> Chances:
    """The rate of reward of each option or person, with two trials at the overall rate added."""
    past, count = past.drop_nulls("reward"), pl.col("count")
    hits = (count * pl.col("reward")).sum()
    overall = past.select((hits + 1) / (count.sum() + 2)).item()
    rates = past.group_by(key).agg(rate=(hits + 2 * overall) / (count.sum() + 2))
    return lambda rows: (
        rows[key].replace_strict(rates[key], rates["rate"], default=overall).to_numpy()
    )


def _popularity(past: pl.DataFrame, options: list[str]) -> pl.DataFrame:
    counts = pl.concat(
        [
            past.select("option", "count"),
            pl.DataFrame({"option": options, "count": 1}).cast({"count": pl.Int64}),
        ]
    )
    counts = counts.group_by("option").sum().sort("count", "option", descending=[True, False])
    return counts.select("option", share=pl.col("count") / pl.col("count").sum())


def _by_popularity(popular: pl.DataFrame, past: pl.DataFrame, new: bool) -> Chances:
    tried = (
        past.head(len(past) * new).select("person", "option").unique().join(popular, on="option")
    )
    spent = tried.group_by("person").agg(spent=pl.col("share").sum())

    def chances(rows: pl.DataFrame) -> Floats:
        for known, on in (
            (popular, ["option"]),
            (spent, ["person"]),
            (tried, ["person", "option"]),
        ):
            rows = rows.join(known, on=on, how="left", suffix=" tried", maintain_order="left")
        share = pl.col("share") * pl.col("share tried").is_null()
        return rows.select(share / (1 - pl.col("spent").fill_null(0))).to_series().to_numpy()

    return chances


def _rivals(hidden: pl.DataFrame, past: pl.DataFrame, popular: pl.DataFrame) -> pl.DataFrame:
    """The options among which a method's best guess is sought: popular ones, and a person's own."""
    people = hidden.select("person").unique().sort("person")
    people = people.gather_every(-(-len(people) // _MOST_RANKED_PEOPLE))
    common = people.join(popular.head(_MOST_RANKED_OPTIONS).select("option"), how="cross")
    own = past.select("person", "option").join(people, on="person")
    return pl.concat([common, own]).unique().sort("person", "option")


def _choice_scores(
    chances: Chances, hidden: pl.DataFrame, rivals: pl.DataFrame
) -> dict[str, float]:
    best = pl.col("chance").arg_max()
    ranked = rivals.with_columns(chance=chances(rivals)).group_by("person")
    guesses = ranked.agg(guess=pl.col("option").get(best), chance=pl.col("chance").max())
    cases = hidden.join(guesses, on="person", maintain_order="left")
    right = (cases["guess"] == cases["option"]).to_numpy()
    return _scores(chances(hidden), cases["chance"].to_numpy(), right)


def _scores(of_truth: Floats, confidence: Floats, right: np.ndarray) -> dict[str, float]:
    return {
        "log_loss": log_loss(of_truth),
        "accuracy": float(right.mean()),
        "calibration_error": calibration_error(confidence, right),
    }


def _answer_tables(
    fits: dict[str, FittedGroups], data: Dataset, kept: Dataset, settings: Settings
) -> list[pl.DataFrame]:
    codebook = fits["groups"].stored.codebook
    whole, known = (encode(rows, settings.features, codebook.columns) for rows in (data, kept))
    hidden = (whole.codes >= 0) & (known.codes < 0)
    if not hidden.any():
        return []

    def scored(chances: Callable[[int, np.ndarray], Floats]) -> dict[str, float]:
        parts = []
        for place in np.flatnonzero(hidden.any(axis=0)):
            people = np.flatnonzero(hidden[:, place])
            rows, truth = chances(int(place), people), whole.codes[people, place]
            parts.append((rows[np.arange(len(rows)), truth], rows.max(1), rows.argmax(1) == truth))
        return _scores(*(np.concatenate(part) for part in zip(*parts, strict=True)))

    def by_groups(result: FittedGroups) -> dict[str, float]:
        stored = result.record.people(properties=["groupProbabilities"])["groupProbabilities"]
        memberships = matrix(stored, len(result.stored))

        def chances(place: int, people: np.ndarray) -> Floats:
            name = whole.categorical[place].name
            profile = result.record.links("HAS_PROFILE").filter(end=name)["means"]
            return np.asarray(memberships[people] @ matrix(profile, len(profile[0])))

        return scored(chances)

    def by_frequency(place: int, people: np.ndarray) -> Floats:
        levels = len(whole.categorical[place].values)
        counts = np.bincount(known.codes[:, place] + 1, known.weights, levels + 1)[1:] + 1
        return np.asarray(np.tile(counts / counts.sum(), (len(people), 1)))

    methods = {name: by_groups(result) for name, result in fits.items()}
    return [score_table("answers", methods | {"overall shares": scored(by_frequency)})]
