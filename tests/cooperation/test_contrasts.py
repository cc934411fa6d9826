import numpy as np
import polars as pl
import pytest
from cooperation.helpers import words

import coterie
from coterie.core.errors import InputError


def experiment(first="0.2-0.5", second="0.2-0.5", seed=0, *, later=None, **plan):
    plan = {"rounds": 25, "sessions": 3} | plan
    return [
        coterie.simulate(
            {f"self-absorbed:{alpha}": 8}, treatment=name, seed=2 * seed + n, **plan | extra
        )
        for n, (name, alpha, extra) in enumerate((("a", first, {}), ("b", second, later or {})))
    ]


def games_of(arms):
    return pl.concat(arm.games for arm in arms)


def compare(rows, **options):
    return coterie.infer("cooperation", games=rows, **{"by": "treatment"} | options)


def alpha_row(result):
    return result.contrasts.row(by_predicate=pl.col("parameter") == "alpha", named=True)


def test_a_planted_difference_is_found():
    arms = experiment("0.2-0.4", "0.55-0.75", sessions=5, rounds=50)
    result = compare(games_of(arms), cluster="session")
    found = alpha_row(result)
    assert (found["first"], found["second"]) == ("a", "b")
    assert (
        0.2 < found["low"] < np.diff([arm.agents["alpha"].mean() for arm in arms]) < found["high"]
    )
    assert result.contrasts["parameter"].to_list() == ["alpha", "liking", "reciprocity"]
    assert "allowing for each session" in words(result.summary())


def test_session_effects_are_not_taken_for_a_treatment_effect():
    """The rate itself is measured on many more simulations in benchmarks/cooperation.py."""
    alarms = {"clustered": 0, "naive": 0}
    for seed in range(8):
        rows = games_of(experiment(seed=seed, session_spread=0.25))
        for name, seen in (("clustered", rows), ("naive", rows.drop("session"))):
            found = alpha_row(compare(seen))
            alarms[name] += not found["low"] < 0 < found["high"]
    assert alarms["clustered"] <= 2 < alarms["naive"]


def test_a_session_effect_cancels_where_each_session_holds_both_treatments():
    # One seed gives both arms the same session effects.
    rows = pl.concat(
        coterie.simulate(
            {f"self-absorbed:{alpha}": 12},
            treatment=name,
            sessions=8,
            session_spread=0.15,
            rounds=40,
        ).games
        for name, alpha in (("a", 0.4), ("b", 0.5))
    )
    apart = alpha_row(compare(rows))
    shared = alpha_row(compare(rows.with_columns(pl.col("session").str.slice(2))))
    assert 0 < shared["low"] < 0.1 < shared["high"]
    assert shared["high"] - shared["low"] < 0.6 * (apart["high"] - apart["low"])


def test_many_tiny_clusters_do_not_shrink_the_difference():
    arms = [
        coterie.simulate({mind: 2}, treatment=name, seed=seed, sessions=250, rounds=15)
        for seed, (name, mind) in enumerate(
            (("a", "self-absorbed:0.4"), ("b", "self-absorbed:0.8"))
        )
    ]
    assert alpha_row(compare(games_of(arms)))["difference"] == pytest.approx(0.4, abs=0.04)


def test_one_session_per_treatment_gives_no_interval():
    result = compare(games_of(experiment(sessions=1)))
    assert result.contrasts["low"].null_count() == 3
    assert "cannot be told apart" in " ".join(result.run["notices"])
    assert result.summary()


def test_unequal_match_lengths_are_pointed_out():
    equal = compare(games_of(experiment(match_length=5)))
    unequal = compare(games_of(experiment(match_length=5, later={"match_length": 25})))
    assert "soaks up" not in " ".join(equal.run["notices"])
    assert "5.0 rounds on average in 'a' and 25.0 in 'b'" in " ".join(unequal.run["notices"])


def test_treatment_and_session_may_be_features_of_people():
    rows = games_of(experiment())
    people = rows.select("person", Arm="treatment", lab="session").unique()
    result = compare(rows.drop("treatment", "session"), people=people, by="arm", cluster="lab")
    assert result.contrasts.equals(compare(rows).contrasts)


def test_payoffs_that_vary_within_people_can_be_compared():
    rows = coterie.simulate(
        {"self-absorbed:0.5": 20}, payoffs=[(4, 0, 12, 1), (10, 0, 12, 1)]
    ).games
    found = alpha_row(compare(rows.drop("session"), by="reward"))
    assert (found["first"], found["second"]) == ("4", "10")
    assert found["low"] < 0 < found["high"]


def test_moves_without_a_treatment_are_counted():
    rows = games_of(experiment()).with_columns(pl.when(pl.col("time") > 1).then("treatment"))
    assert "48 moves have no 'treatment'" in " ".join(compare(rows).run["notices"])


def test_a_column_that_cannot_be_compared_is_refused():
    rows = games_of(experiment())
    with pytest.raises(InputError, match="Did you mean 'treatment'"):
        compare(rows, by="treatmnt")
    with pytest.raises(InputError, match="two values of 'reward'; found 1"):
        compare(rows, by="reward")
    with pytest.raises(InputError, match="`by`"):
        coterie.infer("cooperation", games=rows).table("contrasts")
