"""After `forget`, neither the graph nor a later dump holds the person or what only they said."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import coterie
from coterie.core.errors import InputError
from coterie.core.job import silent
from coterie.server import backup
from coterie.server.home import Home
from coterie.store import erase
from coterie.store.database import database_at
from coterie.store.writer import Writer

# Too long for Neo4j to pack into a record, so a search of the bytes would find each.
PERSON, ANSWER, OPTION = (f"{word}~" * 9 for word in ("Zebedee", "Mauve", "Quince"))
SETTINGS = {"types": {"names": ["x", "y"]}, "groups": {"method": "em", "min": 2, "max": 2}}


def tables(*, with_them=True):
    ids = [f"p{n:02}" for n in range(20)] + [PERSON]
    colours, options = ["red", "blue"] * 10 + [ANSWER], ["tea", "wine"] * 10 + [OPTION]
    rows = slice(None if with_them else -1)
    return {
        "people": pl.DataFrame({"person": ids, "colour": colours})[rows],
        "choices": pl.DataFrame({"person": ids, "option": options})[rows],
    }


def held(study):
    cypher = "MATCH (n:Coterie {study: $study}) OPTIONAL MATCH (n)-[r]->() "
    rows = study._store().database.read(cypher + "RETURN n{.*}, r{.*}", study=study.name)
    return [word for word in (PERSON, ANSWER, OPTION) if word in repr(rows)]


@pytest.fixture
def inferred(study):
    """An earlier run and a current one, and a verdict."""
    study.ingest(settings=SETTINGS, **tables())
    study.label(PERSON, "x")
    study.infer("groups")
    study.infer("groups")
    assert held(study) == [PERSON, ANSWER, OPTION]
    return study


def test_an_answer_that_only_they_gave_leaves_every_run(inferred):
    newcomer = {"people": pl.DataFrame({"person": ["new"], "colour": "red"})}
    question = pl.DataFrame({"person": "p00", "option": ["tea", "wine"]})

    def answers():
        others = inferred.export("memberships").filter(pl.col("person") != PERSON)
        return others, inferred.place(**newcomer), inferred.predict("choices", question)

    before = answers()
    inferred.forget(PERSON)
    assert held(inferred) == []
    for found, expected in zip(answers(), before, strict=True):
        assert_frame_equal(found, expected)
    assert inferred.runs()["status"].to_list() == ["finished", "finished"]
    inferred.infer("groups")
    assert "erased" not in inferred.export("profiles").write_csv()


def test_someone_whom_a_replacement_removed_can_be_forgotten(inferred):
    with pytest.raises(InputError, match="Nobody"):
        inferred.forget("misspelt")
    inferred.ingest(replace=True, **tables(with_them=False))
    inferred.forget(PERSON)
    assert held(inferred) == []
    assert {"red", "blue"} <= set(inferred.result("groups").run["featureValues"])
    inferred.ingest(replace=True, **tables())
    assert PERSON not in inferred.dataset().ids


def test_an_answer_that_was_withdrawn_since_the_run_goes_too(inferred):
    still_listed = tables()["people"].with_columns(pl.col("colour").replace(ANSWER, None))
    inferred.ingest(replace=True, **tables(with_them=False) | {"people": still_listed})
    inferred.forget(PERSON)
    assert held(inferred) == []


def test_a_label_leaves_fresh_the_runs_that_read_no_labels(inferred):
    inferred.infer("types")
    inferred.label("p00", "y")
    current = inferred.runs().filter("current")
    assert dict(current.select("model", "stale").rows()) == {"groups": False, "types": True}


def test_the_partner_of_many_games_is_erased_in_batches(study, monkeypatch):
    players = [f"p{n % 7}" for n in range(50)]
    games = pl.DataFrame({"person": players, "partner": "bot", "move": "C", "partner_move": "D"})
    study.ingest(games=games)
    monkeypatch.setattr(erase, "MOST_DELETED", 8)
    commit, left = Writer.commit, []
    against = "MATCH (:Person {study: $study, id: 'bot'})<-[r]-() RETURN count(r)"

    def counting(writer, *steps):
        left.append(writer.database.read(against, study=study.name)[0][0])
        return commit(writer, *steps)

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "commit", counting)
        study.forget("bot")
    assert (left[0], left[-1], np.diff(left).min()) == (50, 0, -8)
    assert study.dataset().games["partner"].to_list() == [None] * 50


OWN = """
CREATE (a:Own:`odd label` {
  day: date('2020-02-29'), at: datetime('2020-01-01T00:00:00.000000001[Asia/Tokyo]'),
  place: point({x: 1, y: 2}), span: duration('P1M2DT3S'), none: []})
CREATE (a)-[:`OWN TYPE` {weights: [1.0, 0.5]}]->({bare: true}), (a)-[:LOOP]->(a)
"""


def test_a_later_dump_holds_all_else_and_nothing_of_them(private_server, inferred, tmp_path):
    def run(cypher):
        return [tuple(row) for row in database_at(private_server.start()).write((cypher, {}))]

    def content():
        def text(*parts):
            return repr([sorted(p.items() if isinstance(p, dict) else p) for p in parts])

        graph = "MATCH (n) OPTIONAL MATCH (n)-[r]->(m) RETURN labels(n), n{.*}, [type(r)], "
        rows = run(graph + "coalesce(r{.*}, {}), coalesce(m{.*}, {})")
        indexes = run("SHOW INDEXES YIELD type, labelsOrTypes, properties")
        return sorted(text(*row) for row in rows), sorted(map(repr, indexes))

    def words_in(home):
        files = [path.read_bytes() for path in home.data.rglob("*") if path.is_file()]
        return [w for w in (PERSON, ANSWER, OPTION) if any(w.encode() in file for file in files)]

    run(OWN)
    run("CREATE INDEX own_day FOR (n:Own) ON (n.day)")
    try:
        inferred.forget(PERSON)
        assert words_in(private_server.home) == [PERSON, ANSWER, OPTION]
        before = content()
        dump = coterie.db.dump(tmp_path / "later.dump")
        backup._unpack(dump, unpacked := Home(tmp_path / "unpacked"), silent)
        assert words_in(unpacked) == []
        coterie.db.load(dump, replace=True)
        assert content() == before
    finally:
        run("MATCH (n) WHERE n:Own OR n.bare DETACH DELETE n")
        run("DROP INDEX own_day")
