"""Transactions on a Neo4j server, with its failures turned into clear messages."""

import atexit
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions

from coterie.core.connection import Connection
from coterie.core.errors import CoterieError, DatabaseError

Query = tuple[str, Mapping[str, Any]]

_TRIES = 12
_WORTH_RETRYING = ("DeadlockDetected", "LockAcquisitionTimeout", "NotALeader", "LeaderSwitch")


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
                liveness_check_timeout=30,
                telemetry_disabled=True,
                notifications_min_severity="OFF",
            )
        atexit.register(self._driver.close)

    def session(self, *, write: bool) -> neo4j.Session:
        return self._driver.session(
            database=self.connection.database,
            default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
            bookmark_manager=self._driver.execute_query_bookmark_manager,
            fetch_size=-1,
        )

    def read(self, cypher: str, /, **values: Any) -> list[neo4j.Record]:
        with self.clear_errors(), self.session(write=False) as session:
            return list(session.run(cypher, _unprinted(values)))

    def write(self, *queries: Query, guard: Query | None = None) -> list[neo4j.Record]:
        """One transaction, committed only if `guard` finds a row. Gives the last query's rows.

        The driver's own retries are not used: they spend half a minute on a server that is
        gone or out of memory.
        """
        with self.clear_errors():
            for attempt in range(_TRIES - 1):
                try:
                    return self._commit(queries, guard)
                except exceptions.Neo4jError as error:
                    if not worth_retrying(error):
                        raise
                    time.sleep(0.01 * 2**attempt)
            return self._commit(queries, guard)

    def _commit(self, queries: Sequence[Query], guard: Query | None) -> list[neo4j.Record]:
        with self.session(write=True) as session, session.begin_transaction() as transaction:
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
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            return isinstance(error, exceptions.DatabaseError | exceptions.TransientError)
        return False

    @contextmanager
    def clear_errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> CoterieError:
        # The address is cut down to host and port, as a URI may hold a password.
        server = "Neo4j at " + urlsplit(self.connection.uri).netloc.rpartition("@")[2]
        code, text = getattr(error, "code", None) or "", getattr(error, "message", None) or ""
        if isinstance(error, exceptions.AuthError) or "AuthenticationRateLimit" in code:
            return DatabaseError(
                f"{server} refused the login of {self.connection.username!r}. "
                "Check NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if isinstance(error, exceptions.ConfigurationError):
            return DatabaseError(
                "NEO4J_URI must look like neo4j+s://host or bolt://host:7687, with the login "
                "in NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if isinstance(error, exceptions.DriverError) or "DatabaseUnavailable" in code:
            return DatabaseError(
                f"Cannot reach {server}. Check that it is running and that NEO4J_URI is right, "
                "then run the command again: what it had begun is finished or undone first."
            )
        gave_up = "No space left" in text or "critical error" in text
        if gave_up or code.endswith(("TransactionLogError", "CommitFailed")):
            return DatabaseError(
                f"{server} could not write; its disk may be full. Free some space, restart it "
                "(the local one: `coterie db stop`), and run the command again."
            )
        if "OutOfMemory" in code or "MemoryLimit" in code:
            return DatabaseError(
                f"{server} ran out of memory. Give it a larger heap; for the local one, "
                "set COTERIE_DB_MEMORY and run `coterie db stop`."
            )
        if code.endswith("AccessMode"):
            return DatabaseError("This query writes. Say --write to allow that.")
        return DatabaseError(f"{server} says: {text or code}")


def worth_retrying(error: exceptions.Neo4jError) -> bool:
    return (error.code or "").endswith(_WORTH_RETRYING)


@cache
def database_at(connection: Connection) -> Database:
    """One pool of connections for each server, however many studies use it."""
    return Database(connection)
