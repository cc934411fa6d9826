"""Which kind of table a sheet is, which column is which, and which are a tool's own."""

import shlex
from typing import NamedTuple

import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import Kind
from coterie.core.waves import WAVE, wave_column
from coterie.files import ratings
from coterie.files.headers import (
    REQUIRED,
    ROW_NAMES,
    choose_kind,
    find_column,
    fitting,
    kinds_named,
    match,
    require_columns,
    spellings,
)
from coterie.files.networks import ties
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet, numbers_the_rows
from coterie.files.surveys import tools
from coterie.files.surveys.visits import visit_columns

_ROW_NAMES = (ROW_NAMES, "Unnamed: 0", "...1")
"""As R and pandas write them, and as pandas and readr read them back."""


class Columns(NamedTuple):
    """`found` has the sheet's name for each of the kind's columns. `header` has all its names."""

    kind: Kind
    found: dict[str, str]
    header: list[str]
    bookkeeping: list[str]


def settle(sheet: Sheet, stated: Kind | None, options: ReadOptions) -> Columns:
    """Also takes the bookkeeping of a survey tool out of the sheet."""
    if options.columns.get("person") == "line" and "line" not in spellings(sheet.header):
        sheet.cells = sheet.cells.with_columns(line_=pl.col("line").cast(pl.String))
    _name_waves(sheet, options)
    writers = tools.tools_of(sheet)
    header, spelled = sheet.header, spellings(sheet.header)
    mapped = tools.id_columns(header, writers) | _stated(options.named_columns, spelled)
    said = stated or next(iter(kinds_named(sheet.label)), options.kind)
    mapped = _implied(sheet, said, mapped) | mapped
    kind = stated or choose_kind(sheet.label, header, mapped, options.kind)
    found = match(kind, spelled, mapped)
    require_columns(kind, header, found, REQUIRED[kind])
    for ours, theirs in found.items():
        if theirs in sheet.repeated and ours not in mapped:
            first, second = (shlex.quote(name) for name in (theirs, f"{theirs} (2)"))
            raise InputError(
                f"two columns are called {theirs!r}. Say --column {ours}={first} for the first, "
                f"or --column {ours}={second} for the second."
            )
    # Beside ties, choices and games, other tools' columns may be what the user compares by.
    writers = [tool for tool in writers if kind == "people" or tool is tools.QUALTRICS]
    later = [find_column(options.match_by or "", spelled), *visit_columns(header)]
    bookkeeping = tools.strip(sheet, writers, found.values(), later)
    if kind == "ties":
        found = ties.settled(sheet, found, options)
    elif kind == "choices":
        found = ratings.settled(sheet, found, options)
    return Columns(kind, found, header, bookkeeping)


def _name_waves(sheet: Sheet, options: ReadOptions) -> None:
    """A panel's waves are stored as the feature `wave`, whatever the file calls them."""
    theirs = WAVE in options.columns and find_column(options.columns[WAVE], spellings(sheet.header))
    if not theirs or theirs == (other := wave_column(sheet.header)):
        return
    if other:
        raise InputError(f"--column wave names {theirs!r}, but there is a column {other!r} too.")
    sheet.cells = sheet.cells.rename({theirs: WAVE})


def _stated(mapped: dict[str, str], spelled: dict[str, str]) -> dict[str, str]:
    """Without the names that are meant for other files."""
    return {k: v for k, v in mapped.items() if find_column(v, spelled)}


def _implied(sheet: Sheet, said: Kind | None, mapped: dict[str, str]) -> dict[str, str]:
    """Columns that stand in for absent ones: row names for people, two ends for a choice."""
    fits = fitting(sheet.header, mapped)
    if said == "choices" and "choices" not in fits and "ties" in fits:
        ends = match("ties", spellings(sheet.header), mapped)
        amounts = {"count": ends["weight"]} if "weight" in ends else {}
        return {"person": ends["source"], "option": ends["target"], **amounts}
    first, *others = sheet.header or [""]
    if fits or said not in (None, "people") or first not in _ROW_NAMES:
        return {}
    names = sheet.cells[first]
    if names.has_nulls() or not names.is_unique().all():
        return {}
    if numbers_the_rows(names):
        # They may number ties or choices, or people whose ids are in another column.
        columns = (sheet.cells[name] for name in others)
        ids = (column for column in columns if not column.str.contains(r"\d[.,]\d").any())
        most = max((column.n_unique() for column in ids), default=0)
        if most == len(names) or (not said and len(others) <= 3):
            return {}
    sheet.notices.append("took the names of the rows as the people's ids.")
    return {"person": first}
