"""Strategy frequencies, against definitions in words, a general optimiser and planted shares."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from cooperation.helpers import games, words
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

import coterie
from coterie.encoding.games import OUTCOMES
from coterie.models.cooperation import automata


def in_a_row(past, rounds):
    return "x" * rounds in "".join("x" if "D" in outcome else "." for outcome in past)


def theirs(past, rounds):
    return "".join(outcome[1] for outcome in past[-rounds:])


def t2(past):
    for turn, outcome in enumerate(past):
        if "D" in outcome:
            return len(past) - turn > 2 and t2(past[turn + 3 :])
    return True


RULES = {
    "ALLC": lambda past: True,
    "ALLD": lambda past: False,
    "TFT": lambda past: theirs(past, 1) != "D",
    "TF2T": lambda past: theirs(past, 2) != "DD",
    "TF3T": lambda past: theirs(past, 3) != "DDD",
    "2TFT": lambda past: "D" not in theirs(past, 2),
    "2TF2T": lambda past: "DD" not in theirs(past, 3),
    "GRIM": lambda past: not in_a_row(past, 1),
    "GRIM2": lambda past: not in_a_row(past, 2),
    "GRIM3": lambda past: not in_a_row(past, 3),
    "T2": t2,
    "WSLS": lambda past: not past or past[-1] in ("CC", "DD"),
    "2WSLS": lambda past: " ".join(("CC", "CC", *past)[-2:]) in ("CC CC", "DD DD", "DD CC"),
    "FC": lambda past: not past,
    "DC": lambda past: len(past) % 2 == 1,
}
for usual in ("TFT", "TF2T", "TF3T", "GRIM2", "GRIM3"):
    RULES[f"D{usual}"] = lambda past, rule=RULES[usual]: bool(past) and rule(past)

FOUR = ["ALLD", "ALLC", "GRIM", "TFT"]


def played(agents, seed=0, **plan):
    plan = {"rounds": 24, "match_length": 4, "error": 0.08, **plan}
    return coterie.simulate(agents, seed=seed, **plan).games


def infer(rows, strategies=FOUR, **keys):
    return coterie.infer(
        "cooperation", games=rows, mind="strategies", strategies=strategies, **keys
    )


def test_each_bundled_automaton_follows_its_rule_after_every_history():
    assert automata.bundled().keys() == RULES.keys() and len(RULES) == 20
    for name, automaton in automata.bundled().items():
        for past in (p for rounds in range(6) for p in product(OUTCOMES, repeat=rounds)):
            state = 0
            for outcome in past:
                state = automaton.successors[state][OUTCOMES.index(outcome)]
            assert automaton.cooperates[state] == RULES[name](past), (name, past)


@pytest.mark.kernels
def test_shares_errors_and_posteriors_are_those_of_a_general_optimiser():
    rows = played({"ALLD": 14, "ALLC": 8, "GRIM": 8, "TFT": 10}, sessions=4, rounds=12)
    misses, sessions = [], []
    for _, own in rows.sort("person", "time").group_by("person", maintain_order=True):
        missed = np.zeros(4)
        for match in own.partition_by("match"):
            past = (match["move"] + match["partner_move"]).to_list()
            for turn, outcome in enumerate(past):
                missed += [RULES[name](past[:turn]) != (outcome[0] == "C") for name in FOUR]
        misses.append(missed)
        sessions.append(int(own["session"][0]) - 1)

    def log_joint(x):
        tremble = expit(x[3])
        each = np.array(misses) * np.log(tremble) + (12 - np.array(misses)) * np.log1p(-tremble)
        return each + np.log(softmax([0, *x[:3]]))

    def slopes(f, x):
        return np.array([(f(x + h) - f(x - h)) / 2e-4 for h in 1e-4 * np.eye(4)])

    def scores(x):
        return slopes(lambda y: logsumexp(log_joint(y), axis=1), x)

    best = minimize(lambda x: -logsumexp(log_joint(x), axis=1).sum(), [0, 0, 0, -2], tol=1e-9).x
    inverse = np.linalg.inv(-slopes(lambda x: scores(x).sum(axis=1), best))
    jacobian = slopes(lambda x: softmax([0, *x[:3]]), best)
    by_session = np.eye(4)[sessions].T @ scores(best).T @ inverse @ jacobian
    variance = np.maximum(np.diag(jacobian.T @ inverse @ jacobian), (by_session**2).sum(0) * 4 / 3)

    result = infer(rows)
    found = result.strategies
    assert found["share"].to_numpy() == pytest.approx(softmax([0, *best[:3]]), abs=1e-4)
    assert found["tremble"][0] == pytest.approx(expit(best[3]), abs=1e-5)
    assert found["se"].to_numpy() == pytest.approx(np.sqrt(variance), rel=0.01)
    posteriors = np.array(result.cooperation["strategy_probabilities"].to_list())
    assert posteriors == pytest.approx(softmax(log_joint(best), axis=1), abs=1e-3)
    why = result.fitted.explain(result.cooperation["person"][0]).strategies
    assert why["missed"].to_list() == misses[0].tolist()
    assert result.rivals.sort("log_loss")["motive"][0] == "strategies"


def test_each_treatment_has_its_own_shares_and_tremble(tmp_path):
    rows = pl.concat(
        [
            played({"ALLD": 30, "TFT": 10}, treatment="harsh", error=0.02),
            played({"TF2T": 20, "DTFT": 20}, treatment="kind", error=0.1, rounds=96),
        ]
    )
    result = infer(rows, None, by="treatment")
    shares = {(t, s): share for t, s, share, *_ in result.strategies.iter_rows()}
    planted = {("harsh", "ALLD"): 0.75, ("kind", "TF2T"): 0.5, ("kind", "DTFT"): 0.5}
    assert [shares[key] for key in planted] == pytest.approx(list(planted.values()), abs=0.06)
    trembles = result.strategies["tremble"].unique(maintain_order=True).to_list()
    assert trembles == pytest.approx([0.02, 0.1], abs=0.012)
    scored = coterie.place(result, games=rows.filter(treatment="kind").drop("partner"))
    own = result.cooperation.filter(treatment="kind")
    assert scored["strategy_probability"].to_list() == pytest.approx(own["strategy_probability"])
    assert "one of 20 strategies" in words(result.summary())
    assert "Strategy of kind-agent-01: TF2T" in words(result.explain("kind-agent-01"))
    assert "Strategies" in result._repr_html_()


def test_strategies_that_the_games_cannot_tell_apart_are_named_and_get_no_error():
    nice = {f"c{n}": "CC CC CC" for n in range(6)}
    result = infer(games(**nice, d0="DD DD DD", d1="DC DC DC"), ["ALLD", "GRIM", "TFT"])
    assert "GRIM, TFT" not in " ".join(result.run["notices"])
    result = infer(games(**nice, d0="DD DD DD", d1="DD CD DD"), ["ALLD", "GRIM", "TFT"])
    assert "GRIM, TFT in 'all'" in " ".join(result.run["notices"])
    assert "one long match" in " ".join(result.run["notices"])
    assert result.strategies["se"].is_null().to_list() == [False, True, True]


def test_a_declared_automaton_is_fitted_stored_and_played(study):
    states = [
        {"name": "calm", "play": "C", "CD": "cross", "DD": "cross"},
        {"name": "cross", "play": "D", "CC": "calm", "DC": "calm"},
    ]
    declared = ["ALLD", {"name": "echo", "states": states}]
    rows = played({"ALLD": 6, "TFT": 6})
    study.ingest(games=rows, settings={"cooperation": {"strategies": declared}})
    study.infer("cooperation", mind="strategies")
    expected = infer(rows, ["ALLD", "TFT"]).strategies["share"].to_list()
    assert study.export("strategies")["share"].to_list() == pytest.approx(expected)
    assert study.query("strategies")["strategy"].sort().to_list() == ["ALLD", "echo"]
    assert "Strategy of agent-12: echo" in words(study.show("agent-12"))
    assert study.simulate({"echo": 1, "ALLD": 1}, rounds=3, match_length=3).rates[
        "rate"
    ].to_list() == [0.5, 0, 0]
    again = study.simulate(rounds=400).agents
    assert again.filter(mind="ALLD")["rate"].mean() == pytest.approx(0.08, abs=0.04)


@pytest.mark.parametrize(
    ("strategies", "message"),
    [
        (["ALLD", "GRIN"], "Did you mean 'GRIM'"),
        (["ALLD", "ALLD"], "'ALLD' twice"),
        (
            ["ALLD", {"name": "x", "states": [{"name": "a", "play": "C", "CD": "b"}]}],
            "no state 'b'",
        ),
    ],
)
def test_a_faulty_strategy_is_refused_by_name(strategies, message):
    with pytest.raises(coterie.CoterieError, match=message):
        infer(games(ann="CC"), strategies)
