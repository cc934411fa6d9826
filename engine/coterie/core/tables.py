"""The seven kinds of input table, as they are once read and checked."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import polars as pl

Kind = Literal["people", "features", "beliefs", "relations", "ties", "choices", "games"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_TEXT, _REAL, _WHOLE = pl.String(), pl.Float64(), pl.Int64()
PAYOFFS = ("reward", "sucker", "temptation", "punishment")

COLUMNS: dict[Kind, dict[str, pl.DataType]] = {
    "people": {"person": _TEXT},
    "features": {"person": _TEXT, "feature": _TEXT, "value": _TEXT},
    "beliefs": {
        "person": _TEXT,
        "variable": _TEXT,
        "value": _TEXT,
        "weight": _REAL,
        "time": _REAL,
        "picked": _TEXT,
    },
    "relations": {"source": _TEXT, "target": _TEXT, "relation": _TEXT, "weight": _REAL},
    "ties": {"source": _TEXT, "target": _TEXT, "kind": _TEXT, "weight": _REAL, "time": _REAL},
    "choices": {
        "person": _TEXT,
        "option": _TEXT,
        "reward": pl.Boolean(),
        "count": _WHOLE,
        "time": _REAL,
        "task": _TEXT,
        "chosen": pl.Boolean(),
    },
    "games": {
        "person": _TEXT,
        "move": _TEXT,
        "partner_move": _TEXT,
        "partner": _TEXT,
        "time": _REAL,
        "match": _WHOLE,
        "round": _WHOLE,
        **dict.fromkeys(PAYOFFS, _REAL),
    },
}
"""Moves are "C" or "D". A time is the number given, or for a date the seconds since 1970 UTC.

To declare another optional column, add it here and nowhere else.
"""

# Never edited: stored digests cover these columns whether or not a file fills them.
_FORMAT_1_COLUMNS: dict[Kind, tuple[str, ...]] = {
    "people": ("person",),
    "features": ("person", "feature", "value"),
    "beliefs": ("person", "variable", "value", "weight"),
    "relations": ("source", "target", "relation", "weight"),
    "ties": ("source", "target", "kind", "weight"),
    "choices": ("person", "option", "reward", "count", "time"),
    "games": ("person", "move", "partner_move", "partner", "time", "match", "round", *PAYOFFS),
}

PERSON_COLUMNS: dict[Kind, tuple[str, ...]] = {
    "people": ("person",),
    "features": ("person",),
    "beliefs": ("person",),
    "relations": ("source", "target"),
    "ties": ("source", "target"),
    "choices": ("person",),
    "games": ("person", "partner"),
}

DEFAULT_TIE_KIND = "tie"


def later_columns(kind: Kind) -> list[str]:
    """The columns that were declared after format 1."""
    return [column for column in COLUMNS[kind] if column not in _FORMAT_1_COLUMNS[kind]]


@dataclass(frozen=True)
class Table:
    """The rows of one file, sheet or data frame.

    `rows` has `line` (Int64, the row's place in the file), every column of `COLUMNS[kind]`
    (null where the file is silent, but a tie always has a kind), then the file's other columns
    as text. No other column is called `line`. `name` is the file's name without its folder,
    and `path` is where the file was found; a data frame has none.
    """

    kind: Kind
    name: str
    rows: pl.DataFrame
    path: str | None = None

    @classmethod
    def of(cls, kind: Kind, name: str, rows: pl.DataFrame, path: str | None = None) -> "Table":
        """From valid rows, which may lack `line` and the optional columns."""
        if "line" not in rows.columns:
            rows = rows.with_row_index("line", offset=2)
        known = {"line": _WHOLE, **COLUMNS[kind]}
        rows = rows.with_columns(pl.lit(None).alias(c) for c in known if c not in rows.columns)
        rows = rows.select(
            *(pl.col(column).cast(dtype) for column, dtype in known.items()),
            pl.exclude(*known).cast(_TEXT),
        )
        if kind == "ties":
            rows = rows.with_columns(pl.col("kind").fill_null(DEFAULT_TIE_KIND))
        return cls(kind, name, rows, path)

    @property
    def other_columns(self) -> list[str]:
        return [c for c in self.rows.columns if c != "line" and c not in COLUMNS[self.kind]]

    @property
    def later_filled(self) -> list[str]:
        """The columns declared after format 1 that hold anything."""
        return [column for column in later_columns(self.kind) if self.rows[column].count()]

    def people(self) -> pl.Series:
        """Everyone whom the table names, once each."""
        return self._people

    @cached_property
    def _people(self) -> pl.Series:
        named = (self.rows[column].alias("id") for column in PERSON_COLUMNS[self.kind])
        return pl.concat(named).unique().drop_nulls()

    def digest(self) -> str:
        """Equal for equal content, however the file was saved and whichever release reads it."""
        columns = [*_FORMAT_1_COLUMNS[self.kind], *self.later_filled, *self.other_columns]
        rows = pl.DataFrame([self.rows[column] for column in columns])
        digest = hashlib.sha256(self.kind.encode())
        for part in rows.iter_slices(500_000):
            digest.update(part.write_csv().encode())
        return digest.hexdigest()
