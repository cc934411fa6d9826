"""Explaining a person, and scoring newcomers."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from cooperation.helpers import PAYOFFS, expit, games, self_absorbed_advantage, words
from polars.testing import assert_frame_equal

import coterie
from coterie.core.errors import InputError

ANN = games(Ann="CC CD DD CC DC DD CD DD CC DD")
VARIED = [(3, 0, 5, 1), (4, 0, 5, 1), (2, 0, 6, 1.5)]


def experiment(people, seed):
    agents = {"self-absorbed:0.1-0.9": people, "tit-for-tat": 4}
    return coterie.simulate(agents, rounds=60, match_length=5, payoffs=VARIED, seed=seed)


@pytest.fixture(scope="module")
def lab():
    rows = experiment(40, seed=1).games
    return rows, coterie.infer("cooperation", games=rows)


@pytest.mark.parametrize(
    "mind", ["objective", "theory-of-mind", "quasi-magical", "self-absorbed", "fitted"]
)
def test_the_shifts_add_up_to_the_beliefs(mind):
    result = coterie.infer("cooperation", games=ANN, mind=mind, alpha=0.25, payoffs=PAYOFFS)
    shifts = result.fitted.explain("Ann").outcomes
    assert shifts["games"].to_list() == [3, 2, 1, 4]
    for belief in "pq":
        assert 0.5 + shifts[belief].sum() == pytest.approx(result.cooperation[belief][0])
    assert "Why Ann expects" in words(result.explain("Ann"))


def test_the_evidence_for_alpha_agrees_with_a_plain_loop(lab):
    rows, result = lab
    found = result.fitted.explain("agent-07").alpha
    sharpness = result.rivals["sharpness"][0] / result.info.fit.payoff_span
    counts, expected = dict.fromkeys(("CC", "CD", "DC", "DD"), 0), {}
    own_rows = rows.filter(person="agent-07").select("move", "partner_move", *PAYOFFS)
    for own, other, *payoffs in own_rows.iter_rows():
        alphas = np.array([0, 1, found.study_mean, found.alpha])
        gain = self_absorbed_advantage(*counts.values(), alphas, payoffs)
        situation = ["defect", "depends", "cooperate"][int((gain[:2] > 1e-12).sum())]
        p = expit(sharpness * gain[2:])
        ratio = np.diff(np.log(p if own == "C" else 1 - p))
        expected[situation] = expected.get(situation, 0) + np.r_[1, own == "C", p, ratio]
        counts[own + other] += 1
    assert len(found.situations) == len(expected) > 1
    for situation, *figures in found.situations.iter_rows():
        assert figures == pytest.approx(expected[situation])
    assert "moves say about α" in words(result.explain("agent-07"))


def test_someone_without_games_has_nothing_to_explain():
    rows = ANN.with_columns(partner=pl.lit("Zed"))
    result = coterie.infer("cooperation", games=rows, payoffs=PAYOFFS)
    assert result.fitted.explain("Zed").alpha is None
    assert "no games" in words(result.explain("Zed"))


def test_a_person_scored_alone_gets_what_the_run_gave_them(lab):
    rows, result = lab
    for person in ("agent-03", "agent-44"):
        placed = coterie.place(result, games=rows.filter(person=person)).filter(person=person)
        assert_frame_equal(placed, result.cooperation.filter(person=person), abs_tol=1e-5)


def test_newcomers_get_honest_intervals(lab):
    new = experiment(200, seed=2)
    placed = coterie.place(lab[1], games=new.games)[:200]
    truth = new.agents["alpha"][:200]
    assert np.corrcoef(truth, placed["alpha"])[0, 1] > 0.8
    assert 0.82 < truth.is_between(placed["alpha_low"], placed["alpha_high"]).mean() < 0.97


def test_a_closed_form_run_scores_newcomers_with_its_own_mind():
    settings = {"mind": "self-absorbed", "alpha": 0.25}
    result = coterie.infer("cooperation", games=games(Bo="CC"), **settings)
    assert coterie.place(result, games=ANN)["p"].to_list() == [pytest.approx(4.5 / 7)]


def test_scoring_names_what_it_lacks_and_what_it_leaves(lab, caplog):
    rows, result = lab
    with pytest.raises(InputError, match="takes payoffs"):
        coterie.place(result, games=ANN)
    coterie.place(result, games=rows[:9], ties=pl.DataFrame({"source": ["a"], "target": ["b"]}))
    assert "makes no use of ties" in caplog.text
    released = replace(result.record, findings=replace(result.record.findings, arrays={}))
    with pytest.raises(InputError, match="Infer again"):
        coterie.place(coterie.Result(released), games=rows)
