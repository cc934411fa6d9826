"""A run of ties in Neo4j, through the commands."""

import io
import json
from uuid import uuid4

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from ties.planted import frame, geometric

import coterie
from coterie.store.database import database_at

PAIRS = geometric(120, 6, 0)[1]


def test_the_commands_answer_as_the_run_in_memory(study, cli, tmp_path):
    ties = pl.concat([frame(PAIRS, kind="knows"), frame(PAIRS[::3, ::-1], kind="pays")])
    tables = {"ties": ties, "settings": {"ties": {"directed": ["pays"]}}}
    study.ingest(**tables)
    study.infer("ties")
    expected = coterie.infer("ties", **tables)
    assert_frame_equal(study.export("likely-ties"), expected.likely_ties)
    a, b, _, chance = expected.likely_ties.row(0)
    own = study.query("likely-ties", person=a, top=1000).drop("stale")
    assert_frame_equal(own, expected.query([a]).ties.drop("recorded"))

    cli("export", "likely-ties", "--top", "40", "-o", tmp_path / "top.csv")
    pl.read_csv(tmp_path / "top.csv").drop("probability").write_csv(tmp_path / "asked.csv")
    answers = pl.read_csv(io.StringIO(cli("predict", "ties", tmp_path / "asked.csv").stdout))
    assert_frame_equal(answers, pl.read_csv(tmp_path / "top.csv"), rel_tol=1e-3)
    why = json.loads(cli("explain", a, b, "--format", "json").stdout)["ties"]["explanation"]
    assert why["probability"] == pytest.approx(chance, rel=1e-3)
    assert "neighbours in common" in repr(study.explain(a, b))
    assert "The likeliest missing ties" in study.report(tmp_path / "report.html").read_text("utf-8")

    study.forget(a)
    left = study.export("likely-ties")
    assert a not in [*left["source"], *left["target"]]
    # The stored model still judges today's pairs, with people who came after it.
    study.ingest(ties=frame([("late", b)], kind="knows"), append=True)
    assert study.score(person="late")["person"].to_list() == ["late"] * 3
    asked = pl.DataFrame(
        {"source": "late", "target": left["source"].filter(left["source"] != b)[:5]}
    )
    assert study.predict("ties", asked)["probability"].is_between(0, 1, closed="none").all()


def test_likely_ties_go_on_the_user_s_own_graph_and_come_off(connection, study):
    database, label = database_at(connection), f"Member{uuid4().hex}"
    build = (
        f"UNWIND $pairs AS pair MERGE (a:{label} {{n: pair[0]}}) MERGE (b:{label} {{n: pair[1]}}) "
        "CREATE (a)-[:KNOWS]->(b)"
    )
    database.write((build, {"pairs": PAIRS.tolist()}))
    try:
        study.infer("ties", settings={"graph": {"label": label, "key": "n", "ties": ["KNOWS"]}})
        expected = coterie.infer("ties", ties=frame(PAIRS, kind="KNOWS"))
        assert_frame_equal(study.export("likely-ties"), expected.likely_ties)
        a, b = expected.likely_ties.row(0)[:2]
        assert study.query("likely-ties", person=b).row(0) == (*expected.likely_ties.row(0), False)
        assert study.explain(a, b)[0].text == expected.explain(a, b)[0].text
        study.drop()
        assert database.read(f"MATCH (:{label})-[r]->() RETURN count(r)")[0][0] == len(PAIRS)
    finally:
        study.drop()
        database.write((f"MATCH (n:{label}) DETACH DELETE n", {}))
