"""One study: who may read or write it now, and what is finished first."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import polars as pl

from coterie.core.connection import Connection
from coterie.core.errors import CoterieError, DatabaseError, InputError
from coterie.core.job import Progress, silent
from coterie.core.limits import longest_wait
from coterie.models import MODELS
from coterie.settings import Settings
from coterie.store import journal, recovery, schema
from coterie.store.batches import Step
from coterie.store.database import database_at
from coterie.store.forgetting import begin_forgetting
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
        self._stuck_at: str | None = None

    def state(self) -> State:
        """The study between changes. This waits for a live writer, and clears up for a dead one.

        If that fails, as on a server that takes no writes, it gives what can be read all the same.
        """
        deadline = time.monotonic() + longest_wait()
        while (state := read_state(self.database, self.study)).pending:
            if state.study["revision"] == self._stuck_at:
                return state.stuck()
            self._require_time(deadline)
            try:
                with self._writer():
                    pass
            except DatabaseError as refusal:
                if (state := read_state(self.database, self.study)).pending:
                    log.warning(f"{refusal}\nAn unfinished job is passed over for now.")
                    self._stuck_at = state.study["revision"]
                    return state.stuck()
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
        deadline = time.monotonic() + longest_wait()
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
            self._require_time(deadline)

    def _require_time(self, deadline: float) -> None:
        if time.monotonic() > deadline:
            raise DatabaseError(
                f"Other commands kept changing the study {self.study!r} while this one read it. "
                "Run it again when they have ended, or set COTERIE_WAIT to more seconds."
            )

    def _is_still(self, state: State) -> bool:
        rows = self.database.read(statement("revision"), study=self.study)
        return (rows[0]["revision"] if rows else None) == state.study.get("revision")

    def population(self, state: State, settings: Settings | None = None) -> Population:
        """The study's people; or, for a dry run, those whom these settings would choose."""
        graph = (settings.graph if settings else None) or state.settings.graph
        hidden = state.study.get("forgetting") if state.is_stuck else None
        if graph is not None:
            return InPlace(self.database, self.study, self.progress, graph, state, hidden=hidden)
        kind = recovery.Unswept if state.is_stuck and state.pending == "ingest" else Ingested
        return kind(self.database, self.study, self.progress, hidden=hidden)

    def record(
        self, state: State, model: str, people: Population | None = None, *, check: bool = True
    ) -> StoredRecord | None:
        if model not in state.runs:
            return None
        people = people or self.population(state)
        return StoredRecord(people, state, model, self.consistently, check=check)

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

    def drop_if_empty(self) -> None:
        """Take back a study that was made for a job that then failed."""
        with suppress(DatabaseError):
            with self._writer() as writer:
                if (state := writer.state()).has_data or not state.study:
                    return
                writer.commit(update(pending="drop"))
                self._complete(writer)
            # Only now, since the lock holds on to its own constraint.
            schema.remove_if_unused(self.database)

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
            try:
                yield writer
            except journal.GivenUpError:
                with suppress(DatabaseError):
                    self._complete(writer)
                raise

    def _complete(self, writer: Writer) -> None:
        recovery.complete(writer, self.population(writer.state()))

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
            begin_forgetting(writer, self.population(writer.state()), person)
            self._complete(writer)

    def set_verdict(
        self, person: str, value: str | None, picked: str | None = None
    ) -> Mapping[str, Any] | None:
        """Gives the verdict that this one replaces, for `restore_verdict`."""
        with self.writing() as writer:
            overruled = self.population(writer.state()).given_types(person)
            before = [row["verdict"] for row in writer.read("verdict-of", person=person)]
            verdict = {"person": person, "value": value, "overruled": overruled, "picked": picked}
            writer.commit(step("set-verdict", **verdict), _verdicts_changed())
        return before[0] if before else None

    def restore_verdict(self, person: str, verdict: Mapping[str, Any] | None) -> None:
        with self.writing() as writer:
            self.population(writer.state()).require([person])
            name = "restore-verdict" if verdict else "delete-verdict"
            writer.commit(step(name, person=person, verdict=verdict), _verdicts_changed())

    def runs(self) -> list[dict[str, Any]]:
        state = self.existing()
        rows = [plain(dict(row)) for row in self.database.read(statement("runs"), study=self.study)]
        for row in rows:
            if row["current"] and (record := self.record(state, row["model"])):
                row |= {key: record.run[key] for key in ("stale", "checked")}
            elif state.settings.graph and not row["stale"]:
                row |= {"stale": True, "checked": False}
        return [{"checked": True} | row for row in rows]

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


def _verdicts_changed() -> Step:
    models = [name for name, model in MODELS.items() if "beliefs" in model.reads]
    return step("verdicts-changed", models=models)


def finish_jobs(connection: Connection, progress: Progress) -> None:
    for row in database_at(connection).read(statement("busy-studies")):
        Store(connection, row["study"], progress).state()


def list_studies(connection: Connection) -> list[dict[str, Any]]:
    database = database_at(connection)
    studies = [plain(dict(row)) for row in database.read(statement("studies"))]
    for study in studies:
        if study["status"] == "in place":
            with suppress(CoterieError):
                runs = [run for run in Store(connection, study["study"]).runs() if run["current"]]
                study["results"] = sorted(map(_listed, runs))
    return studies


def _listed(run: Mapping[str, Any]) -> str:
    staleness = " (stale)" if run["checked"] else " (may be stale)"
    return f"{run['model']}{staleness if run['stale'] else ''}"
