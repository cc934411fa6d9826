"""What goes into Neo4j comes back, and a changed file is never guessed at."""

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import coterie
from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.errors import InputError
from coterie.core.tables import Table
from coterie.files import read
from coterie.store import batches

FILES = {
    "people.csv": "person,name,age,type\nann,Ann Lee,31,x\nbob,,45,\nloner,,,\n",
    "features.csv": "person,feature,value\nann,chess,\nbob,town,Leeds\n",
    "beliefs.csv": "person,variable,value,weight\nann,type,x,\nbob,shy,yes,2.5\nbob,shy,yes,2.5\n",
    "relations.csv": "source,target,relation,weight\nann,bob,same,3\nbob,cy,other,\n",
    "ties.csv": "source,target,kind,weight,file\nann,bob,,,a\ncy,ann,pays,0.5,\n",
    "choices.csv": "person,option,reward,count,time\nann,tea,1,,3\ncy,jam,,4,\n",
    "games.csv": "person,move,partner_move,partner,round,session\nann,C,D,bob,2,s1\ncy,D,D,,1,\n",
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def assert_same_data(found, expected):
    assert found.ids.to_list() == expected.ids.to_list()
    for kind in ROW_KINDS:
        rows = getattr(found, kind), getattr(expected, kind)
        assert_frame_equal(*rows, check_row_order=kind == "games")


def ties(*pairs):
    return pl.DataFrame([tuple(pair) for pair in pairs], ["source", "target"], orient="row")


def stored_ties(study):
    cypher = "MATCH (a:Person {study: $study})-[:TIE]->(b) RETURN a.id + b.id AS tie ORDER BY tie"
    return study.query(cypher)["tie"].to_list()


def test_every_kind_of_table_comes_back_as_it_went_in(study, folder):
    study.ingest(folder)
    tables = read(folder).tables
    expected = Dataset.from_tables(tables)
    assert_same_data(study.dataset(), expected)
    for back, table in zip(study.inputs()[0], tables, strict=True):
        assert_frame_equal(back.rows, table.rows)
    store = study._store()
    near = store.population(store.state()).dataset(ROW_KINDS, around=["cy"])
    assert_same_data(near, expected.around(["cy"]))


def test_the_graph_reads_plainly(study, folder):
    study.ingest(folder)
    rows = study.query(
        "MATCH (p:Person {study: $study, id: 'ann'})-[r]->(n) "
        "RETURN p.name, type(r), n.name, r.line ORDER BY type(r), n.name"
    )
    assert [row[1:] for row in rows.rows()] == [
        ("BELIEVED_TO_BE", "x", 2),
        ("BELIEVED_TO_RELATE", "bob", 2),
        ("CHOSE", "tea", 2),
        *(("HAS_FEATURE", name, 2) for name in ("age", "chess", "name", "type")),
        ("PLAYED", "bob", 2),
        ("TIE", "bob", 2),
    ]
    assert set(rows["p.name"]) == {"Ann Lee"}
    assert study.query("MATCH (n:!Coterie {study: $study}) RETURN n").is_empty()


def test_the_same_content_twice_changes_nothing(study, folder):
    study.ingest(folder)
    before = study.dataset()
    (folder / "ties.csv").write_text(FILES["ties.csv"].replace("\n", "\r\n"))
    assert set(study.ingest(folder)["action"]) == {"unchanged"}
    assert_same_data(study.dataset(), before)


def test_a_changed_file_needs_a_decision(study):
    study.ingest(ties=ties("ab"))
    with pytest.raises(InputError, match=r"--replace.*--append"):
        study.ingest(ties=ties("bc"))
    assert stored_ties(study) == ["ab"]
    study.ingest(ties=ties("bc"), append=True)
    assert stored_ties(study) == ["ab", "bc"]
    study.ingest(ties=ties("bc"), replace=True)
    assert stored_ties(study) == ["bc"]
    assert study.dataset().ids.to_list() == ["b", "c"]


def test_replacing_equals_a_fresh_ingest(study, folder):
    study.ingest(folder)
    (folder / "people.csv").write_text("person,height\nbob,180\nnew,\n")
    (folder / "choices.csv").write_text("person,option\nbob,jam\n")
    study.ingest(folder, replace=True)
    assert_same_data(study.dataset(), Dataset.from_tables(read(folder).tables))
    names = study.query("MATCH (n:Option|Person|Feature {study: $study}) RETURN n.name AS name")
    assert not {"tea", "loner", "age", "Ann Lee"} & set(names["name"])


def test_files_of_one_name_in_two_folders_are_replaced_separately(study, tmp_path):
    for wave, pair in (("one", "ab"), ("two", "cd")):
        (tmp_path / wave).mkdir()
        ties(pair).write_csv(tmp_path / wave / "ties.csv")
    study.ingest(tmp_path / "one", tmp_path / "two")
    ties("ce").write_csv(tmp_path / "two" / "ties.csv")
    study.ingest(tmp_path / "two", replace=True)
    assert stored_ties(study) == ["ab", "ce"]


def test_studies_never_see_each_other(study):
    other = coterie.Study(study.name + "-other")
    study.ingest(ties=ties("ab"))
    other.ingest(ties=ties("ac"))
    assert (stored_ties(study), stored_ties(other)) == (["ab"], ["ac"])
    other.drop()
    assert stored_ties(study) == ["ab"]
    assert other.query("MATCH (n {study: $study}) RETURN n").is_empty()


def test_many_batches_in_two_lanes_lose_nothing(study, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 40)
    pairs = [(f"p{i % 97}", f"q{i * i % 53}") for i in range(900)]
    study.ingest(ties=ties(*pairs))
    assert stored_ties(study) == sorted(a + b for a, b in pairs)


def test_dropping_leaves_a_relationship_that_the_user_made(study):
    study.ingest(ties=ties("ab"))
    mine = "(:Note {of: $study})-[:ABOUT]->"
    study.query(f"MATCH (p:Person {{study: $study, id: 'a'}}) CREATE {mine}(p)", write=True)
    study.drop()
    assert study.query(f"MATCH {mine}(n) RETURN labels(n), size(keys(n))").rows() == [
        (["Coterie"], 0)
    ]
    study.query("MATCH (m:Note {of: $study})-->(n) DETACH DELETE m, n", write=True)


text = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.sampled_from(
    ["`", "\\u0060) DETACH DELETE n //", "'}) RETURN 1 //", "$study", "<<id>>", "007", "\x1b[2J"]
)


@settings(max_examples=8, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(ids=st.lists(text, min_size=2, max_size=5, unique=True), column=text)
def test_any_text_stays_text(study, ids, column):
    rows = pl.DataFrame({"source": ids[:-1], "target": ids[1:], "kind": ids[1:]})
    table = Table.of("ties", "ties", rows.with_columns(rows["source"].alias(f"my {column}")))
    study.ingest(table, replace=True)
    assert_frame_equal(study.inputs()[0][0].rows, table.rows)
