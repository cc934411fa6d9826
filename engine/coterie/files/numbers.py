"""Numbers as people write them. The decimal mark is settled here, once for a whole file."""

from collections.abc import Sequence

import polars as pl

from coterie.errors import InputError
from coterie.files.options import DecimalMark
from coterie.files.sheet import Sheet

_MARKS: tuple[DecimalMark, ...] = (".", ",")
_GROUPED = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def plain(text: pl.Expr) -> pl.Expr:
    """The number as a program writes it; null for anything else, nan and inf included."""
    number = text.cast(pl.Float64, strict=False)
    return pl.when(number.is_finite()).then(number)


def respelled(text: pl.Expr, mark: DecimalMark) -> pl.Expr:
    """Without thousands marks, and with a plain minus and a decimal point."""
    thousands = r"[, '’]" if mark == "." else r"[. '’]"
    text = text.str.normalize("NFKC").str.replace("^[−–]", "-")
    text = text.str.replace(r"^\(([0-9].*)\)$", "-${1}").str.replace(r"^([0-9].*)-$", "-${1}")
    grouped = text.str.contains(
        rf"^[+-]?[1-9][0-9]{{0,2}}({thousands}[0-9]{{3}})+([{mark}][0-9]*)?$"
    )
    text = pl.when(grouped).then(text.str.replace_all(thousands, "")).otherwise(text)
    return (
        text if mark == "." else pl.when(~text.str.contains(r"\.")).then(text.str.replace(",", "."))
    )


def settle_mark(
    sheet: Sheet, columns: Sequence[pl.Series], stated: DecimalMark | None
) -> DecimalMark:
    """The mark under which most of these cells, in columns of numbers, make sense.

    1,234 and 1.234 make sense under both, so the other cells decide. If none does, the usual mark
    for the separator is taken, provided that it is the one which the cells hold.
    """
    if stated:
        return stated
    usual: DecimalMark = "," if sheet.separator == ";" else "."
    other: DecimalMark = "." if usual == "," else ","
    if not any(column.str.contains(other, literal=True).any() for column in columns):
        return usual
    text = pl.col("text")
    cells = pl.concat([c.to_frame("text").with_columns(column=pl.lit(c.name)) for c in columns])
    cells = cells.filter(~(pl.col("column").is_in(list(sheet.typed)) & plain(text).is_not_null()))
    cells = cells.filter(text.str.contains("[.,]")).unique("text", maintain_order=True)
    votes = {m: cells.select(plain(respelled(text, m)).count()).item() for m in _MARKS}
    if votes[usual] != votes[other]:
        return usual if votes[usual] > votes[other] else other
    doubts = cells.filter(text.str.contains(_GROUPED) & text.str.contains(other, literal=True))
    if len(doubts):
        cell, column = doubts.row(0)
        line = sheet.cells.filter(pl.col(column) == cell)["line"][0]
        raise InputError(
            f"on line {line}, {column} is {cell!r}, which may be {cell.replace(',', '.')} or "
            f"{cell.replace(other, '')}. Name the decimal mark with --decimal . or --decimal ,"
        )
    return usual


def numbers(text: pl.Series, mark: DecimalMark, typed: bool) -> pl.Series:
    """Null where a cell is empty or holds no finite number."""
    cell = pl.col("text")
    cells = text.to_frame("text")
    easy = plain(cell)
    if mark == "," and not typed:
        easy = pl.when(~cell.str.contains(".", literal=True)).then(
            plain(cell.str.replace(",", ".", literal=True))
        )
    read = cells.select(easy).to_series()
    if len(others := (read.is_null() & text.is_not_null()).arg_true()):
        read.scatter(others, cells[others].select(plain(respelled(cell, mark))).to_series())
    return read.alias(text.name)
