"""Panels: a table of people may have a row for each person and wave.

The column `wave` is stored as a feature like any other. It is the line that the cells share which
tells the wave of each.
"""

from collections.abc import Iterable, Sequence

import polars as pl

WAVE = "wave"


def wave_column(columns: Iterable[str]) -> str | None:
    return next((name for name in columns if name.lower() == WAVE), None)


def with_waves(cells: pl.DataFrame, row: Sequence[str]) -> pl.DataFrame:
    """Rows of features with the `wave` of each. The columns `row` say which share a line."""
    waves = cells.filter(pl.col("feature").str.to_lowercase() == WAVE).unique(row)
    return cells.join(waves.select(*row, wave="value"), on=row, how="left", maintain_order="left")
