"""Runs of a study's people that a worker on another machine reads for itself."""

import os
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from coterie.core.connection import Connection
from coterie.core.dataset import Dataset
from coterie.core.errors import DatabaseError
from coterie.core.job import silent
from coterie.server import locate
from coterie.store.batches import pages
from coterie.store.database import database_at
from coterie.store.ingested import Ingested

_MOST_PEOPLE = 100_000


@dataclass(frozen=True)
class Shard:
    """The features and choices of the `size` people whose ids run from `first` to `last`.

    It has no `connection`, and so no password, if every worker knows the server for itself.
    """

    connection: Connection | None
    bookmarks: frozenset[str]
    study: str
    place: int
    first: str
    last: str
    size: int

    def __call__(self) -> Dataset:
        # A worker may know the server under another address than the client does.
        connection = locate() if knows_server() else self.connection
        if connection is None:
            raise DatabaseError("A worker that joined late has no NEO4J_URI. Give it one.")
        people = Ingested(database_at(connection).after(self.bookmarks), self.study, silent)
        roster = people.between(self.first, self.last)
        if len(roster) != self.size:
            raise DatabaseError(
                f"A worker finds other people in the study {self.study!r} than this command does. "
                "Check that its NEO4J_URI names the same server."
            )
        return people.dataset_of(roster, ["features", "choices"])


def knows_server() -> bool:
    return bool(os.environ.get("NEO4J_URI"))


def shards_of(people: Ingested, ids: pl.Series, informed: Collection[bool]) -> list[Shard]:
    """The sorted ids in even runs, at least one for each worker's answer to `knows_server`."""
    size = max(1, min(_MOST_PEOPLE, -(-len(ids) // len(informed))))
    connection = None if all(informed) else people.database.connection
    bookmarks = people.database.bookmarks()
    return [
        Shard(connection, bookmarks, people.study, place, run[0], run[-1], len(run))
        for place, run in enumerate(pages(ids, size))
    ]
