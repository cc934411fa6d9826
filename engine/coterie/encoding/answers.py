"""From the answers that people gave to the columns that are evidence.

A study too large for one machine is surveyed in parts, and the columns chosen from all of them.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import translate
from itertools import combinations

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.limits import require_at_most
from coterie.core.spelling import loosely
from coterie.encoding.columns import Column, classify, natural, ordered, summarise
from coterie.encoding.sampling_weights import sampling_weights
from coterie.settings.features import DESIGN, KINDS, FeatureSettings

NOT_AVAILABLE = pl.col("answer").str.contains(r"^(n/?a|#n/a|nan|null|#.+!|#name\?|[.-]?)$")


@dataclass(frozen=True)
class Survey:
    """`spellings` has each distinct `feature` and `value`, with its `count` and its meaning.

    `several` are the features of which somebody holds more than one value.
    """

    spellings: pl.DataFrame
    several: set[str]


def meaning(value: pl.Expr) -> dict[str, pl.Expr]:
    """`answer` is the same for Yes and yes, and for 1 and 1.0."""
    text = loosely(value)
    number = text.cast(pl.Float64, strict=False)
    number = pl.when(number.is_finite()).then(number)
    answer = pl.coalesce(number.cast(pl.String).str.strip_suffix(".0"), text)
    return {"number": number, "answer": answer}


def tally(data: Dataset, settings: FeatureSettings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The spellings of a `Survey`, and the `person` and `spelling` of each cell.

    `key` is a feature's name in lower case, and `declared_missing` marks a missing code.
    """
    spellings = (
        data.features.group_by("feature", "value")
        .len("count")
        .with_columns(key=pl.col("feature").str.to_lowercase(), **meaning(pl.col("value")))
        .with_row_index("spelling")
    )
    missing = pl.lit(False)
    declared = settings.missing if isinstance(settings.missing, dict) else {"*": settings.missing}
    for pattern, codes in declared.items():
        answers = pl.select(
            meaning(pl.lit(pl.Series(codes, dtype=pl.String)))["answer"]
        ).to_series()
        keys = matching([pattern], set(spellings["key"].unique())) if codes else set()
        if pattern == "*":
            keys -= {name.lower() for name in settings.design().values()}
        missing |= pl.col("key").is_in(list(keys)) & pl.col("answer").is_in(answers.implode())
    on = ["feature", "value"]
    cells = data.features.join(spellings.select(*on, "spelling"), on=on, nulls_equal=True)
    spellings = spellings.with_columns(declared_missing=missing.fill_null(False))
    return spellings, cells.select("person", "spelling")


def survey(data: Dataset, settings: FeatureSettings) -> Survey:
    return survey_of(*tally(data, settings))


def survey_of(spellings: pl.DataFrame, cells: pl.DataFrame) -> Survey:
    answered = spellings.select(~NOT_AVAILABLE & ~pl.col("declared_missing")).to_series()
    cells = cells.filter(answered.gather(cells["spelling"]))
    feature = spellings["key"].rank("dense").cast(pl.Int64).gather(cells["spelling"])
    held = feature * 2**32 + cells["person"]
    if held.n_unique() == len(held):
        return Survey(spellings, set())
    repeated = spellings.select("key", "answer")[cells["spelling"]].with_columns(held=held)
    differing = pl.col("answer").n_unique().over("held") > 1
    return Survey(spellings, set(repeated.filter(held.is_duplicated()).filter(differing)["key"]))


Choice = tuple[list[Column], dict[str, str]]
"""The features that are evidence, and why each other one is not."""


def choose(surveys: Sequence[Survey], settings: FeatureSettings) -> Choice:
    spellings = pl.concat(part.spellings for part in surveys)
    several = set[str]().union(*(part.several for part in surveys))
    names = dict(_usual(spellings, ["key"], "feature").select("key", "feature").iter_rows())
    if names:
        _require_known(settings, names)
    valued = set(spellings.drop_nulls("value")["key"].unique())
    left: dict[str, str] = {}
    if settings.use is not None:
        left |= dict.fromkeys(names.keys() - matching(settings.use, names), "not in features.use")
    left |= dict.fromkeys(matching(settings.ignore, names), "in features.ignore")
    left |= dict.fromkeys(matching(["name"], valued), "people's names")
    left |= {name.lower(): DESIGN[key] for key, name in settings.design().items()}
    answers = answers_of(spellings.filter(~pl.col("key").is_in(list(left))))
    summaries = {summary["key"]: summary for summary in summarise(answers)}
    left = dict.fromkeys(valued - summaries.keys(), "no values") | left
    declared = {
        key: KINDS[setting].name
        for setting, patterns in settings.declared().items()
        for key in matching(patterns, names)
    }
    drawn = set(sampling_weights(answers)) - declared.keys() - matching(settings.use or (), names)
    left |= dict.fromkeys(drawn - left.keys(), "sampling weights")
    kinds = {}
    for key in summaries.keys() - left.keys():
        kind, reason = (declared[key], "") if key in declared else classify(summaries[key])
        if kind:
            kinds[key] = kind
        else:
            left[key] = reason
    coded = [key for key, kind in kinds.items() if (kind, True) in KINDS.values()]
    numeric = list(kinds.keys() - coded)

    columns = [Column(names[key], "tag") for key in names.keys() - valued - left.keys()]
    columns += [Column(names[key], kinds[key]) for key in numeric]
    listed = answers.filter(pl.col("key").is_in(coded))
    for key, seen, spelled in listed.group_by("key").agg("answer", "value").iter_rows():
        values = ordered(dict(zip(seen, spelled, strict=True)), summaries[key]["numbers"] == 1)
        require_at_most(len(values), np.iinfo(np.int16).max, f"values of {names[key]!r}")
        if len(values) == 1:
            left[key] = "only one value"
        else:
            columns.append(Column(names[key], "tag" if key in several else kinds[key], values))
    reasons = {names[key]: reason for key, reason in left.items() if key in names}
    strays = answers.filter(pl.col("key").is_in(numeric) & pl.col("number").is_null())
    for key, value in strays.select("key", "value").iter_rows():
        reasons[f"{names[key]}={value}"] = "no number, so taken as missing"
    columns.sort(key=lambda column: natural(column.name))
    return columns, {name: reasons[name] for name in sorted(reasons, key=natural)}


def answers_of(spellings: pl.DataFrame) -> pl.DataFrame:
    """`key, answer, number`, with the usual spelling as `value`, and the `count`."""
    return _usual(_given(spellings), ["key", "answer", "number"], "value")


def _given(spellings: pl.DataFrame) -> pl.DataFrame:
    """Among codes such as EU and AS, NA is an answer. Anywhere else it is how R writes a blank."""
    code = pl.col("value").str.contains("^[A-Z]{2}$")
    among_codes = (code | NOT_AVAILABLE).all().over("key") & (~NOT_AVAILABLE).any().over("key")
    return spellings.filter(~pl.col("declared_missing")).filter(
        ~NOT_AVAILABLE | (code & among_codes)
    )


def _usual(spellings: pl.DataFrame, same: list[str], spelling: str) -> pl.DataFrame:
    """For each set of rows that are the same, their commonest spelling and their total count."""
    return (
        spellings.group_by(*same, spelling)
        .agg(pl.col("count").sum())
        .sort("count", spelling, descending=[True, False])
        .group_by(same)
        .agg(pl.col(spelling).first(), pl.col("count").sum())
    )


def matching(patterns: Sequence[str], keys: Collection[str]) -> set[str]:
    exact = {pattern.strip().lower() for pattern in patterns}
    wild = [translate(pattern) for pattern in exact if "*" in pattern or "?" in pattern]
    found = {key for key in exact if key in keys}
    return found.union(filter(re.compile("|".join(wild)).match, keys)) if wild else found


def _require_known(settings: FeatureSettings, names: dict[str, str]) -> None:
    named = {
        "use": settings.use or (),
        "ignore": settings.ignore,
        "keep_strays": settings.keep_strays,
        **settings.declared(),
        "missing": tuple(settings.missing) if isinstance(settings.missing, dict) else (),
        **{key: (name,) for key, name in settings.design().items()},
    }
    for setting, patterns in named.items():
        for pattern in patterns:
            if not matching([pattern], names):
                raise InputError(
                    f"features.{setting} names {pattern!r}, but the study has no such feature."
                    + did_you_mean(pattern, sorted(names.values()))
                )
    for (one, first), (other, second) in combinations(settings.declared().items(), 2):
        if both := matching(first, names) & matching(second, names):
            raise InputError(f"{names[min(both)]!r} is in features.{one} and features.{other}.")
