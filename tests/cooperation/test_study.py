"""Through the database, the saved queries and the commands."""

import io

import polars as pl
import pytest
from cooperation.helpers import games
from polars.testing import assert_frame_equal

import coterie
from coterie.api.result import Answer
from coterie.core.errors import InputError
from coterie.core.tables import Table

AGENTS = {"self-absorbed:0.2-0.9": 6, "tit-for-tat": 4}


@pytest.fixture(scope="module")
def lab(connection):
    """A stored study of two simulated arms, and the result that its run gave in memory."""
    study = coterie.Study("test-cooperation-lab")
    study.drop()
    for seed, name in enumerate("ab"):
        plan = {"sessions": 2, "rounds": 40, "match_length": 5, "error": 0.02}
        coterie.simulate(AGENTS, into=study, treatment=name, seed=seed, **plan)
    yield study, study.infer("cooperation", by="treatment")
    study.drop()


def test_what_is_read_back_is_what_was_found(lab):
    study, found = lab
    for table in ("cooperation", "rivals", "contrasts"):
        assert_frame_equal(study.export(table), found.table(table))
    stored = study.result("cooperation")
    assert_frame_equal(stored.belief_path("a-agent-01"), found.belief_path("a-agent-01"))
    assert repr(stored) == repr(found)
    assert stored.info == found.info
    assert repr(study.explain("a-agent-01")) == repr(Answer(found.explain("a-agent-01")))
    new = coterie.simulate(AGENTS, rounds=10, seed=9).games
    assert_frame_equal(coterie.place(stored, games=new), coterie.place(found, games=new))
    assert "a-agent-01 cooperated in" in repr(study.show("a-agent-01"))


def test_the_stored_predictor_answers_from_the_games_of_those_asked_about(lab):
    study, found = lab
    few = pl.DataFrame({"person": ["a-agent-01", "new"], "match": 99, "round": 1})
    everyone = pl.concat([few, found.cooperation[1:].select("person")], how="diagonal")
    expected = found.probabilities("moves", Table.of("games", "asked", everyone))[:2].to_list()
    assert study.predict("moves", few)["probability"].to_list() == pytest.approx(expected)
    assert study.predict("moves", few[1:])["probability"].item() == pytest.approx(expected[1])


def test_queries_about_one_person(lab):
    study, found = lab
    expected = found.cooperation.row(0, named=True) | {"mind": "fitted", "stale": False}
    answer = study.query("expectations", person=expected["person"]).row(0, named=True)
    assert answer == {column: expected[column] for column in answer}

    partners = study.query("partners", person=expected["person"], top=100)
    assert partners["games"].sum() == 40
    assert (partners["games"] * partners["cooperated"]).sum() == pytest.approx(
        40 * expected["rate"]
    )


def test_queries_that_rank_people(lab):
    study, found = lab
    for query, kept, column in (
        ("likely-cooperators", {"move": "C"}, "advantage"),
        ("most-self-absorbed", {"motive": "alpha"}, "alpha"),
    ):
        expected = found.cooperation.filter(**kept).sort(
            column, descending=True, maintain_order=True
        )
        assert (
            study.query(query, top=3)["person"].to_list() == expected["person"][:3].to_list() != []
        )


def test_queries_about_the_run(lab):
    study, found = lab
    motives = study.query("motives").drop("verdict", "stale")
    assert_frame_equal(motives, found.rivals.sort("log_loss").select(motives.columns))
    contrasts = study.query("treatment-contrasts").drop("stale")
    assert_frame_equal(contrasts, found.contrasts)


def test_fitted_people_play_as_they_played(lab):
    study, found = lab
    again = study.simulate(rounds=200)
    assert again.games["round"].max() == 5
    assert again.agents["person"].equals(found.cooperation["person"])
    copiers = again.agents.filter(mind="fitted reciprocity").select("person")
    assert len(copiers) == pytest.approx(16, abs=2)
    replies = again.games.join(copiers, "person", maintain_order="left")
    replies = replies.select("move", seen=pl.col("partner_move").shift().over("person", "match"))
    assert (replies["move"] == replies["seen"]).mean() > 0.9
    assert len(study.simulate({"fitted": 6}, sessions=3).agents) == 18


def test_agents_play_once_a_round_over_each_tie(study):
    study.ingest(ties=pl.DataFrame({"source": list("abbc"), "target": list("bacd")}))
    run = study.simulate({"always-cooperate": 3, "always-defect": 1}, partners="ties", rounds=5)
    assert run.agents["games"].to_list() == [5, 10, 10, 5]
    assert sorted(run.agents["rate"]) == [0, 1, 1, 1]
    assert set(run.games["person"] + run.games["partner"]) == {"ab", "ba", "bc", "cb", "cd", "dc"}
    with pytest.raises(InputError, match="study of their own"):
        coterie.simulate(AGENTS, into=study)


def test_fitted_people_play_over_their_own_ties(study):
    ties = pl.DataFrame({"source": ["Ann"], "target": ["Ben"]})
    study.ingest(games=games(Ann="CC CD " * 20, Ben="DC DD " * 20, Cy="CC DD"), ties=ties)
    study.infer("cooperation", u=-0.5, v=2)
    run = study.simulate(partners="ties", rounds=50)
    assert run.agents["rate"].to_list() == [
        pytest.approx(1, abs=0.2),
        pytest.approx(0, abs=0.2),
        None,
    ]
    assert set(run.games["sucker"]) == {-0.5}


def test_a_closed_form_run_replaces_all_of_a_fitted_one(study):
    study.ingest(games=games(Ann="CC CD DD " * 9))
    study.infer("cooperation", u=-0.5, v=2)
    study.infer("cooperation", mind="objective")
    left = study.query(
        "MATCH (p:Person {study: $study}) RETURN p.cooperationP, p.cooperationAlpha, "
        "p.cooperationMove, COUNT { (:Motive {study: $study}) }"
    )
    assert left.rows() == [(0.5, None, None, 0)]
    assert study.export("cooperation").row(0)[:5] == ("Ann", 0.5, 1 / 11, None, None)


def test_the_simulate_command(cli, study, tmp_path):
    agents = ("--agents", 3, "always-defect", "--agents", 1, "always-cooperate")
    done = cli("simulate", *agents, "--rounds", 3, "--payoffs", "1,-1,2,0", "--into", study.name)
    assert "played 6 games and cooperated in 25%" in done.stdout
    assert study.query("MATCH (:Person {study: $study})-[g]->() RETURN sum(g.sucker)").item() == -12
    rates = pl.read_csv(
        io.StringIO(cli("simulate", *agents, "--rounds", 2, "--table", "rates").stdout)
    )
    assert rates.rows() == [(1, 0.25), (2, 0.25)]
    assert "four numbers" in cli("simulate", "--payoffs", "1,2", status=2).stderr


def test_the_demos_show_what_they_claim(connection):
    prisoners, theory = coterie.demo("prisoners"), coterie.demo("theory")
    try:
        assert prisoners.result.run["alphaVerdict"] == "supported"
        assert (
            0 < prisoners.result.contrasts["low"][0] < 0.2 < prisoners.result.contrasts["high"][0]
        )
        assert theory.result.cooperation["p"].to_list() == pytest.approx([0.75, 0.9, 0.6], abs=0.04)
        assert "┤···" in repr(theory)
    finally:
        prisoners.study.drop()
        theory.study.drop()
