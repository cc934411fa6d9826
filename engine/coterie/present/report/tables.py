"""A section that is just a titled table, with an estimate and its interval in each row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from coterie.present import words
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import Axis, Bar, Label, Table, TableRow, holding
from coterie.present.report.marks import BLUE
from coterie.present.report.names import Names

_MOST_ROWS = 30
_PEOPLE = ("person", "source", "target")


def table(
    title: str,
    says: str,
    rows: pl.DataFrame,
    estimate: str | None = None,
    *,
    text: Callable[[float], str] = words.number,
    axis: Axis | None = None,
    names: Names | None = None,
    labels: Mapping[str, Label] | None = None,
    notes: Sequence[str] = (),
    command: str = "",
) -> Figure:
    """The first rows of a frame, under its columns' names. The figure saves all of them as CSV.

    estimate: the column to draw as a bar, within the columns `low` and `high` if there are such.
    text: words the estimate and the ends of its interval.
    names: with these, the columns `person`, `source` and `target` show names and open cards.
    labels: marks for the cells that hold a type or a group, by its name.
    notes: a remark for each row, in small print beside its first cell.
    """
    drawn = (estimate, "low", "high") if estimate else ()
    columns = [column for column in rows.columns if column not in drawn]

    def cell(column: str, value: Any) -> Label:
        if value is None:
            return Label("")
        if names and column in _PEOPLE:
            return names.label(value)
        return (labels or {}).get(value) or Label(_worded(value))

    shown = []
    for place, row in enumerate(rows.head(_MOST_ROWS).fill_nan(None).iter_rows(named=True)):
        cells = [cell(column, row[column]) for column in columns]
        if notes:
            cells[0] = replace(cells[0], note=notes[place])
        bar = None
        if estimate and row[estimate] is not None:
            mark = next((label.mark for label in cells if label.mark), BLUE)
            bar = Bar(row[estimate], text(row[estimate]), row.get("low"), row.get("high"), mark)
        shown.append(TableRow(cells, bar))
    span = axis or holding(row.bar for row in shown if row.bar)
    headings = [column.replace("_", " ") for column in (*columns, *drawn[:1])]
    chart = Table(headings, shown, span if estimate else None, text)
    if len(shown) < len(rows):
        says += f" Shown are the first {len(shown)} of {len(rows):,} rows; the CSV has them all."
    return Figure(title, says, [chart], wide=len(columns) > 3, command=command, rows=rows)


def _worded(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return words.number(value)
    return f"{value:,}" if isinstance(value, int) else str(value)
