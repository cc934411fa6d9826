"""Work on an existing Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from coterie.errors import CoterieError, InputError

_PATIENCE_SECONDS = 15


@contextmanager
def connected(scheduler: str) -> Iterator[Executor]:
    """The cluster as an executor. Dask runs a task again if its worker dies."""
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
        try:
            yield client.get_executor(pure=False)
        except distributed.KilledWorker:
            raise CoterieError(
                "A task ended every worker that tried it. They may have too little memory."
            ) from None
