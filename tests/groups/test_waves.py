"""Latent transitions, against the enumeration of every path through the groups."""

from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest
from benchmarks import panels
from benchmarks.panels import panel
from groups.planted import dataset, fit, notices

import coterie
from coterie.core.errors import InputError
from coterie.mixture import search, sequences

ROWS, ITEMS = panel(1, people=200), ["q0", "q1", "q2", "q3"]
PATHS = np.array(list(product(range(3), repeat=4)))


def fitted(rows, groups=3, **settings):
    chosen = {"min": groups, "max": groups, "method": "em", "starts": 6, **settings}
    return fit(dataset(people=rows), **chosen)


@cache
def usual():
    return fitted(ROWS)


def joint_of_paths(result, rows):
    """Of each person's answers and each path, with people in the order of their ids."""
    sizes = result.stored.draws["sizes"]
    yes = (
        result.profiles.filter(value="1").sort("group", "variable")["mean"].to_numpy().reshape(3, 4)
    )
    prior = sizes["first"][0, PATHS[:, 0]] * sizes["transition"][
        0, PATHS[:, :-1], PATHS[:, 1:]
    ].prod(1)
    joint = {str(person): prior for person in rows["person"]}
    for person, wave, *answers in rows["person", "wave", *ITEMS].iter_rows():
        chances = np.where(answers, yes, 1 - yes).prod(axis=1)
        joint[str(person)] = joint[str(person)] * chances[PATHS[:, wave - 1]]
    return np.array([joint[person] for person in sorted(joint)])


def test_the_fit_is_what_enumeration_gives_and_a_fixed_point_of_it():
    result = usual()
    joint = joint_of_paths(result, ROWS)
    posterior, states = joint / joint.sum(axis=1, keepdims=True), np.eye(3)[PATHS]
    assert result.fit["log_likelihood"][0] == pytest.approx(np.log(joint.sum(axis=1)).sum())
    assert result.fit["parameters", "n"].row(0) == (2 + 6 + 12, len(joint))
    each = np.tensordot(posterior, states, 1)
    assert result.waves["probability"].to_numpy() == pytest.approx(each.ravel(), abs=1e-8)
    assert result.prevalence["share"].to_numpy() == pytest.approx(each.mean(axis=0).ravel())
    moves = np.einsum("ip,pta,ptb->ab", posterior, states[:, :-1], states[:, 1:])
    wanted = (moves / moves.sum(axis=1, keepdims=True)).ravel()
    assert result.transitions["probability"].to_numpy() == pytest.approx(wanted, abs=1e-4)
    seen = result.waves.filter("seen")
    shares = seen.group_by("group").agg(pl.mean("probability")).sort("group")["probability"]
    assert result.groups["size"].to_numpy() == pytest.approx(shares.to_numpy(), abs=1e-4)
    assert shares.is_sorted(descending=True)
    last = seen.filter(pl.col("wave") == pl.max("wave").over("person"))
    assert result.memberships["probability"].to_list() == last["probability"].to_list()


def test_questions_are_about_the_last_wave_given_the_earlier_ones():
    result = usual()
    placed = result.place(dataset(people=ROWS))["probability"].to_numpy()
    assert placed == pytest.approx(result.memberships["probability"].to_numpy())
    assert set(result.explanation("0")["kind"]) == {"prior", "history", "feature"}
    own = ROWS.filter(person=0)
    last, answer = own["wave"][-1], 1 - own["q2"][-1]
    changed = own.with_columns(q2=pl.when(wave=last).then(answer).otherwise("q2"))
    wanted = joint_of_paths(result, changed)[0] @ np.eye(3)[PATHS[:, last - 1]]
    supposed = result.query(["0"], [f"0:q2={answer}"]).memberships[0]
    assert supposed == pytest.approx(wanted / wanted.sum())


def assert_as_usual(result):
    assert result.transitions["probability"].to_numpy() == pytest.approx(
        usual().transitions["probability"].to_numpy(), abs=2e-3
    )


def renamed(names):
    return ROWS.with_columns(pl.col("wave").replace_strict([1, 2, 3, 4], names)).reverse()


@pytest.mark.parametrize(
    "names",
    [["W2", "W9", "W10", "W11"], ["2019-11", "2020-02", "2020-10", "2021-01"], [-1, 0, 6, 12]],
)
def test_waves_are_ordered_by_their_names(names):
    assert_as_usual(fitted(renamed(names)))


def test_other_names_need_their_order():
    names = ["pre", "mid", "post", "follow-up"]
    with pytest.raises(InputError, match=r"List them in groups\.waves"):
        fitted(renamed(names))
    with pytest.raises(InputError, match="lacks the wave 'follow-up'"):
        fitted(renamed(names), waves=names[:3])
    assert_as_usual(fitted(renamed(names), waves=names))


def test_a_blank_row_is_a_missed_wave_and_what_never_changes_is_no_evidence():
    grid = ROWS[["person"]].unique().join(ROWS[["wave"]].unique(), how="cross")
    rows = grid.join(ROWS, on=["person", "wave"], how="left").with_columns(sex=pl.col("person") % 2)
    result = fitted(rows)
    assert_as_usual(result)
    assert result.info.left == {"sex": "the same at every wave", "wave": "the waves"}


def test_a_weight_of_two_is_a_repeated_person():
    copies = ROWS.filter(pl.col("person") < 50).with_columns(pl.col("person") + 1000)
    weighted = fitted(ROWS.with_columns(n=1 + (pl.col("person") < 50)), features={"weight": "n"})
    wanted = fitted(pl.concat([ROWS, copies])).fit["bic"][0]
    assert weighted.fit["bic"][0] == pytest.approx(wanted, abs=1e-3)


def test_survey_weights_count_like_frequencies_whatever_their_scale():
    rows = ROWS.with_columns(n=1 + (pl.col("person") < 50))
    wanted = fitted(rows, features={"weight": "n"})
    scaled = fitted(rows.with_columns(pl.col("n") * 70), features={"survey_weight": "n"})
    for table, column in (("transitions", "probability"), ("prevalence", "share")):
        found, expected = (getattr(one, table)[column].to_numpy() for one in (scaled, wanted))
        assert found == pytest.approx(expected, abs=2e-3)
    assert scaled.info.left["n"] == "the survey weights"
    with pytest.raises(InputError, match="'n', which differs between the waves of"):
        fitted(ROWS.with_columns(n="wave"), features={"survey_weight": "n"})


def test_copies_within_a_cluster_make_the_transitions_no_surer():
    def width(result):
        return (result.transitions["high"] - result.transitions["low"]).mean()

    own = ROWS.with_columns(home="person")
    copies = pl.concat(own.with_columns(pl.col("person") + 1000 * n) for n in range(4))
    assert width(fitted(copies.drop("home"))) < 0.6 * width(usual())
    clustered = fitted(copies, features={"cluster": "home"})
    assert width(clustered) == pytest.approx(width(usual()), rel=0.15)


def test_a_pilot_leads_to_the_fit_of_everyone(monkeypatch):
    wanted = usual().fit["log_likelihood"][0]
    for module in (search, sequences):
        monkeypatch.setattr(module, "PILOT", 120)
    monkeypatch.setattr(sequences, "_OCCASIONS_A_THREAD", 300)
    assert fitted(ROWS).fit["log_likelihood"][0] == pytest.approx(wanted, abs=1e-2)


def test_numbers_and_files_of_one_wave_each_give_their_groups_by_default():
    rng = np.random.default_rng(0)
    states = np.cumsum(rng.random((3, 400)) < np.array([[0.5], [0.2], [0.2]]), axis=0) % 2
    files = [
        pl.DataFrame({"person": range(400), "Wave": wave, "score": rng.normal(6 * own)})
        for wave, own in enumerate(states)
    ]
    moves = coterie.infer("groups", *files).transitions.filter(pl.col("source") != pl.col("target"))
    assert moves["probability"].to_numpy() == pytest.approx([0.2, 0.2], abs=0.05)


def test_one_answer_at_two_waves_identifies_nothing():
    result = fitted(ROWS.filter(pl.col("wave") < 3)["person", "wave", "q2"], groups=2)
    assert "not identified" in notices(result)
    assert result.transitions["low"].is_null().all()


def test_rows_that_make_no_panel_are_refused_by_line():
    rows = pl.DataFrame({"person": list("aaabb"), "wave": [1, 2, 2, 1, None], "q": list("xyzxy")})
    with pytest.raises(InputError, match=r"(?s)'a' is also on line 2, in the same wave.*is empty"):
        coterie.infer("groups", people=rows)


def test_intervals_cover_the_truth():
    assert 0.88 <= panels.coverage(panels.transitions_covered, 8)["transitions"] < 1
