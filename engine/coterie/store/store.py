"""One study: who may read or write it now, and what is finished first."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import polars as pl

from coterie.core.connection import Connection
from coterie.core.errors import DatabaseError, InputError
from coterie.core.job import Progress, silent
from coterie.settings import Settings
from coterie.store import erase, journal, schema
from coterie.store.database import database_at
from coterie.store.forgotten import remembering
from coterie.store.in_place import InPlace
from coterie.store.ingested import Ingested
from coterie.store.layout import FORMAT
from coterie.store.population import Population
from coterie.store.runs import StoredRecord
from coterie.store.state import State, read_state
from coterie.store.statements import statement
from coterie.store.values import column_of, plain
from coterie.store.writer import Writer, locked, step, update

log = logging.getLogger("coterie")

Answer = TypeVar("Answer")


class Store:
    def __init__(self, connection: Connection, study: str, progress: Progress = silent) -> None:
        self.database, self.study, self.progress = database_at(connection), study, progress

    def state(self) -> State:
        """The study between changes. This waits for a live writer, and clears up for a dead one."""
        while (state := read_state(self.database, self.study)).pending:
            with self._writer():
                pass
        return state

    def existing(self) -> State:
        if not (state := self.state()).has_data:
            raise InputError(
                f"There is no study {self.study!r}. `coterie ingest` makes one, and "
                "`coterie studies` lists them."
            )
        return state

    def consistently(self, read: Callable[[State], Answer]) -> Answer:
        """Neo4j's reads are no snapshots, so read again if a writer came in between."""
        while True:
            state = self.state()
            try:
                answer = read(state)
            except Exception:
                if self._is_still(state):
                    raise
            else:
                if self._is_still(state):
                    return answer

    def _is_still(self, state: State) -> bool:
        rows = self.database.read(statement("revision"), study=self.study)
        return (rows[0]["revision"] if rows else None) == state.study.get("revision")

    def population(self, state: State, settings: Settings | None = None) -> Population:
        """The study's people; or, for a dry run, those whom these settings would choose."""
        graph = (settings.graph if settings else None) or state.settings.graph
        if graph is None:
            return Ingested(self.database, self.study, self.progress)
        return InPlace(self.database, self.study, self.progress, graph, state)

    def record(
        self, state: State, model: str, people: Population | None = None
    ) -> StoredRecord | None:
        if model not in state.runs:
            return None
        return StoredRecord(people or self.population(state), state, model, self.consistently)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        """The sole right to change a study that exists."""
        self.existing()
        with self._writer() as writer:
            self.existing()
            yield writer

    @contextmanager
    def creating(self, *, share: bool, in_place: bool) -> Iterator[Writer]:
        """The same, for a study that is made if need be."""
        if not (share or self.state().study.get("shared")):
            self._refuse_strangers(in_place)
        schema.ensure(self.database)
        with self._writer() as writer:
            if not writer.state().study:
                writer.begin(step("create", format=FORMAT))
            if share:
                writer.commit(update(shared=True))
            yield writer

    def _refuse_strangers(self, in_place: bool) -> None:
        never_made = ("Person", "Attribute", "File") if in_place else ()
        used = [label for label in schema.foreign_labels(self.database) if label not in never_made]
        if used:
            other_way = (
                "" if in_place else ", or infer on your own nodes with [graph] in model.toml"
            )
            raise DatabaseError(
                f"Someone else's nodes or constraints here use the label {', '.join(used)}, and "
                f"their queries would find Coterie's nodes too. Say --share to accept that"
                f"{other_way}."
            )

    @contextmanager
    def _writer(self, *, recover: bool = True) -> Iterator[Writer]:
        with locked(self.database, self.study):
            writer = Writer(self.database, self.study, self.progress)
            if (state := writer.state()).study:
                writer.begin()
                if state.pending and recover:
                    log.info(f"Clearing up after an interrupted command on {self.study!r}.")
                    self._complete(writer)
            yield writer

    def _complete(self, writer: Writer) -> None:
        """Carry the pending change through, or undo it if it was never decided."""
        state = writer.state()
        people = self.population(state)
        match state.pending:
            case "ingest":
                erase.sweep(writer)
            case "staging":
                journal.discard(writer)
            case "applying":
                journal.resume(writer)
            case "forget":
                self._erase_person(writer, people, state.study["forgetting"])
            case "drop":
                if isinstance(people, InPlace):
                    people.remove_results(writer)
                erase.delete_study(writer)

    def drop(self) -> bool:
        """Delete the study and all that it wrote. False if there was none."""
        if not (state := read_state(self.database, self.study)).study:
            return False
        with self._writer(recover=False) as writer:
            if writer.state().study:
                # A write that the server keeps refusing must not make the study undeletable.
                with suppress(DatabaseError):
                    self._complete(writer)
            if writer.state().study:
                writer.commit(update(pending="drop"))
                self._complete(writer)
        if state.study.get("inPlace"):
            schema.remove_if_unused(self.database)
        return True

    def forget(self, person: str) -> None:
        with self.writing() as writer:
            state = writer.state()
            self.population(state).require([person])
            marked = update(pending="forget", forgetting=person, **remembering(person, state))
            writer.commit(marked, step("data-changed"))
            self._complete(writer)

    def _erase_person(self, writer: Writer, people: Population, person: str) -> None:
        nodes = people.roster(pl.Series([person]))["node"]
        if isinstance(people, InPlace):
            people.remove_results(writer, nodes)
        else:
            writer.commit(step("unname-partner", person=person))
            erase.delete_nodes(writer, nodes)
            erase.delete_unused_names(writer)
        mention = re.compile(rf"(?<!\w){re.escape(person)}(?!\w)")
        silenced = [
            step("set-notices", number=number, notices=[n for n in said if not mention.search(n)])
            for number, said in writer.read("all-runs")
            if said
        ]
        writer.commit(
            *silenced, step("delete-verdict", person=person), update(pending=None, forgetting=None)
        )

    def set_verdict(self, person: str, value: str | None) -> None:
        with self.writing() as writer:
            self.population(writer.state()).require([person])
            writer.commit(step("set-verdict", person=person, value=value), step("data-changed"))

    def runs(self) -> list[dict[str, Any]]:
        state = self.existing()
        rows = [plain(dict(row)) for row in self.database.read(statement("runs"), study=self.study)]
        for row in rows:
            if row["current"] and (record := self.record(state, row["model"])):
                row["stale"] = record.run["stale"]
        return rows

    def ask(self, cypher: str, values: Mapping[str, Any], *, write: bool) -> pl.DataFrame:
        """A user's query or a saved one."""

        def run(writer: Writer | None) -> pl.DataFrame:
            rows, summary, keys = self.database.query(
                cypher, {"study": self.study, **values}, write=write
            )
            if writer and summary.counters.contains_updates and writer.state().has_data:
                writer.commit(step("data-changed"))
            return pl.DataFrame([column_of(key, [row[key] for row in rows]) for key in keys])

        if not write:
            return self.consistently(lambda state: run(None))
        with self._writer() as writer:
            return run(writer)


def list_studies(connection: Connection) -> list[dict[str, Any]]:
    database = database_at(connection)
    return [plain(dict(row)) for row in database.read(statement("studies"))]
