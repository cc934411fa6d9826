"""The types entered one by one with `label`, and how they stand against the data's own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl

from coterie.core.overruling import OVERRULED_AT
from coterie.core.tables import COLUMNS
from coterie.core.words import listed
from coterie.store.database import Database
from coterie.store.statements import statement

_SCHEMA = {
    "person": pl.String(),
    "value": pl.String(),
    "time": pl.Float64(),
    "overruled": pl.List(pl.String()),
    "picked": pl.String(),
    "earlier_value": pl.List(pl.String()),
    "earlier_time": pl.List(pl.Float64()),
    "earlier_picked": pl.List(pl.String()),
}
_IS_CERTAIN_TYPE = (pl.col("variable").str.to_lowercase() == "type") & pl.col("weight").is_null()


@dataclass(frozen=True)
class Verdicts:
    """`overruled` is what the data said as a verdict was entered. A cleared one has no `value`.

    The `earlier` lists hold the person's verdicts that this one replaced, with "" for none.
    """

    rows: pl.DataFrame

    @classmethod
    def read(cls, database: Database, study: str) -> Self:
        found = database.read(statement("verdicts"), study=study)
        return cls(pl.DataFrame([tuple(row) for row in found], _SCHEMA, orient="row"))

    def among(self, ids: pl.Series) -> Self:
        return type(self)(self.rows.filter(pl.col("person").is_in(ids.implode())))

    def without(self, ids: list[str]) -> Self:
        return type(self)(self.rows.filter(~pl.col("person").is_in(ids)))

    def as_beliefs(self) -> pl.DataFrame:
        beliefs = self.rows.with_columns(variable=pl.lit("type"))
        return beliefs.select(column for column in COLUMNS["beliefs"] if column in beliefs.columns)

    def history(self) -> pl.DataFrame:
        """As beliefs, with the replaced ones too. Each is overruled by the person's next."""
        lists = {name: f"earlier_{name}" for name in ("value", "time", "picked")}
        earlier = self.rows.select("person", **lists).drop_nulls().explode(*lists)
        earlier = earlier.with_columns(pl.col("value", "picked").replace("", None))
        rows = type(self)(pl.concat([earlier, self.rows], how="diagonal")).as_beliefs()
        return rows.with_columns(pl.col("time").shift(-1).over("person").alias(OVERRULED_AT))

    def older_than(self, given: Mapping[str, list[str]]) -> list[str]:
        """The people whom the data have given another type since their verdict."""
        return [
            person
            for person, overruled in self.rows.select("person", "overruled").iter_rows()
            if overruled is not None and given.get(person, overruled) != overruled
        ]

    def clashes(self, given: Mapping[str, list[str]]) -> dict[str, str]:
        """For each verdict that the data contradict, both sides in words."""
        return {
            person: f"{person} (labelled {value or 'unknown'}, given as {listed(given[person])})"
            for person, value in self.rows.select("person", "value").sort("person").iter_rows()
            if any(other.lower() != (value or "").lower() for other in given.get(person, ()))
        }


def certain_types(beliefs: pl.DataFrame) -> dict[str, list[str]]:
    rows = beliefs.filter(_IS_CERTAIN_TYPE).group_by("person").agg(pl.col("value").unique().sort())
    return dict(rows.iter_rows())


def without_overruled(beliefs: pl.DataFrame, verdicts: pl.DataFrame) -> pl.DataFrame:
    """A verdict takes the place of whatever type the data give the person for certain."""
    return beliefs.filter(
        ~(pl.col("person").is_in(verdicts["person"].implode()) & _IS_CERTAIN_TYPE)
    )


def with_verdicts(beliefs: pl.DataFrame, history: pl.DataFrame) -> pl.DataFrame:
    """Both, with the time at which each label was overruled.

    A dated label stands for as long as the verdicts agree, since it says when that became known.
    """
    labels = beliefs.with_row_index().filter(_IS_CERTAIN_TYPE).join(history, on="person")
    value, verdict = (pl.col(name).str.to_lowercase() for name in ("value", "value_right"))
    overruled = labels.filter(pl.col("time").is_null() | value.ne_missing(verdict))
    times = overruled.group_by("index").agg(pl.min("time_right").alias(OVERRULED_AT))
    beliefs = beliefs.with_row_index().join(times, on="index", how="left", maintain_order="left")
    return pl.concat([beliefs.drop("index"), history], how="diagonal")


def sentences(clashes: Mapping[str, str], lost: list[str]) -> Iterator[str]:
    if older := [clashes[person] for person in lost if person in clashes]:
        yield f"Your graph changed after `label`, so its type counts for {listed(older)}."
    gone = set(lost)
    if standing := [clash for person, clash in clashes.items() if person not in gone]:
        yield f"`label` overrules the data for {listed(standing)}."
