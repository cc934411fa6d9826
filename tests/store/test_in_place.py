"""Inference on a graph that plain Cypher built, which must come out as it went in."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import coterie
from coterie.api import changes
from coterie.api.result import Answer
from coterie.core.errors import DatabaseError, InputError, ModelError
from coterie.store import freshness, journal
from coterie.store.database import database_at
from coterie.store.in_place import InPlace
from coterie.store.saved import saved_queries

BUILD = """
UNWIND range(1, 6) AS n
CREATE (:Account {number: n, mine: true, country: ['FR', 'DE'][n % 2], apps: ['web'],
                  status: CASE n WHEN 1 THEN 'fraud' WHEN 2 THEN 'honest' WHEN 3 THEN null
                                 ELSE 'Unchecked' END})
WITH count(*) AS made
UNWIND [[1, 3, 2.0], [3, 4, 1], [2, 4, 0.5], [5, 5, 1]] AS paid
MATCH (a:Account {number: paid[0]}), (b:Account {number: paid[1]})
CREATE (a)-[:PAID {amount: paid[2]}]->(b)
WITH count(*) AS made
UNWIND [['one', [1, 5]], ['two', [1, 5]], ['hub', [1, 2, 3, 6]]] AS card
CREATE (c:Card {name: card[0], mine: true})
WITH c, card UNWIND card[1] AS n
MATCH (a:Account {number: n}) CREATE (a)-[:USED]->(c)
"""
TYPES = {
    "names": ["honest", "fraud"],
    "directed": ["PAID"],
    "ties": {"PAID": [[3, 1], [1, 2]], "Card": [[2, 1], [1, 4]]},
}
GRAPH = {
    "label": "Account",
    "key": "number",
    "type": "status",
    "unknown": ["unchecked"],
    "ties": [{"type": "PAID", "weight": "amount"}, {"type": "USED", "through": "Card", "cap": 3}],
    "prefix": "risk",
}
SAME_AS_FILES = {
    "people": pl.DataFrame({"person": list("123456")}),
    "beliefs": pl.DataFrame(
        {"person": ["1", "2"], "variable": "type", "value": ["fraud", "honest"]}
    ),
    "ties": pl.DataFrame(
        [(1, 3, "PAID", 2.0), (3, 4, "PAID", 1), (2, 4, "PAID", 0.5), (1, 5, "Card", 2)],
        ["source", "target", "kind", "weight"],
        orient="row",
    ),
}


def settings(**changed):
    return {"types": TYPES, "graph": GRAPH | changed}


@pytest.fixture
def graph(private_server, study):
    """Runs Cypher as the user would, on a server where nothing of Coterie's is in the way."""
    database = database_at(private_server.start())

    def run(cypher):
        return [tuple(row) for row in database.write((cypher, {}))]

    run("MATCH (n) DETACH DELETE n")
    run(BUILD)
    yield run
    study.drop()
    run("MATCH (n) DETACH DELETE n")


def snapshot(graph):
    nodes = graph("MATCH (n) RETURN elementId(n) AS id, labels(n), properties(n) ORDER BY id")
    links = graph("MATCH ()-[r]->() RETURN elementId(r) AS id, type(r), properties(r) ORDER BY id")
    return nodes, links


def test_results_go_on_and_come_off_leaving_the_graph_as_it_was(graph, study, caplog):
    before = snapshot(graph)
    dry = study.infer("types", settings=settings(), dry_run=True)
    assert snapshot(graph) == before
    assert "1 Card node shared by more than 3 people (`cap`) as choices" in caplog.text

    study.infer("types", settings=settings())
    expected = coterie.infer("types", settings={"types": TYPES}, **SAME_AS_FILES).types
    assert_frame_equal(dry.types, expected)
    assert_frame_equal(study.export("types"), expected)
    # Two cards shared with a known fraudster: odds of 4^2 to 1.
    (five,) = graph("MATCH (a:Account {number: 5}) RETURN a.riskType, a.riskTypeProbability")
    assert five == ("fraud", pytest.approx(16 / 17))
    assert study.export("ranking", type="fraud", top=1)["person"].to_list() == ["5"]
    assert "0.941" in repr(study.show("5"))
    assert "Card" in repr(study.explain("5"))
    assert "1.000" in repr(study.show("5", given=["5:type=honest"]))

    study.infer("groups", min=2, max=2)
    assert study.export("memberships")["person"].n_unique() == 6
    assert study.drop()
    assert snapshot(graph) == before
    assert graph("SHOW INDEXES YIELD name WHERE name STARTS WITH 'coterie' RETURN name") == []


def test_saved_queries_answer_as_on_an_ingested_study(graph, study):
    ingested = coterie.Study(study.name + "-files")
    ingested.ingest(settings={"types": TYPES}, **SAME_AS_FILES)
    ingested.infer("types")
    study.infer("types", settings=settings())
    examples, compared = {"person": "5", "type": "fraud", "relation": "none"}, 0
    for name, saved in saved_queries().items():
        if saved.model == "types":
            values = {key: examples[key] for key in saved.parameters if key in examples}
            try:
                found = study.query(name, values)
            except InputError as refusal:
                assert "reads ingested rows" in str(refusal)
            else:
                assert_frame_equal(found, ingested.query(name, values))
                compared += not found.is_empty()
    assert compared >= 2


def test_features_choices_and_the_user_s_own_cypher_are_read(graph, study):
    paid = "MATCH (a:Account)-[:PAID]->(b) WHERE a.number = 1 "
    paid += "RETURN b.number AS source, a.number AS target"
    more = {"features": ["country", "apps"], "ties": [], "choices": ["USED"]}
    study.ingest(settings=settings(**more, cypher={"ties": paid}))
    data = study.dataset()
    assert sorted(data.features.filter(person=0).rows()) == [
        (0, "apps: web", None),
        (0, "country", "DE"),
    ]
    assert sorted(data.choices.filter(person=0)["option"]) == ["hub", "one", "two"]
    assert data.ties.rows() == [(2, 0, "tie", None, None)]
    study.infer("groups", max=1, use=["choices"])
    assert sorted(study.query("recommend", person="2")["option"]) == ["one", "two"]


def test_a_property_of_the_user_s_is_never_overwritten(graph, study):
    graph("MATCH (a:Account {number: 4}) SET a.riskType = 'mine'")
    with pytest.raises(InputError, match="riskType"):
        study.infer("types", settings=settings())
    study.drop()
    assert graph("MATCH (a) WHERE a.riskType IS NOT NULL RETURN a.riskType") == [("mine",)]


def test_a_changed_graph_makes_the_run_stale_and_verdicts_leave_it_alone(graph, study):
    study.infer("types", settings=settings())
    assert not study.result("types").run["stale"]
    graph("MATCH (a:Account {number: 6}) SET a.status = 'fraud'")
    assert study.result("types").run["stale"]
    study.label("1", "honest")
    study.forget("2")
    types = study.infer("types").types.filter(value="fraud")
    assert dict(zip(types["person"], types["probability"], strict=True))["5"] == pytest.approx(
        1 / 5
    )
    assert_frame_equal(study.export("types").filter(value="fraud"), types)
    assert "2" not in types["person"]
    kept = graph(
        "MATCH (a:Account) WHERE a.number < 3 RETURN a.status, a.riskType ORDER BY a.number"
    )
    assert kept == [("fraud", "honest"), ("honest", None)]


@pytest.mark.parametrize("scan_from", [0, 100])
def test_changes_are_listed_from_the_movers_alone(graph, study, monkeypatch, scan_from):
    monkeypatch.setattr(changes, "_SCAN_FROM", scan_from)
    study.infer("types", settings=settings())
    study.infer("types")
    assert study.export("changes").is_empty()
    graph("MATCH (a:Account {number: 4}) SET a.status = 'fraud'")
    study.infer("types")
    assert study.export("changes").select("person", "why").rows() == [
        ("4", "their label or beliefs changed"),
        ("3", "their neighbour 4 has a new label or belief"),
    ]


def set_status(graph, number, status):
    graph(f"MATCH (a:Account {{number: {number}}}) SET a.status = '{status}'")


def known_types(study):
    data = study.dataset()
    return dict(zip(data.ids.gather(data.beliefs["person"]), data.beliefs["value"], strict=True))


def test_the_later_of_a_label_and_the_node_s_own_type_wins(graph, study, caplog):
    study.infer("types", settings=settings())
    study.label(4, "honest")
    study.label(4, None)
    study.label(5, "honest")
    study.label(1, "honest")
    study.label(2, None)
    set_status(graph, 4, "fraud")
    set_status(graph, 5, "fraud")
    caplog.clear()
    study.infer("types")
    assert known_types(study) == {"1": "honest", "4": "fraud", "5": "fraud"}
    assert "counts for 4 (labelled unknown, given as fraud), 5 (labelled honest" in caplog.text
    assert "overrules the data for 1 (labelled honest, given as fraud), 2" in caplog.text
    # A label that has lost does not come back.
    set_status(graph, 5, "unchecked")
    assert "5" not in known_types(study)
    study.label(4, "honest")
    assert known_types(study)["4"] == "honest"


OWN_CYPHER = {"ties": "MATCH (a)-[:KNOWS]->(b) RETURN a.number AS source, b.number AS target"}
EDITS = [
    "MATCH (a:Account {number: 3})-[r:PAID]->() DELETE r "
    "WITH a MATCH (b:Account {number: 6}) CREATE (a)-[:PAID {amount: 1}]->(b)",
    "MATCH (:Account {number: 1})-[r:PAID]->() SET r.amount = 2.5",
    "MATCH (a:Account {number: 1}) SET a.country = 'FR'",
    "MATCH (:Account {number: 1})-[r:KNOWS]->() DELETE r",
    "MATCH (a:Account {number: 6}) SET a.number = 7",
    "MATCH ()-[r:PAID]->() DELETE r",
]


def test_any_changed_input_makes_the_run_stale_and_nothing_else_does(graph, study):
    graph("MATCH (a:Account), (b:Account {number: 6}) WHERE a.number < 3 CREATE (a)-[:KNOWS]->(b)")
    for edit in EDITS:
        study.infer("types", settings=settings(features=["country"], cypher=OWN_CYPHER))
        graph("MATCH (a:Account) SET a.seen = rand()")
        assert study.runs()[-1].select("stale", "checked").row(0) == (False, True)
        graph(edit)
        assert study.runs()[-1].select("stale", "checked").row(0) == (True, True), edit
    assert study.query("types")["stale"].all()
    assert coterie.studies()["results"].to_list() == ["types (stale)"]


@pytest.mark.parametrize("journalled", [False, True])
def test_a_large_graph_is_read_only_to_answer(graph, study, monkeypatch, caplog, journalled):
    monkeypatch.setattr(freshness.Check, "is_quick", False)
    if journalled:
        monkeypatch.setattr(journal, "_SMALL_ROWS", 0)
    study.infer("types", settings=settings())
    assert not study.result("types").run["stale"]
    with monkeypatch.context() as patch:
        patch.setattr(InPlace, "reread", lambda *_: pytest.fail("The graph was read again."))
        study.infer("types")
        reasons = study.result("types").contributions("5")
        graph("CREATE (:Unrelated)")
        unchecked = study.result("types")
    assert (unchecked.run["stale"], unchecked.run["checked"]) == (True, False)
    assert "may be stale" in caplog.text
    assert_frame_equal(unchecked.contributions("5"), reasons)
    assert "today's data" not in caplog.text


def test_a_change_during_a_run_is_noticed(graph, study):
    def meddle(stage, done):
        if stage == "Reading results":
            set_status(graph, 6, "fraud")

    study.infer("types", settings=settings())
    coterie.Study(study.name, progress=meddle).infer("types")
    assert study.result("types").run["stale"]


def test_an_explanation_never_mixes_new_ties_with_the_old_answer(graph, study, caplog):
    stored = study.infer("types", settings=settings()).types
    held = study.result("types")
    graph(
        "MATCH (a:Account {number: 1}), (b:Account {number: 6}) CREATE (a)-[:PAID {amount: 3}]->(b)"
    )
    today = study.infer("types", dry_run=True)
    assert repr(study.explain(6)) == repr(Answer(today.explain("6")))
    assert "today's data" in caplog.text
    assert_frame_equal(held.contributions("6"), today.contributions("6"))
    given = ["3:type=honest"]
    assert repr(study.show(4, given=given)) == repr(Answer(today.show("4", given=given)))
    assert_frame_equal(study.export("types"), stored)


def test_refused_settings_change_nothing(graph, study):
    misspelt = settings(ties=["PAYED"])
    for _ in ("a new study", "one with a run"):
        before = snapshot(graph)
        with pytest.raises(InputError, match="PAYED"):
            study.infer("types", settings=misspelt)
        assert [dict(row[2], epoch=0) for row in snapshot(graph)[0]] == [
            dict(row[2], epoch=0) for row in before[0]
        ]
        study.infer("types", settings=settings())
    assert not study.result("types").run["stale"]


@pytest.mark.parametrize(
    ("source", "ends"),
    [
        ({}, "'lots' from Account 3 to Account 4"),
        (
            {"ties": [], "choices": [{"type": "PAID", "option": "number", "count": "amount"}]},
            "person '3', option '4'",
        ),
        (
            {
                "ties": [],
                "cypher": {
                    "ties": "MATCH (a)-[r:PAID]->(b) WHERE a <> b "
                    "RETURN a.number AS source, b.number AS target, r.amount AS weight"
                },
            },
            "source '3', target '4'",
        ),
    ],
)
def test_a_bad_amount_is_named_by_its_two_ends(graph, study, source, ends):
    graph("MATCH (a)-[r:PAID]->() SET r.amount = CASE a.number WHEN 3 THEN 'lots' ELSE 1 END")
    study.ingest(settings=settings(**source))
    with pytest.raises(InputError, match=ends):
        study.dataset()


@pytest.mark.parametrize("then", ["forget", "infer"])
def test_a_node_that_lost_its_label_loses_its_results(graph, study, then):
    study.infer("types", settings=settings())
    study.infer("groups", min=2, max=2)
    with pytest.raises(InputError, match="Nobody"):
        study.forget(99)
    graph("MATCH (a:Account {number: 6}) REMOVE a:Account")
    study.forget(6) if then == "forget" else study.infer("types")
    ((keys, types),) = graph(
        "MATCH (a:!Coterie {number: 6}) RETURN keys(a), [(a)-[r]-() | type(r)]"
    )
    assert (set(keys), types) == ({"number", "mine", "country", "apps", "status"}, ["USED"])


def test_a_write_that_your_constraint_refuses_leaves_the_graph_as_it_was(graph, study, monkeypatch):
    monkeypatch.setattr(journal, "_SMALL_ROWS", 0)
    before = snapshot(graph)
    study.infer("types", settings=settings())
    graph("CREATE CONSTRAINT picky FOR (a:Account) REQUIRE a.riskGroup IS UNIQUE")
    try:
        with pytest.raises(DatabaseError, match=r"(?s)riskGroup.*given up"):
            study.infer("groups", min=2, max=2)
    finally:
        graph("DROP CONSTRAINT picky")
    assert [result.model for result in study.results()] == ["types"]
    study.drop()
    assert snapshot(graph) == before


def test_a_graph_in_which_nobody_is_unknown_is_refused(graph, study):
    graph("MATCH (a:Account) WHERE a.number > 1 SET a.status = 'honest'")
    with pytest.raises(ModelError, match=r'unknown = \["honest"\]'):
        study.infer("types", settings=settings())


def test_a_stranger_s_people_are_shared_with_only_on_request_and_never_touched(graph, study):
    graph(f"CREATE (:Person {{id: 'theirs', study: '{study.name}', type: 'theirs'}})")
    before = snapshot(graph)
    with pytest.raises(DatabaseError, match=r"Person.*--share"):
        study.ingest(**SAME_AS_FILES)
    assert snapshot(graph) == before
    study.ingest(settings={"types": TYPES}, share=True, **SAME_AS_FILES)
    assert np.unique(study.infer("types").types["person"]).tolist() == list("123456")
    study.drop()
    assert snapshot(graph) == before
