"""A change of any size, made all or nothing.

A small change is one transaction. A large one is first stored as chunks, then marked as decided;
each chunk is then applied and deleted in one transaction, so it happens exactly once, whoever
gets to finish it.
"""

import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from coterie.store.batches import LANES, Step, Tally, run_steps
from coterie.store.writer import Writer, step, update

_SMALL_ROWS = 30_000
_SMALL_BYTES = 16_000_000


def apply(
    writer: Writer,
    phases: Iterable[Sequence[Step]],
    *,
    stage: str,
    opening: Sequence[Step] = (),
    decision: Sequence[Step] = (),
) -> None:
    """Make a change. `opening` is kept even if it is abandoned; `decision` marks its start."""
    steps = [replace(each, phase=i) for i, phase in enumerate(phases) for each in phase]
    size = sum(each.rows.estimated_size() for each in steps)
    if _rows(steps) <= _SMALL_ROWS and size <= _SMALL_BYTES:
        writer.commit(*opening, *decision, *steps, update())
        return
    writer.progress(stage, 0.0)
    writer.commit(*opening, update(pending="staging"))
    run_steps(
        [replace(each, phase=0, lane=number % LANES) for number, each in enumerate(steps)],
        lambda number: writer.commit(_chunk(number, steps[number])),
        lambda step: None,
    )
    writer.commit(*decision, update(pending="applying"))
    _finish(writer, steps, range(len(steps)), stage)


def resume(writer: Writer) -> None:
    """Finish the change that a dead writer had decided on."""
    numbers = [row["number"] for row in writer.read("chunks")]
    steps = []
    for number in numbers:
        chunk = writer.read("chunk", number=number)[0]
        rows = pl.read_ipc(io.BytesIO(chunk["rows"]))
        values = json.loads(chunk["values"])
        steps.append(Step(chunk["cypher"], values, rows, chunk["phase"], chunk["lane"]))
    _finish(writer, steps, numbers, "Finishing an interrupted write")


def discard(writer: Writer) -> None:
    """Forget the change that a dead writer had not yet decided on."""
    for row in writer.read("chunks"):
        writer.commit(step("delete-chunk", number=row["number"]))
    writer.commit(step("abandon-runs"), update(pending=None))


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
