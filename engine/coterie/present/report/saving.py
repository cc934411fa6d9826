"""A figure's numbers, as a file that a link in the page holds."""

import base64

import polars as pl

from coterie.files.formulas import guarded
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import Bars, Chart, Label, Matrix

_ROW = pl.Schema(
    dict.fromkeys(("chart", "person", "row", "detail", "column"), pl.String)
    | dict.fromkeys(("value", "low", "high"), pl.Float64)
)

Row = tuple[str | float | None, ...]


def csv_address(figure: Figure) -> str | None:
    """None for a figure without numbers. The byte order mark tells Excel that this is UTF-8."""
    rows = figure.rows
    if rows is None:
        rows = pl.DataFrame(
            [r for chart in figure.charts for r in _rows(chart)], _ROW, orient="row"
        )
        rows = rows.fill_nan(None).select(column for column in rows if column.count())
    if rows.is_empty():
        return None
    header = pl.DataFrame({"name": rows.columns}).select(guarded(pl.col("name")))["name"]
    rows = rows.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))
    rows = rows.with_columns(guarded(pl.col(pl.String)))
    text = rows.rename(dict(zip(rows.columns, header, strict=True))).write_csv(include_bom=True)
    return "data:text/csv;base64," + base64.b64encode(text.encode()).decode()


def _rows(chart: Chart) -> list[Row]:
    """One for each bar or cell. Other charts leave it to their figure to give its `rows`."""
    title = _text(chart.title)
    if isinstance(chart, Bars):
        columns = [_text(column) for column in chart.columns] or [None]
        return [
            (title, row.label.person, row.label.text, _text(row.detail), column, *bar.numbers)
            for row in chart.rows
            for column, bar in zip(columns, row.bars, strict=True)
        ]
    if isinstance(chart, Matrix):
        return [
            (title, row.person, row.text, cell.detail, column.text, cell.value, None, None)
            for row, cells in zip(chart.rows, chart.cells, strict=True)
            for column, cell in zip(chart.columns, cells, strict=True)
            if cell
        ]
    return []


def _text(label: Label | None) -> str | None:
    return label.text if label else None
