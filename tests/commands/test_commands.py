"""The real command on the real database."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import coterie
from coterie.core.errors import InputError

MODEL = '[types]\nnames = ["x", "y"]\n[types.ties]\ntie = [[2, 1], [1, 2]]\n'
ODD = "[red]`'\"=\x1b[2J"


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def chance_of_x(study, person):
    return study.export("types").filter(person=person, value="x")["probability"].item()


@pytest.fixture
def folder(tmp_path):
    """b is x, and is tied to a and to someone with an awkward name: each is x with 2/3."""
    folder = tmp_path / "input"
    folder.mkdir()
    (folder / "model.toml").write_text(MODEL)
    (folder / "beliefs.csv").write_text("person,variable,value\nb,type,x\n")
    pl.DataFrame({"source": ["a", ODD], "target": "b"}).write_csv(folder / "ties.csv")
    return folder


@pytest.fixture
def inferred(study, folder):
    study.ingest(folder)
    study.infer("types")
    return study


def test_from_files_to_answers(cli, study, folder):
    assert "added" in cli("ingest", folder).stdout
    assert "Try next" in cli("infer", "types", "--seed", 7).stdout
    types = {
        (r["person"], r["value"]): float(r["probability"])
        for r in rows(cli("export", "types").stdout)
    }
    assert types[ODD, "x"] == types["a", "x"] == pytest.approx(2 / 3)
    shown = cli("show", ODD).stdout
    assert "0.667" in shown and "[red]" in shown and "\x1b" not in shown
    (run,) = rows(cli("runs").stdout)
    assert (run["model"], run["status"], run["seed"]) == ("types", "finished", "7")
    assert study.name in cli("studies").stdout
    cli("drop", input="n\n", status=1)
    cli("drop", "--yes")
    assert "no study" in cli("export", "types", status=1).stderr


def test_the_documented_cypher_works_on_the_demo(connection):
    study = coterie.demo("socionics").study
    person = study.query(
        "MATCH (p:Person {study: $study, id: 'Itu'}), (r:Run {study: $study, current: true}) "
        "RETURN p.type, p.typeProbability, p.typeProbabilities, r.types, r.status, r.converged"
    )
    type_, chance, chances, names, *run = person.row(0)
    assert chances[names.index(type_)] == pytest.approx(chance) and chance == pytest.approx(
        max(chances)
    )
    assert run == ["finished", True]
    related = study.query(
        "MATCH (:Person {study: $study, id: 'Lev'})-[r:RELATES_TO]-() "
        "RETURN startNode(r).id AS source, r.relation AS relation, endNode(r).id AS target, "
        "r.probability AS stored"
    ).join(study.export("relations"), on=["source", "relation", "target"])
    assert len(related) > 0
    np.testing.assert_allclose(related["stored"], related["probability"], rtol=1e-6)


def test_queries_only_read_unless_told(cli, inferred):
    marking = "MATCH (p:Person {study: $study, id: $id}) SET p.note = $n RETURN p.note AS note"
    arguments = "query", marking, "--param", "id=a", "--param", "n=3", "--format", "json"
    assert "--write" in cli(*arguments, status=1).stderr
    assert json.loads(cli(*arguments, "--write").stdout) == [{"note": 3}]
    with pytest.raises(InputError, match="Did you mean 'members'"):
        inferred.query("membres")
    mixed = inferred.query(
        "UNWIND [1, 'a', {b: [2]}] AS v RETURN v, [1, 2.5] AS l, date('2020-01-02') AS d"
    )
    assert mixed["v"].to_list() == ["1", "a", '{"b": [2]}'] and mixed["l"][0].to_list() == [1, 2.5]


def test_a_verdict_overrules_the_files_and_old_results_say_so(cli, inferred):
    cli("label", "b", "Y")
    assert "older than the data" in cli("export", "types").stderr
    inferred.infer("types")
    assert chance_of_x(inferred, "a") == pytest.approx(1 / 3)
    inferred.label("b", None)
    inferred.infer("types")
    assert chance_of_x(inferred, "a") == pytest.approx(1 / 2)
    with pytest.raises(InputError, match="'z'"):
        inferred.label("b", "z")


def test_removed_evidence_leaves_no_stale_value(inferred, folder):
    (folder / "beliefs.csv").write_text("person,variable,value\n")
    inferred.ingest(folder, replace=True)
    inferred.infer("types")
    stored = inferred.query("MATCH (p:Person {study: $study}) RETURN p.typeProbability AS p")
    assert stored["p"].to_list() == [0.5] * 3


def test_exported_inputs_give_the_same_results(inferred, tmp_path):
    inferred.label("a", "y")
    expected = inferred.infer("types").types
    inferred.export_inputs(tmp_path / "out")
    assert_frame_equal(coterie.infer("types", tmp_path / "out").types, expected)


def test_a_forgotten_person_is_gone_and_stays_gone(study, folder):
    secret = "Zebedee"
    (folder / "people.csv").write_text(f"person,name,town\n{secret},Z. Quill,Leeds\na,,York\n")
    (folder / "games.csv").write_text(
        f"person,move,partner_move,partner\na,C,D,{secret}\n{secret},D,C,a\n"
    )
    (folder / "ties.csv").write_text(f"source,target\na,b\n{secret},b\n")
    study.ingest(folder)
    for model in ("types", "cooperation"):
        study.infer(model)
    study.label(secret, "y")
    study.forget(secret)

    def everything():
        cypher = "MATCH (n:Coterie {study: $study}) OPTIONAL MATCH (n)-[r]->() RETURN n, r"
        return study.query(cypher).write_csv()

    assert secret not in everything() and "Quill" not in everything()
    assert study.export("cooperation").filter(person="a")["games"].item() == 1
    for file in ("people.csv", "games.csv", "ties.csv"):
        (folder / file).write_text(
            "\n".join((folder / file).read_text().replace("a,", "c,").split("\n"))
        )
    study.ingest(folder, replace=True)
    assert secret not in everything()
    assert study.dataset().games["partner"].to_list() == [None]


def test_clashing_facts_write_nothing(inferred):
    inferred.ingest(beliefs=pl.DataFrame({"person": ["b"], "variable": "type", "value": "y"}))
    with pytest.raises(coterie.CoterieError, match="b"):
        inferred.infer("types")
    assert len(inferred.runs()) == 1


def test_wrong_usage_and_wrong_input_have_their_own_status(cli, folder):
    cli("infer", "tyeps", status=2)
    (folder / "beliefs.csv").write_text("person,variable,value\nb,type,x\nb,type,z\n")
    message = cli("ingest", folder, status=1).stderr
    assert "beliefs.csv" in message and "3" in message
    assert "no study" in cli("runs", status=1).stderr


def test_help_imports_nothing_heavy():
    script = (
        "import sys, coterie.cli\n"
        "print(*{'numpy', 'polars', 'neo4j', 'pydantic', 'numba', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
