import math
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import coterie
from coterie import theory
from coterie.core.errors import InputError, LimitError
from coterie.models.cooperation.simulation import experiment

MINDS = ["objective", "theory-of-mind", "quasi-magical", "self-absorbed:0.3", "superrational"]


def among_strangers(minds, r, **plan):
    """One agent of each mind, in a crowd so large that their partners cooperate at the rate r."""
    agents = dict.fromkeys(minds, 1) | {f"random:{r}": 100 * len(minds)}
    return coterie.simulate(agents, **plan).agents.head(len(minds))


def test_beliefs_reach_the_stated_limits():
    found = among_strangers(MINDS, 0.3, rounds=6000, sharpness=0)
    limits = [theory.limiting_beliefs(alpha, 0.3) for alpha in (0, 0.5, 0.3, 1)]
    assert limits[2] == pytest.approx((0.7 * 0.3 + 0.3, 0.7 * 0.3))
    assert found.select("p", "q")[[0, 2, 3, 4]].to_numpy() == pytest.approx(
        np.array(limits), abs=0.03
    )


def test_theory_of_mind_learns_the_rate_at_which_everyone_cooperates():
    found = coterie.simulate({"theory-of-mind": 10}, rounds=8000, sharpness=0).agents
    assert found.select("p", "q").to_numpy() == pytest.approx(np.full((10, 2), 0.5), abs=0.04)


@pytest.mark.parametrize(("u", "v", "r"), [(-0.5, 2, 0.5), (-1, 1.5, 0.2)])
def test_cooperation_switches_at_the_stated_threshold(u, v, r):
    edge = theory.least_alpha(u, v, r)
    minds = [f"self-absorbed:{edge + offset:.3f}" for offset in (-0.05, 0.05)]
    plan = {"payoffs": (1, u, v, 0), "sharpness": math.inf, "error": 0.1, "rounds": 10_000}
    below, above = among_strangers(minds, r, **plan)["rate"]
    assert below < 0.25
    assert above > 0.75


def test_the_theory_agrees_with_its_published_conditions():
    for alpha, r, u, v in np.random.default_rng(0).uniform((0, 0, -3, -1), (1, 1, 2, 4), (200, 4)):
        pays = alpha + (1 - alpha) * (r + (1 - r) * u) > (1 - alpha) * r * v
        assert theory.cooperates(alpha, u, v, r) == pays == (alpha > theory.least_alpha(u, v, r))
        assert theory.risk_dominant(alpha, u, v) == (1 + 2 * theory.mutation_rate(alpha) > v - u)
    assert (theory.mutation_rate(0.2), theory.mutation_rate(1)) == (0.25, math.inf)
    with pytest.raises(InputError, match="from 0 to 1"):
        theory.limiting_beliefs(2, 0.5)


def test_the_pictures_shade_where_alpha_cooperates():
    # α = 1/3 cooperates where v - u < 2, which is all but a triangle with legs of 3.
    top, *_, bottom = (line[5:42] for line in theory.plane_text([1 / 3]).splitlines()[1:14])
    assert (top, bottom) == ("·" * 37, "·" + "█" * 36)
    region = ElementTree.fromstring(theory.plane_svg([1 / 3])).find("{*}polygon").get("points")
    x, y = np.array([point.split(",") for point in region.split()], float).T
    assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 == pytest.approx(360**2 / 2)


@pytest.mark.parametrize("number", range(len(MINDS)))
def test_agents_learn_what_inference_finds_in_their_games(number):
    run = coterie.simulate(dict.fromkeys(MINDS, 1), rounds=40, error=0.3)
    mind, _, alpha = MINDS[number].partition(":")
    settings = {"mind": mind} | ({"alpha": float(alpha)} if alpha else {})
    inferred = coterie.infer("cooperation", games=run.games, **settings).cooperation
    columns = ("p", "q", "games", "rate")
    assert inferred.select(columns).row(number) == pytest.approx(
        run.agents.select(columns).row(number)
    )


def test_games_are_mutual_and_stay_within_sessions_and_matches(monkeypatch):
    monkeypatch.setattr(experiment, "_MOVES_AT_ONCE", 50)
    run = coterie.simulate(
        {"tit-for-tat": 4, "random:0.5": 3}, sessions=2, continuation=0.75, rounds=400
    )
    games = run.games
    mirror = games.join(games, left_on=["partner", "time"], right_on=["person", "time"])
    assert len(mirror) == len(games) == 2 * 6 * 400
    assert (mirror["partner_move"] == mirror["move_right"]).all()
    assert (mirror["session"] == mirror["session_right"]).all()
    assert games.group_by("person", "match").agg(pl.n_unique("partner"))["partner"].max() == 1
    assert 400 / games["match"].max() == pytest.approx(4, abs=0.8)
    copying = games.filter(person="agent-01").with_columns(
        seen=pl.col("partner_move").shift().over("match")
    )
    assert (copying["move"] == copying["seen"].fill_null("C")).all()
    by_time = games.group_by("time").agg((pl.col("move") == "C").mean()).sort("time")
    assert run.rates["rate"].to_list() == pytest.approx(by_time["move"].to_list())


@pytest.mark.kernels
def test_the_seed_settles_the_games():
    first, again, other = (coterie.simulate({"objective": 6}, seed=s).games for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("agents", "plan", "message"),
    [
        ({"objectve": 4}, {}, "Did you mean 'objective'"),
        ({"self-absorbed": 4}, {}, "self-absorbed:0.3"),
        ({"self-absorbed:1.5": 4}, {}, "from 0 to 1"),
        ({"objective": 1}, {}, "two agents"),
        ({"objective": -4}, {}, "whole number"),
        ({"objective": 4}, {"rounds": 0}, "rounds"),
        ({"objective": 4}, {"payoffs": (1, 2, 3)}, "payoffs"),
        ({"objective": 4}, {"sharpness": math.nan}, "sharpness"),
        ({"objective": 4}, {"match_length": 2, "continuation": 0.5}, "not both"),
        ({"objective": 4}, {"partners": "ties"}, "study"),
        (None, {}, "study"),
    ],
)
def test_plans_that_cannot_work_are_refused(agents, plan, message):
    with pytest.raises(InputError, match=message):
        coterie.simulate(agents, **plan)


def test_a_plan_too_large_for_memory_is_refused_at_once():
    with pytest.raises(LimitError, match="memory"):
        coterie.simulate({"objective": 1000}, rounds=10**10)
