"""Long tasks in threads, in slices short enough for Ctrl-C and for a progress bar."""

import time
from collections.abc import Generator, Sequence
from typing import Generic, TypeVar

from coterie.core.job import Job

Answer = TypeVar("Answer")
Steps = Generator[float, None, Answer]
"""A task that yields the fraction of it that is done, and returns its answer."""

_SLICE_SECONDS = 0.5


class _Task(Generic[Answer]):
    def __init__(self, steps: Steps[Answer]) -> None:
        self.steps, self.done = steps, 0.0
        self.answers: list[Answer] = []

    def advance(self, seconds: float = _SLICE_SECONDS) -> None:
        end = time.monotonic() + seconds
        try:
            while time.monotonic() < end:
                self.done = next(self.steps)
        except StopIteration as stop:
            self.done, self.answers = 1.0, [stop.value]


def finished(steps: Steps[Answer]) -> Answer:
    """Run a task to its end, in this thread."""
    task = _Task(steps)
    task.advance(float("inf"))
    return task.answers[0]


def in_slices(
    work: Sequence[Steps[Answer]], job: Job, stage: str, at_once: int | None = None
) -> list[Answer]:
    """`at_once` bounds how many tasks are under way, and so holding memory."""
    tasks = [_Task(steps) for steps in work]
    while waiting := [task for task in tasks if not task.answers]:
        job.map(
            _Task.advance, waiting[: min(at_once or job.threads, job.threads)], shared_memory=True
        )
        job.progress(stage, sum(task.done for task in tasks) / len(tasks))
    return [task.answers[0] for task in tasks]
