"""Numbers as people write them. The decimal mark is settled here, once for a whole file."""

import polars as pl

from coterie.core.errors import InputError
from coterie.files.options import DecimalMark
from coterie.files.sheet import Sheet

NUMERALS = r"^[\d.,．， '’()+−–eE-]+$"
"""What a cell must match to be a number in any spelling."""

_GROUPED = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def plain(text: pl.Series) -> pl.Series:
    """The number as a program writes it; null for anything else, nan and inf included."""
    number = text.cast(pl.Float64, strict=False)
    return number.set(~number.is_finite(), None)


def respelled(text: pl.Series, mark: DecimalMark) -> pl.Series:
    """Without thousands marks, and with a plain minus and a decimal point; null if no number."""
    thousands = r"[, '’]" if mark == "." else r"[. '’]"
    text = text.str.normalize("NFKC").str.replace("^[−–]", "-")
    text = text.str.replace(r"^(?:\(([0-9].*)\)|([0-9].*)-)$", "-${1}${2}")
    grouped = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({thousands}\d{{3}})+([{mark}]\d*)?$")
    text = text.str.replace_all(thousands, "").zip_with(grouped, text)
    if mark == ",":
        text = text.str.replace_many([".", ","], ["?", "."])
    return text.set(plain(text).is_null(), None)


def settle_mark(sheet: Sheet, cells: pl.DataFrame, stated: DecimalMark | None) -> DecimalMark:
    """The mark under which most of these cells (their `text` and `column`) are numbers.

    1,234 and 1.234 are numbers under both, so the other cells decide. If none does, the usual mark
    for the separator is taken, provided that it is the one which the cells hold.
    """
    usual: DecimalMark = "," if sheet.separator == ";" else "."
    other: DecimalMark = "." if usual == "," else ","
    text = pl.col("text")
    if stated or not cells["text"].str.contains(other, literal=True).any():
        return stated or usual
    cells = cells.filter(text.str.contains("[.,]") & text.str.contains(NUMERALS))
    cells = cells.filter(~as_written(sheet, cells)).unique("text", maintain_order=True)
    votes = {mark: respelled(cells["text"], mark).count() for mark in (usual, other)}
    if votes[usual] != votes[other]:
        return usual if votes[usual] > votes[other] else other
    doubts = cells.filter(text.str.contains(_GROUPED) & text.str.contains(other, literal=True))
    if len(doubts):
        cell, column = doubts.select("text", "column").row(0)
        line = sheet.cells["line"].filter(sheet.cells[column] == cell)[0]
        raise InputError(
            f"on line {line}, {column} is {cell!r}, in which {other!r} may mark decimals or "
            "thousands. Name the decimal mark with --decimal . or --decimal ,"
        )
    return usual


def as_written(sheet: Sheet, cells: pl.DataFrame) -> pl.Series:
    """Which cells a program wrote as numbers, so that no decimal mark applies to them."""
    return cells["column"].is_in(list(sheet.typed)) & plain(cells["text"]).is_not_null()


def numbers(text: pl.Series, mark: DecimalMark, typed: bool) -> pl.Series:
    """Null where a cell is empty or holds no finite number."""
    swapped = mark == "," and not typed
    read = plain(text.str.replace_many([".", ","], ["?", "."]) if swapped else text)
    if read.count() < text.count():
        others = (read.is_null() & text.str.contains(NUMERALS)).arg_true()
        read.scatter(others, plain(respelled(text[others], mark)))
    return read
