"""Adjacency matrices: people by people, or people by the events or things that they chose."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import Kind
from coterie.core.words import counted, listed
from coterie.files.headers import ROW_NAMES, Row, fitting, kinds_named, squashed
from coterie.files.numbers import NUMERALS
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet, is_total, numbers_the_rows

_NO_TIE = r"(?i)^([0.,]+(e\+0+)?|-|–|n/?a|nan|no|false)$"
_TICK = r"(?i)^(1([.,]0+)?(e\+0+)?|x|yes|true|✓)$"


def unfolded(sheets: Sequence[Sheet], stated: Kind | None, options: ReadOptions) -> list[Sheet]:
    """Each matrix as a sheet of people and one of ties or choices. Other sheets stay as they are.

    Where a workbook has several matrices, each sheet's name is a kind of tie.
    """
    parts = []
    for sheet in sheets:
        said = stated or next(iter(kinds_named(sheet.label)), options.kind)
        parts.append(_unfolded(sheet, said, options))
    matrices = [part[1] for part in parts if len(part) > 1 and part[1].kind == "ties"]
    for ties in matrices if len(matrices) > 1 else ():
        ties.cells = ties.cells.with_columns(kind=pl.lit(ties.label))
    return [sheet for part in parts for sheet in part]


def names_its_rows(header: Row, first_column: pl.Series) -> bool:
    """Whether most rows have a column of their name, as in a matrix of people by people."""
    columns, rows = [name for name in header if name], first_column.drop_nulls()
    return len(rows) <= 2 * len(columns) and len(_own_columns(columns, rows)) >= max(
        2, 0.8 * len(rows)
    )


def _own_columns(columns: Sequence[str], rows: pl.Series) -> dict[str, str]:
    """The row of each column that has one. R turns 7 into X7, and Ann Lee into Ann.Lee."""
    spelled = {squashed(before + row): row for before in ("x", "") for row in rows}
    exact = set(rows)
    found = {name: name if name in exact else spelled.get(squashed(name)) for name in columns}
    return {name: row for name, row in found.items() if row}


def _unfolded(sheet: Sheet, said: Kind | None, options: ReadOptions) -> list[Sheet]:
    header, fits = sheet.header, fitting(sheet.header, options.named_columns)
    if sheet.kind or said not in (None, "ties", "choices") or len(header) < 3:
        return [sheet]
    if fits.keys() - {"people"} or (fits and "person" in options.named_columns and not said):
        return [sheet]
    columns = [name for name in header[1:] if not is_total(name)]
    rows = sheet.cells[header[0]]
    if said != "choices" and names_its_rows(columns, rows):
        own = _own_columns(columns, rows.drop_nulls())
        # Respondents 1 to 20 may have answered questions 1 to 20.
        if not said and fits and not _even_diagonal(sheet, rows, own):
            return [sheet]
        if not said and (others := [name for name in columns if name not in own]):
            raise InputError(
                f"{sheet.name}: it looks like a matrix of ties, but no row is called "
                f"{listed(map(repr, others), 4)}. If every column is a person, say --as ties. "
                "If the columns are features, say --as people."
            )
        return _listed(sheet, rows, {name: own.get(name, name) for name in columns}, "ties")
    if not fits and (columns_only := _unlabelled(sheet)):
        return _listed(sheet, pl.Series(columns_only), {c: c for c in columns_only}, "ties")
    # Under a filled corner, the header is more often that of a table which lacks a column.
    if header[0] != ROW_NAMES and not (said and _all_match(sheet, columns, f"{_NO_TIE}|{_TICK}")):
        return [sheet]
    if said and _all_match(sheet, columns, f"{_NO_TIE}|{_TICK}|{NUMERALS}"):
        if said == "ties" and (both := set(columns) & set(rows)):
            raise InputError(
                f"{sheet.name}: {min(both)!r} is both a row and a column, though most are not. "
                "If the columns are events or things, say --as choices."
            )
        return _listed(sheet, rows, {name: name for name in columns}, said)
    if not fits and _all_match(sheet, columns, "^[01]$|^[xX]$"):
        raise InputError(
            f"{sheet.name}: it is a matrix of 0s and 1s whose columns are not its rows. Say "
            "--as choices if they are events or things that people chose, --as ties if they are "
            "other people, or --as people if they are features."
        )
    return [sheet]


def _unlabelled(sheet: Sheet) -> list[str]:
    """The people of a square matrix whose rows have no names, or only their numbers."""
    numbered = sheet.header[0] == ROW_NAMES and numbers_the_rows(sheet.cells[ROW_NAMES])
    names = sheet.header[numbered:]
    if len(names) != len(sheet.cells) or len(names) < 3 or sheet.repeated:
        return []
    even = _even_diagonal(sheet, pl.Series(names), {name: name for name in names})
    return names if even and _all_match(sheet, names, f"{_NO_TIE}|{NUMERALS}") else []


def _even_diagonal(sheet: Sheet, rows: pl.Series, own: dict[str, str]) -> bool:
    place = {row: place for place, row in enumerate(rows)}
    return len({sheet.cells[name][place[row]] for name, row in own.items()}) == 1


def _all_match(sheet: Sheet, columns: Sequence[str], pattern: str) -> bool:
    cells = (sheet.cells[name].unique() for name in columns)
    return bool(columns) and all(column.str.contains(pattern).all() for column in cells)


def _listed(sheet: Sheet, rows: pl.Series, columns: dict[str, str], kind: Kind) -> list[Sheet]:
    """`columns` has the person or option that each column stands for."""
    twice = [*sheet.repeated, *rows.drop_nulls().filter(rows.drop_nulls().is_duplicated())]
    if twice:
        raise InputError(f"{sheet.name}: two rows or columns are called {min(twice)!r}.")
    cell, ends = pl.col("cell"), pl.DataFrame({"line": sheet.cells["line"], "row": rows})
    filled = pl.concat(
        ends.with_columns(column=pl.lit(end), cell=sheet.cells[name]).filter(
            ~cell.str.contains(_NO_TIE)
        )
        for name, end in columns.items()
    ).sort("line", maintain_order=True)
    filled = filled.with_columns(cell.str.replace(_TICK, "1"))
    shape = f"{counted(len(rows), 'row')} and {counted(len(columns), 'column')}"
    notice, everyone = f"read it as a matrix of {kind}, with {shape}", rows
    if kind == "ties":
        everyone = pl.concat([rows, pl.Series(list(columns.values()))])
        mirrored = filled.select(row="column", column="row", cell=cell)
        if filled.join(mirrored, on=mirrored.columns, how="anti").is_empty() and len(filled):
            pair = pl.struct(
                a=pl.min_horizontal("row", "column"), b=pl.max_horizontal("row", "column")
            )
            filled = filled.filter(pair.is_first_distinct())
            notice += "; it is symmetric, so each pair has one tie"
    names = ("source", "target", "weight") if kind == "ties" else ("person", "option", "count")
    filled.columns = ["line", *names]
    if (filled[names[2]] == "1").all():
        filled = filled.drop(names[2])
    people = everyone.drop_nulls().unique(maintain_order=True).to_frame("person")
    people = people.with_row_index("line", 1).cast({"line": pl.Int64})
    typed = frozenset(names if sheet.typed else ())
    notices = [*sheet.notices, f"{notice}."]
    return [
        Sheet(f"{sheet.name} (people)", "people", people, kind="people"),
        replace(sheet, cells=filled, kind=kind, typed=typed, notices=notices),
    ]
