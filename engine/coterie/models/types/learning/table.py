"""The `learned` table, and the names under which a run keeps what it learned."""

import polars as pl

from coterie.core.findings import Record

SIGNALS = "typeSignals"
TIE_LINKS = "TIES_TO"
FEATURE_LINKS = "POINTS_TO"

_COLUMNS = {
    "evidence": pl.String(),
    "name": pl.String(),
    "value": pl.String(),
    "type": pl.String(),
    "factor": pl.Float64(),
}


def learned_table(record: Record) -> pl.DataFrame:
    """Each row says that its evidence makes `type` so many times likelier.

    For a tie, `name` is its kind, `type` the source's type and `value` the target's.
    """
    run = record.run
    if not run.get("learned"):
        return pl.DataFrame(schema=_COLUMNS)
    shares = {"evidence": "share", "name": None, "value": None}
    tables = [pl.DataFrame(shares | {"type": run["types"], "factor": run["learnedShares"]})]
    if run["learnedKinds"]:
        ties = record.links(TIE_LINKS).sort("kind", "start", "end")
        tables.append(
            ties.select(
                evidence=pl.lit("tie"), name="kind", value="end", type="start", factor="factor"
            )
        )
    if run["featureNames"]:
        features = record.links(FEATURE_LINKS)
        features = features.sort("factor", "start", "value", "end", descending=[True, *[False] * 3])
        tables.append(
            features.select(
                evidence=pl.lit("feature"), name="start", value="value", type="end", factor="factor"
            )
        )
    return pl.concat(table.cast(pl.Schema(_COLUMNS)) for table in tables)
