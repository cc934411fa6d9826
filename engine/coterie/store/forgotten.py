"""Keeping out people whom a study was told to forget, without keeping their ids."""

import hashlib
import logging
import secrets
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from coterie.core.tables import PERSON_COLUMNS, Table
from coterie.store.state import State

log = logging.getLogger("coterie")


def remembering(id: str, state: State) -> dict[str, object]:
    """The study's properties once it has this id among the forgotten."""
    salt = state.study.get("salt") or secrets.token_hex(16)
    forgotten = {*state.study.get("forgotten", ()), _disguised(id, salt)}
    return {"salt": salt, "forgotten": sorted(forgotten)}


def forgotten_among(ids: pl.Series, state: State) -> list[str]:
    if not (forgotten := set(state.study.get("forgotten", ()))):
        return []
    return [id for id in ids if _disguised(id, state.study["salt"]) in forgotten]


def without_forgotten(
    table: Table, state: State, tell: Callable[[str], None] = log.warning
) -> Table:
    if "forgotten" not in state.study or not (gone := forgotten_among(table.people(), state)):
        return table
    tell(f"{table.name}: left out {len(gone)} whom this study was told to forget.")
    rows = table.rows
    if table.kind == "games":
        rows = rows.with_columns(pl.when(~pl.col("partner").is_in(gone)).then("partner"))
    named = pl.any_horizontal(pl.col(PERSON_COLUMNS[table.kind]).is_in(gone).fill_null(False))
    return replace(table, rows=rows.filter(~named))


def _disguised(id: str, salt: str) -> str:
    return hashlib.sha256(f"{salt}:{id}".encode()).hexdigest()
