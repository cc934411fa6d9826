"""The driver's values as plain Python."""

import json
from typing import Any

import polars as pl
from neo4j import graph, time
from neo4j.spatial import Point
from neo4j.vector import Vector


def plain(value: Any) -> Any:
    """Nodes and relationships become their properties, and a path the list of its parts."""
    if isinstance(value, dict | graph.Entity):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, graph.Path):
        steps = (part for pair in zip(value, value.nodes[1:], strict=True) for part in pair)
        return plain([value.start_node, *steps])
    if isinstance(value, time.DateTime | time.Date | time.Time):
        return value.to_native()
    if isinstance(value, time.Duration):
        return value.iso_format()
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def as_text(value: Any) -> str | None:
    """A property as a file would hold it. Blank text is no value."""
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value).strip() or None


def as_vector(value: Any) -> str | None:
    """A vector, a point or a list of real numbers as a file would hold it; else None."""
    items = value.to_native() if isinstance(value, Vector) else value
    reals = isinstance(value, list) and value and all(isinstance(item, float) for item in value)
    return json.dumps(list(items)) if reals or isinstance(value, Vector | Point) else None


def column_of(name: str, values: list[Any]) -> pl.Series:
    """A query's column. Maps, and a mix of types, can be held only as text."""
    cells = [plain(value) for value in values]
    lists = all(isinstance(cell, list | None) for cell in cells)
    items = (item for cell in cells for item in cell or ()) if lists else cells
    kinds = {type(item) for item in items if item is not None}
    if kinds == {int, float}:
        return pl.Series(name, cells, pl.List(pl.Float64) if lists else pl.Float64, strict=False)
    if len(kinds) <= 1 and not kinds & {dict, list}:
        return pl.Series(name, cells)
    texts = [
        cell if isinstance(cell, str | None) else json.dumps(cell, default=str, ensure_ascii=False)
        for cell in cells
    ]
    return pl.Series(name, texts, pl.String)
