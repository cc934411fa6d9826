"""Explanations, suppositions and suggestions where evidence is learned."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from learning.planted import ALIKE, OPPOSITES, Planted, column, ids, mixed

from coterie.core.job import Job
from coterie.models import types
from coterie.models.types import learning


@pytest.fixture(scope="module")
def result():
    return mixed().infer(directed=["pays"])


def centred(logs):
    return logs - logs.mean(axis=-1, keepdims=True)


def effects(rows):
    return np.array(rows["effect"].to_list())


def check_that_contributions_add_up(result, people):
    for person, evidence in zip(people, column(result, "typeEvidence", people), strict=True):
        rows = learning.contributions(result.record, person)
        assert effects(rows).sum(axis=0) == pytest.approx(centred(evidence), abs=1e-3)


def test_contributions_add_up_for_known_and_unknown_people(result):
    check_that_contributions_add_up(result, ids(range(95, 110)))


def test_contributions_add_up_without_ties_and_with_a_background():
    planted = mixed(300, 80)
    del planted.frames["ties"]
    check_that_contributions_add_up(planted.infer(), ids([5, 200]))
    planted = Planted.of(300, [0.7, 0.3], 0).tied(ALIKE, 900, usual_weight=3)
    planted = planted.knowing(np.flatnonzero(planted.truth)[:20])
    result = planted.infer(names=["t0", "t1"], background="t0", prior=[0.7, 0.3])
    check_that_contributions_add_up(result, ids([5, 200]))


def test_contributions_name_every_feature_and_neighbour_and_leave_little_over(result):
    planted, person = mixed(), ids(150)[0]
    rows = learning.contributions(result.record, person)
    ties = planted.frames["ties"].filter(
        (pl.col("source") == person) | (pl.col("target") == person)
    )
    assert set(rows.filter(source="neighbour")["name"]) == {*ties["source"], *ties["target"]} - {
        person
    }
    assert rows.filter(name="town")["detail"].to_list() == [planted.frames["people"]["town"][150]]
    rest = np.abs(effects(rows.filter(name="the wider network"))).sum()
    assert rest < 0.05 * np.abs(effects(rows)).sum()


@pytest.mark.parametrize(("table", "sign"), [(ALIKE, 1), (OPPOSITES, -1)])
def test_a_supposed_label_moves_others_as_a_real_one_does(table, sign):
    planted = Planted.of(600, [0.5, 0.5], 150).tied(table, 900)
    result = planted.infer()
    record, chances = result.record, column(result)
    data = record.data()
    degree = np.bincount(np.r_[data.ties["source"], data.ties["target"]], minlength=600)
    chosen = int(np.argmax(degree * (chances.max(axis=1) < 0.8)))
    label = data.beliefs[:1].with_columns(person=pl.lit(chosen, pl.Int32), value=pl.lit("t1"))
    labelled = replace(data, beliefs=pl.concat([data.beliefs, label]))
    again = types.fit(labelled, record.settings.overridden("types", {"reuse": True}), Job(), record)
    real = np.diff(again.people["typeEvidence"].to_numpy() - column(result, "typeEvidence"))[:, 0]
    first = data.around(ids(chosen)).ids.to_list()
    second = sorted(set(data.around(first).ids) - set(first))
    first.remove(ids(chosen)[0])
    supposed = {ids(chosen)[0]: np.array([0.0, 1.0])}
    near, far = (
        np.diff(learning.supposed_evidence(record, people, supposed))[:, 0]
        for people in (first, second)
    )
    assert (sign * near > 0).all()
    assert near == pytest.approx(real[data.numbers(first)], rel=0.2, abs=0.3)
    assert np.corrcoef(far, real[data.numbers(second)])[0, 1] > 0.8


def test_suggestions_go_to_the_centres_of_unexplored_parts_one_each():
    planted = Planted.of(340, [0.5, 0.5], 80)
    planted = replace(planted, truth=planted.truth[:300]).tied(ALIKE, 900)
    for centre in (300, 320):
        others = ids(range(centre + 2, centre + 20))
        for twin in ids([centre, centre + 1]):
            planted = planted.adding("ties", pl.DataFrame({"source": twin, "target": others}))
    best = learning.information(planted.infer().record, 300)
    assert {int(person[1:]) // 2 * 2 for person in best["person"][:2]} == {300, 320}
    assert best["information"].is_sorted(descending=True)
    assert sorted(best["person"]) == ids(range(80, 340))
