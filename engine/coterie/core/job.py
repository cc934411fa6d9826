"""What a long computation is handed: its seed, its workers, and where to report progress."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from coterie.core.limits import usable_cores, whole_number_from

if TYPE_CHECKING:
    import numpy as np

Task = TypeVar("Task")
Answer = TypeVar("Answer")

Progress = Callable[[str, float | None], None]
"""Called with the name of a stage and the fraction of it that is done, if that is known."""

DEFAULT_SEED = 0


def silent(stage: str, done: float | None) -> None:
    """Report progress to nobody."""


def _cores() -> int:
    return whole_number_from("COTERIE_THREADS", most=4096) or usable_cores()


@dataclass(frozen=True)
class Job:
    """A result depends on the seed alone, never on the threads or the cluster."""

    seed: int = DEFAULT_SEED
    threads: int = field(default_factory=_cores)
    progress: Progress = silent
    cluster: Executor | None = None

    def rng(self, *task: int) -> "np.random.Generator":
        """A generator of its own for each task, whichever worker runs it."""
        import numpy as np

        return np.random.default_rng([self.seed, *task])

    def map(
        self,
        work: Callable[[Task], Answer],
        tasks: Iterable[Task],
        stage: str | None = None,
        *,
        shared_memory: bool = False,
    ) -> list[Answer]:
        """Run independent tasks on the cluster, else in threads; answers come in order.

        `work` and its tasks must pickle, and leave their arguments alone, unless
        `shared_memory` keeps them in this process. Ctrl-C waits for the tasks that have
        begun, so each should last about a second at most.
        """
        with ExitStack() as stack:
            executor = None if shared_memory else self.cluster
            if executor is None:
                executor = stack.enter_context(ThreadPoolExecutor(self.threads))
            futures = [executor.submit(work, task) for task in tasks]
            stack.callback(lambda: [future.cancel() for future in futures])
            answers = []
            for future in futures:
                answers.append(future.result())
                if stage:
                    self.progress(stage, len(answers) / len(futures))
            return answers
