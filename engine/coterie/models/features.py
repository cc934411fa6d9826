"""People's features as arrays: categorical codes, tags, numbers and frequency weights."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import translate

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.dataset import Dataset
from coterie.errors import InputError, did_you_mean
from coterie.limits import require_at_most, require_memory
from coterie.models.columns import Column, ColumnKind, classify, natural, ordered, summarise
from coterie.settings.features import FeatureSettings

_NOT_AVAILABLE = ("na", "n/a", "#n/a", "nan", "null", "#null!", ".", "-")


@dataclass(frozen=True)
class Features:
    """The evidence of n people. `columns` are the features used; `left` says why others are not.

    `codes` (n, F) indexes the values of each of `categorical`, with -1 for missing. Person i
    holds the tags `tag_indices[tag_indptr[i]:tag_indptr[i + 1]]`, in rising order. `numbers`
    (n, G) follows `numeric`, with NaN for missing. `weights` (n,) are frequency weights.
    """

    columns: tuple[Column, ...]
    left: dict[str, str]
    codes: NDArray[np.int16]
    tag_indptr: NDArray[np.int64]
    tag_indices: NDArray[np.int32]
    numbers: NDArray[np.float64]
    weights: NDArray[np.float64]

    @property
    def categorical(self) -> list[Column]:
        return [column for column in self.columns if column.kind == "categorical"]

    @property
    def numeric(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "numeric"]

    @property
    def tags(self) -> list[str]:
        """Where people hold several values of one feature, its tags are named `feature=value`."""
        return [
            name
            for column in self.columns
            if column.kind == "tag"
            for name in [f"{column.name}={value}" for value in column.values] or [column.name]
        ]

    @property
    def used(self) -> list[str]:
        return [column.name for column in self.columns]


def encode(
    data: Dataset, settings: FeatureSettings, like: Sequence[Column] | None = None
) -> Features:
    """Encode every feature that is evidence, or just the columns `like` of an earlier run.

    Under `like`, a value which that run never saw is missing.
    """
    spellings = (
        data.features.group_by("feature", "value")
        .len("count")
        .with_columns(key=pl.col("feature").str.to_lowercase(), **_meaning(pl.col("value")))
    )
    names = dict(_usual(spellings, ["key"], "feature").select("key", "feature").iter_rows())
    if like is None and names:
        _require_known(settings, names)
    valued = set(spellings.drop_nulls("value")["key"].unique())
    spellings = _without_missing(spellings, settings, valued).with_row_index("spelling")
    cells = data.features.join(
        spellings.select("feature", "value", "spelling"), on=["feature", "value"], nulls_equal=True
    ).select("person", "spelling")
    left: dict[str, str] = {}
    if like is None:
        like, left = _choose(spellings, cells, names, valued, settings)

    def of(kind: ColumnKind) -> list[Column]:
        return [column for column in like if column.kind == kind]

    return Features(
        tuple(like),
        left,
        _codes(len(data), of("categorical"), spellings, cells),
        *_tags(len(data), of("tag"), spellings, cells),
        _numbers(len(data), [column.name for column in of("numeric")], spellings, cells),
        _weights(data, settings.weight, spellings, cells),
    )


def _meaning(value: pl.Expr) -> dict[str, pl.Expr]:
    """`answer` is the same for Yes and yes, and for 1 and 1.0."""
    number = value.cast(pl.Float64, strict=False)
    number = pl.when(number.is_finite()).then(number)
    written = number.cast(pl.String).str.strip_suffix(".0")
    return {"number": number, "answer": pl.coalesce(written, value.str.to_lowercase())}


def _usual(spellings: pl.DataFrame, same: list[str], spelling: str) -> pl.DataFrame:
    """For each set of rows that are the same, their commonest spelling and their total count."""
    return (
        spellings.group_by(*same, spelling)
        .agg(pl.col("count").sum())
        .sort("count", spelling, descending=[True, False])
        .group_by(same)
        .agg(pl.col(spelling).first(), pl.col("count").sum())
    )


def _matching(patterns: Sequence[str], keys: Collection[str]) -> set[str]:
    exact = {pattern.strip().lower() for pattern in patterns}
    wild = [translate(pattern) for pattern in exact if "*" in pattern or "?" in pattern]
    found = {key for key in exact if key in keys}
    return found.union(filter(re.compile("|".join(wild)).match, keys)) if wild else found


def _require_known(settings: FeatureSettings, names: dict[str, str]) -> None:
    named = {
        "use": settings.use or (),
        "ignore": settings.ignore,
        "categorical": settings.categorical,
        "numeric": settings.numeric,
        "missing": tuple(settings.missing) if isinstance(settings.missing, dict) else (),
        "weight": (settings.weight,) if settings.weight else (),
    }
    for setting, patterns in named.items():
        for pattern in patterns:
            if not _matching([pattern], names):
                raise InputError(
                    f"features.{setting} names {pattern!r}, but the study has no such feature."
                    + did_you_mean(pattern, sorted(names.values()))
                )
    if both := _matching(settings.categorical, names) & _matching(settings.numeric, names):
        raise InputError(f"{names[min(both)]!r} is in features.categorical and features.numeric.")


def _without_missing(
    spellings: pl.DataFrame, settings: FeatureSettings, valued: set[str]
) -> pl.DataFrame:
    key, answer = pl.col("key"), pl.col("answer")
    # Among codes such as EU and AS, NA is a value. Anywhere else it is how R writes a blank.
    absent = answer.is_in(_NOT_AVAILABLE)
    code = pl.col("value").str.contains("^[A-Z]{2}$")
    missing = absent & ~(code & (code | absent).all().over("key") & (~absent).any().over("key"))
    declared = settings.missing if isinstance(settings.missing, dict) else {"*": settings.missing}
    for pattern, codes in declared.items():
        answers = pl.select(**_meaning(pl.lit(pl.Series(codes, dtype=pl.String))))["answer"]
        keys = _matching([pattern], valued)
        if pattern == "*" and settings.weight:
            keys.discard(settings.weight.lower())
        missing |= key.is_in(list(keys)) & answer.is_in(answers.implode())
    return spellings.filter(
        pl.when(answer.is_null()).then(~key.is_in(list(valued))).otherwise(~missing)
    )


def _choose(
    spellings: pl.DataFrame,
    cells: pl.DataFrame,
    names: dict[str, str],
    valued: set[str],
    settings: FeatureSettings,
) -> tuple[list[Column], dict[str, str]]:
    """The features that are evidence, and why each other one is not."""
    answers = _usual(spellings.drop_nulls("value"), ["key", "answer"], "value")
    answers = answers.with_columns(number=_meaning(pl.col("value"))["number"])
    summaries = {summary["key"]: summary for summary in summarise(answers)}
    wanted = names.keys() if settings.use is None else _matching(settings.use, names)
    left = dict.fromkeys(valued - summaries.keys(), "no values")
    left |= dict.fromkeys(names.keys() - wanted, "not in features.use")
    left |= dict.fromkeys(_matching(settings.ignore, names), "in features.ignore")
    left |= dict.fromkeys(_matching(["name"], valued), "people's names")
    if settings.weight:
        left |= dict.fromkeys(_matching([settings.weight], names), "the frequency weights")
    declared: dict[str, ColumnKind] = dict.fromkeys(_matching(settings.numeric, names), "numeric")
    declared |= dict.fromkeys(_matching(settings.categorical, names), "categorical")

    columns = [Column(names[key], "tag") for key in names.keys() - valued - left.keys()]
    categorical = []
    for key in sorted(summaries.keys() - left.keys()):
        kind, reason = (declared[key], "") if key in declared else classify(summaries[key])
        if kind is None:
            left[key] = reason
        elif kind == "categorical":
            categorical.append(key)
        else:
            _require_numbers(answers, key, summaries[key]["numbers"], names[key])
            columns.append(Column(names[key], kind))
    several = _held_severally(spellings, cells)
    listed = answers.filter(pl.col("key").is_in(categorical)).group_by("key").agg("answer", "value")
    for key, seen, spelled in listed.iter_rows():
        values = ordered(dict(zip(seen, spelled, strict=True)), summaries[key]["numbers"])
        require_at_most(len(values), np.iinfo(np.int16).max, f"values of {names[key]!r}")
        if len(values) == 1:
            left[key] = "only one value"
        else:
            columns.append(Column(names[key], "tag" if key in several else "categorical", values))
    columns.sort(key=lambda column: natural(column.name))
    return columns, {names[key]: left[key] for key in sorted(left, key=natural)}


def _require_numbers(answers: pl.DataFrame, key: str, numbers: bool, name: str) -> None:
    if not numbers:
        text = answers.filter(pl.col("number").is_null(), key=key)["value"].min()
        raise InputError(
            f"The feature {name!r} should hold numbers, but holds {text!r}. "
            "If that stands for no answer, list it in features.missing."
        )


def _held_severally(spellings: pl.DataFrame, cells: pl.DataFrame) -> set[str]:
    """The features of which somebody holds more than one value."""
    spelling = cells["spelling"]
    feature = spellings["key"].rank("dense").cast(pl.Int64).gather(spelling)
    held = feature * 2**32 + cells["person"]
    if held.n_unique() == len(held):
        return set()
    repeated = spellings.select("key", "answer")[spelling].with_columns(held=held)
    differing = pl.col("answer").n_unique().over("held") > 1
    return set(repeated.filter(held.is_duplicated()).filter(differing)["key"].unique())


def _locate(
    places: pl.DataFrame, spellings: pl.DataFrame, cells: pl.DataFrame, *wanted: str
) -> pl.DataFrame:
    """`person` and the wanted columns, for each cell of a feature (and value) in `places`."""
    on = {"key": pl.col("name").str.to_lowercase()}
    if "value" in places.columns:
        on["answer"] = _meaning(pl.col("value"))["answer"]
    found = spellings.join(places.with_columns(**on), on=list(on), nulls_equal=True)
    return cells.join(found.select("spelling", *wanted), on="spelling")


def _values(columns: Sequence[Column]) -> pl.DataFrame:
    """A row for each value of each column; a tag has one row, without a value."""
    rows = [
        (column.name, value, place, code)
        for place, column in enumerate(columns)
        for code, value in enumerate(column.values or [None])
    ]
    schema = {"name": pl.String, "value": pl.String, "place": pl.Int32, "code": pl.Int16}
    return pl.DataFrame(rows, schema, orient="row")


def _codes(
    people: int, columns: Sequence[Column], spellings: pl.DataFrame, cells: pl.DataFrame
) -> NDArray[np.int16]:
    require_memory(2 * people * len(columns), "The categorical features")
    codes = np.full((people, len(columns)), -1, np.int16)
    found = _locate(_values(columns), spellings, cells, "place", "code")
    person, place, code = (found[name].to_numpy() for name in ("person", "place", "code"))
    codes[person, place] = code
    # A newcomer who gives two answers to one question has given none.
    clash = codes[person, place] != code
    codes[person[clash], place[clash]] = -1
    return codes


def _tags(
    people: int, columns: Sequence[Column], spellings: pl.DataFrame, cells: pl.DataFrame
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    found = _locate(_values(columns).with_row_index("tag"), spellings, cells, "tag")
    held = (
        (found["person"].cast(pl.Int64) * 2**32 + found["tag"]).sort().unique(maintain_order=True)
    )
    person, tag = np.divmod(held.to_numpy(), 2**32)
    return np.searchsorted(person, np.arange(people + 1)).astype(np.int64), tag.astype(np.int32)


def _numbers(
    people: int, names: Sequence[str], spellings: pl.DataFrame, cells: pl.DataFrame
) -> NDArray[np.float64]:
    """Someone with several numbers for one feature gets their mean."""
    require_memory(8 * people * len(names), "The numeric features")
    places = pl.DataFrame({"name": names}, {"name": pl.String}).with_row_index("place")
    found = _locate(places, spellings.drop_nulls("number"), cells, "place", "number")
    found = found.sort("number")  # so that sums do not depend on the order of rows
    cell = found["person"].to_numpy().astype(np.int64) * len(names) + found["place"].to_numpy()
    size = people * len(names)
    with np.errstate(invalid="ignore"):
        means = np.bincount(cell, found["number"].to_numpy(), size) / np.bincount(cell, None, size)
    return means.reshape(people, len(names))


def _weights(
    data: Dataset, name: str | None, spellings: pl.DataFrame, cells: pl.DataFrame
) -> NDArray[np.float64]:
    """Someone without a weight counts once."""
    if name is None:
        return np.ones(len(data))
    given = spellings.filter(key=name.lower())
    if len(wrong := given.filter((pl.col("number") < 0).fill_null(True))):
        raise InputError(
            f"The frequency weights in {name!r} should be numbers from 0 up, "
            f"but one is {wrong['value'].min()!r}."
        )
    return np.nan_to_num(_numbers(len(data), [name], given, cells)[:, 0], nan=1.0)
