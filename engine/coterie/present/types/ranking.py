"""Rankings with their reasons."""

import polars as pl

from coterie.models.types.fitted import FittedTypes

# A budget, since each person's reasons take a read of their surroundings.
_MOST_EXPLAINED = 1_000
_MOST_REASONS = 3
_SMALLEST_EFFECT = 0.005  # Anything less would be printed as 0.


def with_reasons(fitted: FittedTypes, ranking: pl.DataFrame, type: str | None) -> pl.DataFrame:
    """With `reasons`: what speaks most for the type, apart from what holds for everyone."""
    reasons: dict[str, list[str]] = {person: [] for person in ranking["person"][:_MOST_EXPLAINED]}
    if reasons:
        rows = fitted.reasons([*reasons], fitted.names[fitted.number_to_rank(type)])
        rows = rows.filter(pl.col("source") != "prior", pl.col("effect") >= _SMALLEST_EFFECT)
        rows = rows.sort(-pl.col("effect").round(9), "source", "name")
        rows = rows.group_by("person").head(_MOST_REASONS)
        for row in rows.iter_rows(named=True):
            detail = row["detail"] and f"({row['detail']})"
            source = row["source"] != "ties" and row["source"]  # The name says that already.
            parts = source, row["name"], detail, f"{row['effect']:+.2f}"
            reasons[row["person"]].append(" ".join(filter(None, parts)))
    column = ["; ".join(reasons[who]) if who in reasons else None for who in ranking["person"]]
    return ranking.with_columns(reasons=pl.Series(column, dtype=pl.String))
