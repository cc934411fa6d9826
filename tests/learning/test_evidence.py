"""Trees, and the evidence that is built from dates, vectors, blanks, choices and payments."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from learning.planted import ALIKE, Planted, column, ids

from coterie.core.dataset import Dataset
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.encoding import conduct
from coterie.encoding.features import encode
from coterie.encoding.measures import Clock, Measure
from coterie.models.types import learning
from coterie.models.types.learning import scoring
from coterie.numerics import lightgbm_api
from coterie.settings.features import FeatureSettings


def planted(people=600, labels=300):
    return Planted.of(people, [0.7, 0.3], labels)


def sign(planted, seed=0):
    """Right about nineteen people in twenty, which allows a log-loss of about 0.18."""
    return (planted.truth == 1) ^ (np.random.default_rng(seed).random(len(planted.truth)) < 0.05)


def explained(result, person):
    rows = learning.contributions(result.record, ids(person)[0])
    total = np.array(rows["effect"].to_list()).sum(axis=0)
    assert np.ptp(total - column(result, "typeEvidence")[person]) < 1e-3
    return {name: detail for _, name, detail, _ in rows.rows()}


def blanks(shown, rng):
    income = pl.Series(np.where(shown, np.nan, rng.lognormal(10, 1, 600))).fill_nan(None)
    return {"income": income}, "income", "missing"


def countries(shown, rng):
    names, home = (
        np.array([f"land {letter}" for letter in "ABCDEFGHIJKL"]),
        rng.integers(12, size=600),
    )
    abroad = (home + shown * rng.integers(1, 12, 600)) % 12
    return {"billing": names[home], "shipping": names[abroad]}, "billing and shipping", "differ"


def dates(shown, rng):
    days = np.where(shown, 0, rng.integers(30, 900, 600)).tolist()
    opened = [f"{date(2024, 3, 31) - timedelta(day):%d/%m/%Y}" for day in days]
    return {"opened": pl.Series(opened)}, "opened", "2024-03-31"


def vectors(shown, rng):
    values = rng.normal(size=(600, 24)) + shown[:, None] * rng.choice([-1, 1], 24)
    return {"text": pl.Series([str(row) for row in values.round(3).tolist()])}, "text", "a vector"


@pytest.mark.parametrize("columns", [blanks, countries, dates, vectors])
def test_a_sign_among_the_features_is_found_and_named(columns):
    study = planted()
    shown = sign(study)
    given, name, detail = columns(shown, np.random.default_rng(1))
    result = study.described(**given).infer()
    assert study.log_loss(column(result)) < 0.28
    assert explained(result, 300 + shown[300:].argmax())[name] == detail
    assert not result.run["featuresLeft"]


@pytest.fixture(scope="module")
def stripes():
    study, rng = planted(), np.random.default_rng(1)
    amount = 100 * (2 * rng.integers(3, size=600) + sign(study) + rng.random(600))
    return study.described(amount=amount).tied([[1.5, 1], [1, 1.5]], 900)


def test_trees_find_thresholds_and_are_stored_and_explained(stripes):
    result = stripes.infer()
    assert result.run["learnedTrees"] > 0
    assert stripes.log_loss(column(result)) < 0.3
    assert "amount" in explained(result, 400)
    again = scoring.score(result.record, result.record.data(), Job())
    assert np.abs(np.exp(again) - np.exp(column(result, "typeEvidence"))).mean() < 0.01


def test_a_table_with_dozens_of_labels_gets_trees_for_an_interaction():
    study, rng = Planted.of(400, [0.5, 0.5], 90), np.random.default_rng(1)
    first, side = rng.normal(size=400), 2 * study.truth - 1
    second = side * np.sign(first) * rng.lognormal(0, 0.3, 400)
    result = study.described(first=first, second=second).infer()
    # Neither column says anything alone, so a linear model has the log-loss of a coin, 0.69.
    assert study.log_loss(column(result)) < 0.5


def test_without_the_library_the_run_goes_on_and_says_so(stripes, monkeypatch):
    monkeypatch.setattr(lightgbm_api, "library", lightgbm_api.library.__wrapped__)
    monkeypatch.setattr(lightgbm_api, "find_spec", lambda name: None)
    run = stripes.infer().run
    assert run["learnedTrees"] == 0
    assert "libgomp1" in " ".join(run["notices"])


def test_what_people_chose_and_how_often_is_evidence():
    study, rng = planted(), np.random.default_rng(1)
    often = np.where(sign(study), 6, 1)
    choices = pl.concat(
        pl.DataFrame({"person": ids(range(600)), "option": option, "count": count})
        for option, count in [
            ("tea", often),
            ("jam", 7 - often),
            ("egg", rng.integers(3, size=600)),
        ]
    )
    result = study.having(choices=choices).infer()
    assert study.log_loss(column(result)) < 0.28
    assert "(chose)" in explained(result, 400)


def test_a_burst_of_payments_is_found_and_told():
    study, rng = planted(), np.random.default_rng(1)
    shown, target = sign(study), np.arange(600).repeat(4)
    day = (
        rng.integers(300, size=600)[target]
        + np.tile(np.arange(4), 600) * np.where(shown, 1, 20)[target]
    )
    source = (target + rng.integers(1, 600, len(target))) % 600
    ties = {"source": ids(source), "target": ids(target), "time": 1.7e9 + 86_400 * day}
    result = study.having(ties=pl.DataFrame(ties | {"kind": "payment"})).infer(directed=["payment"])
    assert study.log_loss(column(result)) < 0.28
    told = explained(result, 300 + shown[300:].argmax())
    assert told["payment, incoming"].startswith("received 4 payment ties in 3 days, the last")


def test_conduct_by_hand():
    rows = {"source": ["a", "a", "a", "b"], "target": ["b", "b", "c", "a"], "kind": "pays"}
    ties = pl.DataFrame(rows | {"weight": [1, 2, 6, 3], "time": [0, 1, 8, 10]})
    data = Dataset.from_tables([Table.of("ties", "", ties)])
    found = conduct.measured(
        data, encode(data, FeatureSettings()), conduct.choose(data, ["pays"], ()), Clock(10, 2)
    )
    of_a = dict(zip(found.measures, found.values[0], strict=True))
    expected = {
        **{"count": 3, "total": 9, "mean": 3, "least": 1, "most": 6, "sd": (14 / 3) ** 0.5},
        **{"balance": 0.75, "first": 10, "last": 2, "span": 8, "pace": 4, "shortest gap": 1},
        "recent": np.exp([-5, -4.5, -1]).sum(),
    }
    assert {name: of_a[Measure(name, "pays", "out")] for name in expected} == pytest.approx(
        expected
    )


def test_with_nothing_to_learn_from_the_shares_stand_and_unused_columns_are_named():
    study = planted().described(email=pl.Series([f"p{n}@example.org" for n in range(600)]))
    result = study.infer()
    assert column(result)[300:, 1] == pytest.approx(study.truth[:300].mean(), abs=0.01)
    assert result.run["featuresLeft"] == ["email"]
    assert "shares stand" in " ".join(result.run["notices"])


def test_weak_features_do_not_settle_a_part_without_labels():
    study, rng = Planted.of(300, [0.5, 0.5], 100).tied(ALIKE, 1500), np.random.default_rng(3)
    cliques = np.arange(300, 460).reshape(-1, 8)
    pairs = np.array([(a, b) for own in cliques for a in own for b in own if a < b])
    study = study.adding(
        "ties",
        pl.DataFrame({"source": ids(pairs[:, 0]), "target": ids(pairs[:, 1]), "kind": "tie"}),
    )
    hint = rng.normal(np.r_[0.3 * study.truth, np.full(160, 0.15)])
    study = study.having(people=pl.DataFrame({"person": ids(range(460)), "hint": hint}))
    # Eight such hints, about a clique that is surely of one type, would justify 0.66 on average.
    assert column(study.infer())[300:].max(axis=1).mean() < 0.72
