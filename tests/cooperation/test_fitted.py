import numpy as np
import polars as pl
import pytest
from cooperation.helpers import PAYOFFS, expit, games, self_absorbed_advantage, words
from polars.testing import assert_frame_equal
from scipy import stats

import coterie
from coterie.core.dataset import Dataset
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.encoding.games import Games
from coterie.models import cooperation
from coterie.models.cooperation import comparison, population
from coterie.models.cooperation import hierarchical as fitted
from coterie.models.cooperation.motives import motives, payoff_span
from coterie.models.cooperation.quadrature import Quadrature
from coterie.settings import Settings


def fit(rows, **settings):
    return coterie.infer("cooperation", games=rows, **settings)


def dataset(rows):
    return Dataset.from_tables([Table.of("games", "games", rows)])


def play(people, rounds, chance, seed=0):
    """Games against coin tosses, by a plain loop that shares nothing with the simulator."""
    rng = np.random.default_rng(seed)
    counts, last, rows = np.zeros((4, people)), np.zeros(people), []
    for time in range(rounds):
        own, other = rng.random(people) < chance(counts, last), rng.random(people) < 0.5
        counts[3 - 2 * own - other, np.arange(people)] += 1
        last = 2 * other - 1
        moves = {"move": np.where(own, "C", "D"), "partner_move": np.where(other, "C", "D")}
        rows.append(
            pl.DataFrame({"person": [f"{n:04}" for n in range(people)], **moves, "time": time})
        )
    return pl.concat(rows).with_columns(**PAYOFFS)


def self_absorbed(alpha):
    return lambda counts, last: expit(1.5 * self_absorbed_advantage(*counts, alpha))


@pytest.fixture(scope="module")
def planted():
    alpha = np.random.default_rng(1).random(300)
    return alpha, fit(play(300, 100, self_absorbed(alpha)))


def test_alpha_is_recovered_with_honest_intervals(planted):
    alpha, result = planted
    found = result.cooperation
    assert np.corrcoef(alpha, found["alpha"])[0, 1] >= 0.95
    assert (
        0.85 <= pl.Series(alpha).is_between(found["alpha_low"], found["alpha_high"]).mean() <= 0.95
    )
    assert result.rivals["sharpness"][0] / result.run["payoffSpan"] == pytest.approx(1.5, rel=0.1)


def test_alpha_earns_its_place_when_it_is_the_truth(planted):
    _, result = planted
    assert (result.run["alphaVerdict"], result.run["converged"]) == ("supported", True)
    assert result.rivals["share"][0] > 0.9
    assert "Yes: α predicts" in words(result.summary())


def test_beliefs_are_those_of_the_fitted_alpha_and_allow_for_its_error(planted):
    _, result = planted
    person = result.cooperation.row(7, named=True)
    rows = result.record.data().games.filter(person=7).with_columns(person=pl.lit("0007"))
    known = fit(
        rows.select("person", "move", "partner_move"), mind="self-absorbed", alpha=person["alpha"]
    )
    assert known.cooperation["p"][0] == pytest.approx(person["p"])
    assert person["p_low"] < known.cooperation["p_low"][0]
    assert result.belief_path("0007")["p"][-1] == pytest.approx(person["p"])


@pytest.mark.parametrize(
    ("plan", "dropped"),
    [
        ({"match_length": 10, "error": 0.05}, []),
        ({"match_length": 10, "error": 0.05}, ["match", "round", "partner"]),
        ({"match_length": 60, "error": 0.02}, ["match", "round"]),
        ({"match_length": 10}, []),
    ],
)
def test_tit_for_tat_is_not_reported_as_self_absorbed(plan, dropped):
    result = fit(coterie.simulate({"tit-for-tat": 30}, rounds=60, **plan).games.drop(dropped))
    assert result.run["alphaVerdict"] == "beaten"
    assert "alpha" not in result.cooperation["motive"]
    assert "Do not read α as self-absorption" in result.run["notices"][0]
    assert "No: " in words(result.summary())
    assert "predicts better than α" in words(result.show("agent-01"))
    if "error" in plan:
        assert result.run["bestMotive"] == "reciprocity"


def test_copying_the_last_stranger_counts_as_reciprocity():
    rows = play(30, 60, lambda counts, last: expit(2.5 * last))
    result = fit(rows.with_columns(partner=pl.format("stranger {}", pl.col("time") % 7)))
    assert (result.run["bestMotive"], result.run["reciprocityTowards"]) == ("reciprocity", "anyone")
    assert result.rivals["mean"][2] == pytest.approx(2.5, abs=0.3)


@pytest.mark.parametrize("spread", [0, 1])
def test_a_plain_liking_is_not_taken_for_alpha(spread):
    liking = 2 + spread * np.random.default_rng(2).standard_normal(60)
    result = fit(play(60, 60, lambda n, last: expit(self_absorbed_advantage(*n, 0) + liking)))
    assert (result.run["alphaVerdict"], result.run["bestMotive"]) == ("beaten", "liking")
    assert result.rivals["mean"][1] == pytest.approx(liking.mean(), abs=0.3)


def moves_of(rows):
    data = dataset(rows)
    lived = Games.of(data.games)
    return motives(lived, len(data), "anyone", payoff_span(lived))


@pytest.mark.parametrize("rounds", [5, 100, 2000])
def test_the_grid_agrees_with_dense_integration(rounds):
    rows = play(1, rounds, self_absorbed(0.6))
    known = population.Population(np.array([np.log(7.5), np.log(0.09), 0.4]), 1, np.zeros((3, 3)))
    found = population.traits(moves_of(rows)[0], known, Job(), fine=True)

    alpha = np.linspace(0, 1, 4001)
    log_posterior = np.log(
        np.diff(stats.norm(0.4, 0.3).cdf((alpha[1:] + alpha[:-1]) / 2), prepend=0, append=1)
    )
    counts = dict.fromkeys(("CC", "CD", "DC", "DD"), 0)
    for own, other in rows.select("move", "partner_move").iter_rows():
        chance = expit(1.5 * self_absorbed_advantage(*counts.values(), alpha))
        log_posterior += np.log(chance if own == "C" else 1 - chance)
        counts[own + other] += 1
    evidence = np.logaddexp.reduce(log_posterior)
    mass = np.exp(log_posterior - evidence)
    assert found.log_marginal[0] == pytest.approx(evidence, abs=0.01)
    assert found.mean[0] == pytest.approx(mass @ alpha, abs=0.001)
    ends = alpha[np.searchsorted(mass.cumsum(), (0.05, 0.95))]
    assert (found.low[0], found.high[0]) == pytest.approx(ends, abs=0.002)


@pytest.mark.parametrize("motive", range(3))
def test_derivatives_agree_with_differences(motive):
    moves = moves_of(play(12, 6, self_absorbed(0.5)))[motive]
    shared, cell = moves.covariates.shape[1] - 1, np.arange(12) % 2
    at = np.append([0.5, 0.3][:shared], [-3.0, 0.2, 0.4])

    def posterior(parameters):
        return Quadrature(moves, population.Population(parameters, shared, None), cell, 40)

    gradient, hessian = posterior(at).derivatives()
    for axis, step in enumerate(0.01 * np.eye(len(at))):
        up, down = posterior(at + step), posterior(at - step)
        assert (up.log_marginal - down.log_marginal).sum() / 0.02 == pytest.approx(
            gradient[axis], abs=0.05
        )
        change = (up.derivatives()[0] - down.derivatives()[0]) / 0.02
        assert change == pytest.approx(hessian[axis], rel=0.02, abs=0.05)


def test_the_result_does_not_depend_on_row_order_or_threads():
    rows = play(1100, 4, self_absorbed(0.5))
    one, two = (
        cooperation.fit(dataset(shuffled), Settings(), Job(threads=threads))
        for threads, shuffled in ((1, rows), (2, rows.sample(fraction=1, shuffle=True, seed=1)))
    )
    assert_frame_equal(one.people, two.people, check_exact=True)
    assert one.run == two.run


@pytest.mark.parametrize(
    "histories",
    [{"A": "CC"}, {"A": "DD", "B": "CD"}, {"A": "DD " * 40}, {"A": "CC " * 30, "B": "CC " * 30}],
)
def test_degenerate_studies_give_finite_answers_and_claim_nothing(histories):
    result = fit(games(**histories), payoffs=PAYOFFS)
    found = result.cooperation
    assert found["alpha"].is_between(found["alpha_low"], found["alpha_high"]).all()
    assert np.isfinite(found.select("p_low", "q_high", "liking", "reciprocity").to_numpy()).all()
    assert result.run["alphaVerdict"] != "supported"
    assert result.summary()


@pytest.mark.parametrize(("people", "rounds"), [(200, 40), (2, 1500)])
def test_a_sample_of_a_large_study_gives_much_the_same_alpha(monkeypatch, people, rounds):
    rows = play(people, rounds, self_absorbed(np.linspace(0.2, 0.9, people)))
    whole = fit(rows).cooperation
    monkeypatch.setattr(fitted, "_MOST_MOVES", len(rows) // 2)
    monkeypatch.setattr(comparison, "_MOST_MOVES", len(rows) // 4)
    sampled = fit(rows)
    assert sampled.run["heldOutMoves"] <= len(rows) // 4
    assert not sampled.cooperation.equals(whole)
    assert sampled.cooperation["alpha"].is_between(whole["alpha_low"], whole["alpha_high"]).all()


def test_a_newcomer_hardly_changes_the_sample_while_a_seed_does(monkeypatch):
    rows = play(2000, 4, self_absorbed(np.linspace(0.2, 0.9, 2000)))
    monkeypatch.setattr(fitted, "_MOST_MOVES", len(rows) // 4)
    monkeypatch.setattr(comparison, "_MOST_MOVES", len(rows) // 8)
    first_by_id = rows.head(1).with_columns(person=pl.lit("0"))
    before = fit(rows).cooperation["alpha"]
    joined = fit(pl.concat([first_by_id, rows])).cooperation["alpha"][1:]
    reseeded = fit(rows, seed=1).cooperation["alpha"]
    assert (joined - before).abs().max() < 0.001 < (reseeded - before).abs().max()


def test_a_lone_persons_interval_allows_for_the_unknown_sharpness():
    alpha = np.linspace(0.1, 0.9, 16)
    everyone, covered = moves_of(play(16, 1000, self_absorbed(alpha)))[0], 0
    for person, truth in enumerate(alpha):
        moves, job = everyone.between(person, person + 1), Job(threads=1)
        found = population.with_mean_sharpness(moves, population.fit(moves, job), job)
        interval = population.traits(moves, found, job, fine=True)
        covered += interval.low[0] <= truth <= interval.high[0]
    assert covered >= 13


def test_games_without_payoffs_count_towards_beliefs_alone():
    rows = play(4, 10, self_absorbed(0.5))
    result = fit(rows.with_columns(pl.when(pl.col("time") > 2).then("reward")))
    assert result.cooperation["games"].to_list() == [10] * 4
    assert result.run["heldOutMoves"] == 28
    assert "12 of 40 games lack payoffs" in result.run["notices"][0]
