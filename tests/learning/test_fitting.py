"""Learning beside the best possible answer: inference with the parameters that were planted."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
from learning.planted import ALIKE, NOISE, OPPOSITES, Planted, column, ids, mixed
from scipy.special import expit

import coterie
from coterie.demos.karate import make
from coterie.models.types.learning import block_fitting
from coterie.numerics.metrics import measures

TWO = {"names": ["t0", "t1"]}


@pytest.mark.parametrize("table", [ALIKE, OPPOSITES])
def test_nearly_as_good_as_the_true_table(table):
    planted = Planted.of(1500, [0.5, 0.5], 200).tied(table, 3000)
    # Absent ties keep a planted network's types in balance, which the Markov network leaves out.
    # Propagation from even beliefs stays in balance, and so gives the planted model's posterior.
    declared = {**TWO, "ties": {"tie": table}, "method": "propagation"}
    best = column(planted.infer(settings={"types": declared}))
    learned = column(planted.infer())
    assert planted.log_loss(learned) < planted.log_loss(best) + 0.04 < 0.45
    assert measures(learned[200:], planted.truth[200:])["calibration_error"] < 0.05


def test_a_declared_table_that_pulls_everyone_to_one_type_is_named():
    planted = Planted.of(1500, [0.5, 0.5], 200).tied(ALIKE, 3000)
    for table, pulls in ((ALIKE, True), ([[1.2, 1], [1, 1.2]], False)):
        result = planted.infer(settings={"types": {**TWO, "ties": {"tie": table}}})
        assert ("remove the table" in " ".join(result.run["notices"])) == pulls
    assert column(planted.infer())[200:, 0].mean() == pytest.approx(0.5, abs=0.1)


def test_ties_that_say_nothing_do_no_harm_and_are_reported():
    planted = Planted.of(1000, [0.5, 0.5], 500).tied(NOISE, 4000)
    result = planted.infer()
    assert planted.log_loss(column(result)) < np.log(2) + 0.01
    assert "no better than the shares" in " ".join(result.run["notices"])


def test_direction_is_learned_for_each_kind():
    cycle = 0.2 + 4 * np.roll(np.eye(3), 1, axis=1)
    planted = Planted.of(900, [1 / 3] * 3, 120).tied(cycle, 2000, "pays")
    result = planted.tied(np.ones((3, 3)), 2000, "meets").infer(directed=["pays"])
    rows = result.learned.filter(evidence="tie").sort("name", "type", "value")
    meets, pays = rows["factor"].to_numpy().reshape(2, 3, 3)
    assert pays == pytest.approx(cycle / cycle.mean(), rel=0.1, abs=0.1)
    assert meets == pytest.approx(np.ones((3, 3)), abs=0.15)


def test_heavy_ties_count_for_more_only_where_they_say_more():
    people = Planted.of(1200, [1 / 3] * 3, 300)
    alike, noise = 1 + 8 * np.eye(3), np.ones((3, 3))
    telling = people.tied(alike, 2000, usual_weight=5000).tied(noise, 6000, usual_weight=200)
    result = telling.infer()
    bare = telling.having(ties=telling.frames["ties"].drop("weight")).infer()
    assert result.run["learnedWeightExponents"][0] >= 0.5
    assert people.log_loss(column(result)) < people.log_loss(column(bare)) - 0.15
    assert people.tied(alike, 3000, usual_weight=1e9).infer().run["learnedWeightExponents"] == [0]


def test_a_number_gives_the_posterior_of_two_normals():
    planted = Planted.of(1500, [0.5, 0.5], 600)
    size = np.random.default_rng(5).normal(1.5 * planted.truth)
    learned = column(planted.described(income=np.exp(5 * size)).infer())[600:, 1]
    assert np.abs(learned - expit(1.5 * size[600:] - 1.5**2 / 2)).mean() < 0.04


def test_a_number_may_matter_in_the_middle():
    planted = Planted.of(800, [0.5, 0.5], 300)
    age = np.random.default_rng(5).normal(40, np.where(planted.truth, 2, 15))
    assert planted.log_loss(column(planted.described(age=age).infer())) < 0.45


def test_a_declared_prior_corrects_labels_that_are_not_typical():
    planted = Planted.of(4000, [0.9, 0.1], 0)
    flag = np.random.default_rng(5).random(4000) < np.where(planted.truth, 0.8, 0.2)
    balanced = np.concatenate([np.flatnonzero(planted.truth == k)[:250] for k in (0, 1)])
    study = planted.knowing(balanced).described(flag=np.where(flag, "yes", "no"))
    learned = np.delete(column(study.infer(**TWO, prior=[0.9, 0.1]))[:, 1], balanced)
    by_bayes = np.where(np.delete(flag, balanced), 0.08 / 0.26, 0.02 / 0.74)
    assert learned == pytest.approx(by_bayes, abs=0.06)


def test_many_types_with_few_labels_stay_calibrated():
    planted = Planted.of(600, [1 / 30] * 30, 70).tied(1 + 25 * np.eye(30), 3000)
    learned = column(planted.infer(names=[f"t{type_}" for type_ in range(30)]))
    confidence, right = learned[70:].max(axis=1), learned[70:].argmax(axis=1) == planted.truth[70:]
    assert abs(confidence.mean() - right.mean()) < 0.12
    assert planted.log_loss(learned) < 0.6 * np.log(30)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_examples_of_one_type_beat_personalised_pagerank(seed):
    # The wanted type deals with go-betweens, who are part of the background, and not with itself.
    table = [[1, 0.6, 0.05], [0.6, 0.3, 6], [0.05, 6, 0.1]]
    planted = Planted.of(1500, [0.7, 0.15, 0.15], 0).tied(table, 4000)
    caught = np.flatnonzero(planted.truth == 2)[:30]
    settings = {"names": ["other", "t2"], "background": "other", "prior": [0.85, 0.15]}
    result = planted.knowing(caught).infer(**settings, seed=seed)
    graph = nx.Graph(planted.frames["ties"].select("source", "target").rows())
    ranks = nx.pagerank(graph, personalization=dict.fromkeys(ids(caught), 1))
    others = np.setdiff1d(np.arange(1500), caught)

    def precision(scores):
        return (planted.truth[others[np.argsort(-np.array(scores))[:150]]] == 2).mean()

    assert precision(column(result)[others, 1]) > 0.8
    assert precision([ranks.get(person, 0) for person in ids(others)]) < 0.5
    assert column(result)[:, 1].mean() == pytest.approx(0.15, abs=0.01)


def test_labels_of_the_background_stay_facts_but_are_not_typical():
    planted = Planted.of(1000, [0.8, 0.2], 0)
    flag = np.random.default_rng(5).random(1000) < np.where(planted.truth, 0.9, 0.1)
    caught = np.flatnonzero(planted.truth == 1)[:40]
    cleared = np.flatnonzero((planted.truth == 0) & flag)[:40]
    study = planted.knowing(np.r_[caught, cleared]).described(flag=np.where(flag, "yes", "no"))
    chances = column(study.infer(**TWO, background="t0", prior=[0.8, 0.2]))[:, 1]
    assert (chances[cleared] == 0).all()
    assert np.median(chances[flag]) > 0.5 > 0.1 > np.median(chances[~flag])


def test_declared_beliefs_keep_their_meaning():
    planted = mixed()
    person, other = ids([200, 201])
    beliefs = {"person": [person, other], "variable": "type", "value": "t1", "weight": [3.0, 0.0]}
    result = planted.adding("beliefs", pl.DataFrame(beliefs)).infer()
    chances, evidence = column(result), np.exp(column(result, "typeEvidence")[200]) * [1, 3, 1]
    assert chances[200] == pytest.approx(evidence / evidence.sum(), abs=1e-6)
    assert chances[201, 1] == 0
    assert (chances[np.arange(100), planted.truth[:100]] == 1).all()


@pytest.mark.parametrize("table", [ALIKE, OPPOSITES])
def test_a_part_that_no_label_reaches_stays_in_doubt(table):
    known = Planted.of(800, [0.5, 0.5], 150)
    ties = known.tied(table, 4800).frames["ties"]
    apart = ties.filter((pl.col("source") < ids(400)[0]) == (pl.col("target") < ids(400)[0]))
    confidence = column(known.having(ties=apart).infer()).max(axis=1)
    assert confidence[150:400].mean() > 0.85
    assert confidence[400:].mean() < 0.6


def test_a_type_without_a_share_stays_impossible():
    planted = Planted.of(300, [0.5, 0.5], 60).tied(ALIKE, 900)
    chances = column(planted.infer(names=["t0", "t1", "t2"], prior=[0.5, 0.5, 0]))
    assert (chances[:, 2] == 0).all()
    assert planted.log_loss(chances) < 0.4


def test_row_order_threads_and_the_size_of_tasks_change_nothing(monkeypatch):
    planted = mixed(300, 60)
    monkeypatch.setenv("COTERIE_THREADS", "1")
    first = column(planted.infer(directed=["pays"]))
    monkeypatch.setenv("COTERIE_THREADS", "3")
    monkeypatch.setattr(block_fitting, "_WORK_OF_A_TASK", 20_000)
    shuffled = {
        k: rows.sample(fraction=1, shuffle=True, seed=1) for k, rows in planted.frames.items()
    }
    assert (column(planted.having(**shuffled).infer(directed=["pays"])) == first).all()


def test_a_hub_and_extreme_weights_leave_the_rest_finite_and_right():
    planted = Planted.of(3000, [1 / 3] * 3, 400).tied(1 + 8 * np.eye(3), 9000, usual_weight=1)
    spokes = {"source": ids(2999)[0], "target": ids(range(2999)), "kind": "tie"}
    weights = np.resize([1e-300, 1, 1e300], 2999)
    chances = column(planted.adding("ties", pl.DataFrame(spokes | {"weight": weights})).infer())
    assert np.isfinite(chances).all()
    assert planted.log_loss(chances) < 0.4


def test_the_karate_club_splits_as_it_did():
    result = coterie.infer("types", *make.tables())
    sides = [side for _, side in nx.karate_club_graph().nodes("club")]
    assert (column(result, "type") == sides).sum() >= 31
