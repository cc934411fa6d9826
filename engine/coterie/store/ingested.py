"""Reading back the people and rows that were ingested."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.reads import with_extra_columns
from coterie.core.tables import COLUMNS, PERSON_COLUMNS, Kind, Table
from coterie.core.waves import wave_column, with_waves
from coterie.store.batches import frame_of, read_paged
from coterie.store.layout import ROWS, File, ends_at_person, row_types
from coterie.store.population import Population
from coterie.store.row_columns import ORIGIN, RowColumns, extra_name
from coterie.store.schema import index_hint
from coterie.store.statements import any_of, statement

# Beliefs are few beside ties, so those of more people than this are found sooner from their types.
_FEW_PEOPLE = 1_000


class Ingested(Population):
    @property
    def labels(self) -> str:
        return "Coterie:Person"

    @property
    def hint(self) -> str:
        return index_hint("p", "Person")

    def id(self, variable: str) -> str:
        return f"{variable}.id"

    def includes(self, variable: str) -> str:
        return f"{variable}.study = $study AND {variable}.id IS NOT NULL"

    def has_id(self, variable: str, id: str) -> str:
        return f"{variable}.study = $study AND {variable}.id = {id}"

    def is_still(self, variable: str, id: str) -> str:
        # toString keeps the planner from preferring the index to the quicker seek.
        return f"{variable}.study = $study AND toString({variable}.id) = {id}"

    def files(self) -> list[File]:
        return [row["file"] for row in self.database.read(statement("files"), study=self.study)]

    def between(self, first: str, last: str) -> pl.DataFrame:
        """The roster of the people whose ids lie in a range."""
        return self._roster_where(statement("in-range"), first=first, last=last)

    def held(self) -> list[tuple[Kind, Sequence[str]]]:
        return [(file["kind"], file["columns"]) for file in self.files() if file["rows"]]

    def has(self, kind: Kind) -> bool:
        return bool(_in_use([kind], self.files()))

    def has_waves(self) -> bool:
        return _has_waves(self.files())

    def _dataset(self, kinds: Sequence[Kind], around: Sequence[str] | None) -> Dataset:
        if around is None:
            return self.dataset_of(self.roster(), kinds)
        centre, files, extra = self.require(around), self.files(), with_extra_columns(kinds)
        tables = [Table.of("people", "", centre.select(person="id"))]
        for kind in _in_use(kinds, files):
            columns = _columns_for_models(kind, files, kind in extra)
            if columns.converts:  # how a date is read depends on the rest of its column
                return self.dataset_of(self.roster(), kinds).around(around)
            rows = _for_models(kind, self._rows_around(kind, centre, columns), files)
            tables.append(Table.of(kind, "", rows))
        return Dataset.from_tables(tables, kinds)

    def dataset_of(self, roster: pl.DataFrame, kinds: Sequence[Kind]) -> Dataset:
        files, extra, frames = self.files(), with_extra_columns(kinds), {}
        for kind in _in_use(kinds, files):
            columns = _columns_for_models(kind, files, kind in extra)
            frames[kind] = _for_models(kind, self._rows(kind, roster, columns), files)
        return Dataset.of(roster["id"], frames)

    def tables(self) -> list[Table]:
        return self.tables_of(self.files(), self.roster())

    def tables_of(self, files: Sequence[File], roster: pl.DataFrame) -> list[Table]:
        """A table for each of these files, with the rows among the people of the roster."""
        rows, kinds, every = {}, {file["kind"] for file in files}, self.files()
        for kind in ROWS:
            if kind in kinds or (kind == "features" and "people" in kinds):
                numbered = self._rows(
                    kind, roster, RowColumns(kind, every, origin=True, extra=True)
                )
                named = (roster["id"].gather(numbered[c]).alias(c) for c in PERSON_COLUMNS[kind])
                rows[kind] = numbered.with_columns(named)
        if "people" in kinds:
            schema = {"person": pl.String(), **ORIGIN}
            nodes = roster["node"].alias("nodes")
            rows["people"] = read_paged(self.database, statement("listings"), schema, nodes, {})
        return [_table(file, rows) for file in files]

    def options(self) -> pl.Series:
        return self.named_nodes(["Option"])["name"]

    def _rows(self, kind: Kind, roster: pl.DataFrame, columns: RowColumns) -> pl.DataFrame:
        """Rows with people as numbers."""
        layout = ROWS[kind]
        people = _Numbering(roster["node"])
        named = None if ends_at_person(kind) else self.named_nodes(layout.end_labels)
        ends = people if named is None else _Numbering(named["node"])

        def shape(page: pl.DataFrame) -> pl.DataFrame:
            start, end = people(page[layout.start]), ends(page[layout.end])
            page = page.with_columns(start, end)
            if named is not None:
                page = page.with_columns(named["name"].gather(end).alias(layout.end))
                if kind == "beliefs":
                    page = page.with_columns(named["variable"].gather(end))
            # An end is unknown where a user has drawn such a relationship to another node.
            return page.drop_nulls(
                [layout.start] if kind == "games" else [layout.start, layout.end]
            )

        anchor, nodes = "p", roster
        if kind == "beliefs" and named is not None and len(roster) > _FEW_PEOPLE:
            anchor, nodes = "q", named
        rows = read_paged(
            self.database,
            statement(
                "rows", type=any_of(row_types(kind)), anchor=anchor, properties=columns.cypher
            ),
            {layout.start: pl.Int64, layout.end: pl.Int64, **columns.schema},
            nodes["node"].sort().alias("nodes"),
            {},
            shape=shape,
            progress=self.progress,
            stage=f"Reading {kind}",
        )
        return columns.finished(rows)

    def _rows_around(self, kind: Kind, centre: pl.DataFrame, columns: RowColumns) -> pl.DataFrame:
        layout = ROWS[kind]
        cypher = statement("rows-around", type=any_of(row_types(kind)), properties=columns.cypher)
        record = self.database.read(cypher, nodes=centre["node"].to_list())[0]
        ends = dict.fromkeys((layout.start, layout.end), pl.String())
        rows = frame_of(record[1:], ends | columns.schema)
        if kind == "beliefs":
            rows = rows.with_columns(variable=pl.Series(record["variable"], dtype=pl.String))
        return columns.finished(rows)


class _Numbering:
    """Turns internal ids into places in a list of nodes, and any other id into null."""

    def __init__(self, nodes: pl.Series) -> None:
        ids = nodes.to_numpy()
        self._lowest = int(ids.min()) - 1 if len(ids) else 0
        # The first and the last entry catch every id outside the range.
        self._places = np.full(int(ids.max(initial=0)) - self._lowest + 2, -1, np.int32)
        self._places[ids - self._lowest] = np.arange(len(ids))

    def __call__(self, nodes: pl.Series) -> pl.Series:
        places = self._places.take(nodes.to_numpy() - self._lowest, mode="clip")
        return pl.Series(nodes.name, places).replace(-1, None)


def _in_use(kinds: Sequence[Kind], files: Sequence[File]) -> list[Kind]:
    """Looking for rows of a kind that no file gave would still walk everyone's relationships."""
    given = {"features" if f["kind"] == "people" else f["kind"] for f in files if f["rows"]}
    return [kind for kind in kinds if kind in given]


def _has_waves(files: Sequence[File]) -> bool:
    return any(file["kind"] == "people" and wave_column(file["columns"]) for file in files)


def _columns_for_models(kind: Kind, files: Sequence[File], extra: bool) -> RowColumns:
    """A row's file and line give a game its place, and a feature its wave."""
    origin = kind == "games" or (kind == "features" and extra and _has_waves(files))
    return RowColumns(kind, files, origin=origin, extra=extra)


def _for_models(kind: Kind, rows: pl.DataFrame, files: Sequence[File]) -> pl.DataFrame:
    """Games in the order of their files, and other columns under the names that they had there."""
    if kind == "games":
        places = {file["number"]: place for place, file in enumerate(files)}
        rows = rows.sort(pl.col("file").replace_strict(places, default=len(files)), "line")
    elif kind == "features" and "line" in rows.columns:
        rows = with_waves(rows, list(ORIGIN))
    others = [c for file in files if file["kind"] == kind for c in file["columns"]]
    return rows.drop(*ORIGIN, strict=False).rename(_as_given(kind, others), strict=False)


def _as_given(kind: Kind, others: Sequence[str]) -> dict[str, str]:
    declared = COLUMNS[kind].keys() & others
    return {extra_name(kind, c): c for c in others if c.rstrip("_") not in declared}


def _table(file: File, rows: dict[Kind, pl.DataFrame]) -> Table:
    kind, mine = file["kind"], pl.col("file") == file["number"]
    table = rows[kind].filter(mine)
    if kind == "people":
        cells = rows["features"].filter(mine).partition_by("feature", as_dict=True)
        for column in file["columns"]:
            filled = cells.get((column,), rows["features"].clear())
            table = table.drop("file", strict=False).join(
                filled.select("line", pl.col("value").alias(column)), on="line", how="left"
            )
        others = [table[column] for column in file["columns"]]
    else:
        given = _as_given(kind, file["columns"])
        stored = [extra_name(kind, column) for column in file["columns"]]
        others = [table[c].alias(given.get(c, c)) for c in stored if c in table.columns]
    table = table.select("line", *COLUMNS[kind], *others)
    return Table.of(kind, file["name"], table.sort("line"))
