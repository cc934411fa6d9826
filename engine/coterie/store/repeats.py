"""Comparing new tables with stored rows, and asking the user where they repeat them."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import polars as pl

from coterie.core.errors import InputError
from coterie.core.overlap import Overlaps
from coterie.core.tables import Kind, Table
from coterie.core.words import counted
from coterie.store.ingested import Ingested
from coterie.store.layout import File
from coterie.store.origins import Origin, by_origin, designation

log = logging.getLogger("coterie")

# A repeat gives a sample this many stored rows on average. That it gives under a quarter as many
# has a chance below 1e-12, by Chernoff's bound.
_SAMPLED_TWINS = 100


class StoredRows:
    """A study's rows, read only when a comparison with these new tables needs them."""

    def __init__(self, people: Ingested, files: Sequence[File], tables: Sequence[Table]) -> None:
        self._people, self._files, self._tables = people, files, tables
        self._among_new = cache(self._read_among_new)
        self._overlaps = cache(self._index)

    def _read_among_new(self, kind: Kind) -> dict[int, Table]:
        if not (files := [file for file in self._files if file["kind"] == kind]):
            return {}
        ids = pl.concat(table.people() for table in self._tables if table.kind == kind)
        tables = self._people.tables_of(files, self._people.roster(ids))
        return {file["number"]: table for file, table in zip(files, tables, strict=True)}

    def _groups(self, kind: Kind) -> list[list[File]]:
        return [files for origin, files in by_origin(self._files).items() if origin.kind == kind]

    def _index(self, kind: Kind) -> Overlaps:
        return Overlaps([joined([*map(self.near, files)]) for files in self._groups(kind)])

    def near(self, file: File) -> Table:
        """A file's rows, as far as they are about people whom the new tables name."""
        return self._among_new(file["kind"])[file["number"]]

    def whole(self, files: Sequence[File]) -> list[Table]:
        return self._people.tables_of(files, self._people.roster())

    def repeated_by(self, table: Table) -> set[int]:
        """The numbers of the files that have over half the table's rows, or half theirs in it."""
        groups = self._groups(table.kind)
        halves = [min(len(table.rows), sum(file["rows"] for file in group)) / 2 for group in groups]
        if not any(halves) or self.is_plainly_new(table, min(filter(None, halves))):
            return set()
        counts = self._overlaps(table.kind).shared_with(table)
        return {
            file["number"]
            for files, shared, half in zip(groups, counts, halves, strict=True)
            if shared > half
            for file in files
        }

    def is_plainly_new(self, table: Table, shared: float) -> bool:
        """Whether a sample rules out that any stored file shares so many rows with the table.

        A day's ties name a large part of a network, whose rows would otherwise all be read.
        """
        # Two surveys are compared only if they fill the same columns, which a sample may not show.
        if shared < 4 * _SAMPLED_TWINS or table.kind == "people":
            return False
        sample = replace(table, rows=table.rows.sample(fraction=_SAMPLED_TWINS / shared, seed=0))
        stored = StoredRows(self._people, self._files, [sample])
        return 4 * max(stored._index(table.kind).shared_with(sample)) < _SAMPLED_TWINS


def joined(parts: Sequence[Table]) -> Table:
    return replace(parts[0], rows=pl.concat((part.rows for part in parts), how="diagonal"))


def require_no_copies(
    digests: Sequence[tuple[Table, str]], new: Sequence[Table], replacing: bool
) -> None:
    """Among the tables of one ingest, refuse a new one that equals another, and name near copies.

    A near copy may well be a second wave of ties, and the user has given both.
    """
    twins: dict[str, Table] = {}
    for table, digest in sorted(digests, key=lambda pair: any(pair[0] is t for t in new)):
        twin = twins.setdefault(digest, table)
        # A bare list of people says the same however often it is stored.
        says_something = len(table.rows) and (table.kind != "people" or table.other_columns)
        if twin is not table and says_something and any(table is t for t in new):
            raise InputError(
                f"{Origin.of(table)} has the same rows as {Origin.of(twin)}. If it is a copy, "
                f"leave it out or delete it. If both count, {_appending([twin, table], replacing)}."
            )
    for kind in dict.fromkeys(table.kind for table in new):
        if len(alike := [table for table, _ in digests if table.kind == kind]) > 1:
            _name_near_copies(alike)


def _name_near_copies(tables: Sequence[Table]) -> None:
    overlaps = Overlaps(tables)
    for place, table in enumerate(tables[1:], 1):
        for earlier, shared in zip(tables[:place], overlaps.shared_with(table), strict=False):
            if 2 * shared > min(len(table.rows), len(earlier.rows)):
                log.warning(
                    f"{table.name} repeats {counted(shared, 'row')} of {earlier.name}, and both "
                    "count. If one is an older copy, take it out with `coterie remove`."
                )
                return


def same_or_new(
    doubts: Sequence[tuple[Table, Origin]],
    tables: Sequence[Table],
    stored: Sequence[File],
    reached: Sequence[File],
    replacing: bool,
) -> InputError:
    """Ask whether new tables are stored ones. `reached` are those that --replace would remove."""
    names = {(table.name, table.kind) for table in tables}
    given = {Origin.of(table) for table in tables}
    doubted = [origin for _, origin in doubts]
    moved = {*doubted, *(o for o in by_origin(stored) if (o.name, o.kind) in names)} - given
    elsewhere = [origin for origin in doubted if origin not in by_origin(reached)]
    words = dict.fromkeys(designation(origin, moved, stored) for origin in elsewhere)
    options = " ".join(f"--instead-of {word}" for word in words) or "--replace"
    if_same = f"say {options}"
    if given.issuperset(doubted):
        if_same = "leave it out"
    pairs = "".join(f"\n  {Origin.of(table)} and the stored {origin}" for table, origin in doubts)
    return InputError(
        f"These may be the same file, whose rows would then count twice:{pairs}\n"
        f"If it was moved, renamed or copied, {if_same}. If the rows are new, "
        f"{_appending([table for table, _ in doubts], replacing)}."
    )


def _appending(tables: Sequence[Table], replacing: bool) -> str:
    if not replacing:
        return "say --append"
    words = dict.fromkeys(shlex.quote(table.path or table.name) for table in tables)
    return f"first ingest {' '.join(words)} with --append"
