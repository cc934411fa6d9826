"""z-Tree's output as tables of games.

The file is tab-separated text, though it is named .xls. Each line begins with the session, the
number of the treatment and the name of a table. After every period, each table is appended under
a header of its own.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from coterie.core.errors import InputError, did_you_mean
from coterie.core.tables import Table
from coterie.core.words import counted
from coterie.files.faults import unreadable
from coterie.files.options import ReadOptions
from coterie.files.otree import Export, Fields, Game, decisions, games_of
from coterie.files.sheet import Sheet
from coterie.files.sources import about, existing
from coterie.files.text import blocks

Row = dict[str, str | None]

_NEEDED = ("period", "subject", "group")
_NUMBER = "treatment"
"""The field that stands for z-Tree's own count of treatments, unless a variable is so called."""


def read_ztree(
    paths: Sequence[Path],
    fields: Fields,
    payoffs: Game | Mapping[str, Game] | None,
    options: ReadOptions,
) -> tuple[list[Table], list[str]]:
    """A table for each file, and notices. Each treatment with the decision begins a new match."""
    options.require_files(paths)
    exports = []
    for path in map(existing, paths):
        with about(path.name), unreadable():
            exports.append(_export(path, fields, options))
    return games_of(exports, fields, payoffs)


def _export(path: Path, fields: Fields, options: ReadOptions) -> Export:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        raise InputError("it is a workbook. Give the .xls file as z-Tree wrote it.")
    treatments: dict[tuple[str, str], list[tuple[int, Row]]] = {}
    for line, key, row in _subjects(path, options):
        treatments.setdefault(key, []).append((line, row))
    if not treatments:
        raise InputError("it has no subjects table. Give the .xls file as z-Tree wrote it.")
    decision = fields.decision.casefold()
    played = {key: rows for key, rows in treatments.items() if decision in rows[0][1]}
    if not played:
        known = dict.fromkeys(name for rows in treatments.values() for name in rows[0][1])
        raise InputError(f"it has no field {fields.decision!r}.{did_you_mean(decision, known)}")
    numbers = [number for _, number in played]
    if absent := [number for number in fields.apps if number not in numbers]:
        hint = did_you_mean(absent[0], numbers)
        raise InputError(f"it has no treatment {absent[0]} with {fields.decision!r}.{hint}")
    played = {key: rows for key, rows in played.items() if key[1] in (fields.apps or numbers)}
    parts = [_decisions(session, rows, fields) for (session, _), rows in played.items()]
    numbers = list(dict.fromkeys(number for _, number in played))
    notices = [f"read it as z-Tree's output, with the games of treatment {', '.join(numbers)}."]
    if practice := sum((part["number"] < 1).sum() for part in parts):
        notices.append(f"left out {counted(int(practice), 'decision')} in practice periods.")
    return Export(path, [part.remove(pl.col("number") < 1) for part in parts], notices)


def _subjects(path: Path, options: ReadOptions) -> Iterator[tuple[int, tuple[str, str], Row]]:
    """Each row of a subjects table: its line, session and treatment, and its period's globals."""
    headers: dict[tuple[str, ...], list[str]] = {}
    shared: dict[tuple[str | None, ...], Row] = {}
    subjects: dict[tuple[str, ...], tuple[int, Row]] = {}
    text = "".join(blocks(path, options.encoding_of(path)))
    # A spreadsheet may have saved it again, with its own separator.
    separator = found[1] if (found := re.search(r"([\t,;])subjects\1", text)) else "\t"
    for number, line in enumerate(re.split(r"\r*\n|\r", text), 1):
        cells = [cell.strip().strip('"') for cell in line.split(separator)]
        if len(cells) < 4 or cells[2] not in ("globals", "subjects"):
            continue
        table, values = tuple(cells[:3]), cells[3:]
        if "Period" in values:
            headers[table] = [name.casefold() for name in values if name]
            continue
        header = headers.get(table, [])
        if len(values) < len(header) or any(values[len(header) :]) or not header:
            raise InputError(
                f"line {number}: expected {len(header)} values as in the header of the "
                f"{cells[2]} table, found {len(values)}."
            )
        row: Row = {n: None if v in ("", "-") else v for n, v in zip(header, values, strict=False)}
        if cells[2] == "globals":
            shared[*cells[:2], row["period"]] = row
        else:  # A restored session writes its last period again.
            subjects.setdefault(tuple(cells), (number, row))
    for (session, treatment, *_), (number, row) in subjects.items():
        of_period = shared.get((session, treatment, row["period"]), {})
        yield number, (session, treatment), {_NUMBER: treatment} | of_period | row


def _decisions(session: str, rows: list[tuple[int, Row]], fields: Fields) -> pl.DataFrame:
    """Subjects are numbered from 1 in every session, so a person is both."""
    known = dict.fromkeys(name for _, row in rows for name in row)
    if lacking := [name for name in _NEEDED if name not in known]:
        raise InputError(f"its subjects table has no {lacking[0].title()}.")
    # Numbered, because a variable may be called line.
    columns = {name: str(place) for place, name in enumerate(known)}
    cells = pl.DataFrame(
        {
            columns[name]: pl.Series([row.get(name) for _, row in rows], dtype=pl.String)
            for name in known
        }
    ).with_columns(
        line=pl.Series([line for line, _ in rows]),
        session=pl.lit(session),
        person=f"{session}-" + pl.col(columns["subject"]),
    )
    columns |= {
        "participant.code": "person",
        "session.code": "session",
        "subsession.round_number": columns["period"],
        "group.id_in_subsession": columns["group"],
    }
    return decisions(Sheet(session, session, cells), columns, fields)
