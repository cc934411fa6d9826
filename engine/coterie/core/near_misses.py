"""Ids and options stay as they are written, so those that may be slips are named."""

from collections.abc import Iterator, Sequence

import polars as pl

from coterie.core.printable import printable
from coterie.core.spelling import loosely
from coterie.core.tables import Table
from coterie.core.words import listed

# How a spreadsheet saves a long number once it has dropped the last digits.
_ROUNDED = r"^[0-9]([.,][0-9]+)?E\+[0-9]{2}$"
# Among names without any of these, each is its own key.
_CHANGED_BY_KEY = r"[^ -@\[-~]|  |^0.|[.,]0*$"
_LONGEST_SHOWN = 60


def names_in(tables: Sequence[Table]) -> dict[str, pl.Series]:
    """The distinct ids of "people" and names of "options"."""
    found = {
        "people": [table.people() for table in tables],
        "options": [table.rows["option"].unique() for table in tables if table.kind == "choices"],
    }
    return {what: pl.concat(parts).unique() for what, parts in found.items() if parts}


def within(tables: Sequence[Table]) -> Iterator[str]:
    """Notices about the names in these tables."""
    for what, names in names_in(tables).items():
        yield from _notice(what, _alike(names))
        if len(rounded := names.filter(names.str.contains(_ROUNDED))):
            yield (
                f"A spreadsheet seems to have rounded long numbers, so each of these may stand for "
                f"several {what}: {listed(map(repr, rounded.sort()))}. Export the column as text."
            )


def across(what: str, given: pl.Series, stored: pl.Series) -> Iterator[str]:
    """A notice about given names that resemble other stored ones."""
    groups = _alike(stored)
    is_given = pl.col("name").is_in(given.implode())
    yield from _notice(what, groups.filter((is_given.any() & ~is_given.all()).over("key")))


def _alike(names: pl.Series) -> pl.DataFrame:
    """Names that differ only in letter case, spacing, or the zeros around a whole number."""
    if not names.str.contains(_CHANGED_BY_KEY).any():
        names = names.clear()
    key = loosely(pl.col("name")).str.replace_all("  +", " ").str.replace(r"(\.0+|,0)$", "")
    keyed = names.to_frame("name").with_columns(key=key.str.strip_chars_start("0"))
    return keyed.filter(pl.col("key").is_duplicated())


def _notice(what: str, groups: pl.DataFrame) -> Iterator[str]:
    if len(groups):
        shown = "'" + pl.col("name").str.head(_LONGEST_SHOWN) + "'"
        each = groups.sort("key", "name").group_by("key", maintain_order=True)
        alike = each.agg(name=shown.str.join(" and "))["name"]
        yield f"These look alike, but are different {what}: {printable(listed(alike))}."
