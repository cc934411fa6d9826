"""Covariates, outcomes, tests of the model and survey designs, through whole runs."""

import uuid

import numpy as np
import polars as pl
import pytest
from benchmarks import coverage
from groups.planted import dataset, fit, ids, notices, survey, ties, truth_of
from polars.testing import assert_frame_equal
from scipy.special import softmax
from scipy.stats import chi2_contingency

import coterie
from coterie.core.errors import InputError

ROWS = coverage.survey(0, people=600).with_columns(person=pl.Series(ids(range(600))))
ROLES = {"covariates": ["age", "home", "wealth"], "outcomes": ["income", "voted"]}
THREE = {"min": 3, "max": 3, "starts": 4}
TRUTH = truth_of(120, 80)
CLEAR = survey(TRUTH, loyalty=0.99)
TWO = {"min": 2, "max": 2, "starts": 3, "method": "em"}


def run(rows=ROWS, features=None, **settings):
    return fit(dataset(people=rows), features=features, **(THREE | ROLES | settings))


def clear(features=None, columns=(), **settings):
    rows = CLEAR.with_columns(**dict(columns))
    return fit(dataset(people=rows), features=features, **(TWO | settings))


@pytest.fixture(scope="module")
def result():
    return run()


@pytest.mark.parametrize("steps", [1, 3])
def test_with_certain_groups_the_tables_are_those_of_known_groups(steps):
    town = np.r_[np.arange(120) < 30, np.arange(80) < 50]
    income = np.random.default_rng(0).normal(TRUTH)
    columns = {"home": np.where(town, "town", "country"), "income": income}
    found = clear(columns=columns, covariates="home", outcomes="income", steps=steps)
    row = found.covariates.row(1, named=True)
    assert (row["group"], row["variable"], row["value"]) == ("G2", "home", "town")
    assert row["odds_ratio"] == pytest.approx((50 / 30) / (30 / 90), rel=1e-4)
    assert row["se"] == pytest.approx(np.sqrt(1 / 50 + 1 / 30 + 1 / 30 + 1 / 90), rel=1e-3)
    assert row["wald_p"] == pytest.approx(row["p"])
    parts = income[:120], income[120:]
    errors = [part.std() / np.sqrt(len(part)) for part in parts]
    assert found.outcomes["mean"].to_list() == pytest.approx([part.mean() for part in parts])
    assert found.outcomes["se"].to_list() == pytest.approx(errors, rel=1e-3)
    gap = parts[0].mean() - parts[1].mean()
    assert found.outcomes["wald"][0] == pytest.approx(gap**2 / np.square(errors).sum(), rel=1e-3)


@pytest.mark.parametrize("case", ["one step", "three steps, clustered"])
def test_intervals_hold_the_truth(case):
    found = coverage.coverage(*coverage.CASES[case], studies=8)
    assert 0.85 < found["covariates"] < 1
    assert min(found.values()) > 0.8


def test_place_explain_and_supposed_facts_use_covariates(result):
    assert result.info.method == "em"
    assert not {"age", "income"} & {*result.profiles["variable"]}
    assert not {"age", "income"} & {column.name for column in result.info.columns}
    newcomers = {"person": ["a", "b"], "age": [1.5, None], "home": "town", "wealth": 0.0}
    placed = result.place(dataset(people=newcomers))["probability"].to_numpy().reshape(2, 3)
    odds = result.covariates.sort("group", "variable")["estimate"].to_numpy().reshape(2, 4)
    assert placed[0] == pytest.approx(softmax(np.r_[0, odds @ [1, 1.5, 1, 0]]))
    assert placed[1] == pytest.approx(result.groups["size"].to_numpy())
    effects = result.explanation("p00003")
    assert f"home={ROWS['home'][3]}" in effects.filter(kind="covariate")["evidence"]
    assert "rest" not in effects["kind"]
    old, young = (result.query(["p00003"], [f"p00003:age={age}"]).memberships[0] for age in (1, -1))
    assert np.log(old[1:] / old[0] * young[0] / young[1:]) == pytest.approx(2 * odds[:, 1])


def test_outcomes_and_a_third_step_leave_the_groups_as_they_were():
    plain = fit(dataset(people=ROWS), features={"use": "q?"}, method="em", **THREE)
    assert_frame_equal(run(steps=3, method="em").memberships, plain.memberships)


def test_people_who_lack_a_covariate_are_left_out_of_the_fit_and_placed(result):
    more = ROWS.head(40).with_columns(person="x" + pl.col("person"), age=None)
    found = run(pl.concat([ROWS, more]))
    assert "leaves out 40 people" in notices(found)
    assert_frame_equal(found.covariates, result.covariates, abs_tol=1e-3, rel_tol=1e-2)
    assert found.groups["members"].sum() == 640


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("trouble", ["separation", "a cut", "repetition"])
def test_errors_that_mean_nothing_are_withheld(trouble, steps):
    noise, other = np.random.default_rng(0).normal(size=(2, 200))
    odd = {
        "separation": {"odd": np.where(np.arange(200) < 25, "yes", "no")},
        "a cut": {"odd": 10 * TRUTH + other},
        "repetition": {"odd": other, "odder": 2 * other + 1},
    }[trouble]
    found = clear(columns={"noise": noise, **odd}, covariates=["noise", "odd*"], steps=steps)
    rows = found.covariates
    assert "withheld" in notices(found)
    assert rows["estimate"].is_finite().all()
    assert rows.filter(variable="odd").select("se", "low", "p", "wald_p").row(0) == (None,) * 4
    assert (rows.filter(variable="noise")["se"][0] is None) == (trouble == "a cut")


@pytest.mark.parametrize("method", ["em", "auto"])
def test_a_model_that_is_not_identified_says_so(method):
    rows = ROWS.select("person", "q0", "q7", "income").drop_nulls()
    found = fit(dataset(people=rows), outcomes="income", min=2, max=2, method=method)
    assert "not identified: it has 5 parameters" in notices(found)
    assert found.outcomes["se"].is_null().all()


def test_one_group_has_outcomes_and_no_odds():
    found = run(min=1, max=1)
    assert found.covariates.is_empty()
    assert found.outcomes.filter(variable="income")["mean"][0] == pytest.approx(
        ROWS["income"].mean()
    )
    assert "nothing to predict" in repr(found)


def test_g_squared_and_residuals_of_one_group_are_the_test_of_independence():
    rows = ROWS.select("person", "q0", "q1").drop_nulls()
    counts = np.histogram2d(rows["q0"], rows["q1"], 2)[0]
    found = fit(dataset(people=rows), method="em", max=1)
    for name, power in (("G2", 0), ("X2", 1)):
        wanted = chi2_contingency(counts, correction=False, lambda_=power)
        row = found.adequacy.filter(test=name).select("statistic", "df", "p").row(0)
        assert row == pytest.approx((wanted.statistic, wanted.dof, wanted.pvalue))
    assert found.residuals["residual"].to_list() == pytest.approx([wanted.statistic])


def test_residuals_point_to_the_pair_that_the_groups_do_not_explain():
    copied = pl.when(pl.int_range(600) % 3 == 0).then("q0").otherwise("q5")
    found = run(ROWS.with_columns(q5=copied))
    assert found.residuals.select("first", "second").row(0) == ("q0", "q5")
    errors = found.classification.group_by("group").agg(pl.sum("probability"))
    assert errors["probability"].to_list() == pytest.approx([1, 1, 1])


def test_the_bootstrap_test_finds_a_real_group_and_not_a_spare_one():
    rows = ROWS.select("person", "^q.$")
    tests = fit(dataset(people=rows), bootstrap=19, **THREE).adequacy.filter(test="bootstrap")
    assert tests.select("groups", "p").rows() == [(3, 0.05)]
    assert 0.3 < np.mean([coverage.bootstrap_p(seed, 4) for seed in range(6)]) < 0.9


def test_the_scale_of_survey_weights_changes_nothing():
    weights = np.random.default_rng(0).integers(1, 4, 600)
    small, large = (
        run(ROWS.with_columns(w=weights * scale), {"survey_weight": "w"}) for scale in (0.01, 900)
    )
    counted = run(ROWS.with_columns(w=weights), {"weight": "w"})
    for table in ("fit", "covariates", "outcomes", "profiles"):
        assert_frame_equal(small.table(table), large.table(table), abs_tol=1e-3, rel_tol=1e-2)
    assert small.fit["n"][0] == pytest.approx(600)
    assert_frame_equal(*(one.covariates[:, :4] for one in (small, counted)), abs_tol=1e-3)
    assert (small.covariates["se"] > 1.2 * counted.covariates["se"]).all()


def test_copies_within_a_cluster_add_no_information():
    once = ROWS.with_columns(home_of="person")
    thrice = pl.concat(once.with_columns(pl.col("person") + letter) for letter in "abc")
    first, second = (run(rows, {"cluster": "home_of"}) for rows in (once, thrice))
    assert_frame_equal(first.covariates, second.covariates, abs_tol=1e-3, rel_tol=1e-2)
    widths = [(one.profiles["high"] - one.profiles["low"]).mean() for one in (first, second)]
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


def test_groups_are_numbered_by_their_weighted_share():
    found = clear({"weight": "n"}, {"n": 1 + 2 * TRUTH})
    assert found.groups["size"].to_list() == pytest.approx([2 / 3, 1 / 3])


def test_covariates_outcomes_and_clusters_go_with_ties():
    rng = np.random.default_rng(0)
    people = {"person": ids(range(200)), "age": rng.normal(TRUTH), "pay": rng.normal(2 * TRUTH)}
    data = dataset(people=people | {"school": np.arange(200) % 20}, ties=ties(TRUTH, 0.15, 0.01))
    found = fit(data, features={"cluster": "school"}, covariates="age", outcomes="pay", max=2)
    row = found.covariates.row(1, named=True)
    assert 0 < row["low"] < 1 < row["high"]
    assert found.outcomes["mean"].to_list() == pytest.approx([0, 2], abs=0.3)


@pytest.mark.parametrize(
    ("features", "settings", "message"),
    [
        ({}, {"outcomes": "AGE"}, "'age' is in groups.covariates and groups.outcomes"),
        ({"survey_weight": "age"}, {}, "'age' is in groups.covariates and features.survey_weight"),
        ({"use": ["q?", "income"]}, {}, "'income' is in groups.outcomes and features.use"),
        ({}, {"covariates": "aeg"}, "groups.covariates names 'aeg'"),
        ({}, {"covariates": "same"}, r"'same', which cannot be used \(only one value"),
        ({"survey_weight": "q0"}, {}, "no survey weight from 0 up in 'q0' for .* people, such as"),
        ({"cluster": "q0"}, {}, "no single cluster in 'q0'"),
        ({"cluster": "same"}, {}, "one cluster"),
        ({"cluster": "school"}, {"bootstrap": 9}, "cannot be combined"),
        ({}, {"method": "sampling"}, "set steps = 3"),
    ],
)
def test_refusals_name_the_cause(features, settings, message):
    with pytest.raises(InputError, match=message):
        run(ROWS.with_columns(same=pl.lit("x"), school=pl.int_range(600) % 9), features, **settings)


def test_a_table_that_a_run_lacks_says_how_to_get_it():
    with pytest.raises(InputError, match=r"groups\.outcomes"):
        clear().table("outcomes")


def test_tables_are_stored_queried_renamed_and_reported(connection, tmp_path):
    study = coterie.Study(f"test-{uuid.uuid4().hex[:12]}")
    try:
        study.ingest(people=ROWS.head(300))
        made = study.infer("groups", bootstrap=2, **THREE, **ROLES)
        study.rename("G2", "Middle")
        for name in ("covariates", "outcomes", "adequacy", "residuals", "classification"):
            exported, asked = study.export(name), study.query(name).drop("stale").fill_nan(None)
            renamed = made.table(name).with_columns(pl.col(pl.String).replace("G2", "Middle"))
            assert_frame_equal(exported, renamed)
            asked = asked.with_columns(pl.col(pl.String).replace("", None))
            assert_frame_equal(asked, exported.select(asked.columns), check_dtypes=False)
        (said,) = study.export("methods")["paragraph"]
        for fact in ("latent class model", "300 people", "in one step", "2 samples", "seed 0"):
            assert fact in said
        page = study.report(tmp_path / "report.html").read_text("utf-8")
        assert "Who is in each group" in page
        assert "Errors of classification" in page
    finally:
        study.drop()


@pytest.mark.parametrize("steps", [1, 3])
def test_separation_is_told_although_noisy_answers_leave_the_log_odds_finite(steps):
    truth = np.arange(200) % 2
    answers = np.random.default_rng(0).random((200, 6)) < 0.1 + 0.8 * truth[:, None]
    rows = pl.DataFrame(1 * answers).with_columns(
        person=pl.Series(ids(range(200))), x=truth + np.arange(200) / 1000
    )
    result = fit(dataset(people=rows), **TWO, covariates="x", steps=steps)
    assert result.covariates["se"].is_null().all()
    assert "withheld" in notices(result)
