"""Tables of estimates and tests, each kept on the Run node as one list for each column.

The column `odds_ratio` of the table `covariates` is the property `covariatesOddsRatio`. A list
cannot hold a null, so that is NaN among numbers and empty among text. Groups are given by their
place, since their names can change.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

GROUP_COLUMNS = ("group", "assigned", "source", "target")
"""The columns that hold groups."""

_TYPES: dict[str, pl.DataType] = {"text": pl.String(), "real": pl.Float64(), "whole": pl.Int64()}
_BLANKS: dict[str, Any] = {"text": "", "real": float("nan"), "whole": -1}


def _property(table: str, column: str) -> str:
    return table + column.title().replace("_", "")


def table_properties(tables: Mapping[str, pl.DataFrame]) -> dict[str, list[Any]]:
    """`tableColumns` lists each `table column kind`."""
    run: dict[str, list[Any]] = {}
    for table, rows in tables.items():
        for column in rows:
            dtype = column.dtype
            kind = "real" if dtype.is_float() else "whole" if dtype.is_integer() else "text"
            run.setdefault("tableColumns", []).append(f"{table} {column.name} {kind}")
            values = column.cast(_TYPES[kind]).fill_null(_BLANKS[kind])
            run[_property(table, column.name)] = values.to_list()
    return run


def stored_tables(run: Mapping[str, Any], names: Sequence[str]) -> dict[str, pl.DataFrame]:
    """With the groups under today's `names`, and nulls again."""
    tables: dict[str, list[pl.Series]] = {}
    for table, name, kind in map(str.split, run.get("tableColumns", ())):
        column = pl.Series(name, run[_property(table, name)], _TYPES[kind])
        column = column.replace(_BLANKS[kind], None)
        if name in GROUP_COLUMNS:
            column = pl.Series(name, names, pl.String).gather(column)
        tables.setdefault(table, []).append(column)
    return {table: pl.DataFrame(columns) for table, columns in tables.items()}
