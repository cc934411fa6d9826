"""Which properties of stored rows to read, and the columns that they become.

A file keeps the columns that were not declared when it was ingested as text. If one has been
declared since, it is converted here, as a fresh ingest of the file would convert it.
"""

from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import COLUMNS, Kind, later_columns
from coterie.store.layout import File, other_property, row_properties
from coterie.store.statements import quoted

ORIGIN = {"file": pl.Int64(), "line": pl.Int64()}


class RowColumns:
    """`cypher` lists further RETURN items over the relationships `rs`, and `schema` their types.

    With `origin` the rows have `file` and `line`; with `extra`, also the files' other columns,
    under the names of their properties.
    """

    def __init__(self, kind: Kind, files: Sequence[File], *, origin: bool, extra: bool) -> None:
        self._kind, self._extra = kind, extra
        self._files = [file for file in files if file["kind"] == kind]
        self.cypher = ""
        self.schema: dict[str, pl.DataType] = {}
        for column, name in row_properties(kind).items():
            if column not in later_columns(kind):
                self._add(column, name, COLUMNS[kind][column])
            elif filling := [file for file in self._files if column in file.get("filled", ())]:
                self._add(column, name, COLUMNS[kind][column], filling)
        if origin or self.converts:
            for column, dtype in ORIGIN.items():
                self._add(column, column, dtype)
        others = (c for f in self._files for c in (f["columns"] if extra else declared_since(f)))
        for column in dict.fromkeys(others):
            having = [file for file in self._files if column in file["columns"]]
            self._add(extra_name(kind, column), other_property(column), pl.String(), having)

    @property
    def converts(self) -> bool:
        return any(map(declared_since, self._files))

    def _add(self, column: str, name: str, dtype: pl.DataType, only: Sequence[File] = ()) -> None:
        value = f"r.{quoted(name)}"
        if 0 < len(only) < len(self._files):
            value = f"CASE WHEN r.file IN {[int(file['number']) for file in only]} THEN {value} END"
        self.cypher += f", [r IN rs | {value}] AS c{len(self.schema)}"
        self.schema[column] = dtype

    def finished(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With every declared column, in order."""
        declared = COLUMNS[self._kind]
        absent = [column for column in declared if column not in rows.columns]
        rows = rows.with_columns(pl.lit(None, declared[column]).alias(column) for column in absent)
        texts = set()
        for file in self._files:
            for theirs, ours in declared_since(file).items():
                texts.add(text := extra_name(self._kind, theirs))
                rows = _converted(rows, file, text, ours)
        rows = rows.drop(text for text in texts if not (self._extra and rows[text].count()))
        return rows.select(*declared, *(c for c in rows.columns if c not in declared))


def extra_name(kind: Kind, column: str) -> str:
    """What one of a file's other columns is called beside `file` and the declared columns."""
    return f"{column}_" if column.rstrip("_") in COLUMNS[kind] else other_property(column)


def declared_since(file: File) -> dict[str, str]:
    """The file's other columns that have been declared since, each with its declared name."""
    unfilled = set(later_columns(file["kind"])) - set(file.get("filled", ()))
    return {column: column.lower() for column in file["columns"] if column.lower() in unfilled}


def _converted(rows: pl.DataFrame, file: File, text: str, declared: str) -> pl.DataFrame:
    """Text that an ingest would refuse stays text, in the other column."""
    from coterie.files import ReadOptions, Sheet
    from coterie.files.values import convert

    places = (rows["file"] == file["number"]).arg_true()
    cells = rows[places].select("line", pl.col(text).alias(declared))
    values = cells[declared]
    with suppress(InputError):
        read = convert(Sheet("", "", cells), file["kind"], {declared: declared}, ReadOptions())
        if declared in read:
            if len(read[declared].faults(values, cells["line"])):
                return rows
            values = read[declared].values
        column = rows[declared].scatter(places, values.cast(rows[declared].dtype))
        return rows.with_columns(column, rows[text].scatter(places, None))
    return rows
