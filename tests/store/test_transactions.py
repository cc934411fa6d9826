"""The user's own graph: transactions, times, popular nodes, dates and vectors."""

from datetime import UTC, datetime
from uuid import uuid4

import pytest

from coterie.core.errors import InputError
from coterie.store.database import database_at

BUILD = """
UNWIND range(1, 5) AS n
CREATE (:Client {n: n, opened: date({year: 2020, month: n}), style: [n / 2.0, 1.0], apps: [7, 8],
                 status: CASE n WHEN 1 THEN 'bad' WHEN 2 THEN 'good' END,
                 checked: CASE WHEN n < 3 THEN datetime({year: 2024, month: 2, day: n}) END})
WITH count(*) AS made
UNWIND [[1, 2, 10.0, 1], [1, 2, 5.0, 2], [3, 1, 7.5, 3], [4, 5, 1.0, 4]] AS paid
MATCH (a:Client {n: paid[0]}), (b:Client {n: paid[1]})
CREATE (t:Transfer {amount: paid[2], at: datetime({year: 2024, month: 1, day: paid[3]})}),
       (a)-[:SENT]->(t)<-[:GOT]-(b), (a)-[:FLOWS]->(t)-[:FLOWS]->(b),
       (a)-[:PAID {on: date(t.at)}]->(b)
WITH count(*) AS made
UNWIND [['Acme', [1, 2, 3, 3]], ['Corner', [4, 5]]] AS shop
CREATE (s:Shop {name: shop[0]})
WITH s, shop UNWIND shop[1] AS n
MATCH (a:Client {n: n})
CREATE (a)-[:VISITED {day: n}]->(s), (a)-[:SENT]->(:Transfer {amount: 2.0, day: n})-[:AT]->(s)
"""
TRANSFERS = {"type": "SENT", "through": "Transfer", "to": "GOT", "weight": "amount", "time": "at"}
SHOPS = {"type": "VISITED", "through": "Shop", "cap": 2, "time": "day"}
PURCHASES = {"type": "SENT", "through": "Transfer", "to": "AT", "time": "day"}


def day(number, month=1):
    return datetime(2024, month, number, tzinfo=UTC).timestamp()


@pytest.fixture
def graph(connection, study):
    """`graph(...)` gives the settings of a study on the clients, and `graph.run` changes them."""
    database, label = database_at(connection), f"Client{uuid4().hex}"

    def settings(**keys):
        return {"graph": {"label": label, "key": "n", **keys}}

    settings.run = lambda cypher: database.write((cypher.replace("Client", label), {}))
    settings.run(BUILD)
    yield settings
    study.drop()
    settings.run("MATCH (:Client)--(n:Transfer|Shop) DETACH DELETE n")
    settings.run("MATCH (n:Client) DETACH DELETE n")


def rows(data, kind, *columns):
    frame = getattr(data, kind)
    ends = [
        data.ids.gather(frame[c]).alias(c) for c in columns if c in ("person", "source", "target")
    ]
    return sorted(frame.with_columns(ends).select(columns).rows())


@pytest.mark.parametrize("steps", [{}, {"type": "FLOWS", "to": "FLOWS"}])
def test_a_transaction_is_a_tie_with_its_amount_and_time(graph, study, caplog, steps):
    study.ingest(settings=graph(ties=[TRANSFERS | steps]))
    assert rows(study.dataset(), "ties", "source", "target", "kind", "weight", "time") == [
        ("1", "2", "Transfer", 5, day(2)),
        ("1", "2", "Transfer", 10, day(1)),
        ("3", "1", "Transfer", 7.5, day(3)),
        ("4", "5", "Transfer", 1, day(4)),
    ]
    assert ("Left out 6 Transfer nodes" in caplog.text) == (not steps)


def test_relationships_and_known_types_have_times(graph, study):
    keys = {"type": "status", "type_time": "checked", "ties": [{"type": "PAID", "time": "on"}]}
    study.ingest(settings=graph(**keys))
    data = study.dataset()
    assert sorted(data.ties["time"]) == [day(1), day(2), day(3), day(4)]
    assert rows(data, "beliefs", "value", "time") == [("bad", day(1, 2)), ("good", day(2, 2))]


def test_a_popular_node_is_a_choice_and_a_rare_one_a_tie(graph, study):
    study.ingest(settings=graph(ties=[SHOPS]))
    data = study.dataset()
    assert rows(data, "ties", "source", "target", "time") in ([("4", "5", 5)], [("5", "4", 5)])
    chosen = [(str(n), "Shop: Acme", n) for n in (1, 2, 3, 3)]
    assert rows(data, "choices", "person", "option", "time") == chosen
    study.ingest(settings=graph(ties=[SHOPS | {"popular": "ignore"}]), replace=True)
    assert study.dataset().choices.is_empty()


@pytest.mark.parametrize(
    ("keys", "option"),
    [({"choices": [PURCHASES]}, "Acme"), ({"ties": [SHOPS]}, "Shop: Acme")],
)
def test_what_was_chosen_in_these_ways_is_not_recommended(graph, study, keys, option):
    graph.run(
        "MATCH (a:Client {n: 1})--(s:Shop), (:Client {n: 4})--(t:Shop) CREATE (a)-[:VISITED]->(t)"
    )
    study.infer("groups", settings=graph(**keys), max=1)
    assert option in study.query("recommend", person="4")["option"]
    assert option not in study.query("recommend", person="3")["option"]


def test_dates_and_vectors_are_single_values_and_other_lists_are_tags(graph, study):
    study.ingest(settings=graph(features=["opened", "style", "apps"]))
    assert sorted(study.dataset().features.filter(person=0).drop("person").rows()) == [
        ("apps: 7", None),
        ("apps: 8", None),
        ("opened", "2020-01-01"),
        ("style", "[0.5, 1.0]"),
    ]


def test_a_question_reads_the_same_rows_as_the_run(graph, study):
    settings = graph(ties=[TRANSFERS, SHOPS], choices=[PURCHASES])
    study.infer("groups", settings=settings, max=1)
    record, whole = study.result("groups").as_written.record, study.dataset()
    for person in "12345":
        near, expected = record.data(around=[person]), whole.around([person])
        for columns in (
            ("ties", "source", "target", "kind", "time"),
            ("choices", "person", "option", "time"),
        ):
            assert rows(near, *columns) == rows(expected, *columns)


@pytest.mark.parametrize(
    "change",
    [
        "MATCH (:Client {n: 3})-[:FLOWS]->(t) SET t.amount = 8.0",
        "MATCH (:Client {n: 3})-[:FLOWS]->(t) SET t.at = t.at + duration({seconds: 1})",
        "MATCH (:Client {n: 1})-[r:VISITED]->() DELETE r",
        "MATCH (a:Client {n: 1}) SET a.style = [0.5, 1.1]",
    ],
)
def test_a_change_to_any_of_them_makes_the_run_stale(graph, study, change):
    study.infer(
        "groups",
        settings=graph(ties=[TRANSFERS, SHOPS], features=["style"]),
        max=1,
        use=["choices"],
    )
    graph.run("MATCH (a:Client) SET a.unread = 1")
    assert not study.result("groups").run["stale"]
    graph.run(change)
    assert study.result("groups").run["stale"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ties": [TRANSFERS | {"to": "GETS"}]}, r"\[GETS\].*`to` in \[graph\]"),
        ({"ties": [TRANSFERS | {"time": "when"}]}, r"Transfer\.when.*`ties\.time`"),
        ({"ties": [TRANSFERS | {"weight": "at"}]}, r"from Client\w+ \d to .*`ties\.weight`"),
        ({"ties": [{"type": "SENT", "to": "GOT"}]}, "`to` needs `through`"),
        ({"type": "status", "type_time": "status"}, r"'(bad|good)' for \d.*`type_time`"),
        ({"choices": [PURCHASES | {"reward": "liked"}]}, r"`choices\.reward`"),
    ],
)
def test_errors_name_the_key(graph, study, keys, message):
    with pytest.raises(InputError, match=message):
        study.ingest(settings=graph(**keys))
        study.dataset()
