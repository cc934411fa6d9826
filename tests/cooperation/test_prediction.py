import numpy as np
import polars as pl
import pytest
from benchmarks.moves import POPULATIONS, losses, play
from cooperation.helpers import expit, games
from scipy.special import rel_entr

import coterie
from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.encoding.games import Games
from coterie.models import cooperation
from coterie.models.cooperation import training
from coterie.models.cooperation.predictor import columns
from coterie.settings import Settings

AGENTS = {"tit-for-tat": 16, "always-defect": 6, "always-cooperate": 6}
# The entropy of a 5% tremble, which no predictor can beat.
FLOOR = -(0.05 * np.log(0.05) + 0.95 * np.log(0.95))


def table(rows):
    return Table.of("games", "games", rows)


def log_loss(probabilities, rows):
    return -np.log(np.where(rows["move"] == "C", probabilities, 1 - probabilities)).mean()


@pytest.fixture(scope="module")
def played():
    return coterie.simulate(AGENTS, rounds=120, continuation=0.75, error=0.05).games


@pytest.fixture(scope="module")
def predict(played):
    stored = played.filter(pl.col("time") <= 90)
    result = coterie.infer("cooperation", games=stored, mind="objective")
    return lambda rows: result.probabilities("moves", table(rows)).to_numpy()


def test_mixed_strategies_are_predicted_almost_as_well_as_can_be(played, predict):
    later = played.filter(pl.col("time") > 90).sample(fraction=1, shuffle=True, seed=0)
    assert log_loss(predict(later), later) < FLOOR + 0.05


def test_rows_without_the_optional_columns_still_follow_the_stored_games(played, predict):
    later = played.filter(pl.col("time") > 90).select("person", "move", "partner_move")
    assert log_loss(predict(later), later) < FLOOR + 0.15


def test_a_small_study_of_simple_learners_is_predicted_almost_as_well_as_can_be():
    excess = []
    for seed in range(3):
        rng, expected, rounds = np.random.default_rng(seed), np.full(40, 0.5), []
        for time in range(20):
            truth = expit(6 * (expected - 0.5))
            moves = np.where(rng.random(40) < truth, "C", "D")
            order, partner = rng.permutation(40), np.empty(40, int)
            partner[order] = order[::-1]
            played = {"move": moves, "partner_move": moves[partner], "partner": partner}
            rounds.append(pl.DataFrame({"person": range(40), "time": time, "p": truth, **played}))
            expected += 0.4 * ((moves[partner] == "C") - expected)
        stored, later = pl.concat(rounds[:16]).drop("p"), pl.concat(rounds[16:])
        result = coterie.infer("cooperation", games=stored, mind="objective")
        ours, truth = result.probabilities("moves", table(later.drop("p"))), later["p"]
        excess.append((rel_entr(truth, ours) + rel_entr(1 - truth, 1 - ours)).mean())
    assert np.mean(excess) < 0.012


@pytest.mark.parametrize("population", list(POPULATIONS))
def test_the_predictor_is_not_behind_a_plain_regression(population):
    ours, theirs = sum(losses(play(population, 60, 25, seed)) for seed in range(2))
    assert ours < 1.01 * theirs


def test_predicting_trains_nothing(played, monkeypatch):
    result = coterie.infer(
        "cooperation", games=played.filter(pl.col("time") <= 90), mind="objective"
    )
    monkeypatch.delattr(training, "train")
    later = played.filter(time=91)
    for rows in (later, later.select("person")):
        assert 0.4 < result.probabilities("moves", table(rows)).mean() < 0.9


def test_rounds_alone_do_not_pass_strangers_off_as_one_long_match():
    """The rounds run on through the session, so without partners nothing is known of matches."""
    rows = play("strangers, moody", 40, 20, 0).with_columns(round=pl.col("time") + 1)
    result = coterie.infer("cooperation", games=rows.filter(pl.col("time") < 16), mind="objective")
    later = rows.filter(pl.col("time") >= 16).drop("partner")
    with_rounds, without = (
        result.probabilities("moves", table(r)) for r in (later, later.drop("round"))
    )
    assert with_rounds.to_list() == without.to_list()


def test_without_lightgbm_the_regressions_predict(played, monkeypatch):
    monkeypatch.setattr(training, "unavailable", lambda: "no OpenMP")
    result = coterie.infer(
        "cooperation", games=played.filter(pl.col("time") <= 90), mind="objective"
    )
    later = played.filter(pl.col("time") > 90)
    assert log_loss(result.probabilities("moves", table(later)).to_numpy(), later) < FLOOR + 0.07


def test_no_feature_sees_its_own_game_a_later_one_or_another_persons(played):
    data = Dataset.from_tables([table(played)]).games
    anyone = training.train(Games.of(data), Job()).anyone

    def features(games, wanted):
        return np.hstack(columns(games, anyone, wanted))

    flipped = pl.col("move", "partner_move").replace({"C": "D", "D": "C"})
    for time in (1, 2, 17, 60):
        unseen = (pl.col("time") >= time) | (pl.col("person") != 3)
        altered = data.with_columns(
            pl.when(unseen).then(flipped).otherwise(pl.col("move", "partner_move"))
        )
        altered = altered.filter((pl.col("time") <= time) | (pl.col("person") != 3))
        wanted = np.arange(time) + 3 * 120
        assert features(Games.of(altered), wanted) == pytest.approx(
            features(Games.of(data), wanted), abs=1e-5
        )


def test_the_last_moves_asked_about_change_no_prediction(played, predict):
    later = played.filter(pl.col("time") > 90)
    flipped = pl.col("move", "partner_move").replace({"C": "D", "D": "C"})
    last = pl.when(time=120).then(flipped).otherwise(pl.col("move", "partner_move"))
    assert predict(later.with_columns(last)) == pytest.approx(predict(later), abs=1e-6)


def test_a_stored_game_is_not_predicted_from_its_own_copy(played, predict):
    """Asked about one stored round, the answer is what it is in the midst of the whole history."""
    stored = played.filter(pl.col("time") <= 90)
    assert predict(stored.filter(time=50)) == pytest.approx(predict(stored)[stored["time"] == 50])


def test_newcomers_and_rows_with_no_moves_yet(predict):
    blank = pl.DataFrame({"person": ["new", "new"]})
    rows = pl.concat([games(new="DC " * 12), blank], how="diagonal")
    probabilities = predict(rows)
    assert probabilities[0] > 0.4
    assert probabilities[11:].max() < 0.3


def test_a_study_in_which_nobody_ever_cooperated():
    result = coterie.infer("cooperation", games=games(A="DD " * 8), mind="objective")
    assert result.probabilities("moves", table(games(A="CC"))).item() == pytest.approx(0.1)
    with pytest.raises(InputError, match="does not predict choices"):
        result.probabilities("choices", table(games(A="CC")))


def test_evaluation_sets_the_predictor_beside_baselines(played):
    data = Dataset.from_tables([table(played)])
    scores = cooperation.evaluate(data, Settings(), Job(), 0.25).filter(measure="log_loss")
    losses = dict(scores.select("method", "value").iter_rows())
    rate = (played.filter(pl.col("time") <= 90)["move"] == "C").mean()
    later = played.filter(pl.col("time") > 90)
    assert losses["overall rate"] == pytest.approx(
        log_loss(np.full(len(later), rate), later), abs=1e-3
    )
    assert FLOOR - 0.05 < losses.pop("coterie") < min(losses.values()) - 0.05
