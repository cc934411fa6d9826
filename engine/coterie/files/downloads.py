"""Exports are cumulative, so two downloads of one database hold many of the same games."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import Table
from coterie.core.words import counted

# oTree names an export after its app and the day, as in prisoner_2026-03-02.csv.
_APP_IN_NAME = re.compile(r"(.+)[_-]\d{4}-\d\d-\d\d")
_DECISION = ("session", "person", "number")
_GAME = ("person", "time")


@dataclass(frozen=True)
class _Part:
    rows: pl.DataFrame
    file: int
    app: tuple[str, int, int] | None
    """What the file's name says, with the part's place among the file's parts and their count."""
    number: int


def numbered_parts(
    exports: Sequence[tuple[Path, Sequence[pl.DataFrame]]], notices: list[str]
) -> pl.DataFrame:
    """All decisions with their `file` and `part`. Downloads of one app make one part."""
    parts: list[_Part] = []
    for file, (path, frames) in enumerate(exports):
        named = _APP_IN_NAME.match(path.name)
        for place, rows in enumerate(frames):
            part = _Part(rows, file, (named[1], place, len(frames)) if named else None, len(parts))
            taken = {other.number for other in parts if other.file == file}
            same = (p.number for p in parts if p.number not in taken and _same_app(p, part))
            parts.append(replace(part, number=next(same, part.number)))
    every = pl.concat(part.rows.with_columns(file=part.file, part=part.number) for part in parts)
    if all(part.number == place for place, part in enumerate(parts)):
        return every
    rows = _once_each(every)
    again = every["decision"].count() - rows["decision"].count()
    notices.append(f"Several downloads hold {counted(again, 'decision')} again. Each counts once.")
    return rows


def _same_app(earlier: _Part, later: _Part) -> bool:
    """Successive apps have the same people and rounds too, but not the same decisions."""
    first, second = (part.rows.drop_nulls("decision") for part in (earlier, later))
    both = first.join(second, on=_DECISION)
    if both.is_empty():
        return False
    if earlier.app and later.app:
        if earlier.app == later.app:
            return True
        if len(both) == len(first) == len(second) and earlier.app[0] != later.app[0]:
            return False
    return bool((both["decision"] == both["decision_right"]).all())


def _once_each(rows: pl.DataFrame) -> pl.DataFrame:
    """The last download to have a decision is believed, and the first that agrees keeps it."""
    key, file = ("part", *_DECISION), pl.col("file")
    content = pl.struct(pl.exclude("file", "line"))
    rows = rows.filter(file == file.min().over(content))
    decided = file.filter(pl.col("decision").is_not_null()).max()
    return rows.filter(file == pl.coalesce(decided, file.min()).over(key))


def without_stored(table: Table, stored: Sequence[Table], notices: list[str]) -> Table:
    """The games that the study does not have from another download."""
    rows = table.rows
    for old in stored:
        both = rows.join(old.rows, on=_GAME)
        differ = pl.any_horizontal(pl.col(c) != pl.col(f"{c}_right") for c in ("move", "partner"))
        if len(clashes := both.filter(differ)):
            # Each export counts its rounds from 1, so the two histories would interleave.
            raise InputError(
                f"{clashes['person'][0]!r} already has games from {old.name}, and {table.name} has "
                "other moves for the same rounds. For successive apps, name all their files in one "
                "command, in the order of play, with --replace. For a corrected export, say "
                "--instead-of with the old file."
            )
        if len(both):
            rows = rows.join(old.rows, on=_GAME, how="anti", maintain_order="left")
            notices.append(
                f"{table.name}: left out {counted(len(both), 'game')} stored from {old.name}."
            )
    return replace(table, rows=rows)
