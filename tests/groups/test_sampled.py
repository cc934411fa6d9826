"""Small studies, which the default samples."""

from pathlib import Path

import polars as pl
import pytest
from groups.planted import accuracy, dataset, fit, notices, predict, survey, truth_of

import coterie
import coterie.demos
from coterie.mixture.mcmc import stopping

DEMOS = Path(coterie.demos.__file__).parent


def rare_preference(*newcomers_choices):
    rows = pl.read_csv(DEMOS / "rare-preference" / "choices.csv").filter(
        pl.col("person") != "Newcomer"
    )
    new = pl.DataFrame({"person": "Newcomer", "option": option} for option in newcomers_choices)
    return coterie.infer(
        "groups",
        settings=DEMOS / "rare-preference" / "model.toml",
        people=pl.DataFrame({"person": ["Newcomer"]}),
        choices=pl.concat([rows, new], how="diagonal"),
    )


@pytest.fixture(scope="module")
def before_choosing():
    return rare_preference()


@pytest.fixture(scope="module")
def after_choosing():
    return rare_preference("Stirfry Shack")


def test_a_shared_rare_preference_says_more_than_a_common_one(before_choosing, after_choosing):
    # The exact values, by summing over partitions.
    assert after_choosing.run["method"] == "sampling"
    assert after_choosing.together([("Alice", "Newcomer")])[0, 2] == pytest.approx(0.674, abs=0.015)
    for option, exact in (("Stirfry Shack", 0.674), ("Burger Barn", 0.395)):
        seen = before_choosing.query(["Alice", "Newcomer"], [f"Newcomer:chose={option}"])
        assert seen.together == pytest.approx(exact, abs=0.03)


def test_a_supposed_choice_gives_the_tastes_of_a_rerun(before_choosing, after_choosing):
    seen = before_choosing.query(["Newcomer"], ["Newcomer:chose=Stirfry Shack"])
    rerun = after_choosing.tastes.filter(person="Newcomer")
    assert seen.tastes["mean"].to_list() == pytest.approx(rerun["mean"].to_list(), abs=0.03)
    rewards = predict(after_choosing, "rewards", rerun["person"], rerun["option"])
    assert rewards == pytest.approx(rerun["mean"].to_numpy())


@pytest.mark.parametrize("person", ["Alice", "Dave"])
def test_effects_explain_a_sampled_membership(after_choosing, person):
    effects = after_choosing.explanation(person)
    believed = after_choosing.memberships.filter(person=person)["probability"].max()
    assert effects["effect"].sum() == pytest.approx(believed)
    # Among six people each helps to define their group. All else is what a twin would get.
    rows = pl.read_csv(DEMOS / "rare-preference" / "choices.csv").filter(person=person)
    group = after_choosing.record.people([person])["group"].item()
    twin = after_choosing.place(dataset(choices=rows)).filter(group=group)["probability"].item()
    traced = effects.filter(pl.col("kind") != "rest")["effect"].sum()
    assert traced == pytest.approx(twin, abs=1e-4)


def test_two_clean_groups_keep_their_names_when_a_newcomer_comes():
    people = survey(truth_of(20, 21), loyalty=1)
    first = fit(dataset(people=people.head(40)))
    second = fit(dataset(people=people), first)
    assert first.record.people()["groupProbability"].min() > 0.95
    assert second.record.people()["group"].head(40).equals(first.record.people()["group"])
    assert first.to_arviz()["posterior"].sizes["chain"] == 4


def test_groups_forced_by_min_are_pointed_out():
    truth = truth_of(30, 30)
    result = fit(dataset(people=survey(truth, loyalty=0.9)), min=6, max=6)
    assert "Empty groups" in notices(result) or "duplicate groups" in notices(result)
    assert accuracy(result, truth) > 0.9


def test_a_run_cut_short_says_that_it_did_not_converge(monkeypatch):
    for limit in "_FOR_PRECISION", "_FOR_AMPLE", "_FOR_CONVERGENCE":
        monkeypatch.setattr(stopping, limit, 0)
    data = dataset(people=survey(truth_of(1000, 1000), items=2, loyalty=0.2))
    result = fit(data, method="sampling", max=6)
    assert not result.info.converged
    assert f"R-hat is {result.info.chains.r_hat:.2f}" in notices(result)
