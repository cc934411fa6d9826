"""Work on an existing Dask cluster."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from coterie.core.errors import CoterieError, InputError

_PATIENCE_SECONDS = 15
# Time for a batch system to replace workers that it has taken away.
_DESERTED_SECONDS = 300


class Cluster(Executor):
    """Dask runs a task again if its worker dies."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.workers = sorted(client.nthreads())

    def ask_each(self, question: Callable[[], bool]) -> list[bool]:
        """One answer for each worker; False for one that has left."""
        answers = self._client.run(question, on_error="ignore")
        return [answers.get(worker, False) for worker in self.workers]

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
                f"The Dask scheduler at {scheduler} is gone, or has lost all its workers."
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
