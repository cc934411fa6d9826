"""Excel workbooks, with a table on each sheet."""

import io
import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from coterie.core.errors import InputError
from coterie.core.words import listed
from coterie.files.faults import damaged
from coterie.files.frames import as_text
from coterie.files.headers import ROWS_SEARCHED, find_header, kinds_named
from coterie.files.networks.edge_lists import header_for
from coterie.files.networks.matrices import names_its_rows
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet, positions, sheet_of, tidy
from coterie.files.text import require_room


def read_workbook(path: Path, options: ReadOptions) -> list[Sheet]:
    """Sheets of notes are left out, as long as some other sheet holds a table."""
    with damaged("xlsx", fastexcel.FastExcelError, zipfile.BadZipFile):
        book = fastexcel.read_excel(_with_errors_as_text(path))
        hidden = [n for n in book.sheet_names if book.load_sheet(n, n_rows=0).visible != "visible"]
        shown = [name for name in book.sheet_names if name not in hidden]
        grids = {name: grid for name in shown if len(grid := _grid(book, name))}
    if not grids:
        but = f", but for the hidden sheets {listed(hidden)}. Unhide those to read" * bool(hidden)
        raise InputError(f"it is empty{but}.")
    found = {
        name: find_header(grid.head(ROWS_SEARCHED).rows(), options.named_columns)
        for name, grid in grids.items()
    }
    tables = [
        name
        for name, (place, score) in found.items()
        if score[0] or kinds_named(name) or _holds_a_matrix(grids[name], place)
    ]
    sheets = []
    for name in tables or list(grids)[:1]:
        grid, place = grids[name], found[name][0]
        label = name if kinds_named(name) or len(tables) > 1 else path.name
        header, notices = grid.row(place), []
        if options.no_header and not found[name][1][0]:
            names, said = header_for(grid[place:].head(ROWS_SEARCHED).rows(), label, options)
            header, place, notices = tuple(names), place - 1, [said]
        cells = grid.with_row_index("line", 1).cast({"line": pl.Int64})[place + 1 :]
        sheet = sheet_of(f"{path.name} ({name})", label, header, cells)
        sheet.notices += notices
        sheet.typed = frozenset(sheet.header)
        sheets.append(sheet)
    if others := [name for name in grids if tables and name not in tables]:
        sheets[0].notices.append(f"found no table on the other sheets: {', '.join(others)}.")
    if hidden:
        sheets[0].notices.append(f"left out the hidden sheets: {listed(hidden)}.")
    return sheets


def _holds_a_matrix(grid: pl.DataFrame, header: int) -> bool:
    filled = (column for column in grid[header + 1 :] if column.count())
    return names_its_rows(grid.row(header), next(filled, pl.Series(dtype=pl.String)))


def _with_errors_as_text(path: Path) -> bytes:
    """fastexcel reads #DIV/0! as an empty cell, and an empty weight makes a guess a fact."""
    with zipfile.ZipFile(path) as book:
        require_room(path.name, sum(part.file_size for part in book.infolist()), per_byte=10)
        parts = {name: book.read(name) for name in book.namelist()}
    mended = io.BytesIO()
    with zipfile.ZipFile(mended, "w") as book:
        for name, part in parts.items():
            cells = "worksheets/" in name
            book.writestr(name, part.replace(b' t="e"', b' t="str"') if cells else part)
    return mended.getvalue()


def _grid(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Every row from the first. Numbers are read twice, because as text 1e-12 is rounded to 0."""
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = {}
    for place, text, number in zip(positions(texts.width), texts, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns[place] = as_text(number).zip_with(rounded, text)
    return tidy(pl.DataFrame(columns))
