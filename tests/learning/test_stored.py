"""What was learned, in a real Neo4j: readable, explainable and reusable."""

import numpy as np
import polars as pl
import pytest
from learning.planted import column, ids, mixed
from polars.testing import assert_frame_equal

from coterie.core.errors import InputError
from coterie.models.types import learning

SETTINGS = {"directed": ["pays"]}


def test_what_was_learned_reads_back_and_evaluation_leaves_it_alone(study):
    planted = mixed(300, 100)
    study.ingest(**planted.frames)
    fresh = study.infer("types", **SETTINGS)
    study.evaluate("types", hide=0.6, **SETTINGS)
    stored = study.result("types")
    assert_frame_equal(stored.learned, fresh.learned)
    assert column(stored) == pytest.approx(column(fresh))
    person = ids(150)[0]
    assert_frame_equal(*(learning.contributions(r.record, person) for r in (stored, fresh)))
    assert_frame_equal(stored.suggest(5), fresh.suggest(5))

    ties = study.query("learned-ties")
    strongest = {
        kind: set(rows[:3].select("source", "target").rows())
        for (kind,), rows in ties.group_by("kind")
    }
    assert strongest["pays"] == {("t0", "t1"), ("t1", "t2"), ("t2", "t0")}
    assert strongest["friend"] == {("t0", "t0"), ("t1", "t1"), ("t2", "t2")}
    assert len(ties) == 9 + 6
    features = study.query("learned-features", top=2)
    assert features.group_by("type").len()["len"].to_list() == [2, 2, 2]
    assert "chess" in features.filter(type="t2")["feature"]
    assert "age" in features.filter(type="t1")["feature"]
    assert study.query("learned-weights").rows() == [("friend", 0, False), ("pays", 0, False)]


def test_reuse_places_newcomers_without_refitting(study):
    planted = mixed(400, 100)
    newcomers = ids(range(340, 400))
    old, new = {}, {}
    for kind, rows in planted.frames.items():
        is_new = pl.any_horizontal(pl.col("^(person|source|target)$").is_in(newcomers))
        old[kind], new[kind] = rows.filter(~is_new), rows.filter(is_new)
    study.ingest(**old)
    with pytest.raises(InputError, match="earlier run"):
        study.infer("types", reuse=True)
    first = study.infer("types", **SETTINGS)
    assert column(study.infer("types", reuse=True, **SETTINGS)) == pytest.approx(
        column(first), abs=0.02
    )

    study.ingest(append=True, **{kind: rows for kind, rows in new.items() if len(rows)})
    neighbour = new["ties"].filter(~pl.col("source").is_in(newcomers))["source"][0]
    assert len(study.result("types").contributions(neighbour)) > 3
    reused = study.infer("types", reuse=True, **SETTINGS)
    assert_frame_equal(reused.learned, first.learned)
    chances = column(reused)[np.arange(340, 400), planted.truth[340:]]
    assert -np.log(chances).mean() < 0.35
    with pytest.raises(InputError, match="`directed`"):
        study.infer("types", reuse=True, directed=[])
