"""Moving frames to and from Neo4j: a list per column, in batches, two at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain, groupby
from threading import Event
from typing import Any, TypeVar

import polars as pl

from coterie.core.job import Job, Progress, silent
from coterie.store.database import Database, Query

Answer = TypeVar("Answer")

BATCH_ROWS = 8_000
BATCH_BYTES = 4_000_000
PAGE_NODES = 10_000
LANES = 2
_SAMPLED_LINKS = 20_000


@dataclass(frozen=True)
class Step:
    """One statement and its batch. Phases run in order; a phase's lanes run side by side."""

    cypher: str
    values: Mapping[str, Any] = field(default_factory=dict)
    rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    phase: int = 0
    lane: int = 0

    def query(self, study: str) -> Query:
        columns = {column.name: _flat(column) for column in self.rows.iter_columns()}
        return self.cypher, {"study": study, **self.values, **columns}


def _flat(column: pl.Series) -> list[Any]:
    if isinstance(column.dtype, pl.Array):
        column = column.explode()
    return column.to_list()


class Sheet:
    """A frame on its way to the server. `cells[name]` is the Cypher for row i of a column."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.cells: dict[str, str] = {}
        self._constants: dict[str, Any] = {}
        self._height = len(frame)
        columns = []
        for place, column in enumerate(frame.iter_columns()):
            name = f"c{place}"
            if column.null_count() == len(column):
                self.cells[column.name] = "null"
            elif column.dtype == pl.String and column.eq_missing(column[0]).all():
                self.cells[column.name], self._constants[name] = f"${name}", column[0]
            elif width := _even_width(column):
                # Slicing one flat list is several times cheaper than sending a list per row.
                self.cells[column.name] = f"${name}[i * {width}..(i + 1) * {width}]"
                even = isinstance(column.dtype, pl.Array)
                columns.append((column if even else column.list.to_array(width)).alias(name))
            else:
                self.cells[column.name] = f"${name}[i]"
                uneven = isinstance(column.dtype, pl.Array)
                columns.append((column.arr.to_list() if uneven else column).alias(name))
        self._rows = pl.DataFrame(columns)

    def filled(self, *without: str) -> dict[str, str]:
        """The cells of the other columns that hold anything."""
        return {k: v for k, v in self.cells.items() if k not in without and v != "null"}

    def steps(self, cypher: str, lane: int | None = None, **values: Any) -> list[Step]:
        """Batches in one lane, or in turn across the lanes, which must then share no node."""
        row_bytes = self._rows.estimated_size() / max(self._height, 1)
        most = max(1, min(BATCH_ROWS, int(BATCH_BYTES / max(row_bytes, 1))))
        # Equal batches, and as many for each lane, so that no lane is left to finish alone.
        lanes = LANES if lane is None and self._height > most else 1
        size = _shared_out(self._height, lanes * _shared_out(self._height, lanes * most))
        return [
            Step(
                cypher,
                {**values, **self._constants, "n": min(size, self._height - first)},
                self._rows.slice(first, size),
                lane=batch % LANES if lane is None else lane,
            )
            for batch, first in enumerate(range(0, self._height, size))
        ]


def _shared_out(rows: int, parts: int) -> int:
    return max(1, -(-rows // parts))


def _even_width(column: pl.Series) -> int:
    if column.null_count():
        return 0
    if isinstance(column.dtype, pl.Array):
        return column.dtype.size
    if isinstance(column.dtype, pl.List) and (lengths := column.list.len()).n_unique() == 1:
        return int(lengths[0])
    return 0


def link_phases(
    links: pl.DataFrame, steps_of: Callable[[Sheet, int], list[Step]]
) -> Iterator[list[Step]]:
    """Phases in which the two lanes share no node, since writing a relationship locks its ends.

    Nodes fall into four runs that hold equally many ends; neighbours in a run share pages of the
    store. The first phase takes the links within each half, and the others those across.
    """
    if len(links) <= BATCH_ROWS:
        if len(links):
            yield steps_of(Sheet(links), 0)
        return
    some = links.gather_every(1 + len(links) // _SAMPLED_LINKS)
    ends = pl.concat([some["start"], some["end"]]).sort()
    cuts = [pl.lit(ends[len(ends) * quarter // 4]) for quarter in (1, 2, 3)]
    start, end = (pl.sum_horizontal(pl.col(c) >= cut for cut in cuts) for c in ("start", "end"))
    phase = start.xor(end).clip(1) - 1
    lane = pl.when(phase == 0).then(start // 2).otherwise(pl.min_horizontal(start, end))
    slots = links.select((phase * LANES + lane).cast(pl.UInt8)).to_series()
    for first in range(0, 3 * LANES, LANES):
        parts = [links.filter(slots == first + i).sort("start") for i in range(LANES)]
        yield [step for i, part in enumerate(parts) for step in steps_of(Sheet(part), i)]


def run_steps(
    steps: Sequence[Step], perform: Callable[[int], Answer], done: Callable[[Step], None]
) -> list[Answer]:
    """Call `perform` with each step's place, honouring phases and lanes; answers come in order."""
    answers: dict[int, Answer] = {}
    stopped = Event()

    def run_lane(places: list[int]) -> None:
        for place in places:
            if not stopped.is_set():
                try:
                    answers[place] = perform(place)
                except BaseException:
                    stopped.set()
                    raise
                done(steps[place])

    with ThreadPoolExecutor(LANES) as pool:
        try:
            for _, group in groupby(range(len(steps)), key=lambda place: steps[place].phase):
                phase = list(group)
                lanes = [[p for p in phase if steps[p].lane == lane] for lane in range(LANES)]
                list(pool.map(run_lane, lanes))
        finally:
            stopped.set()
    return [answers[place] for place in range(len(steps))]


class Tally:
    """Reports progress as the rows of finished steps add up."""

    def __init__(self, progress: Progress, stage: str, total: int) -> None:
        self._progress, self._stage, self._total, self._done = progress, stage, max(total, 1), 0

    def __call__(self, step: Step) -> None:
        self._done += step.values.get("n", 0)
        self._progress(self._stage, min(self._done / self._total, 1.0))


def pages(items: pl.Series, size: int = PAGE_NODES) -> Iterable[pl.Series]:
    return (items.slice(first, size) for first in range(0, len(items), size))


def frame_of(record: Iterable[Any], schema: Mapping[str, Any]) -> pl.DataFrame:
    """A record that holds a list per column, in the order of the schema."""
    return pl.DataFrame(
        _series(name, values, dtype)
        for (name, dtype), values in zip(schema.items(), record, strict=True)
    )


def _series(name: str, values: list[Any], dtype: Any) -> pl.Series:
    if values and values[0] is None and values.count(None) == len(values):
        return pl.Series(name, [], dtype).clear(len(values))
    if isinstance(dtype, pl.List):
        present = [row for row in values if row is not None]
        if len(widths := set(map(len, present))) == 1 and (width := widths.pop()):
            # Polars would make a series of each row, which takes twenty times as long.
            flat = pl.Series(name, list(chain.from_iterable(present)), dtype.inner, strict=False)
            filled = pl.Series([row is not None for row in values])
            return flat.reshape((-1, width)).arr.to_list().gather(_places(filled))
    return pl.Series(name, values, dtype, strict=False)


def _places(filled: pl.Series) -> pl.Series:
    return pl.select(pl.when(filled).then(filled.cum_sum() - 1)).to_series()


def read_paged(
    database: Database,
    cypher: str,
    schema: Mapping[str, Any],
    paged: pl.Series,
    values: Mapping[str, Any],
    *,
    shape: Callable[[pl.DataFrame], pl.DataFrame] = lambda page: page,
    progress: Progress = silent,
    stage: str | None = None,
) -> pl.DataFrame:
    """Run a statement for each page of `paged`, which is sent under the series' name."""

    def read(page: pl.Series) -> pl.DataFrame:
        record = database.read(cypher, **values, **{paged.name: page.to_list()})[0]
        return shape(frame_of(record, schema))

    parts = Job(threads=LANES, progress=progress).map(read, pages(paged), stage)
    return pl.concat(parts or [shape(pl.DataFrame(schema=dict(schema)))], rechunk=False)
