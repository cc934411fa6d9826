"""Labels with times: snapshots, `as_of`, and backtests."""

import numpy as np
import polars as pl
import pytest
from learning.planted import Planted, column, ids

import coterie
from coterie.core.errors import InputError
from coterie.models.types import learning
from coterie.numerics import metrics
from coterie.present.types.learned import summary

START, DAY, PEOPLE = 1_704_067_200, 86_400, 500  # 1 January 2024
CAUGHT_ONLY = {
    "names": ["good", "bad"],
    "background": "good",
    "prior": [0.7, 0.3],
    "directed": ["tie"],
}


def history(days=360):
    """Bad people receive a burst of ties, and are caught 20 to 50 days after it."""
    rng = np.random.default_rng(0)
    bad, burst = np.flatnonzero(rng.random(PEOPLE) < 0.4), rng.uniform(0, 400, PEOPLE)
    target = np.r_[rng.integers(PEOPLE, size=1200), bad.repeat(5)]
    day = np.r_[rng.uniform(0, 400, 1200), burst[bad].repeat(5) + rng.random(5 * len(bad))]
    source = (target + rng.integers(1, PEOPLE, len(target))) % PEOPLE
    caught = burst[bad] + rng.uniform(20, 50, len(bad))
    frames = {
        "ties": pl.DataFrame({"source": ids(source), "target": ids(target), "time": day}),
        "beliefs": pl.DataFrame(
            {"person": ids(bad), "variable": "type", "value": "bad", "time": caught}
        ),
    }
    return {
        kind: rows.filter(pl.col("time") <= days).with_columns(time=START + DAY * pl.col("time"))
        for kind, rows in frames.items()
    }


def chances(result):
    return dict(result.types.filter(value="bad").select("person", "probability").rows())


@pytest.fixture(scope="module")
def forecast():
    return coterie.infer("types", **history(), **CAUGHT_ONLY, horizon="30 days")


def test_the_probability_is_that_of_being_caught_within_the_horizon(forecast):
    waiting = {person: chance for person, chance in chances(forecast).items() if chance < 1}
    chance = np.array(list(waiting.values()))
    caught = np.isin(list(waiting), history(390)["beliefs"]["person"].to_list())
    assert metrics.auc(chance, caught) > 0.85
    assert chance.sum() == pytest.approx(caught.sum(), rel=0.5)
    said = " ".join(summary(forecast.info.learning))
    assert "being found out within 30 days of 2024-12-2" in said


def test_a_forecast_is_explained(forecast):
    person = forecast.ranking().row(0)[0]
    rows = learning.contributions(forecast.record, person)
    total = np.array(rows["effect"].to_list()).sum(axis=0)
    assert np.ptp(total - column(forecast, "typeEvidence", [person])[0]) < 1e-3


@pytest.mark.parametrize("labels_have_times", [True, False])
def test_no_row_dated_after_as_of_changes_an_answer(labels_have_times):
    then, now = history(200), history(400)
    later = START + 300.0 * DAY
    if not labels_have_times:
        then["beliefs"] = now["beliefs"] = then["beliefs"].with_columns(
            time=pl.lit(None, pl.Float64)
        )
    strangers = pl.DataFrame(
        {"source": ["a", "z"], "target": ids([1, 2]), "kind": "new", "time": later}
    )
    cleared = now["beliefs"][:5].with_columns(value=pl.lit("good"), time=later)
    now = {
        "ties": pl.concat(
            [now["ties"].with_columns(kind=pl.lit("tie")), strangers], how="diagonal"
        ),
        "beliefs": pl.concat([now["beliefs"], cleared]),
        "choices": pl.DataFrame({"person": ids(range(50)), "option": "tea", "time": later}),
    }
    before, after = (
        coterie.infer("types", **rows, **CAUGHT_ONLY, as_of="2024-07-19") for rows in (then, now)
    )
    assert ("learnedHorizon" in after.run) == labels_have_times
    expected, found = chances(before), chances(after)
    assert {person: found[person] for person in expected} == pytest.approx(expected, abs=1e-6)
    assert ("rows of beliefs" in " ".join(after.run["notices"])) != labels_have_times


@pytest.mark.parametrize("dated", [True, False])
def test_no_verdict_entered_after_as_of_changes_an_answer(study, dated):
    rows = history(60)
    if not dated:
        rows["beliefs"] = rows["beliefs"].drop("time")
    study.ingest(**rows, settings={"types": CAUGHT_ONLY})
    corrected, cleared, confirmed, twice = rows["beliefs"]["person"][:4]
    study.label(twice, "good")
    [[then]] = study.query(
        "MATCH (v:Verdict {study: $study}) RETURN (v.enteredAt.epochMillis + 0.5) / 1000"
    ).rows()
    before = chances(study.infer("types", as_of=then, dry_run=True))
    assert (before[corrected], before[cleared], before[twice]) == (1, 1, 0)

    study.label(corrected, "good")
    study.label(cleared, None)
    study.label(confirmed, "bad", picked="risk")
    study.label(twice, None)
    study.label(twice, "bad")
    assert chances(study.infer("types", as_of=then)) == pytest.approx(before, abs=1e-6)
    assert chances(study.result("types")) == pytest.approx(before, abs=1e-6)
    now = chances(study.infer("types", dry_run=True))
    assert now[corrected] == 0 < now[cleared] < 1 == now[twice] == now[confirmed]
    times = study.dataset().beliefs.filter(person=int(study.dataset().numbers([confirmed])[0]))
    assert (times["time"].min() < START + 61 * DAY) == dated


def test_a_verdict_does_not_turn_plain_times_into_dates(study):
    beliefs = {"person": ["a", "b"], "variable": "type", "value": ["good", "bad"], "time": [1, 5]}
    study.ingest(beliefs=pl.DataFrame(beliefs))
    study.label("a", "bad")
    assert chances(study.infer("types", as_of=9)) == {"a": 0, "b": 1}


def test_a_verdict_clears_a_label_in_a_column_of_people(study):
    people = pl.DataFrame({"person": list("abc"), "status": ["bad", "bad", "good"]})
    study.ingest(people=people, settings={"types": {"labels": "status"}})
    study.label("a", None)
    assert chances(study.infer("types")) == {"a": 0.5, "b": 1, "c": 0}


def test_verdicts_entered_in_one_sitting_are_no_history():
    rows = history(150)
    count = len(rows["beliefs"])
    rows["beliefs"] = rows["beliefs"].with_columns(time=START + 149.0 * DAY + np.arange(count))
    run = coterie.infer("types", **rows, **CAUGHT_ONLY, horizon=30).run
    assert "learnedHorizon" not in run
    assert "`horizon` was not used" in " ".join(run["notices"])


def test_a_later_label_takes_the_place_of_an_earlier_one():
    beliefs = pl.DataFrame(
        {"person": "a", "variable": "type", "value": ["good", "bad"], "time": [1, 5]}
    )
    for as_of, expected in ((None, 1), (3, 0)):
        result = coterie.infer("types", beliefs=beliefs, names=["good", "bad"], as_of=as_of)
        assert chances(result) == {"a": expected}


def test_evaluation_scores_the_future_from_the_past():
    found = coterie.evaluate("types", **history(240), **CAUGHT_ONLY, horizon=30)
    scores = {(method, measure): value for _, method, measure, value in found.rows()}
    assert set(found["target"]) == {"later labels"}
    assert scores["coterie", "log_loss"] < scores["type shares", "log_loss"]
    assert scores["coterie", "auc:bad"] > 0.8 > scores["type shares", "auc:bad"] == 0.5


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"as_of": "soon"}, "such as 2024"),
        ({"as_of": 2024}, "are dates"),
        ({"horizon": "long"}, "90 days"),
    ],
)
def test_a_time_that_cannot_be_meant_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        coterie.infer("types", **history(), **CAUGHT_ONLY, **setting)


def test_a_backtest_needs_times():
    with pytest.raises(InputError, match="needs labels with a `time`"):
        coterie.evaluate("types", **Planted.of(30, [0.5, 0.5], 20).frames, backtest=True)


def test_the_shares_rank_nobody_however_few_the_labels():
    planted = Planted.of(30, [0.5, 0.5], 0).knowing(np.arange(7), list("aaaabbb"))
    found = coterie.evaluate("types", **planted.frames).filter(method="type shares")
    scores = dict(found.select("measure", "value").rows())
    assert scores["precision_at_k:a"] + scores["precision_at_k:b"] == pytest.approx(1)


def test_auc_and_average_precision_agree_with_scikit_learn():
    from sklearn.metrics import average_precision_score, roc_auc_score

    rng = np.random.default_rng(0)
    scores = rng.integers(8, size=200) / 8
    wanted = rng.random(200) < scores
    assert metrics.auc(scores, wanted) == pytest.approx(roc_auc_score(wanted, scores))
    expected = average_precision_score(wanted, scores)
    assert metrics.average_precision(scores, wanted) == pytest.approx(expected)
