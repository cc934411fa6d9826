import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from cooperation.helpers import PAYOFFS, games, self_absorbed_advantage, words
from scipy import stats

import coterie
from coterie.core.errors import InputError
from coterie.encoding.sequences import Sequences

# nCC = 3, nCD = 2, nDC = 1 and nDD = 4.
ANN = games(Ann="CC CD DD CC DC DD CD DD CC DD")


def infer(rows=ANN, **settings):
    return coterie.infer("cooperation", games=rows, **settings)


@pytest.mark.parametrize(
    ("settings", "p", "q"),
    [
        ({"mind": "objective"}, (4, 7), (2, 7)),
        ({"mind": "theory-of-mind"}, (7, 11), (4, 13)),
        ({"mind": "quasi-magical"}, (9, 12), (2, 12)),
        ({"mind": "self-absorbed", "alpha": 0.25}, (4.5, 7), (1.75, 7)),
        ({"mind": "superrational"}, (6, 7), (1, 7)),
    ],
)
def test_each_mind_has_its_beta_posterior(settings, p, q):
    ann = infer(payoffs=PAYOFFS, **settings).cooperation.row(0, named=True)
    for name, (yes, total) in {"p": p, "q": q}.items():
        assert ann[name] == pytest.approx(yes / total)
        interval = stats.beta(yes, total - yes).interval(0.9)
        assert (ann[f"{name}_low"], ann[f"{name}_high"]) == pytest.approx(interval)
    advantage = 3 * ann["p"] - 5 * ann["q"] - (1 - ann["q"])
    assert ann["advantage"] == pytest.approx(advantage)
    assert ann["move"] == ("C" if advantage > 0 else "D")


def test_u_and_v_are_a_game_with_reward_one_and_punishment_zero():
    ann = infer(mind="objective", u=-0.5, v=2).cooperation
    assert ann["advantage"][0] == pytest.approx(4 / 7 - 0.5 * 3 / 7 - 2 * 2 / 7)


def test_an_exact_tie_is_no_reason_to_cooperate():
    flat = dict.fromkeys(PAYOFFS, 0.1)
    rows = games(**{f"p{n}": "CC " * n + "CD DC DD DD" for n in range(30)})
    assert set(infer(rows, mind="objective", payoffs=flat).cooperation["move"]) == {"D"}


def test_the_latest_row_gives_the_payoffs_and_the_settings_fill_its_gaps():
    rows = games(Ann="CC CC").with_columns(time=pl.Series([2, 1]), reward=pl.Series([10, 20]))
    ann = infer(rows, mind="objective", payoffs=PAYOFFS).cooperation
    assert ann["advantage"][0] == pytest.approx(0.75 * 10 - 3)


def test_the_best_move_turns_at_the_least_alpha():
    least = infer(mind="objective", payoffs=PAYOFFS).cooperation["least_alpha"][0]
    assert self_absorbed_advantage(3, 2, 1, 4, least) == pytest.approx(0, abs=1e-12)
    for alpha, move in ((least - 1e-6, "D"), (least + 1e-6, "C")):
        result = infer(mind="self-absorbed", alpha=alpha, payoffs=PAYOFFS)
        assert result.cooperation["move"][0] == move
    assert f"any α above {least:.3f}" in words(result.show("Ann"))


def test_least_alpha_when_any_will_do_and_when_none_will():
    result = infer(games(Wary="DC"), mind="objective", u=-3, v=1)
    assert result.cooperation["least_alpha"].to_list() == [None]
    result = infer(games(Keen="CC CC CC DD DD"), mind="objective", payoffs=PAYOFFS)
    assert result.cooperation["least_alpha"].to_list() == [0]


def test_the_path_follows_time_then_match_and_round_then_the_file():
    rows = games(Ann="DD CD CC DC CC").with_columns(
        time=pl.Series([2, 1, 1, 1, 1]),
        match=pl.Series([1, 2, 1, 1, 2]),
        round=pl.Series([1, 1, 2, 1, 1]),
    )
    result = infer(rows, mind="objective", payoffs=PAYOFFS)
    path = result.belief_path("Ann")
    assert (path["move"] + path["partner_move"]).to_list() == [None, "DC", "CC", "CD", "CC", "DD"]
    assert path["p"].to_list() == pytest.approx([1 / 2, 1 / 2, 2 / 3, 2 / 4, 3 / 5, 3 / 5])
    assert path["advantage"][-1] == pytest.approx(result.cooperation["advantage"][0])
    assert result.belief_path("Ann", most=2)["game"].to_list() == [0, 5]


def test_without_payoffs_the_default_gives_objective_beliefs_and_names_what_is_missing():
    result = infer(ANN.with_columns(reward=3))
    assert result.cooperation.row(0)[:5] == ("Ann", 4 / 7, 2 / 7, None, None)
    assert result.run["mind"] == "objective"
    assert "sucker, temptation, punishment)" in result.run["notices"][0]
    assert result.summary()
    assert result.show("Ann")[-1].rows.columns == ["after game", "p", "q"]


@pytest.mark.parametrize("mind", ["objective", "fitted"])
def test_someone_without_games_has_the_prior(mind):
    result = infer(ANN.with_columns(partner=pl.lit("Zed")), mind=mind, payoffs=PAYOFFS)
    zed = result.cooperation.row(1, named=True)
    assert (zed["p"], zed["q"], zed["advantage"], zed["games"]) == pytest.approx(
        (0.5, 0.5, -1.5, 0)
    )
    assert "no games" in words(result.show("Zed"))
    assert len(result.belief_path("Zed")) == 1


def test_a_pair_is_shown_from_whichever_side_recorded_it():
    result = infer(ANN.with_columns(partner=pl.lit("Zed")), mind="objective")
    assert result.show("Ann", "Zed")[1].rows["games"].to_list() == [3, 2, 1, 4]
    assert result.show("Zed", "Ann")[1].rows["games"].to_list() == [3, 1, 2, 4]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mind": "self-absorbed"}, "needs `alpha`"),
        ({"alpha": 1.5}, "alpha"),
        ({"u": 1}, "give both"),
        ({"u": 0, "v": 2, "payoffs": PAYOFFS}, "not both"),
        ({"cluster": "session"}, "`by`"),
        ({"by": "arm"}, "takes payoffs"),
        ({"by": "arm", "mind": "objective"}, "fitted"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        infer(**settings)


def test_closed_forms_do_not_load_the_compiler():
    script = (
        "import sys, coterie, polars as pl\n"
        "games = pl.DataFrame({'person': ['a'], 'move': ['C'], 'partner_move': ['D']})\n"
        "coterie.infer('cooperation', games=games, mind='objective').show('a')\n"
        "assert not {'numba', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("decay", [1, 0.9, 0.3])
def test_sequences_agree_with_a_plain_loop(decay):
    rng = np.random.default_rng(0)
    first, second, values = rng.integers(4, size=200), rng.integers(-1, 2, 200), rng.random(200)
    sequences = Sequences(first, second)
    totals, previous = sequences.total(values, decay), sequences.previous(values, 2)
    for row in range(200):
        earlier = values[:row][(first[:row] == first[row]) & (second[:row] == second[row])][::-1]
        assert totals[row] == pytest.approx(earlier @ decay ** np.arange(len(earlier)), abs=1e-9)
        assert previous[row] == (earlier[1] if len(earlier) > 1 else 0)
