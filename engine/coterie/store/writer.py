"""The one command that may change a study at a time."""

import logging
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from typing import Any

import neo4j
from neo4j import exceptions

from coterie.core.errors import DatabaseError
from coterie.core.job import Progress
from coterie.core.limits import longest_wait
from coterie.store.batches import Step, run_steps
from coterie.store.database import Database
from coterie.store.failures import FAILURES
from coterie.store.ingested import Ingested
from coterie.store.state import State, read_state
from coterie.store.statements import statement

log = logging.getLogger("coterie")

_SILENT_SECONDS = 1.5
# Threads queue here, since each that waited at the server would take up one of its threads.
_queues: dict[tuple[Database, str], Lock] = {}


@contextmanager
def locked(database: Database, study: str) -> Iterator[None]:
    """Hold the study's lock, waiting for it if need be. The server frees it if we die."""
    seconds, holder = longest_wait(), _Holder(database, study)
    # A server that has just started is slow to plan, which is not waiting for anyone.
    database.write(("EXPLAIN " + statement("lock"), {"study": study}))
    holder.start()
    try:
        if not wait([holder.taken], _SILENT_SECONDS).done:
            log.info(f"Waiting for another command on the study {study!r}.")
        if not wait([holder.taken], max(0, seconds - _SILENT_SECONDS)).done:
            raise DatabaseError(
                f"Another command has held the study {study!r} for {seconds:,} s. Run this one "
                "again when that has ended, or set COTERIE_WAIT to more seconds."
            )
        holder.taken.result()
        yield
    finally:
        holder.unwanted.set()
        if holder.taken.done():
            holder.join()


class _Holder(Thread):
    """Keeps open the transaction that is the lock.

    The driver cannot break off a query, so this thread waits in place of its caller, which can
    then give up or be interrupted.
    """

    def __init__(self, database: Database, study: str) -> None:
        super().__init__(daemon=True)
        self.database, self.study = database, study
        self.taken, self.unwanted = Future[None](), Event()

    def run(self) -> None:
        with _queues.setdefault((self.database, self.study), Lock()):
            try:
                while not self.unwanted.is_set():
                    self.database.retried(self._hold)
            except Exception as error:
                self.taken.set_exception(error)

    def _hold(self) -> None:
        session = self.database.session(write=True)
        try:
            session.begin_transaction(timeout=0).run(statement("lock"), study=self.study).consume()
            self.taken.set_result(None)
            self.unwanted.wait()
        except exceptions.Neo4jError as error:
            if not (error.code or "").endswith("LockAcquisitionTimeout"):
                raise
        finally:
            with suppress(*FAILURES, OSError):
                session.close()


def step(name: str, /, **values: Any) -> Step:
    """A statement that has no slots and no batch."""
    return Step(statement(name), values)


def update(**properties: Any) -> Step:
    """Set properties of the study's own node."""
    return step("update", properties=properties)


@dataclass(frozen=True)
class Writer:
    """Writes for the holder of the lock.

    A server restart frees the lock without the holder knowing, so every transaction checks that
    the study still carries this writer's epoch.
    """

    database: Database
    study: str
    progress: Progress
    epoch: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def ingested(self) -> Ingested:
        return Ingested(self.database, self.study, self.progress)

    def state(self) -> State:
        return read_state(self.database, self.study)

    def read(self, name: str, /, **values: Any) -> list[neo4j.Record]:
        return self.database.read(statement(name), study=self.study, **values)

    def begin(self, *first: Step) -> None:
        steps = [*first, step("new-epoch", epoch=self.epoch)]
        self.database.write(*(each.query(self.study) for each in steps))

    def commit(self, *steps: Step) -> list[neo4j.Record]:
        """These steps in one transaction; gives the rows of the last."""
        guard = step("check-epoch", epoch=self.epoch).query(self.study)
        return self.database.write(*(each.query(self.study) for each in steps), guard=guard)

    def commit_each(
        self, steps: Sequence[Step], done: Callable[[Step], None] = lambda step: None
    ) -> list[list[neo4j.Record]]:
        return run_steps(steps, lambda place: self.commit(steps[place]), done)
