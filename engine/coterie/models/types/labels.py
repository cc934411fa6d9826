"""The known types: a column of the people table may hold them, and some words mean unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.findings import Notice, Record
from coterie.core.overruling import cleared
from coterie.core.tables import Kind
from coterie.models.types import timing
from coterie.models.types.schema import TYPE, declared_names
from coterie.settings.types import TypesSettings

_NO_LABEL = (
    *("na", "n/a", "#n/a", "<na>", "nan", "null", ".", "-", "?"),
    *("unknown", "unlabelled", "unlabeled", "missing"),
)
_IS_TYPE = pl.col("variable").str.to_lowercase() == TYPE
_WORD = pl.col("value").str.to_lowercase().str.strip_suffix(".0")
_MOST_LIKELY_TYPES = 30


@dataclass(frozen=True)
class LabelsUnknown(Notice):
    """So many labels were `words` that mean unknown."""

    labels: int
    words: tuple[str, ...]


@dataclass(frozen=True)
class LabelsOverruled(Notice):
    """People whose cell in `column` gave way to another type that they are certain to have."""

    column: str
    people: int
    example: str


def is_unknown(settings: TypesSettings) -> pl.Expr:
    """Which beliefs name no type. A word that is declared as a type is one."""
    declared = {name.lower() for name in declared_names(settings) or ()}
    words = {*_NO_LABEL, *(word.lower() for word in settings.unknown)} - declared
    return _IS_TYPE & _WORD.is_in(sorted(words))


def labelled(data: Dataset, settings: TypesSettings) -> tuple[Dataset, list[Notice]]:
    """The dataset with all its labels, and only those, among the beliefs."""
    if settings.labels:
        features = data.features["feature"].unique().sort()
        if settings.labels.lower() not in features.str.to_lowercase():
            hint = did_you_mean(settings.labels, features)
            raise InputError(f"types.labels names {settings.labels!r}, but nobody has that.{hint}")
    notices = timing.cut_notices(data, settings)
    notices += _notices(timing.until(data, timing.as_of(settings)), settings)
    data = relabelled(data, settings)
    if not declared_names(settings) and len(data.beliefs.filter(_IS_TYPE, _WORD == "-1")):
        types = data.beliefs.filter(_IS_TYPE)["value"].unique().sort().head(20)
        names = ", ".join(f'"{name}"' for name in types)
        raise InputError(
            "The label -1 may be a type, or may mean that the type is unknown. Under [types] in "
            f"model.toml, write either unknown = [-1] or names = [{names}]."
        )
    return data, notices


def data_of(record: Record, kinds: Sequence[Kind], around: Sequence[str] | None = None) -> Dataset:
    """As `Record.data`, with the labels as the run had them."""
    settings = record.settings.types
    wanted: list[Kind] = [*kinds, "features"] if settings.labels else list(kinds)
    return relabelled(record.data(list(dict.fromkeys(wanted)), around), settings)


def likely_columns(data: Dataset, settings: TypesSettings) -> list[str]:
    """Features with a few values, the emptiest first: labels are known for only some people."""
    cells = _as_beliefs(data.features.drop_nulls("value")).filter(~is_unknown(settings))
    counts = cells.group_by("feature").agg(values=_WORD.n_unique(), filled=pl.len())
    values = pl.col("values")
    few = counts.filter(values <= _MOST_LIKELY_TYPES, values < pl.col("filled"))
    return few.sort(values == 1, "filled", "values", "feature")["feature"].to_list()


def _as_beliefs(features: pl.DataFrame) -> pl.DataFrame:
    value = pl.col("value").str.replace(r"^(-?[0-9]+)\.0$", "${1}")
    return features.with_columns(variable=pl.lit(TYPE), value=value)


def _in_column(settings: TypesSettings) -> pl.Expr:
    return pl.col("feature").str.to_lowercase() == (settings.labels or "").lower()


def _cells(data: Dataset, settings: TypesSettings) -> pl.DataFrame:
    """The column of labels as beliefs."""
    cells = data.features.filter(_in_column(settings)) if settings.labels else data.features.clear()
    return _as_beliefs(cells.drop_nulls("value")).select("person", "variable", "value")


def _certain(data: Dataset, settings: TypesSettings) -> pl.DataFrame:
    return data.beliefs.filter(_IS_TYPE, pl.col("weight").is_null(), ~is_unknown(settings))


def relabelled(data: Dataset, settings: TypesSettings) -> Dataset:
    """Also without whatever came after `as_of`."""
    time, beliefs = timing.as_of(settings), data.beliefs
    if len(beliefs):
        data = replace(data, beliefs=beliefs.remove(is_unknown(settings)))
    data = timing.until(data, time)
    if settings.labels:
        unknown = pl.col("person").is_in(cleared(beliefs, time).implode())
        cells = _cells(data, settings).remove(unknown | is_unknown(settings))
        cells = cells.join(_certain(data, settings), on="person", how="anti")
        beliefs = pl.concat([data.beliefs, cells], how="diagonal")
        data = replace(data, beliefs=beliefs, features=data.features.remove(_in_column(settings)))
    return data


def _notices(data: Dataset, settings: TypesSettings) -> Iterator[Notice]:
    cells, unknown = _cells(data, settings), is_unknown(settings)
    words = pl.concat([rows.filter(unknown)["value"] for rows in (data.beliefs, cells)])
    if len(words):
        yield LabelsUnknown(len(words), tuple(words.unique().sort()))
    both = cells.remove(unknown).join(_certain(data, settings), on="person")
    overruled = both.filter(pl.col("value_right").str.to_lowercase() != _WORD)["person"].unique()
    if settings.labels and len(overruled):
        yield LabelsOverruled(settings.labels, len(overruled), data.ids[overruled.sort()[0]])
