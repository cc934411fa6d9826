"""Data frames and NetworkX graphs as sheets."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from coterie.files.sheet import Sheet, positions, sheet_of, tidy, unused


def frame_sheet(
    name: str, frame: pl.DataFrame, header: list[str] | None = None, lines: pl.Series | None = None
) -> Sheet:
    """A row's line is its place in the frame, from 1, unless `lines` says otherwise."""
    if lines is None:
        lines = pl.int_range(1, len(frame) + 1, eager=True)
    header = header or frame.columns
    cells = pl.DataFrame(dict(zip(positions(frame.width), map(as_text, frame), strict=True)))
    cells = tidy(cells).insert_column(0, lines.cast(pl.Int64).alias("line"))
    sheet = sheet_of(name, name, header, cells)
    sheet.typed = frozenset(
        name.strip() for name, dtype in zip(header, frame.dtypes, strict=True) if dtype.is_numeric()
    )
    return sheet


def as_text(column: pl.Series) -> pl.Series:
    """7.0 becomes 7, because pandas turns whole ids into floats as soon as one is missing."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        return _texts(column.to_list()).alias(column.name)
    if column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def pandas_sheet(name: str, frame: Any) -> Sheet:
    """Column by column, because polars needs pyarrow to convert a whole frame."""
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for _, column in frame.items():
        values = column.to_numpy()
        if values.dtype.kind in "iufb" and not hasattr(column.dtype, "na_value"):
            columns.append(pl.Series(values, nan_to_null=True))
        else:
            columns.append(_texts(column.astype(object).where(column.notna(), None).tolist()))
    converted = pl.DataFrame(dict(zip(positions(len(columns)), columns, strict=True)))
    return frame_sheet(name, converted, [str(column) for column in frame.columns])


def graph_sheets(name: str, graph: Any) -> list[Sheet]:
    """The edges as ties, and the nodes as people; their attributes are columns."""
    edges, nodes = list(graph.edges(data=True)), list(graph.nodes(data=True))
    ends = {"source": [edge[0] for edge in edges], "target": [edge[1] for edge in edges]}
    ties = _attributed(name, ends, [edge[2] for edge in edges])
    ids = {"person": [node for node, _ in nodes]}
    people = _attributed(f"{name} (people)", ids, [attributes for _, attributes in nodes])
    ties.label, people.label, people.kind = "ties", "people", "people"
    return [people, ties]


def _attributed(name: str, ids: dict[str, list[Any]], rows: list[Mapping[Any, Any]]) -> Sheet:
    columns = {column: _texts(values) for column, values in ids.items()}
    for key in dict.fromkeys(key for row in rows for key in row):
        columns[unused(str(key), list(columns))] = _texts(row.get(key) for row in rows)
    sheet = frame_sheet(name, pl.DataFrame(columns))
    sheet.typed = frozenset(sheet.header)
    return sheet


def _texts(values: Iterable[Any]) -> pl.Series:
    return pl.Series(
        [v if v is None or type(v) is str else _text(v) for v in values], dtype=pl.String
    )


def _text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
