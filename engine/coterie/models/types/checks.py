"""Rows that the declared schema does not know."""

import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import Table
from coterie.models.types.labels import is_unknown
from coterie.models.types.schema import Schema, declared_names
from coterie.settings import Settings


def check(table: Table, settings: Settings) -> list[tuple[int, str]]:
    """The line and the fault of each belief or relation that names something undeclared.

    A study that declares no types passes: its model.toml may be still to come.
    """
    names = declared_names(settings.types)
    if not names or table.kind not in ("beliefs", "relations"):
        return []
    schema = Schema.with_names(settings.types, names)
    columns = ["variable", "value"] if table.kind == "beliefs" else ["relation"]
    look_up = schema.types_with if table.kind == "beliefs" else schema.relation_number
    rows = table.rows.remove(is_unknown(settings.types)) if table.kind == "beliefs" else table.rows
    faults = []
    for claim in rows.select(columns).unique().iter_rows():
        try:
            look_up(*claim)
        except InputError as error:
            hint = " If it means unknown, write unknown = [-1] under [types]." * (claim[-1] == "-1")
            faults.append((*claim, f"{error}{hint}"))
    known = pl.DataFrame(faults, dict.fromkeys([*columns, "fault"], pl.String), orient="row")
    return table.rows.join(known, on=columns).sort("line").select("line", "fault").rows()
