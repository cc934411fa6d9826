"""Runs of a study's people that a worker on another machine reads for itself."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from coterie.core.connection import Connection
from coterie.core.dataset import Dataset
from coterie.core.errors import DatabaseError
from coterie.core.job import silent
from coterie.store.batches import pages
from coterie.store.database import database_at
from coterie.store.ingested import Ingested

_MOST_PEOPLE = 100_000


@dataclass(frozen=True)
class Shard:
    """The features and choices of the `size` people whose ids run from `first` to `last`."""

    connect: Callable[[], Connection]
    bookmarks: frozenset[str]
    study: str
    place: int
    first: str
    last: str
    size: int

    def __call__(self) -> Dataset:
        people = Ingested(database_at(self.connect()).after(self.bookmarks), self.study, silent)
        roster = people.between(self.first, self.last)
        if len(roster) != self.size:
            raise DatabaseError(
                f"A worker finds other people in the study {self.study!r} than this command does. "
                "Check that its NEO4J_URI names the same server."
            )
        return people.dataset_of(roster, ["features", "choices"])


def shards_of(
    people: Ingested, ids: pl.Series, workers: int, connect: Callable[[], Connection]
) -> list[Shard]:
    """The sorted ids in even runs, at least one for each worker."""
    size = max(1, min(_MOST_PEOPLE, -(-len(ids) // workers)))
    bookmarks = people.database.bookmarks()
    return [
        Shard(connect, bookmarks, people.study, place, run[0], run[-1], len(run))
        for place, run in enumerate(pages(ids, size))
    ]
