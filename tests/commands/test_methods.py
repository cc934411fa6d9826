from importlib.metadata import version

import networkx as nx
import polars as pl
import pytest

import coterie

CLUB = nx.karate_club_graph()
TIES = pl.DataFrame(list(CLUB.edges), ["source", "target"], orient="row")


@pytest.fixture(scope="module")
def games():
    agents = {"tit-for-tat": 8, "always-defect": 6}
    return coterie.simulate(agents, rounds=40, continuation=0.75, error=0.05).games


def test_learned_types_state_their_labels_seed_and_version():
    sides = pl.DataFrame(list(CLUB.nodes("club")), ["person", "value"], orient="row")
    beliefs = sides.gather_every(5).with_columns(variable=pl.lit("type"))
    said = coterie.infer("types", ties=TIES, beliefs=beliefs, seed=4).methods()
    assert "34 people, of whom 7 were known" in said
    assert "learned from 7 labels" in said
    assert said.endswith(f"Coterie {version('coterie')}, with random seed 4.")


def test_missing_ties_state_what_is_assumed():
    said = coterie.infer("ties", ties=TIES).methods()
    assert "34 people with 78 recorded ties" in said
    assert "10% of all true ties" in said


def test_cooperation_states_its_mind(games):
    said = coterie.infer("cooperation", games=games, mind="objective").methods()
    assert "560 moves by 14 people" in said
    assert "objective mind" in said


def test_strategies_are_named(games):
    settings = {"cooperation": {"mind": "strategies", "strategies": ["TFT", "ALLD"]}}
    said = coterie.infer("cooperation", games=games, settings=settings).methods()
    assert "2 strategies (TFT, ALLD)" in said
    assert "α" not in said
