"""Newcomers, names, explanations, suppositions and evaluation."""

import numpy as np
import polars as pl
import pytest
from groups.planted import choices, dataset, fit, ids, survey, ties, truth_of

from coterie.core.errors import InputError, ModelError
from coterie.core.job import Job
from coterie.models import groups
from coterie.settings import Settings

TRUTH = truth_of(180, 120)
SHARES = np.array([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]])
PEOPLE = survey(TRUTH, items=3, loyalty=0.4).with_columns(
    age=np.random.default_rng(0).normal(40 + 8 * TRUTH, 8)
)
CHOICES, TIES = choices(TRUTH, SHARES, 3), ties(TRUTH, 0.025, 0.006)
TAGS = {"person": ids(range(0, 300, 3)) + ids(range(200, 280)), "feature": ["x"] * 100 + ["y"] * 80}


@pytest.fixture(scope="module")
def untied():
    return fit(dataset(people=PEOPLE, choices=CHOICES, features=TAGS), method="variational", max=2)


@pytest.fixture(scope="module")
def tied():
    return fit(dataset(people=PEOPLE, choices=CHOICES, ties=TIES), method="variational", max=2)


def chances(rows, person):
    return rows.filter(person=person)["probability"].to_numpy()


def test_a_newcomer_is_placed_like_their_twin(untied):
    twin = {
        kind: rows.filter(person="p00001").with_columns(person=pl.lit("new"))
        for kind, rows in {"people": PEOPLE, "choices": CHOICES}.items()
    }
    placed = untied.place(dataset(**twin))
    assert placed["probability"].to_numpy() == pytest.approx(chances(untied.memberships, "p00001"))


def test_a_newcomer_is_placed_by_ties_to_known_people(tied):
    friends = tied.memberships.filter(group="G2").top_k(4, by="probability")["person"]
    placed = tied.place(dataset(ties={"source": ["new"] * 4, "target": friends}))
    assert placed["person"].to_list() == ["new", "new"]
    assert placed.filter(group="G2")["probability"].item() > 0.95


def test_newcomers_with_nothing_known_are_refused(tied):
    with pytest.raises(InputError, match="nothing that the run used, which is: age, q0"):
        tied.place(dataset(people={"person": ["new"], "colour": ["red"]}))


@pytest.mark.parametrize("same_people", [True, False])
def test_groups_keep_their_names_when_the_smaller_outgrows_the_larger(same_people):
    first = fit(dataset(people=survey(truth_of(40, 20))), method="em", max=2)
    later = survey(truth_of(40, 70), loyalty=0.95)
    later = later if same_people else later.with_columns("new" + pl.col("person"))
    second = fit(dataset(people=later), first, method="em", max=2)
    assert second.groups.select("name", "members").rows() == [("G1", 40), ("G2", 70)]


def test_a_new_group_does_not_inherit_a_lost_groups_name():
    people = survey(truth_of(40, 30, 20))
    first = fit(dataset(people=people.head(70)), method="em", max=2)
    second = fit(
        dataset(people=pl.concat([people.head(40), people.tail(20)])), first, method="em", max=2
    )
    assert second.groups.select("name", "members").rows() == [("G1", 40), ("G3", 20)]


@pytest.mark.parametrize("run", ["untied", "tied"])
@pytest.mark.parametrize("person", ["p00003", "p00201"])
def test_effects_add_up_to_the_membership(run, person, request):
    result = request.getfixturevalue(run)
    effects = result.explanation(person)
    explained = effects.filter(pl.col("kind") != "rest")["effect"].sum()
    assert explained == pytest.approx(chances(result.memberships, person).max(), abs=5e-3)
    friends = {*TIES.filter(source=person)["target"], *TIES.filter(target=person)["source"]}
    named = set(effects.filter(kind="neighbour")["evidence"])
    assert named == (friends if run == "tied" else set())
    assert set(effects.filter(kind="choice")["evidence"]) == set(
        CHOICES.filter(person=person)["option"]
    )


def test_a_lone_fact_explains_the_whole_move():
    people = pl.concat(
        [survey(TRUTH), pl.DataFrame({"person": ["x"], "q0": ["a1"]})], how="diagonal"
    )
    result = fit(dataset(people=people), method="em", max=2)
    share, believed = result.groups["size"][1], chances(result.memberships, "x")[1]
    effects = result.explanation("x")
    assert effects["evidence"][1] == "q0=a1"
    assert effects["effect"].to_list() == pytest.approx([share, believed - share])


def test_supposed_facts_equal_a_newcomer_who_has_them(untied):
    seen = untied.query(
        ["p00001"],
        ["p00001:Q0=a2", "p00001:age=55", "p00001:chose=o002", "p00001:y=true"],
    )
    newcomer = dataset(
        people=PEOPLE.filter(person="p00001").with_columns(q0=pl.lit("a2"), age=55),
        choices=pl.concat(
            [
                CHOICES.filter(person="p00001"),
                pl.DataFrame({"person": "p00001", "option": "o002", "count": 1}),
            ]
        ),
        features={"person": ["p00001"], "feature": ["y"]},
    )
    assert seen.memberships[0] == pytest.approx(untied.place(newcomer)["probability"].to_numpy())


def test_a_supposed_group_reaches_a_neighbour(tied):
    person, friend = TIES.row(0)
    towards = [
        tied.query([person], [f"{friend}:group={name}"]).memberships[0] for name in ("G1", "G2")
    ]
    friend_is = chances(tied.memberships, friend)
    assert towards[0][0] > towards[1][0]
    assert friend_is @ np.array(towards) == pytest.approx(
        chances(tied.memberships, person), abs=1e-3
    )


@pytest.mark.parametrize(
    ("facts", "error", "message"),
    [
        (["p00001"], InputError, "Expected a fact such as"),
        (["p00001:agee=3"], InputError, "Did you mean 'age'"),
        (["p00001:age=old"], InputError, "age is a number"),
        (["p00001:chose=tea"], InputError, "no option 'tea'"),
        (["nobody:group=G1"], InputError, "nobody"),
        (["p00001:group=G1", "p00001:group=G2"], ModelError, "contradict"),
    ],
)
def test_bad_suppositions_are_refused(untied, facts, error, message):
    with pytest.raises(error, match=message):
        untied.show("p00001", given=facts)


def test_evaluation_beats_the_baselines_only_where_there_are_groups():
    def losses(truth):
        data = dataset(people=survey(truth), choices=choices(truth, SHARES, 6))
        settings = Settings.of({"groups": {"method": "variational", "max": 2}})
        rows = groups.evaluate(data, settings, Job(), 0.2).filter(measure="log_loss")
        return {(target, method): value for target, method, _, value in rows.rows()}

    found, none = losses(TRUTH), losses(TRUTH * 0)
    entropy = -(SHARES[0] @ np.log(SHARES[0]))
    assert found["choices", "groups"] == pytest.approx(entropy, abs=0.07)
    for target, baseline in (("choices", "popularity"), ("answers", "overall shares")):
        assert found[target, "groups"] < found[target, baseline] - 0.1
        assert none[target, "groups"] == pytest.approx(none[target, baseline], abs=0.03)
