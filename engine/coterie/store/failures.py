"""What a failure of Neo4j or of the way to it means: whether to try again, and what to say."""

import socket
import ssl
from typing import TypeVar
from urllib.parse import urlsplit

from neo4j import exceptions

from coterie.core.connection import Connection
from coterie.core.errors import DatabaseError

Cause = TypeVar("Cause", bound=BaseException)
Failure = exceptions.Neo4jError | exceptions.DriverError
FAILURES = (exceptions.Neo4jError, exceptions.DriverError)
_NO_WRITES = (
    exceptions.NotALeader,
    exceptions.ForbiddenOnReadOnlyDatabase,
    exceptions.WriteServiceUnavailable,
)

# The driver's own figure, which covers a cluster's election of a leader.
_USUAL_SECONDS = 30.0
_BRIEF_SECONDS = 1.5


def patience(error: Failure, connection: Connection, *, has_answered: bool) -> float:
    """For how many seconds to try again what the driver marks as safe to repeat."""
    if not error.is_retryable():
        return 0
    if _is_follower(error, connection) or _cause(error, ssl.SSLCertVerificationError):
        return 0
    is_down = _is_direct(connection) and _cause(error, ConnectionRefusedError)
    if is_down or not has_answered or _lacks_memory(error) or _lacks_disk(error):
        return _BRIEF_SECONDS
    return _USUAL_SECONDS


def explained(error: Failure, connection: Connection) -> DatabaseError:
    # The address is cut down to host and port, as a URI may hold a password.
    server = "Neo4j at " + urlsplit(connection.uri).netloc.rpartition("@")[2]
    if _is_follower(error, connection):
        scheme = urlsplit(connection.uri).scheme.replace("bolt", "neo4j")
        return DatabaseError(
            f"{server} takes no writes. If it is a member of a cluster, begin NEO4J_URI with "
            f"{scheme}://, which finds the leader."
        )
    if isinstance(error, exceptions.DriverError):
        return DatabaseError(_why_unreached(error, server))
    return DatabaseError(_why_refused(error, server, connection))


def _why_unreached(error: exceptions.DriverError, server: str) -> str:
    if "not supported for the Bolt" in str(error):
        return f"{server} is too old. Coterie needs Neo4j 5.7 or newer."
    if isinstance(error, exceptions.UnsupportedServerProduct) or "looks like HTTP" in str(error):
        return (
            f"{server} does not answer in a version of Bolt that Coterie knows. NEO4J_URI needs "
            "the Bolt port, usually 7687, of Neo4j 5.7 or newer."
        )
    if isinstance(error, exceptions.ConfigurationError):
        return (
            "NEO4J_URI must look like neo4j+s://host or bolt://host:7687, with the login "
            "in NEO4J_USERNAME and NEO4J_PASSWORD."
        )
    if untrusted := _cause(error, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {server} is not trusted: {untrusted.verify_message}. If your "
            "organisation issued it, set SSL_CERT_FILE to the issuer's certificate."
        )
    if _cause(error, ssl.SSLError):
        return f"{server} did not agree to encryption. If it has no TLS, take +s out of NEO4J_URI."
    if _cause(error, socket.gaierror):
        return f"Cannot reach {server}: no host has that name. Check NEO4J_URI and the network."
    again = "run the command again: what it had begun is finished or undone first."
    if isinstance(error, exceptions.IncompleteCommit):
        return (
            f"Cannot reach {server} to learn whether it saved the last write: the connection "
            f"broke just then. Once it answers, {again}"
        )
    return (
        f"Cannot reach {server}. Check that it is running and that NEO4J_URI is right, then {again}"
    )


def _why_refused(error: exceptions.Neo4jError, server: str, connection: Connection) -> str:
    code, user = error.code or "", connection.username
    said = f"{server} says: {error.message or code}"
    if isinstance(error, exceptions.AuthError) or "AuthenticationRateLimit" in code:
        return f"{server} refused the login of {user!r}. Check NEO4J_USERNAME and NEO4J_PASSWORD."
    if isinstance(error, exceptions.Forbidden):
        return (
            f"{said} The user {user!r} needs the role `architect` for a database's first ingest, "
            "and `publisher` for other writes."
        )
    if _lacks_disk(error):
        return (
            f"{server} could not write; its disk may be full. Free some space, restart it "
            "(the local one: `coterie db stop`), and run the command again."
        )
    if _lacks_memory(error):
        return (
            f"{server} ran out of memory. Give it a larger heap; for the local one, "
            "set COTERIE_DB_MEMORY and run `coterie db stop`."
        )
    if code.endswith("AccessMode"):
        return "This query writes. Say --write to allow that."
    if code.endswith(("TimedOutClientConfiguration", "LockClientStopped")):
        return f"{said} Another transaction may hold its locks; COTERIE_WAIT is how long to wait."
    return said


def _is_direct(connection: Connection) -> bool:
    """With neo4j:// the driver finds another member of a cluster; with bolt:// it never does."""
    return urlsplit(connection.uri).scheme.startswith("bolt")


def _is_follower(error: Failure, connection: Connection) -> bool:
    return _is_direct(connection) and isinstance(error, _NO_WRITES)


def _lacks_memory(error: Failure) -> bool:
    return _mentions(error, "OutOfMemory", "MemoryLimit")


def _lacks_disk(error: Failure) -> bool:
    signs = ("No space left", "critical error", "TransactionLogError", "CommitFailed")
    return _mentions(error, *signs)


def _mentions(error: Failure, *signs: str) -> bool:
    return isinstance(error, exceptions.Neo4jError) and any(
        sign in f"{error.code} {error.message}" for sign in signs
    )


def _cause(error: BaseException | None, kind: type[Cause]) -> Cause | None:
    """The error of this kind, among those that the driver wrapped in its own."""
    while not (error is None or isinstance(error, kind)):
        error = error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__
    return error
