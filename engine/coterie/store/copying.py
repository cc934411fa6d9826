"""Copying a whole database into an empty one, value by value."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from coterie.core.errors import DatabaseError
from coterie.core.job import Progress
from coterie.store.batches import BATCH_BYTES, BATCH_ROWS
from coterie.store.commits import last_commit
from coterie.store.database import Database
from coterie.store.statements import quoted, statement


def copy_database(source: Database, target: Database, progress: Progress) -> None:
    """Every node, relationship, constraint and index. Internal ids are not kept."""
    began = last_commit(source)
    # A pending job names nodes by internal id, or holds the very id that is being erased.
    if busy := source.read(statement("busy-studies")):
        raise DatabaseError(f"The study {busy[0]['study']!r} is being changed. Try again later.")
    total, done = max(source.read(statement("copy-size"))[0]["size"], 1), 0
    nodes: dict[int, int] = {}
    for name in ("copy-nodes", "copy-links"):
        for batch in _batches(source, statement(name)):
            for shape, group in groupby(sorted(batch, key=_shape), _shape):
                rows = [row[1:] for row in group]
                if name == "copy-nodes":
                    labels = "".join(f":{quoted(label)}" for label in shape)
                    made = target.write((statement("paste-nodes", labels=labels), {"rows": rows}))
                    nodes.update(zip(*made[0], strict=True))
                else:
                    links = [[nodes.get(start), nodes.get(end), held] for start, end, held in rows]
                    target.write((statement("paste-links", type=quoted(shape[0])), {"rows": links}))
            done += len(batch)
            progress("Copying the database", min(done / total, 1.0))
    for name in ("copy-constraints", "copy-indexes"):
        for row in source.read(statement(name)):
            target.write((row["createStatement"], {}))
    target.read(statement("await-all-indexes"))
    if last_commit(source) != began:
        raise DatabaseError("The database was written to while it was copied. Try again.")


def _shape(row: list[Any]) -> list[str]:
    """A node's labels, or a relationship's type."""
    return sorted(row[0])


def _batches(source: Database, cypher: str) -> Iterator[list[list[Any]]]:
    """Rows that end in a map of properties, taken from the server only as they are needed."""
    batch, size = [], 0
    with source.clear_errors(), source.session(write=False) as session:
        for record in session.run(cypher):
            batch.append(row := list(record))
            size += sum(len(v) for v in row[-1].values() if isinstance(v, str | bytes | list))
            if len(batch) == BATCH_ROWS or size > BATCH_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch
