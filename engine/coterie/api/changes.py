"""Who moved between a model's last two runs, and why.

All that is kept for this is on each person, and names nobody else, so erasing them erases it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.findings import MemoryRecord, Record, matrix
from coterie.core.tables import PERSON_COLUMNS, Kind
from coterie.models import MODELS
from coterie.models.model import AnyFitted
from coterie.numerics.arrays import Floats, Integers
from coterie.present.changes import why

LEAST_MOVE = 0.01
"""A smaller move is neither kept nor listed: it is what sampling alone may cause."""

# Each kind of row has so many bits of a person's digest, in this order. Both are stored.
_KINDS: tuple[Kind, ...] = ("beliefs", "features", "ties", "relations", "choices", "games")
_BITS = 10
_COMPARED, _HASHED_BY = "comparedWithRun", "digestsBy"
# Past so many people, one scan for ties is cheaper than a look-up for each.
_SCAN_FROM = 2_000


def _properties(model: str) -> tuple[str, str, str]:
    """A digest of each person's rows; for a mover, their old answer and which rows changed."""
    return f"{model}Digest", f"{model}Before", f"{model}ChangedRows"


def with_changes(record: MemoryRecord, previous: Record | None) -> MemoryRecord:
    """The record, with what the next run and `changes` need."""
    load, people = MODELS[record.model].estimator.load, record.findings.people
    fitted, (digest, before, changed) = load(record), _properties(record.model)
    if not fitted.names:
        return record
    digests = _digests(record.dataset)
    # Polars keeps its hashes only within a version, and a sharded run has no rows at hand.
    hashed_by = pl.__version__ if digests.any() else None
    moved = pl.DataFrame(schema={"id": pl.String, before: pl.List(pl.Float64), changed: pl.Int64})
    if previous is not None:
        places, old = _earlier(load(previous), fitted.names, people["id"])
        now = matrix(fitted.standings()["values"], len(fitted.names))[places]
        far = np.abs(np.nan_to_num(now - old)).max(axis=1, initial=0) >= LEAST_MOVE
        ids, differences = people["id"].gather(places[far]), np.zeros(far.sum(), np.int64)
        if hashed_by and previous.run.get(_HASHED_BY) == hashed_by:
            earlier = previous.people(properties=[digest]).filter(pl.col("id").is_in(ids.implode()))
            differences = digests[places[far]] ^ earlier[digest].to_numpy()
        columns = [ids, pl.Series(before, old[far]), pl.Series(changed, differences)]
        moved = pl.DataFrame(columns).cast(moved.schema)
    people = people.with_columns(pl.Series(digest, digests))
    people = people.join(moved, on="id", how="left", maintain_order="left")
    run = {_HASHED_BY: hashed_by, _COMPARED: previous and previous.run["number"]}
    findings = replace(record.findings, run={**record.findings.run, **run}, people=people)
    return replace(record, findings=findings)


def _earlier(previous: AnyFitted, names: Sequence[str], ids: pl.Series) -> tuple[Integers, Floats]:
    """The places of those who were in the last run, and their answers under today's names."""
    rows = ids.to_frame("id").with_row_index()
    rows = rows.join(previous.standings(), on="id", maintain_order="left")
    then = dict(zip(previous.names, matrix(rows["values"], len(previous.names)).T, strict=True))
    absent = np.full(len(rows), 0 if previous.variable else np.nan)
    return rows["index"].to_numpy(), np.column_stack([then.get(name, absent) for name in names])


def _digests(data: Dataset) -> Integers:
    """For each kind, a sum of the hashes of the rows that name the person."""
    ids, digests = data.ids.hash().to_numpy(), np.zeros(len(data), np.int64)
    for place, kind in enumerate(_KINDS):
        rows, ends = getattr(data, kind), PERSON_COLUMNS[kind]
        if rows.is_empty():
            continue
        # An empty column is left out, so that declaring one changes nobody's digest.
        filled = rows.select(column for column in rows if column.count())
        named = (pl.Series(end, ids).gather(rows[end]) for end in ends if end in filled)
        hashes = (filled.with_columns(named).hash_rows() % 2**_BITS).cast(pl.Float64).to_numpy()
        sums = np.zeros(len(data))
        for end in ends if kind != "games" else ["person"]:
            sums += np.bincount(rows[end].to_numpy(), hashes, len(data))
        digests |= (sums.astype(np.int64) % 2**_BITS) << place * _BITS
    return digests


def changes(fitted: AnyFitted, value: str | None = None, top: int | None = None) -> pl.DataFrame:
    """`person, value, before, after, change, why`, with the largest move first."""
    if not fitted.run.get(_COMPARED):
        raise InputError(
            f"No earlier run of {fitted.model} is kept. "
            f"Changes are listed after the next `coterie infer {fitted.model}`."
        )
    if value is not None and value not in fitted.names:
        hint = did_you_mean(value, fitted.names)
        raise InputError(f"The run of {fitted.model} has no {value!r}.{hint}")
    _, before, _ = _properties(fitted.model)
    movers = type(fitted)(fitted.record.having(before))
    moves = _moves(movers, value)
    shown = moves[:top]
    # The ties among movers suffice, unless all of a person's must be compared with their digest.
    neighbours = _neighbours(fitted if fitted.run["stale"] else movers, shown["person"], moves)
    shown = shown.join(neighbours, on="person", how="left", maintain_order="left")
    reasons = [
        why(list(_kinds_in(bits)), neighbour, labelled)
        for bits, neighbour, labelled in shown.select("rows", "neighbour", "labelled").iter_rows()
    ]
    shown = shown.drop("rows", "neighbour", "labelled")
    return shown.with_columns(why=pl.Series(reasons, dtype=pl.String))


def _moves(fitted: AnyFitted, value: str | None) -> pl.DataFrame:
    names, (_, before, changed) = fitted.names, _properties(fitted.model)
    rows = fitted.record.people(properties=[before, changed]).join(fitted.standings(), on="id")
    old, new = (matrix(rows[column], len(names)) for column in (before, "values"))
    change = np.nan_to_num(new - old)
    # Of two opposite moves, the rise is shown.
    shown = (np.abs(change) + 1e-6 * np.sign(change)).argmax(axis=1)
    if value is not None:
        shown[:] = names.index(value)
    each = np.arange(len(rows)), shown
    moves = rows.select(
        person="id",
        value=pl.Series(names).gather(shown),
        before=old[each],
        after=new[each],
        change=change[each],
        rows=changed,
    )
    size = pl.col("change").abs().round(9)
    return (moves if value is None else moves.filter(size >= LEAST_MOVE)).sort(-size, "person")


def _neighbours(fitted: AnyFitted, people: pl.Series, moves: pl.DataFrame) -> pl.DataFrame:
    """`person, neighbour, labelled`: one whose beliefs changed, or else one who moved further."""
    kinds = [kind for kind in ("ties", "relations") if kind in MODELS[fitted.model].reads]
    linked = pl.DataFrame(schema=dict.fromkeys(("rank", "theirs"), pl.UInt32))
    if kinds and len(people):
        data = fitted.record.data(kinds, people.to_list() if len(people) < _SCAN_FROM else None)
        order = moves.with_row_index()
        ranks = data.ids.replace_strict(order["person"], order["index"], default=None)
        for kind in kinds:
            ends = [ranks.gather(getattr(data, kind)[end]) for end in PERSON_COLUMNS[kind]]
            for one, other in (ends, ends[::-1]):
                linked.vstack(pl.select(rank=one, theirs=other).drop_nulls(), in_place=True)
        if fitted.run["stale"] and len(linked):
            unchanged = ranks.filter(_linked_as_in_the_run(fitted, data))
            linked = linked.filter(pl.col("rank").is_in(unchanged.implode()))
    linked = linked.with_columns(labelled=moves["rows"].gather(linked["theirs"]) % 2**_BITS > 0)
    linked = linked.filter(pl.col("labelled") | (pl.col("theirs") < pl.col("rank")))
    linked = linked.sort(~pl.col("labelled"), "theirs").unique("rank", keep="first")
    person, neighbour = (moves["person"].gather(linked[end]) for end in ("rank", "theirs"))
    return linked.select("labelled", person=person, neighbour=neighbour)


def _linked_as_in_the_run(fitted: AnyFitted, data: Dataset) -> pl.Series:
    """For each person, whether their links are as then. A later tie explains no move of the run."""
    links = sum(2**_BITS - 1 << _KINDS.index(kind) * _BITS for kind in ("ties", "relations"))
    digest, _, _ = _properties(fitted.model)
    stored = fitted.record.people(properties=[digest])
    then = data.ids.replace_strict(stored["id"], stored[digest], default=None)
    return (then ^ pl.Series(_digests(data))) & links == 0


def _kinds_in(differences: int) -> Iterator[Kind]:
    for place, kind in enumerate(_KINDS):
        if differences >> place * _BITS & 2**_BITS - 1:
            yield kind
