"""A network, split into a run's members and those who come later."""

import numpy as np
import polars as pl
from learning.planted import Planted, ids, mixed

from coterie.core.findings import MemoryRecord

KINDS = {
    "ties alone": lambda: Planted.of(6_000, [0.7, 0.3], 600).tied([[5, 1], [1, 5]], 18_000),
    "sparse": lambda: Planted.of(6_000, [0.5, 0.5], 800, seed=1).tied([[9, 1], [1, 9]], 4_800),
    "mixed": lambda: mixed(6_000, 400),
}


def split(frames, newcomers):
    """The frames without these people, and the rows that name one of them."""
    old, new = {}, {}
    for kind, rows in frames.items():
        theirs = pl.any_horizontal(pl.col("^(person|source|target)$").is_in(newcomers))
        old[kind], new[kind] = rows.filter(~theirs), rows.filter(theirs)
    return old, {kind: rows for kind, rows in new.items() if len(rows)}


def last(planted, count):
    return ids(np.arange(len(planted.truth))[-count:])


class Watched(MemoryRecord):
    """Fails whoever reads everyone, and notes whose rows and results are read."""

    def data(self, kinds=(), around=None):
        assert around is not None, "Everyone's rows were read."
        self.read.update(around)
        return super().data(kinds, around)

    def people(self, ids=None, properties=None):
        assert ids is not None, "Everyone's results were read."
        self.read.update(ids)
        return super().people(ids, properties)

    @classmethod
    def of(cls, record):
        watched = cls(**vars(record))
        watched.read = set()
        return watched
