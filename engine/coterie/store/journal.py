"""A change of any size, made all or nothing.

A small change is one transaction. A large one is first stored as chunks, then marked as decided;
each chunk is then applied and deleted in one transaction, so it happens exactly once, whoever
gets to finish it. One that the server keeps refusing is given up.
"""

import io
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from coterie.core.errors import DatabaseError
from coterie.store.batches import LANES, Step, Tally, run_steps
from coterie.store.writer import Writer, step, update

_SMALL_ROWS = 30_000
_SMALL_BYTES = 16_000_000


class GivenUpError(DatabaseError):
    """A decided change was refused, and is now pending as `abandoning`."""


def apply(
    writer: Writer,
    phases: Iterable[Sequence[Step]],
    *,
    stage: str,
    opening: Sequence[Step] = (),
    decision: Sequence[Step] = (),
) -> int:
    """Make a change. `opening` is kept even if it is abandoned; `decision` marks its start.

    Gives the number of transactions that it committed.
    """
    steps = [replace(each, phase=i) for i, phase in enumerate(phases) for each in phase]
    size = sum(each.rows.estimated_size() for each in steps)
    if _rows(steps) <= _SMALL_ROWS and size <= _SMALL_BYTES:
        writer.commit(*opening, *decision, *steps, update())
        return 1
    writer.progress(stage, 0.0)
    writer.commit(*opening, update(pending="staging"))
    run_steps(
        [replace(each, phase=0, lane=number % LANES) for number, each in enumerate(steps)],
        lambda number: writer.commit(_chunk(number, steps[number])),
        lambda step: None,
    )
    writer.commit(*decision, update(pending="applying"))
    try:
        _finish(writer, steps, range(len(steps)), stage)
    except DatabaseError:
        if not _took(writer, step("check-epoch", epoch=writer.epoch)):
            raise
        resume(writer)
    return 2 * len(steps) + 3


def resume(writer: Writer) -> None:
    """Finish a decided change that has failed once, or give it up if it is refused again."""
    numbers = [row["number"] for row in writer.read("chunks")]
    steps = []
    for number in numbers:
        chunk = writer.read("chunk", number=number)[0]
        rows = pl.read_ipc(io.BytesIO(chunk["rows"]))
        values = json.loads(chunk["values"])
        steps.append(Step(chunk["cypher"], values, rows, chunk["phase"], chunk["lane"]))
    try:
        _finish(writer, steps, numbers, "Finishing an interrupted write")
    except DatabaseError as refusal:
        # A server that takes no write at all is down or full, and may yet finish the change.
        if not _took(writer, update(pending="abandoning")):
            raise
        raise GivenUpError(
            f"{refusal}\nThe server kept refusing, so the write was given up. The study's inputs "
            "are intact, but the results that were being changed are gone until you infer again."
        ) from None


def discard(writer: Writer) -> None:
    """Forget the change that a dead writer had not yet decided on."""
    delete_chunks(writer)
    writer.commit(step("abandon-runs"), update(pending=None))


def delete_chunks(writer: Writer) -> None:
    for row in writer.read("chunks"):
        writer.commit(step("delete-chunk", number=row["number"]))


def _took(writer: Writer, write: Step) -> bool:
    with suppress(DatabaseError):
        writer.commit(write)
        return True
    return False


def _finish(writer: Writer, steps: Sequence[Step], numbers: Sequence[int], stage: str) -> None:
    run_steps(
        steps,
        lambda place: writer.commit(steps[place], step("delete-chunk", number=numbers[place])),
        Tally(writer.progress, stage, _rows(steps)),
    )
    writer.commit(update(pending=None))


def _rows(steps: Sequence[Step]) -> int:
    return sum(each.values.get("n", 0) for each in steps)


def _chunk(number: int, staged: Step) -> Step:
    rows = io.BytesIO()
    staged.rows.write_ipc(rows, compression="lz4")
    return step(
        "stage-chunk",
        number=number,
        phase=staged.phase,
        lane=staged.lane,
        cypher=staged.cypher,
        values=json.dumps(staged.values),
        rows=rows.getvalue(),
    )
