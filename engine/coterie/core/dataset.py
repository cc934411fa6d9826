"""All that a study knows, with people numbered: what a model is given."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.errors import InputError
from coterie.core.reads import with_extra_columns
from coterie.core.tables import COLUMNS, KINDS, PERSON_COLUMNS, Kind, Table
from coterie.core.waves import wave_column, with_waves

ROW_KINDS: tuple[Kind, ...] = KINDS[1:]
"""The kinds that a dataset keeps. A people table's cells are among its features."""


@dataclass(frozen=True)
class Dataset:
    """`ids` is sorted, and a person's number is their place in it.

    Each frame has the columns of `tables.COLUMNS`, with people as Int32 numbers. `games` keeps
    its files' other columns as text, and so do the kinds for which `Reads` asks that. `games` is
    in the order of the files and their lines. In the other frames the order means nothing, and no
    result may depend on it. In `features` a row with no value is a tag, and each filled cell of a
    people table is a row. Among its extra columns is each cell's `wave`, if there are waves. In
    `choices`, an option that was offered and not chosen has a `count` of 0.
    """

    ids: pl.Series
    features: pl.DataFrame
    beliefs: pl.DataFrame
    relations: pl.DataFrame
    ties: pl.DataFrame
    choices: pl.DataFrame
    games: pl.DataFrame

    def __post_init__(self) -> None:
        if "chosen" in self.choices.columns and self.choices["chosen"].count():
            count = pl.when(~pl.col("chosen")).then(0).otherwise("count").alias("count")
            object.__setattr__(self, "choices", self.choices.with_columns(count))

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, ids: pl.Series, frames: Mapping[Kind, pl.DataFrame]) -> "Dataset":
        """From numbered frames; a kind or a column that is left out is empty."""
        return cls(ids, **{kind: _completed(kind, frames.get(kind)) for kind in ROW_KINDS})

    @classmethod
    def from_tables(cls, tables: Iterable[Table], reads: Sequence[Kind] = ()) -> "Dataset":
        """With every kind of row. `reads` matters only if it asks for extra columns."""
        tables, whole = list(tables), with_extra_columns(reads)
        ids = pl.concat([pl.Series("id", [], pl.String), *(t.people() for t in tables)])
        ids = ids.unique().sort()
        parts: dict[Kind, list[pl.DataFrame]] = {}
        for table in tables:
            kind, rows = table.kind, table.rows
            if kind == "people":
                kind, rows = "features", cells(table)
                if kind in whole and wave_column(table.other_columns):
                    rows = with_waves(rows, ["line"])
            rows = rows.drop("line") if kind in whole else rows.select(*COLUMNS[kind])
            parts.setdefault(kind, []).append(rows)
        numbered = pl.Enum(ids)
        frames = {
            kind: pl.concat(rows, how="diagonal").with_columns(
                pl.col(PERSON_COLUMNS[kind]).cast(numbered).to_physical().cast(pl.Int32)
            )
            for kind, rows in parts.items()
        }
        return cls.of(ids, frames)

    def numbers(self, ids: Sequence[str] | pl.Series) -> NDArray[np.int32]:
        """The numbers of these people, who must all be in the dataset."""
        # A question asks for one person many times, and Polars would wake its threads for each.
        if len(ids) == 1:
            place = bisect_left(self.ids, ids[0])
            if place < len(self) and self.ids[place] == ids[0]:
                return np.array([place], np.int32)
        wanted = pl.Series(ids, dtype=pl.String)
        places, found = places_in(self.ids, wanted)
        if not found.all():
            raise InputError(f"Nobody has the id {wanted.filter(~found)[0]!r}.")
        return np.asarray(places, dtype=np.int32)

    def around(self, ids: Sequence[str]) -> "Dataset":
        """Only the rows that name one of these people, and the people whom those rows name."""
        centre = self.numbers(ids)
        inside = pl.repeat(False, len(self), eager=True).scatter(centre, True)
        kept = {}
        for kind, rows in self.frames.items():
            touching = (inside.gather(rows[column]) for column in PERSON_COLUMNS[kind])
            kept[kind] = rows.filter(pl.any_horizontal(touching))
        return self.part(centre, kept)

    def part(self, people: NDArray[np.int32], frames: Mapping[Kind, pl.DataFrame]) -> "Dataset":
        """Some of this dataset's rows, with these people and those whom the rows name."""
        inside = np.zeros(len(self), np.bool_)
        inside[people] = True
        for kind, rows in frames.items():
            for column in PERSON_COLUMNS[kind]:
                named = rows[column]
                inside[(named.drop_nulls() if named.has_nulls() else named).to_numpy()] = True
        old, new = np.flatnonzero(inside), np.empty(len(self), np.int32)
        new[old] = np.arange(len(old))
        return Dataset.of(self.ids[old], _with_people(frames, pl.Series(new).gather))

    def among(self, inside: pl.Series) -> "Dataset":
        """Without the people for whom `inside` is false, and without the rows that name them."""
        if inside.all():
            return self
        frames = {
            kind: rows.filter(
                *(inside.gather(rows[c]).fill_null(True) for c in PERSON_COLUMNS[kind])
            )
            for kind, rows in self.frames.items()
        }
        return self.part(inside.arg_true().cast(pl.Int32).to_numpy(), frames)

    def only(self, *kinds: Kind) -> "Dataset":
        return Dataset.of(self.ids, {kind: getattr(self, kind) for kind in kinds})

    def joined(self, other: "Dataset") -> "Dataset":
        """The people and the rows of both."""
        ids = pl.concat([self.ids, other.ids]).unique().sort()
        parts: dict[Kind, list[pl.DataFrame]] = {}
        for data in (self, other):
            new = ids.search_sorted(data.ids).cast(pl.Int32)
            for kind, rows in _with_people(data.frames, new.gather).items():
                parts.setdefault(kind, []).append(rows)
        return Dataset.of(ids, {k: pl.concat(rows, how="diagonal") for k, rows in parts.items()})

    @property
    def frames(self) -> dict[Kind, pl.DataFrame]:
        """Those that have rows."""
        return {kind: rows for kind in ROW_KINDS if len(rows := getattr(self, kind))}


def _with_people(
    frames: Mapping[Kind, pl.DataFrame], number: Callable[[pl.Series], pl.Series]
) -> dict[Kind, pl.DataFrame]:
    return {
        kind: pl.DataFrame(
            [number(c).alias(c.name) if c.name in PERSON_COLUMNS[kind] else c for c in rows]
        )
        for kind, rows in frames.items()
    }


def places_in(ids: pl.Series, wanted: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Where each wanted id stands among sorted ones, and whether it is there at all."""
    places = ids.search_sorted(wanted)
    return places, (ids.gather(places, null_on_oob=True) == wanted).fill_null(False)


def cells(people: Table) -> pl.DataFrame:
    """A people table's filled cells as rows of `line, person, feature, value`."""
    # Numbered first, as a survey may well have a column called "feature" or "value".
    names = pl.Series("feature", people.other_columns, pl.String)
    rows = people.rows.rename({name: str(place) for place, name in enumerate(names)})
    long = rows.unpivot(index=["line", "person"]).drop_nulls("value")
    feature = names.gather(long["variable"].cast(pl.Int64))
    return long.select("line", "person", feature, pl.col("value").cast(pl.String))


@cache
def _no_rows(kind: Kind) -> pl.DataFrame:
    return pl.DataFrame(schema=COLUMNS[kind] | dict.fromkeys(PERSON_COLUMNS[kind], pl.Int32()))


def _completed(kind: Kind, rows: pl.DataFrame | None) -> pl.DataFrame:
    if rows is None:
        return _no_rows(kind)
    absent = {name: dtype for name, dtype in COLUMNS[kind].items() if name not in rows.columns}
    blanks = [pl.lit(None, dtype).alias(name) for name, dtype in absent.items()]
    return rows.with_columns(blanks) if blanks else rows
