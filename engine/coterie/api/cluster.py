"""Work on an existing Dask cluster."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread
from typing import Any

from coterie.core.connection import Connection
from coterie.core.errors import CoterieError, DatabaseError, InputError
from coterie.server import locate

_PATIENCE_SECONDS = 15
# Time for a batch system to replace workers that it has taken away.
_DESERTED_SECONDS = 60


@dataclass(frozen=True)
class Login:
    """How a worker finds Neo4j. It may know the server under another address than the client."""

    sent: Connection | None

    def __call__(self) -> Connection:
        if _knows_server():
            return locate()
        if self.sent is None:
            raise DatabaseError("A worker that joined late has no NEO4J_URI. Give it one.")
        return self.sent


def _knows_server() -> bool:
    return bool(os.environ.get("NEO4J_URI"))


class Cluster(Executor):
    """Dask runs a task again if its worker dies."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.workers = sorted(client.nthreads())

    def login(self, connection: Connection) -> Login:
        """The password leaves this machine only if some worker has no login of its own."""
        return Login(None if all(self._client.run(_knows_server).values()) else connection)

    def submit(self, work: Callable[..., Any], /, *tasks: Any, **keywords: Any) -> Future[Any]:
        # A worker keeps the shard that it has read, so a shard goes to the same one each time.
        place = getattr(tasks[0], "place", None)
        preferred = None if place is None else [self.workers[place % len(self.workers)]]
        pinned = {"workers": preferred, "allow_other_workers": True} if preferred else {}
        executor = self._client.get_executor(pure=False, **pinned)
        future: Future[Any] = executor.submit(work, *tasks, **keywords)
        return future


@contextmanager
def connected(scheduler: str) -> Iterator[Cluster]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: install Coterie with its `cluster` extra."
        ) from None
    try:
        client = distributed.Client(scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise CoterieError(f"Cannot reach a Dask scheduler at {scheduler}.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise CoterieError(f"The Dask scheduler at {scheduler} has no workers.") from None
        ended = Event()
        Thread(target=_close_if_deserted, args=(client, ended), daemon=True).start()
        try:
            yield Cluster(client)
        except (CancelledError, distributed.client.ClosedClientError):
            raise CoterieError(
                f"The Dask scheduler at {scheduler} is gone, or has lost all its workers. "
                "Their logs give the cause; each needs this version of Coterie."
            ) from None
        except distributed.KilledWorker:
            raise CoterieError(
                "A task ended every worker that tried it. They may have too little memory."
            ) from None
        finally:
            ended.set()


def _close_if_deserted(client: Any, ended: Event) -> None:
    """Dask would keep tasks waiting for ever for a worker. Closing the client cancels them."""
    last_seen = time.monotonic()
    with suppress(OSError, RuntimeError):  # A scheduler that goes cancels them by itself.
        while not ended.wait(_PATIENCE_SECONDS / 5):
            if client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _DESERTED_SECONDS:
                client.close()
                return
