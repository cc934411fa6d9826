"""CSV and its relatives. `layout` settles the separator and the header."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl

from coterie.core import limits
from coterie.core.errors import InputError
from coterie.files.formulas import unguarded
from coterie.files.layout import COMMENT, Layout, layout_of
from coterie.files.networks.edge_lists import single_spaced
from coterie.files.options import ReadOptions
from coterie.files.sheet import BLANKS, Sheet, positions, sheet_of, tidy
from coterie.files.text import blocks


def read_delimited(path: Path, options: ReadOptions) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_LINE))
    rest = blocks(path, options.encoding_of(path))
    first = next(rest, "")
    if not first.strip():
        raise InputError("it is empty.")
    text = io.StringIO(first, newline="")
    try:
        layout = layout_of(text, path.name, options)
    except csv.Error as error:
        raise InputError(f"it is no table of text ({error}).") from None
    text.seek(0)
    start = sum(map(len, islice(text, layout.above)))
    texts = (_plain(block, layout) for block in chain([first[start:]], rest))
    body = _Body(texts, layout.separator, layout.header, layout.above + 1)
    header = pl.select(unguarded(pl.lit(pl.Series(layout.header, dtype=pl.String)))).to_series()
    sheet = sheet_of(path.name, path.name, header.to_list(), body.cells())
    sheet.separator = layout.separator
    sheet.faults += body.faults
    sheet.notices += layout.notices
    return sheet


def _plain(block: str, layout: Layout) -> str:
    """With as many lines, so that a bad row keeps its number."""
    if layout.commented and ("#" in block or "%" in block):
        block = COMMENT.sub("", block)
    return single_spaced(block) if layout.separator == " " else block


class _Body:
    """The rows under a header.

    polars is many times faster than the csv module, but pads short rows and cannot tell the line
    of a bad one. So it reads the blocks in which each line is one full row, and csv the others.
    """

    def __init__(self, blocks: Iterator[str], separator: str, header: list[str], line: int) -> None:
        self.blocks, self.separator, self.line = blocks, separator, line
        self.schema = dict.fromkeys(positions(len(header)), pl.String)
        self.named = max(
            (place + 1 for place, name in enumerate(header) if name.strip()), default=0
        )
        self.untidy = set(BLANKS + '"') - {separator, "\n", "\r"}
        self.faults: list[tuple[int, str]] = []

    def cells(self) -> pl.DataFrame:
        parts = []
        for block in self.blocks:
            cells = self._regular(block)
            if cells is None:
                cells, block = self._irregular(block)
            if not block.isascii() or any(mark in block for mark in self.untidy):
                cells = tidy(cells)
            parts.append(
                cells.with_columns(unguarded(pl.col(pl.String))) if "'" in block else cells
            )
        return pl.concat(parts)

    def _regular(self, block: str) -> pl.DataFrame | None:
        quotes = '"' in block
        if (quotes and ' "' in block) or (
            "\r" in block and block.count("\r") > block.count("\r\n")
        ):
            return None
        try:
            cells = pl.read_csv(
                block.encode(), has_header=False, separator=self.separator, schema=self.schema
            )
        except pl.exceptions.PolarsError:
            return None
        separators = block.count(self.separator)
        if quotes:
            within = pl.all().str.count_matches(self.separator, literal=True).sum()
            separators -= sum(cells.select(within).row(0))
        rows = block.count("\n") + (not block.endswith("\n"))
        if len(cells) != rows or separators != rows * (cells.width - 1):
            return None
        self.line += rows
        return cells.insert_column(
            0, pl.int_range(self.line - rows, self.line, eager=True).alias("line")
        )

    def _irregular(self, block: str) -> tuple[pl.DataFrame, str]:
        """The cells and their text, which runs on into the next block if a quoted cell does."""
        taken, ends = [], [0]

        def source() -> Iterator[str]:
            for text in chain([block], self.blocks):
                lines = io.StringIO(text, newline="").readlines()
                taken.append(text)
                ends.append(ends[-1] + len(lines))
                yield from lines

        reader = csv.reader(source(), delimiter=self.separator, skipinitialspace=True, strict=True)
        width, numbers, rows = len(self.schema), [], []
        while block and (not taken or reader.line_num < ends[-1]):
            line = self.line + reader.line_num
            try:
                row = next(reader)
            except csv.Error:
                self.faults.append((line, "a quotation mark is not closed at the end of its cell"))
                continue
            if len(row) != width:
                if not "".join(row).strip():
                    continue
                if len(row) < self.named or "".join(row[width:]).strip():
                    self.faults.append((line, self._ragged(len(row))))
                    continue
                row = (row + [""] * width)[:width]
            numbers.append(line)
            rows.append(row)
        self.line += reader.line_num
        cells = pl.DataFrame(rows, self.schema, orient="row").select(pl.all().replace("", None))
        return cells.insert_column(0, pl.Series("line", numbers, pl.Int64)), "".join(taken)

    def _ragged(self, found: int) -> str:
        remedy = (
            f"put quotation marks around a cell that holds {self.separator!r}"
            if found > self.named
            else f"an empty cell still needs its {self.separator!r}"
        )
        return f"expected {self.named} cells as in the header, found {found}; {remedy}"
