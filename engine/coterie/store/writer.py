"""The one command that may change a study at a time."""

import logging
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Timer
from typing import Any

import neo4j
from neo4j import exceptions

from coterie.core.job import Progress
from coterie.store.batches import Step, run_steps
from coterie.store.database import Database, worth_retrying
from coterie.store.state import State, read_state
from coterie.store.statements import statement

log = logging.getLogger("coterie")


@contextmanager
def locked(database: Database, study: str) -> Iterator[None]:
    """Hold the study's lock, waiting for it if need be. The server frees it if we die."""
    session = database.session(write=True)
    notice = Timer(1.5, log.info, [f"Waiting for another command on the study {study!r}."])
    notice.daemon = True
    try:
        with database.clear_errors():
            # A server that has just started is slow to plan, which is not waiting for anyone.
            session.run("EXPLAIN " + statement("lock"), study=study).consume()
            notice.start()
            _acquire(session, study)
        notice.cancel()
        yield
    finally:
        notice.cancel()
        with suppress(exceptions.Neo4jError, exceptions.DriverError, OSError):
            session.close()


def _acquire(session: neo4j.Session, study: str) -> None:
    while True:
        transaction = session.begin_transaction(timeout=0)
        try:
            transaction.run(statement("lock"), study=study).consume()
            return
        except exceptions.Neo4jError as error:
            if not worth_retrying(error):
                raise
            transaction.close()
        except KeyboardInterrupt:
            session.cancel()  # Closing it politely would wait for the lock.
            raise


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
