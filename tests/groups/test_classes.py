"""Latent classes by EM."""

import numpy as np
import polars as pl
import pytest
from groups.planted import accuracy, dataset, fit, ids, notices, survey, truth_of
from polars.testing import assert_frame_equal
from scipy.stats import norm

from coterie.core.errors import InputError
from coterie.core.job import Job

TRUTH = truth_of(120, 80)


@pytest.fixture(scope="module")
def two_classes():
    return fit(dataset(people=survey(TRUTH, loyalty=0.45)), method="em", max=3)


def test_the_published_log_likelihoods_of_stouffer_and_toby():
    # Stouffer and Toby (1951), as analysed by Goodman (1974): 216 people and four dilemmas.
    counts = [42, 23, 6, 25, 6, 24, 7, 38, 1, 4, 1, 6, 2, 9, 2, 20]
    items = {name: [n >> (3 - bit) & 1 for n in range(16)] for bit, name in enumerate("ABCD")}
    data = dataset(people={"person": ids(range(16)), "n": counts, **items})
    table = fit(data, method="em", max=3, features={"weight": "n"}).fit
    assert table["log_likelihood"].to_list() == pytest.approx(
        [-543.650, -504.468, -503.301], abs=2e-3
    )
    assert table["n"].to_list() == [216] * 3
    assert table["bic"][1] == pytest.approx(2 * 504.468 + 9 * np.log(216), abs=0.01)
    assert table["adjusted_bic"][1] == pytest.approx(2 * 504.468 + 9 * np.log(218 / 24), abs=0.01)
    assert table["smallest"][1] == pytest.approx(0.279, abs=1e-3)


def test_the_fit_table_and_memberships_follow_from_the_profiles(two_classes):
    answers = survey(TRUTH, loyalty=0.45).unpivot(index="person")
    profiles = two_classes.profiles
    joint = (
        answers.join(profiles, on=["variable", "value"])
        .group_by("person", "group")
        .agg(pl.col("mean").product())
        .join(profiles.filter(variable="size").select("group", size="mean"), on="group")
        .sort("person", "group")
    )
    joint = (joint["mean"] * joint["size"]).to_numpy().reshape(-1, 2)
    row = two_classes.fit.row(1, named=True)
    chances = joint / joint.sum(axis=1, keepdims=True)
    assert row["log_likelihood"] == pytest.approx(np.log(joint.sum(axis=1)).sum())
    assert two_classes.memberships["probability"].to_numpy() == pytest.approx(chances.ravel())
    assert row["entropy"] == pytest.approx(1 + (chances * np.log(chances)).sum() / 200 / np.log(2))
    assert two_classes.fit["entropy"][0] == 1


def test_the_wide_table_has_a_column_for_each_group(two_classes):
    wide = two_classes.table("profiles", wide=True)
    _, _, _, mean, low, high = two_classes.profiles.row(0)
    assert wide.columns == ["variable", "value", "G1", "G2"]
    assert wide.row(0)[:3] == ("size", None, f"{mean:.2f} [{low:.2f}, {high:.2f}]")


def test_items_with_four_and_three_answers_give_eleven_parameters():
    people = {"person": ids(range(12)), "a": list("wxyz") * 3, "b": list("rst") * 4}
    assert fit(dataset(people=people), method="em", min=2, max=2).fit["parameters"].to_list() == [
        11
    ]


def test_a_weight_equals_repeated_rows():
    people = survey(TRUTH).with_columns(age=np.random.default_rng(1).normal(40 + 5 * TRUTH, 5))
    copies = people.head(50).with_columns(pl.col("person") + "b")
    weighted = people.with_columns(w=1 + (pl.int_range(pl.len()) < 50))
    first = fit(dataset(people=pl.concat([people, copies])), method="em", max=2)
    second = fit(dataset(people=weighted), method="em", max=2, features={"weight": "w"})
    assert_frame_equal(first.fit[:, :9], second.fit[:, :9], rel_tol=1e-5)


def test_neither_row_order_nor_threads_matter():
    people = survey(TRUTH, loyalty=0.4)
    first = fit(dataset(people=people), job=Job(threads=1), method="em", max=2)
    second = fit(dataset(people=people.reverse()), job=Job(threads=3), method="em", max=2)
    assert first.memberships.equals(second.memberships)
    assert first.profiles.equals(second.profiles)


def test_a_blank_respondent_gets_the_shares_and_is_not_counted():
    people = pl.concat([survey(TRUTH), pl.DataFrame({"person": ["blank"]})], how="diagonal")
    result = fit(dataset(people=people), method="em", max=2)
    blank = result.memberships.filter(person="blank")["probability"]
    assert blank.to_list() == pytest.approx(result.groups["size"].to_list())
    assert result.fit["n"][0] == 200


def test_thousands_of_answers_leave_memberships_finite():
    truth = truth_of(3, 3)
    long = survey(truth, items=5_000).unpivot(index="person", variable_name="feature")
    result = fit(dataset(features=long), method="variational", min=2, max=2, starts=2)
    assert result.memberships["probability"].is_finite().all()
    assert accuracy(result, truth) == 1


def test_numbers_are_fitted_and_reported_in_their_own_units():
    incomes = np.random.default_rng(0).normal(np.array([30e3, 90e3])[TRUTH], 4e3)
    result = fit(dataset(people={"person": ids(range(200)), "income": incomes}), method="em", max=2)
    means = result.profiles.filter(variable="income", value="mean")["mean"]
    assert means.to_list() == pytest.approx([incomes[:120].mean(), incomes[120:].mean()])
    one_group = norm.logpdf(incomes, incomes.mean(), incomes.std()).sum()
    assert result.fit["log_likelihood"][0] == pytest.approx(one_group)


def test_the_lack_of_a_tag_is_evidence():
    person, tag = np.nonzero(
        np.random.default_rng(0).random((200, 12)) < 0.05 + 0.7 * TRUTH[:, None]
    )
    tags = {"person": ids(person), "feature": [f"t{number}" for number in tag]}
    result = fit(dataset(people={"person": ids(range(200))}, features=tags), method="em", max=2)
    rates = np.bincount(tag) / 200
    one_group = 200 * (rates * np.log(rates) + (1 - rates) * np.log(1 - rates)).sum()
    assert result.fit["log_likelihood"][0] == pytest.approx(one_group)
    assert accuracy(result, TRUTH) > 0.98


def test_intervals_cover_the_truth_about_as_often_as_they_say():
    covered = []
    for seed in range(6):
        truth = np.sort(np.random.default_rng(seed).random(500) < 0.3).astype(int)
        people = survey(truth, items=6, loyalty=0.4, seed=seed + 10)
        result = fit(dataset(people=people), method="em", min=2, max=2, starts=4)
        rows = result.profiles.drop_nulls("value")
        usual = pl.col("value") == pl.col("group").replace({"G1": "a0", "G2": "a1"})
        covered += rows.select((0.2 + 0.4 * usual).is_between("low", "high"))[:, 0].to_list()
    assert 0.9 < np.mean(covered) < 0.99


def test_an_answer_that_a_class_never_gives_has_a_narrow_interval():
    result = fit(dataset(people=survey(TRUTH, loyalty=1)), method="em", max=2)
    never = result.profiles.filter(pl.col("mean") < 1e-6, group="G1")
    assert never["high"].to_list() == pytest.approx([3.84 / (120 + 3.84)] * 8, abs=1e-3)


@pytest.mark.parametrize("loyalty", [0.8, 1])
def test_too_many_groups_are_pointed_out(loyalty):
    result = fit(
        dataset(people=survey(TRUTH, loyalty=loyalty)), method="em", min=6, max=6, starts=4
    )
    assert "fewer than 6 groups" in notices(result)
    assert result.groups["empty"].any() or len(result.record.links("RESEMBLES"))
    marks = " ".join(result.summary()[0].rows["what sets it apart"])
    assert "empty" in marks or "hardly differs" in marks


def test_a_run_says_when_it_reached_its_limit(two_classes):
    assert "limit of 2" in notices(
        fit(dataset(people=survey(truth_of(50, 50, 50))), method="em", max=2)
    )
    assert "limit" not in notices(two_classes)


def test_a_large_study_is_fitted_and_not_sampled():
    truth = truth_of(20_000, 9_000, 1_000)
    result = fit(dataset(people=survey(truth)), max=4)
    assert result.run["method"] == "variational"
    assert accuracy(result, truth) > 0.99
    error = np.sqrt(2 / 3 * 1 / 3 / 30_000)
    _, _, _, _, low, high = result.profiles.row(0)
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.3)


def test_a_study_without_evidence_is_refused():
    with pytest.raises(InputError, match="features, choices or ties"):
        fit(dataset(people={"person": ["a", "b"], "name": ["Ann", "Bo"]}))


def test_sampling_refuses_fractional_weights():
    data = dataset(people=survey(TRUTH).with_columns(w=0.5))
    with pytest.raises(InputError, match="whole numbers"):
        fit(data, method="sampling", features={"weight": "w"})
