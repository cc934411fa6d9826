"""People's features as arrays: categorical codes, tags, numbers and frequency weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.limits import require_memory
from coterie.encoding.answers import (
    NOT_AVAILABLE,
    Choice,
    Survey,
    choose,
    meaning,
    survey_of,
    tally,
)
from coterie.encoding.columns import Column
from coterie.settings.features import FeatureSettings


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

    @classmethod
    def none(cls, people: int) -> "Features":
        codes, numbers = np.zeros((people, 0), np.int16), np.zeros((people, 0))
        starts, tags = np.zeros(people + 1, np.int64), np.zeros(0, np.int32)
        return cls((), {}, codes, starts, tags, numbers, np.ones(people))

    @property
    def categorical(self) -> list[Column]:
        return [column for column in self.columns if column.coded]

    @property
    def numeric(self) -> list[str]:
        return [column.name for column in self.columns if column.numeric]

    @property
    def tags(self) -> list[str]:
        """Where people hold several values of one feature, its tags are named `feature=value`."""
        return [
            name
            for column in self.columns
            if column.kind == "tag"
            for name in [f"{column.name}={value}" for value in column.values] or [column.name]
        ]

    def codes_of(self, kind: str) -> tuple[list[Column], NDArray[np.int16]]:
        """The coded columns of one kind, and their part of `codes`."""
        wanted = [column.kind == kind for column in self.categorical]
        codes = self.codes if all(wanted) else self.codes.compress(wanted, axis=1)
        return [column for column in self.categorical if column.kind == kind], codes

    @property
    def used(self) -> list[str]:
        return [column.name for column in self.columns]


def encode(
    data: Dataset,
    settings: FeatureSettings,
    like: Sequence[Column] | None = None,
    choose: Callable[[Sequence[Survey], FeatureSettings], Choice] = choose,
) -> Features:
    """Encode every feature that is evidence, or just the columns `like` of an earlier run.

    Under `like`, a value which that run never saw is missing.
    """
    if like is not None and not like and settings.weight is None:
        return Features.none(len(data))
    spellings, cells = tally(data, settings)
    left: dict[str, str] = {}
    if like is None:
        like, left = choose([survey_of(spellings, cells)], settings)
    spellings = spellings.filter(~pl.col("declared_missing"))
    measured = [column for column in like if column.numeric]
    numbers = _numbers(len(data), [column.name for column in measured], spellings, cells)
    least, most = np.reshape([column.limits for column in measured], (-1, 2)).T
    numbers[(numbers < least) | (numbers > most)] = np.nan
    return Features(
        tuple(like),
        left,
        _codes(len(data), [column for column in like if column.coded], spellings, cells),
        *_tags(len(data), [column for column in like if column.kind == "tag"], spellings, cells),
        numbers,
        _weights(data, settings.weight, spellings, cells),
    )


def _locate(
    places: pl.DataFrame, spellings: pl.DataFrame, cells: pl.DataFrame, *wanted: str
) -> pl.DataFrame:
    """`person` and the wanted columns, for each cell of a feature (and value) in `places`."""
    on = {"key": pl.col("name").str.to_lowercase()}
    if "value" in places.columns:
        on["answer"] = meaning(pl.col("value"))["answer"]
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
    given = spellings.filter(~NOT_AVAILABLE, key=name.lower())
    if len(wrong := given.filter((pl.col("number") < 0).fill_null(True))):
        raise InputError(
            f"The frequency weights in {name!r} should be numbers from 0 up, "
            f"but one is {wrong['value'].min()!r}."
        )
    return np.nan_to_num(_numbers(len(data), [name], given, cells)[:, 0], nan=1.0)
