"""Labels that a verdict has overruled. They are kept, because they held until it was entered.

Where there are verdicts, the store gives beliefs the column `OVERRULED_AT`, and a verdict that
clears a label is a row without a value. Whoever reads beliefs takes those `in_force`.
"""

import polars as pl

OVERRULED_AT = "overruled_at"


def in_force(beliefs: pl.DataFrame, time: float | None = None) -> pl.DataFrame:
    """Without the rows that were overruled by this time, or by now."""
    if OVERRULED_AT not in beliefs.columns:
        return beliefs
    overruled = pl.col(OVERRULED_AT) <= (float("inf") if time is None else time)
    return beliefs.remove(overruled | pl.col("value").is_null()).drop(OVERRULED_AT)


def cleared(beliefs: pl.DataFrame, time: float | None = None) -> pl.Series:
    """The people whose label a verdict had cleared by then."""
    by_then = pl.col("time") <= (float("inf") if time is None else time)
    return beliefs.filter(pl.col("value").is_null(), by_then)["person"]
