"""Scores on hidden labels."""

import numpy as np
import polars as pl
import pytest
from learning.planted import ALIKE, OPPOSITES, Planted, column, ids

import coterie
from coterie.core.errors import InputError


def scores(planted, **options):
    rows = coterie.evaluate("types", **planted.frames, **options)
    return {(method, measure): value for _, method, measure, value in rows.iter_rows()}


def test_scores_foretell_those_of_the_people_who_are_really_unknown():
    planted = Planted.of(2400, [0.5, 0.5], 900).tied(OPPOSITES, 3600)
    found = scores(planted, hide=0.25)
    real = planted.log_loss(column(planted.infer()))
    assert found["coterie", "log_loss"] == pytest.approx(real, abs=0.08)
    assert found["coterie", "precision_at_k:t1"] > 0.75
    assert found["label propagation", "accuracy"] < 0.4
    assert found["type shares", "log_loss"] == pytest.approx(np.log(2), abs=0.01)
    assert found["type shares", "precision_at_k:t1"] == pytest.approx(
        planted.truth[:900].mean(), abs=0.01
    )


def test_a_declared_table_is_scored_as_declared():
    # Every tie has one end that is believed, not known, so a hidden label comes back with 3/4.
    sure, believed = ids(range(20)), ids(range(20, 40))
    beliefs = {"person": sure + believed, "variable": "type", "value": ["x", "y"] * 20}
    frames = {
        "beliefs": pl.DataFrame(beliefs | {"weight": [None] * 20 + [1e12] * 20}),
        "ties": pl.DataFrame({"source": sure, "target": believed}),
    }
    settings = {"types": {"names": ["x", "y"], "ties": {"tie": [[3, 1], [1, 3]]}}}
    found = scores(Planted(None, 0, 0, frames), settings=settings)
    assert found["coterie", "log_loss"] == pytest.approx(-np.log(0.75))
    assert found["coterie", "calibration_error"] == pytest.approx(0.25)
    assert found["coterie", "accuracy"] == 1


def test_a_label_that_is_also_an_attribute_belief_is_hidden_everywhere():
    planted = Planted.of(60, [0.5, 0.5], 40)
    guilty = np.array(["no", "yes"])[planted.truth[:40]]
    twice = pl.DataFrame({"person": ids(range(40)), "variable": "guilty", "value": guilty})
    settings = {"names": ["t0", "t1"], "attributes": {"guilty": ["no", "yes"]}}
    found = scores(planted.adding("beliefs", twice), **settings)
    assert found["coterie", "log_loss"] == pytest.approx(found["type shares", "log_loss"], abs=0.01)


def test_examples_of_one_type_are_ranked_beside_personalised_pagerank():
    planted = Planted.of(600, [0.9, 0.1], 0).tied([[1, 1], [1, 30]], 1800)
    planted = planted.knowing(np.flatnonzero(planted.truth)[:40])
    found = scores(planted, names=["t0", "t1"], background="t0", prior=[0.9, 0.1], hide=0.4)
    assert found["type shares", "precision_at_k:t1"] == pytest.approx(16 / 576)
    assert found["personalised PageRank", "precision_at_k:t1"] > 0.15
    assert found["coterie", "precision_at_k:t1"] > 0.25
    assert ("coterie", "log_loss") not in found


def test_one_label_is_not_enough():
    with pytest.raises(InputError, match="at least 2"):
        scores(Planted.of(20, [0.5, 0.5], 1).tied(ALIKE, 30), names=["t0", "t1"])
