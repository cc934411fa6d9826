"""EM over shards equals EM over the whole study."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
import pytest
from groups.planted import choices, dataset, ids, survey, truth_of
from polars.testing import assert_frame_equal

from coterie.core.job import Job
from coterie.models import groups
from coterie.settings import Settings

SHARES = np.array([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]])


@cache
def frames(people):
    truth = truth_of(people // 3, people - people // 3)
    answers = survey(truth, items=4).with_columns(
        age=np.random.default_rng(0).normal(30 + 20 * truth, 5),
        # One shard alone has this value.
        q0=pl.when(pl.int_range(pl.len()) == 7).then(pl.lit("rare")).otherwise("q0"),
    )
    return {"people": answers, "choices": choices(truth, SHARES, 3)}


@dataclass(frozen=True)
class Shard:
    people: int
    first: int
    last: int

    def __call__(self):
        mine = pl.col("person").is_in(ids(range(self.first, self.last)))
        return dataset(**{kind: rows.filter(mine) for kind, rows in frames(self.people).items()})


@pytest.mark.parametrize("people", [300, 4_500])
def test_shards_give_the_findings_of_the_whole(people):
    settings = Settings.of({"groups": {"method": "em", "max": 2, "starts": 3}})
    cuts = [0, 50, people // 2, people]
    shards = [Shard(people, *cuts[n : n + 2]) for n in range(3)]
    whole = groups.fit(dataset(**frames(people)), settings, Job())
    sharded = groups.infer_sharded(shards, settings, Job())
    assert sharded.run["fitLogLikelihood"] == pytest.approx(whole.run["fitLogLikelihood"], rel=1e-9)
    assert_frame_equal(sharded.people, whole.people, abs_tol=1e-6)
    assert_frame_equal(sharded.nodes["Group"], whole.nodes["Group"], rel_tol=1e-3)
    for name in ("HAS_TASTE", "MEMBER_OF", "HAS_PROFILE"):
        assert_frame_equal(sharded.links[name].rows, whole.links[name].rows, abs_tol=1e-4)
