"""Putting files into a study, and taking them out."""

from typing import TYPE_CHECKING, Any

import polars as pl

from coterie.api.jobs import GivenSettings, settings_from
from coterie.api.stored import StoredStudy
from coterie.core.errors import InputError
from coterie.core.tables import Table
from coterie.settings import Settings
from coterie.store.ingest import IfChanged, Plan, store_tables
from coterie.store.state import State

if TYPE_CHECKING:
    from coterie.files import ReadOptions


class IngestingStudy(StoredStudy):
    """The part of `Study` that changes its files."""

    def ingest(
        self,
        *sources: Any,
        settings: GivenSettings | None = None,
        replace: bool = False,
        append: bool = False,
        share: bool = False,
        dry_run: bool = False,
        options: "ReadOptions | None" = None,
        **frames: Any,
    ) -> pl.DataFrame:
        """Load files, folders, data frames or NetworkX graphs, all or nothing.

        A keyword named for a kind of table gives that table, as in `ties=frame`. Gives a row for
        each table; a dry run stores nothing, and gives a row for each column.
        """
        from coterie.api.reading import read_inputs

        if replace and append:
            raise InputError("Say either --replace or --append, not both.")
        given = None if settings is None else settings_from(settings)
        tables: list[Table] = []
        if sources or frames or given is None:
            inputs = read_inputs(
                sources, frames, options, lambda found: given or found or self._settings()
            )
            if dry_run:
                return inputs.understood
            tables, given = inputs.tables, given or inputs.settings
        plans = []
        if not dry_run:
            mode: IfChanged = "replace" if replace else "append" if append else "refuse"
            plans = self._store_inputs(tables, given, mode, share=share)
        rows = [(p.table.name, p.table.kind, len(p.table.rows), p.action) for p in plans]
        schema = {"file": pl.String, "kind": pl.String, "rows": pl.Int64, "action": pl.String}
        return pl.DataFrame(rows, schema, orient="row")

    def _settings(self) -> Settings:
        return self._store().state().settings

    def _store_inputs(
        self, tables: list[Table], settings: Settings | None, mode: IfChanged, *, share: bool
    ) -> list[Plan]:
        store = self._store()
        in_place = (settings or store.state().settings).graph is not None
        if in_place and tables:
            raise InputError(
                "A study with [graph] reads your own graph, and takes no files. Give further "
                "tables under [graph.cypher], or ingest the files into another study."
            )
        with store.creating(share=share, in_place=in_place) as writer:
            if settings is not None:
                _refuse_moving(writer.state(), settings)
            return store_tables(writer, tables, settings, mode)


def _refuse_moving(state: State, settings: Settings) -> None:
    """Results that stay behind on other nodes or under another prefix could never be removed."""
    old, new = (
        graph and (graph.label, graph.key, graph.prefix)
        for graph in (state.settings.graph, settings.graph)
    )
    if old != new and (state.runs or (state.has_data and old is None)):
        raise InputError(
            "These settings would move the study to other nodes or another prefix. "
            "Drop the study first, or use another with --study."
        )
