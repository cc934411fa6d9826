"""Transactions on a Neo4j server, repeated where that is safe."""

import atexit
import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cache
from threading import Lock
from typing import Any, Self, TypeVar

import neo4j
from neo4j import exceptions

from coterie.core.connection import Connection
from coterie.core.errors import DatabaseError
from coterie.core.limits import longest_wait
from coterie.store.failures import FAILURES, explained, patience

Answer = TypeVar("Answer")
Query = tuple[str, Mapping[str, Any]]


class _List(list[Any]):
    __repr__ = object.__repr__


class _Bytes(bytes):
    __repr__ = object.__repr__


def _unprinted(values: Mapping[str, Any]) -> dict[str, Any]:
    """The driver prints every parameter for its log, on or off, which takes most of its time."""
    kinds: dict[type, type] = {list: _List, bytes: _Bytes}
    return {
        name: kinds[type(value)](value) if type(value) in kinds else value
        for name, value in values.items()
    }


class Database:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        login = None if connection.password is None else (connection.username, connection.password)
        with self.clear_errors():
            self._driver = neo4j.GraphDatabase.driver(
                connection.uri,
                auth=login,
                connection_timeout=10,
                connection_acquisition_timeout=20,
                # Each study's lock holds a connection, so any limit could leave none for writes.
                max_connection_pool_size=-1,
                liveness_check_timeout=30,
                telemetry_disabled=True,
                notifications_min_severity="OFF",
            )
        atexit.register(self._driver.close)
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self._has_answered = False

    def bookmarks(self) -> frozenset[str]:
        """Marks of all that was written or read here so far."""
        return frozenset(self._bookmarks.get_bookmarks())

    def after(self, bookmarks: Iterable[str]) -> Self:
        """The same database, read no earlier than these marks, on any member of a cluster."""
        view = copy(self)
        view._bookmarks = neo4j.GraphDatabase.bookmark_manager(
            neo4j.Bookmarks.from_raw_values(bookmarks)
        )
        return view

    def session(self, *, write: bool) -> neo4j.Session:
        return self._driver.session(
            database=self.connection.database,
            default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
            bookmark_manager=self._bookmarks,
            fetch_size=-1,
        )

    def read(self, cypher: str, /, **values: Any) -> list[neo4j.Record]:
        return self.query(cypher, _unprinted(values), write=False).records

    def query(self, cypher: str, values: Mapping[str, Any], *, write: bool) -> neo4j.EagerResult:
        """A statement that commits by itself. One that writes cannot safely be repeated."""

        def attempt() -> neo4j.EagerResult:
            with self.session(write=write) as session:
                return session.run(cypher, dict(values)).to_eager_result()

        with self.clear_errors():
            return attempt() if write else self.retried(attempt)

    def write(self, *queries: Query, guard: Query | None = None) -> list[neo4j.Record]:
        """One transaction, committed only if `guard` finds a row. Gives the last query's rows."""
        return self.retried(lambda: self._commit(queries, guard))

    def retried(self, attempt: Callable[[], Answer]) -> Answer:
        """Repeat a read, or one explicit transaction, for as long as its failure may pass.

        The driver's own loop would spend half a minute on a server that is gone or out of memory.
        """
        first_failure, pause = None, 0.01
        with self.clear_errors():
            while True:
                try:
                    answer = attempt()
                except FAILURES as error:
                    first_failure = first_failure or time.monotonic()
                    allowed = patience(error, self.connection, has_answered=self._has_answered)
                    if time.monotonic() + pause > first_failure + allowed:
                        raise
                    # Two transactions that deadlocked must not come back in step.
                    time.sleep(random.uniform(pause / 2, pause))
                    pause = min(2 * pause, 2)
                else:
                    self._has_answered = True
                    return answer

    def _commit(self, queries: Sequence[Query], guard: Query | None) -> list[neo4j.Record]:
        with (
            self.session(write=True) as session,
            session.begin_transaction(timeout=longest_wait()) as transaction,
        ):
            rows: list[neo4j.Record] = []
            for cypher, values in queries:
                rows = list(transaction.run(cypher, _unprinted(values)))
            if guard and not list(transaction.run(guard[0], dict(guard[1]))):
                raise DatabaseError(
                    "This command lost its lock on the study, and another has taken it. "
                    "Run it again."
                )
            return rows

    def has_failed(self) -> bool:
        """Whether the server answers, but its database has given up, as after a full disk."""
        try:
            with self.session(write=True) as session:
                session.run("RETURN 1").consume()
        except FAILURES as error:
            return isinstance(error, exceptions.DatabaseError | exceptions.TransientError)
        return False

    @contextmanager
    def clear_errors(self) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            raise explained(error, self.connection) from None


_pool_of = cache(Database)
_opening = Lock()


def database_at(connection: Connection) -> Database:
    """One pool of connections for each server, however many studies and threads use it."""
    with _opening:
        return _pool_of(connection)
