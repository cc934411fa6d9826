"""The tests run in order on one server: those that change the study come last."""

import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from urllib.parse import urlsplit

import polars as pl
import psutil
import pytest
from web.served import AWKWARD, App

import coterie
from coterie.core.errors import InputError
from coterie.present.data import plain


def test_answers_are_those_of_the_commands(app):
    assert app.get("show", person=AWKWARD)["answers"] == app.study.show(AWKWARD, format="json")
    explained = app.get("explain", person="p1", of="types")["answers"]
    assert explained == app.study.explain("p1", of="types", format="json")
    supposed = app.get("show", person="p1", given="p2:type=fraud")
    assert supposed["answers"] == app.study.show("p1", given="p2:type=fraud", format="json")
    assert any("cooperation takes no supposed" in notice for notice in supposed["notices"])
    ranking = app.study.export("ranking", type="fraud", top=4)
    assert app.get("queue", type="fraud", top=4)["rows"] == ranking.to_dicts()

    ties = [{"source": 77, "target": "p10"}, {"source": 77, "target": "p9"}]
    expected = app.study.score(ties=pl.DataFrame(ties), of="types")
    assert app.post("score", {"ties": ties}, of="types")["scores"] == {"types": plain(expected)}


def test_groups_are_ranked_by_their_share_of_a_type(app):
    assert app.get("groups", type="") == app.get("groups")
    first, second = app.get("groups", type="fraud")["rows"]
    members = app.get("group", name=first["group"])["members"]
    assert {row["person"] for row in members} == {"p6", "p7", "p8", "p9", "p10", AWKWARD}
    chances = app.study.export("types").filter(value="fraud").select("person", fraud="probability")
    rows = app.study.export("memberships").filter(group=first["group"]).join(chances, on="person")
    share = rows["probability"].dot(rows["fraud"]) / rows["probability"].sum()
    assert first["share"] == pytest.approx(share) and second["share"] < 0.5 < share


@pytest.mark.parametrize(("words", "person"), [("soren", "p0"), ("jose maria", "p1"), ("p1", "p1")])
def test_search_ignores_case_and_accents(app, words, person):
    assert app.get("people", q=words)["rows"][0]["person"] == person


def test_the_description_lists_each_call(app):
    described = app.get("openapi.json")
    assert {"/api/show", "/api/score", "/api/verdicts"} <= described["paths"].keys()
    assert described["servers"] == [{"url": urlsplit(app.address).path.rstrip("/")}]
    assert all(
        call["description"] for path in described["paths"].values() for call in path.values()
    )


def test_it_listens_on_loopback_alone(app):
    port = urlsplit(app.address).port
    sockets = [s for child in psutil.Process().children() for s in child.net_connections()]
    assert [s.laddr.ip for s in sockets if s.status == "LISTEN" and s.laddr.port == port] == [
        "127.0.0.1"
    ]


def test_strangers_are_refused(app):
    origin, token = app.address.rstrip("/").rsplit("/", 1)
    for address in (f"{origin}/", f"{origin}/{token[:-1]}/", f"{origin}/{token}é/"):
        for path in ("", "api/runs", "api/openapi.json", "app.js"):
            assert "token" in App(app.study, address).request("GET", path, 403).text
    verdict = {"person": "p1", "type": "fraud"}
    for headers in (
        {"Host": "coterie.example"},
        {"Host": "localhost.example:80"},
        {"Origin": "http://coterie.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
    ):
        app.request("POST", "api/verdicts", 403, json=verdict, headers=headers)
    assert app.get("status")["stale"] == []
    policy = app.request("GET", "", headers={"Origin": origin}).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy


@pytest.mark.parametrize(
    ("path", "query", "status", "cause"),
    [
        ("show", {"person": "nobody"}, 404, "'nobody'"),
        ("show", {}, 422, "query.person"),
        ("show", {"person": "p1", "given": "nonsense"}, 422, "Expected a fact"),
        ("show", {"person": "p1", "given": "p0:type=fraud", "of": "types"}, 422, "contradicts"),
        ("show", {"person": "x" * 9_000}, 414, "8,000 characters"),
        ("explain", {"person": "p1", "of": "tarot"}, 422, "query.of"),
        ("queue", {"type": "frod"}, 422, "Did you mean 'fraud'"),
        ("queue", {"top": -1}, 422, "query.top"),
        ("group", {"name": "G9"}, 404, "no group 'G9'"),
        ("score", {"person": "p1"}, 422, "in the run already"),
        ("nothing", {}, 404, "Not Found"),
    ],
)
def test_a_bad_question_is_told_why(app, path, query, status, cause):
    assert cause in app.get(path, status, **query)["detail"]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("score", {}, 422, "Give some rows"),
        ("score", {"ties": "ties.csv"}, 422, "valid list"),
        ("score", {"friends": []}, 422, "body.friends"),
        ("score", {"ties": [{}]}, 422, "at least 1 item"),
        ("score", {"ties": [{"source": "n", "target": "p1", "weight": "much"}]}, 422, "much"),
        ("score", {"ties": [{"source": "\ud800", "target": "p1"}]}, 422, "body.ties"),
        ("score", {"ties": [{"source": "n" * 1_000_000}]}, 413, "1,000,000 bytes"),
        ("verdicts", {"person": "p1", "type": "saint"}, 422, "saint"),
        ("verdicts", {"person": "p1", "type": "fraud", "picked": "whim"}, 422, "body.picked"),
        ("verdicts", {"person": "nobody", "type": "fraud"}, 404, "'nobody'"),
    ],
)
def test_a_bad_body_is_told_why(app, path, body, status, cause):
    assert cause in app.post(path, body, status)["detail"]


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="Port"):
        coterie.serve("any", port=taken.getsockname()[1])


def test_undo_brings_back_what_a_verdict_replaced(app):
    def beliefs():
        data = app.study.dataset(["beliefs"])
        rows = data.beliefs.with_columns(person=data.ids.gather(data.beliefs["person"]))
        return sorted(rows.select("person", "value", "picked").rows())

    before = beliefs()
    app.post("verdicts", {"person": "p0", "type": "FRAUD", "picked": "suggest"})
    app.post("verdicts", {"person": "p0", "type": "honest"})
    app.request("DELETE", "api/verdicts", person="p0")
    assert beliefs() == [("p0", "fraud", "suggest"), ("p10", "fraud", None)]
    app.request("DELETE", "api/verdicts", person="p0")
    assert beliefs() == before
    app.request("DELETE", "api/verdicts", 422, person="p0")


def test_answers_come_from_one_run_while_another_is_written(app):
    def chances():
        reply = app.get("show", person="p1", other="p2", of="types")
        people = reply["answers"]["types"]["beliefs"]["people"]
        return reply["runs"]["types"], tuple(one["type"]["probabilities"][1] for one in people)

    def ask():
        seen = set()
        while not ended.is_set():
            seen.add(chances())
        return seen

    first, ended = chances(), Event()
    with ThreadPoolExecutor(2) as clients:
        asking = [clients.submit(ask) for _ in range(2)]
        try:
            app.study.label("p1", "fraud")
            app.study.infer("types")
            app.until(lambda: chances()[0] > first[0])
        finally:
            ended.set()
    second = chances()
    assert second[1][0] == 1 and second[1][1] > first[1][1]
    assert {first} <= set.union(*(client.result() for client in asking)) <= {first, second}
    assert app.get("changes", of="types")["rows"][0]["person"] == "p1"


def test_it_follows_a_new_name_a_newcomer_and_an_erasure(app):
    app.study.rename("G1", "Owls")
    app.until(lambda: "Owls" in [row["group"] for row in app.get("groups")["rows"]])
    app.study.ingest(ties=pl.DataFrame({"source": ["new"], "target": "p10"}), append=True)
    scores = app.get("score", person="new", of="types")["scores"]["types"]
    assert [row["probability"] for row in scores] == pytest.approx([1 / 2.3, 1.3 / 2.3])

    app.study.forget("p0")
    app.until(lambda: not app.get("people", q="soren")["rows"])
    app.get("show", 404, person="p0")
    assert "p0" not in str(app.get("explain", person="p2"))
