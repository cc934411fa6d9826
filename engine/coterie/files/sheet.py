"""A table as text cells under a header, whichever format it came in."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from coterie.core.tables import Kind
from coterie.core.words import listed
from coterie.files.faults import on_lines
from coterie.files.headers import ROW_NAMES, Row
from coterie.files.surveys.two_rows import joined

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
BLANKS = " \t\n\r\v\f\0\u0085\u2002\u2003\u2009\u200b\u2028\u2029\u3000\ufeff"


@dataclass
class Sheet:
    """`cells` has `line`, then a text column for each name in `header`; an empty cell is null.

    `label` is what may tell the kind: the name of the file or the sheet. `typed` names the
    columns in which a program wrote the numbers, so that a point is a decimal point.
    `kind` is set where the format settles it. `repeated` has the names that several columns had,
    `former_ids` the ids of a graph's nodes that gave way to names, and `rated` says that the
    rewards are ratings.
    """

    name: str
    label: str
    cells: pl.DataFrame
    separator: str | None = None
    typed: frozenset[str] = frozenset()
    faults: list[tuple[int, str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    kind: Kind | None = None
    repeated: frozenset[str] = frozenset()
    former_ids: pl.Series | None = None
    rated: bool = False

    @property
    def header(self) -> list[str]:
        return self.cells.columns[1:]

    def leave_out(self, rows: pl.Expr, why: str) -> None:
        rows = rows.fill_null(False)
        if len(lines := self.cells.select(pl.col("line").filter(rows))["line"]):
            self.notices.append(f"left out {on_lines(lines)}: {why}.")
            self.cells = self.cells.filter(~rows)


def tidy(cells: pl.DataFrame) -> pl.DataFrame:
    """Text that looks the same becomes the same, without its surrounding spaces; or null."""
    text = cell = pl.col(pl.String)
    ascii_only = cells.select((cell.str.len_bytes() == cell.str.len_chars()).all())
    if not all(column.all() for column in ascii_only):
        text = text.str.replace_many(["\u00a0", "\u202f"], [" ", " "]).str.normalize("NFC")
    cells = cells.with_columns(text.str.strip_chars(BLANKS))
    return cells.with_columns(pl.when(cell != "").then(cell))


def positions(width: int) -> list[str]:
    """What columns are called until they have their header."""
    return [f"column {place + 1}" for place in range(width)]


def sheet_of(name: str, label: str, header: Row, cells: pl.DataFrame) -> Sheet:
    """From `line` and tidy cells under their `positions`. Rows that hold no data are left out."""
    given = tidy(pl.Series(header, dtype=pl.String).to_frame()).to_series().to_list()
    if given and all(cells.null_count().row(0)[1:]):
        cells = cells.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
    sheet = Sheet(name, label, cells)
    if len(cells) and (both := joined(given, cells.row(0)[1:])):
        given = both
        sheet.leave_out(pl.col("line") == cells["line"][0], "the header's second row")
    names = dict(zip(positions(len(given)), given, strict=True))
    named = {place: name for place, name in names.items() if name}
    if len(named) > 1:
        again = [pl.col(place) == name for place, name in list(named.items())[:8]]
        sheet.leave_out(pl.all_horizontal(again), "the header again")
    if _ends_with_totals(sheet.cells):
        sheet.leave_out(pl.col("line") == pl.col("line").last(), "the totals")
    first = next((place for place in names if place in named or sheet.cells[place].count()), None)
    for place in [place for place in names if place not in named]:
        stray = sheet.cells.select("line", place).drop_nulls()
        if place == first:
            named = {place: ROW_NAMES} | named
            continue
        sheet.faults += [(n, f"{cell[:60]!r} is under no header") for n, cell in stray.iter_rows()]
        sheet.cells = sheet.cells.drop(place)
    _name_columns(sheet, named)
    return sheet


def _name_columns(sheet: Sheet, named: dict[str, str]) -> None:
    """A repeated name gets a number, unless its column only repeats the cells as well."""
    cells, taken = sheet.cells, {"line", *named.values()}
    columns, namesakes, numbered = {"line": cells["line"]}, defaultdict[str, list[str]](list), []
    for place, name in named.items():
        earlier = namesakes[name.casefold()]
        if any(columns[other].equals(cells[place]) for other in earlier):
            sheet.notices.append(f"left out a second column called {name!r}, which is the same.")
            continue
        if earlier:
            sheet.repeated |= {earlier[0]}
            numbered.append(name := unused(f"{name} ({len(earlier) + 1})", taken))
        elif name == "line":
            name = unused(name, taken)
        earlier.append(name)
        columns[name] = cells[place]
    sheet.cells = pl.DataFrame(columns)
    if numbered:
        sheet.notices.append(f"numbered the columns that repeat a name: {listed(numbered)}.")


def is_total(name: str) -> bool:
    return bool(_TOTAL.fullmatch(name))


def numbers_the_rows(column: pl.Series) -> bool:
    """Whether the cells count up from 0 or 1."""
    numbers = column.cast(pl.Float64, strict=False).sort()
    steps = numbers.diff().drop_nulls()
    return not numbers.has_nulls() and numbers.first() in (0, 1) and (steps == 1).all()


def unused(name: str, taken: Sequence[str] | set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _ends_with_totals(cells: pl.DataFrame) -> bool:
    """Somebody may be called Total, so one of the row's numbers must add up."""
    last = cells.tail(1).drop("line").to_dicts()
    filled = [place for row in last for place, cell in row.items() if cell]
    if len(cells) < 3 or not filled or not is_total(last[0][filled[0]]):
        return False
    numbers = cells.select(pl.col(filled).str.replace(",", ".").cast(pl.Float64, strict=False))
    return any(n[-1] and math.isclose(n[:-1].sum(), n[-1], rel_tol=1e-4) for n in numbers)
