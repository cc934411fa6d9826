"""A rescore leaves small moves unwritten, and what it leaves never adds up."""

import numpy as np
import polars as pl
from learning.planted import Planted

from coterie.core.findings import MemoryRecord, matrix
from coterie.core.job import Job
from coterie.models import types

KINDS = "ties", "beliefs"


def test_day_after_day_the_store_stays_beside_runs_that_skip_nothing(study):
    frames = Planted.of(600, [0.5, 0.5], 150).tied([[6, 1], [1, 6]], 3_000).frames
    ties, labels = (frames[kind].sample(fraction=1, shuffle=True, seed=0) for kind in KINDS)
    study.ingest(ties=ties[40:], beliefs=labels[4:])
    exact = study.infer("types").record
    settings = exact.settings.overridden("types", {"reuse": True})
    for day in range(4):
        study.ingest(ties=ties.slice(10 * day, 10), beliefs=labels[day], name=f"day {day}")
        data = study.infer("types", reuse=True).record.dataset
        exact = MemoryRecord("types", types.fit(data, settings, Job(), exact), data, settings, 0)
        stored, wanted = study.result("types").record.people(), exact.people()
        for name in ("id", "type", "typeKnown", "typeSignals", "typeEvidence"):
            assert stored[name].to_list() == wanted[name].to_list()
        chances = [matrix(people["typeProbabilities"], 2) for people in (stored, wanted)]
        gaps = np.abs(np.subtract(*chances)).max(axis=1)
        assert gaps.max() <= 5e-5
        assert (gaps > 0).mean() > 0.1
        assert np.array_equal(stored.select(pl.col("^chanceOf.*$")), chances[0])
