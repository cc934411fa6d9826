"""Choices and rewards without sampling."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from groups.planted import accuracy, choices, dataset, fit, ids, predict, truth_of
from scipy.sparse import csr_array
from scipy.special import expit
from scipy.stats import beta, dirichlet_multinomial

from coterie.core.errors import InputError
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial

TRUTH = truth_of(250, 150)
SHARES = np.array([[0.6, 0.25, 0.1, 0.05], [0.05, 0.1, 0.25, 0.6]])
OPTIONS = ["o000", "o001", "o002", "o003"]


@pytest.fixture(scope="module")
def panel():
    return fit(dataset(choices=choices(TRUTH, SHARES, 20, 8)), method="variational", max=2)


@pytest.fixture(scope="module")
def catalogue():
    truth = truth_of(150, 150, 100)
    shares = np.random.default_rng(0).dirichlet(np.full(300, 0.1), 3) + 1e-5
    rows = choices(truth, shares, 15).drop("count")
    return fit(dataset(choices=rows), method="variational"), truth, shares


def test_the_table_is_a_dirichlet_multinomial():
    counts = np.array([[3.0, 0, 0, 0], [0, 0, 0, 0], [0, 1, 0, 0]])
    family = DirichletMultinomial((), pl.Series(OPTIONS), csr_array(counts), np.ones(4), 40)
    found = family.log_likelihood({"taste": SHARES[None], "concentration": np.array([[2.0, 7.0]])})
    for group, whole in enumerate((2, 7)):
        wanted = [
            dirichlet_multinomial.logpmf(counts[n], whole * SHARES[group], counts[n].sum())
            for n in (0, 2)
        ]
        assert found[0, group] == pytest.approx([wanted[0], 0, wanted[1]])


def test_a_panel_gives_back_its_shares_and_concentration(panel):
    assert panel.run["taste"] == "shares"
    tastes = panel.profiles.filter(variable="taste")["mean"].to_numpy()
    assert tastes == pytest.approx(SHARES.ravel(), abs=0.04)
    assert panel.groups["concentration"].to_list() == pytest.approx([8, 8], rel=0.3)


def test_a_taste_is_the_posterior_of_a_persons_own_shares(panel):
    own = np.zeros(4)
    for _, option, count in choices(TRUTH, SHARES, 20, 8).filter(person="p00000").rows():
        own[OPTIONS.index(option)] = count
    groups = panel.profiles.filter(variable="taste")["mean"].to_numpy().reshape(2, 4)
    weights = groups * panel.groups["concentration"].to_numpy()[:, None] + own
    shares = beta(weights, weights.sum(axis=1, keepdims=True) - weights)
    chances = panel.memberships.filter(person="p00000")["probability"].to_numpy()
    mean, square = chances @ shares.mean(), chances @ (shares.var() + shares.mean() ** 2)
    tastes = panel.tastes.filter(person="p00000")
    assert tastes["mean"].to_numpy() == pytest.approx(mean)
    assert tastes["sd"].to_numpy() == pytest.approx(np.sqrt(square - mean**2))
    assert predict(panel, "choices", ["p00000"] * 4, OPTIONS) == pytest.approx(mean)


def test_an_unknown_option_or_person_is_reported_with_its_line(panel):
    with pytest.raises(InputError, match=r"choices\.csv, line 3: the run knows no option 'tea'"):
        predict(panel, "choices", ["p00000"] * 2, ["o000", "tea"])
    with pytest.raises(InputError, match="line 3: nobody in this run has the id 'Zed'"):
        predict(panel, "choices", ["p00000", "Zed"], ["o000"] * 2)
    with pytest.raises(InputError, match="no rewards"):
        predict(panel, "rewards", ["p00000"], ["o000"])


def test_a_catalogue_gives_back_its_groups(catalogue):
    result, truth, _ = catalogue
    assert accuracy(result, truth) > 0.95
    assert result.together([("p00000", "p00001"), ("p00000", "p00399")])[
        "probability"
    ].to_list() == (pytest.approx([1, 0], abs=0.15))


def test_a_catalogue_rerun_keeps_its_groups_and_explains_them(catalogue):
    first, _, _ = catalogue
    data = first.record.data()
    second = fit(replace(data, choices=data.choices.head(-3)), first, method="variational")
    assert (second.record.people()["group"] == first.record.people()["group"]).mean() > 0.99
    unsure = first.record.people().sort("groupProbability")["id"][0]
    assert first.explanation(unsure).filter(kind="rest")["effect"].abs().sum() < 0.02


def test_a_catalogue_stores_top_options_and_predicts_any(catalogue):
    result, _, shares = catalogue
    options = result.stored.codebook.options.to_list()
    every = predict(result, "choices", ["p00000"] * len(options), options)
    stored = result.tastes.filter(person="p00000").sort("mean", descending=True)
    assert len(stored) <= 15
    assert stored["mean"].head(5).to_list() == pytest.approx(np.sort(every)[:-6:-1], rel=1e-4)
    assert np.corrcoef(every, shares[0, [int(name[1:]) for name in options]])[0, 1] > 0.9

    tried = result.record.data().choices.filter(person=0)["option"]
    new = predict(result, "choices", ["p00000"] * len(options), options, new=True)
    assert every.sum() == pytest.approx(1) == new.sum()
    assert not new[np.isin(options, tried.to_list())].any()


def trials(chances, each, seed=0):
    """`each` trials of every option, with `chances` of shape (people, options)."""
    person, option = np.indices(chances.shape).reshape(2, -1).repeat(each, axis=1)
    reward = np.random.default_rng(seed).random(len(person)) < chances[person, option]
    return pl.DataFrame(
        {"person": ids(person), "option": [f"o{n:03}" for n in option], "reward": reward}
    )


def test_rewards_follow_group_option_and_person():
    rng = np.random.default_rng(0)
    chances = expit(rng.normal(0, 1.3, (2, 30))[TRUTH] + rng.normal(0, 0.8, (400, 1)))
    asked = trials(chances, 1)
    result = fit(dataset(choices=asked), method="variational", max=3, starts=3)
    found = predict(result, "rewards", asked["person"], asked["option"])
    assert result.run["taste"] == "shares"
    assert accuracy(result, TRUTH) > 0.95
    assert np.abs(found - chances.ravel()).mean() < 0.075


@pytest.mark.parametrize("method", ["em", "variational"])
def test_utilities_and_their_spread_are_fitted(method):
    means = np.array([[0.75, 0.5, 0.25], [0.25, 0.4, 0.7]])
    utilities = (means[TRUTH] + np.random.default_rng(0).normal(0, 0.08, (400, 3))).clip(
        0.001, 0.999
    )
    picks = choices(np.arange(400), utilities, 5)
    rows = pl.concat([trials(utilities, 20), picks], how="diagonal")
    result = fit(dataset(choices=rows), method=method, max=2, starts=2)
    assert (result.run["taste"], result.run["groups"]) == ("utility", 2)
    tastes = result.profiles.filter(variable="taste")["mean"].to_numpy()
    assert tastes == pytest.approx(means.ravel(), abs=0.03)
    assert result.groups["spread"].to_list() == pytest.approx([0.08, 0.08], abs=0.02)
    assert np.abs(result.tastes["mean"].to_numpy() - utilities.ravel()).mean() < 0.06
    assert predict(result, "choices", ["p00000"] * 3, OPTIONS[:3]).sum() == pytest.approx(
        1, abs=1e-3
    )


def test_an_option_that_nobody_chose_gets_a_finite_taste():
    data = dataset(choices=choices(TRUTH, SHARES, 5))
    result = fit(data, method="variational", max=2, options=["never"])
    assert 0 < predict(result, "choices", ["p00000"], ["never"])[0] < 0.01
