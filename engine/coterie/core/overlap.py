"""Which rows of one table another has too. A row that occurs twice needs two twins."""

from collections.abc import Sequence

import polars as pl

from coterie.core.tables import Table


def repeated(rows: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    """For each row, whether `others` has it, on whichever line."""
    both = pl.concat([rows, others], how="diagonal")
    keys = both.drop("line", strict=False).hash_rows().to_frame("key")
    twins = keys[len(rows) :].group_by("key").len("twins")
    ours = keys[: len(rows)].join(twins, on="key", how="left", maintain_order="left")
    has_twin = pl.int_range(pl.len()).over("key") < pl.col("twins").fill_null(0)
    return ours.select(has_twin).to_series()


class Overlaps:
    """Compares a table with many at once, each in the columns that both fill."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self._by_columns: dict[tuple[str, ...], list[int]] = {}
        for place, table in enumerate(tables):
            self._by_columns.setdefault(_filled(table), []).append(place)
        self._counts: dict[tuple[tuple[str, ...], ...], pl.DataFrame] = {}

    def shared_with(self, table: Table) -> list[int]:
        """How many of its rows each of the tables has."""
        shared, ours = [0] * len(self._tables), _filled(table)
        for theirs, places in self._by_columns.items():
            columns = tuple(column for column in theirs if column in ours)
            if not columns or (table.kind == "people" and not _same_questions(ours, theirs)):
                continue
            if (theirs, columns) not in self._counts:
                self._counts[theirs, columns] = pl.concat(
                    _counted(self._tables[place], columns).with_columns(place=place)
                    for place in places
                )
            both = _counted(table, columns).join(self._counts[theirs, columns], on="key")
            twins = both.group_by("place").agg(pl.min_horizontal("len", "len_right").sum())
            for place, count in twins.iter_rows():
                shared[place] = count
        return shared


def _filled(table: Table) -> tuple[str, ...]:
    return tuple(column.name for column in table.rows if column.name != "line" and column.count())


def _same_questions(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Two surveys of the same people share their ids and names, but little else."""
    first, second = set(ours[1:]), set(theirs[1:])
    return 2 * len(first & second) > len(first | second)


def _counted(table: Table, columns: Sequence[str]) -> pl.DataFrame:
    keys = pl.DataFrame([table.rows[column] for column in columns]).hash_rows()
    return keys.to_frame("key").group_by("key").len()
