"""Putting files into a study, and taking them out."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from coterie.api.jobs import GivenSettings, settings_from
from coterie.api.stored import StoredStudy
from coterie.core.errors import InputError
from coterie.core.tables import Table
from coterie.server.home import Home
from coterie.settings import Settings
from coterie.store.ingest import remove_files, store_tables
from coterie.store.ingested import Ingested
from coterie.store.origins import by_origin, designated, require_no_input
from coterie.store.planning import IfChanged, Plan, Request
from coterie.store.state import State, refuse_moving
from coterie.store.values import plain

if TYPE_CHECKING:
    from coterie.files import ReadOptions

log = logging.getLogger("coterie")

Designations = str | Path | Sequence[str | Path]
"""Stored files, each by its path, its folder, its name or its number."""

_DONE = {"file": pl.String, "kind": pl.String, "rows": pl.Int64, "action": pl.String}


class IngestingStudy(StoredStudy):
    """The part of `Study` that changes its files."""

    def ingest(
        self,
        *sources: Any,
        settings: GivenSettings | None = None,
        replace: bool = False,
        append: bool = False,
        instead_of: Designations = (),
        name: str | None = None,
        share: bool = False,
        dry_run: bool = False,
        options: "ReadOptions | None" = None,
        **frames: Any,
    ) -> pl.DataFrame:
        """Load files, folders, data frames or NetworkX graphs, all or nothing.

        A keyword named for a kind of table gives that table, as in `ties=frame`. A frame is known
        by that keyword or its place among the sources, unless it has a `name`. `instead_of` names
        stored files from elsewhere that these replace. Gives a row for each table stored or
        removed; a dry run stores nothing, and gives a row for each column.
        """
        from coterie.api.reading import read_inputs

        others = _several(instead_of)
        if append and (replace or others):
            option = "--replace" if replace else "--instead-of"
            raise InputError(f"Say either {option} or --append, not both.")
        given = None if settings is None else settings_from(settings)
        tables: list[Table] = []
        if sources or frames or given is None:
            inputs = read_inputs(
                sources, frames, options, lambda found: given or found or self._settings()
            )
            if dry_run:
                return inputs.understood
            tables, given = inputs.tables, given or inputs.settings
        if dry_run:
            return pl.DataFrame(schema=_DONE)
        mode: IfChanged = "replace" if replace or others else "append" if append else "refuse"
        tables = tables if name is None else _named(tables, name)
        plan = self._store_inputs(
            tables, given, _request(sources, frames, mode, others), share=share
        )
        return pl.DataFrame(plan.report(), _DONE, orient="row")

    def _ingest_games(
        self, tables: Sequence[Table], notices: list[str], **choices: Any
    ) -> pl.DataFrame:
        """Ingest a laboratory's exports, without the games that earlier downloads gave."""
        from coterie.files.downloads import without_stored

        store, paths = self._store(), [table.path for table in tables]
        people = Ingested(store.database, self.name, self._progress)

        def from_elsewhere(state: State) -> list[Table]:
            stored = people.files()
            words = _several(choices.get("instead_of", ()))
            leaving = [file for word in words for file in designated(word, stored)]
            games = [f for f in stored if f["kind"] == "games" and f.get("path") not in paths]
            players = people.roster(pl.concat(table.people() for table in tables))
            return people.tables_of([file for file in games if file not in leaving], players)

        stored = store.consistently(from_elsewhere) if store.state().has_data else []
        tables = [without_stored(table, stored, notices) for table in tables]
        for notice in notices:
            log.info(notice)
        return self.ingest(*tables, **choices)

    def files(self) -> pl.DataFrame:
        """The stored files, sheets and frames, in the order in which their games count."""
        store = self._store()
        store.existing()
        stored = store.consistently(
            lambda _: Ingested(store.database, self.name, self._progress).files()
        )
        ready = by_origin(file for file in stored if file["status"] == "ready")
        groups = sorted(ready.items(), key=lambda group: group[1][0]["place"])
        rows = [
            (
                parts[0]["number"],
                o.name,
                o.kind,
                _rows(parts),
                plain(parts[-1]["ingestedAt"]),
                o.path,
            )
            for o, parts in groups
        ]
        schema: dict[str, Any] = {"number": pl.Int64, "file": pl.String, "kind": pl.String}
        schema |= {"rows": pl.Int64, "ingested": pl.Datetime("ms", "UTC"), "path": pl.String}
        return pl.DataFrame(rows, schema, orient="row")

    def remove(self, *files: str | Path | int) -> pl.DataFrame:
        """Take the rows of stored files out of the study. Nothing on the disk is touched.

        A file is named by its path, its folder, its name, or its number in `files()`.
        """
        if not files:
            raise InputError("Name at least one file to remove. `files()` lists them.")
        with self._store().writing() as writer:
            gone = by_origin(remove_files(writer, list(map(str, files))))
        rows = [(o.name, o.kind, _rows(parts), "removed") for o, parts in gone.items()]
        return pl.DataFrame(rows, _DONE, orient="row")

    def _require_no_input(self, output: str | Path) -> None:
        """Refuse to write over a file that any study in the database was made from."""
        # A command that needs no database must not set one up just for this.
        named = self._env_file or os.environ.get("NEO4J_URI")
        if Path(output).is_file() and (named or Home.default().has_database):
            require_no_input(self._store().database, Path(output))

    def _settings(self) -> Settings:
        return self._store().state().settings

    def _store_inputs(
        self, tables: list[Table], settings: Settings | None, request: Request, *, share: bool
    ) -> Plan:
        store = self._store()
        in_place = (settings or store.state().settings).graph is not None
        if in_place and tables:
            raise InputError(
                "A study with [graph] reads your own graph, and takes no files. Give further "
                "tables under [graph.cypher], or ingest the files into another study."
            )
        with store.creating(share=share, in_place=in_place) as writer:
            if settings is not None:
                refuse_moving(writer.state(), settings)
            return store_tables(writer, tables, settings, request)


def _several(words: Designations) -> Sequence[str | Path]:
    return [words] if isinstance(words, str | Path | int) else words


def _request(
    sources: Sequence[Any], frames: dict[str, Any], mode: IfChanged, others: Sequence[str | Path]
) -> Request:
    given = [
        source for source in (*sources, *frames.values()) if isinstance(source, str | os.PathLike)
    ]
    paths = [Path(source).expanduser().resolve() for source in given]
    folders = [path for path in paths if path.is_dir()]
    links = {
        str(entry.resolve()): str(folder)
        for folder in folders
        for entry in folder.iterdir()
        if entry.is_symlink() and entry.exists()
    }
    return Request(mode, list(map(str, folders)), links, others)


def _named(tables: Sequence[Table], name: str) -> list[Table]:
    """The frames' tables under a name of the user's. Each keeps the ending that tells it apart."""
    if not name.strip() or all(table.path for table in tables):
        raise InputError("`name` takes some text, and needs a data frame or a graph to name.")
    return [
        table if table.path else changed(table, name=name + "".join(table.name.partition(" (")[1:]))
        for table in tables
    ]


def _rows(parts: Sequence[dict[str, Any]]) -> int:
    return sum(file["rows"] for file in parts)
