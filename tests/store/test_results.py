"""Any findings can be written, read back and replaced, and only what changed is written."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from coterie.core.errors import DatabaseError, InputError
from coterie.core.findings import Findings, Links, MemoryRecord
from coterie.settings import Settings
from coterie.store import batches, journal, shades
from coterie.store.run_writing import write_run
from coterie.store.writeback import differs

IDS = [f"p{i:02}" for i in range(30)]
ODD_NAME = "a `b` \\u0060 c"


def findings(seed, groups=("A", "B")):
    rng = np.random.default_rng(seed)
    people = pl.DataFrame(
        {
            "id": IDS,
            "group": rng.choice(groups, len(IDS)),
            "groupProbabilities": rng.random((len(IDS), len(groups))),
            "draws": [rng.bytes(5) for _ in IDS],
            "uneven": [list(range(rng.integers(3))) for _ in IDS],
            ODD_NAME: [None if x < 0.3 else x for x in rng.random(len(IDS))],
        }
    )

    def links(end, names):
        ends = {"start": rng.choice(IDS, 50), "end": rng.choice(names, 50)}
        return Links("Person", end, pl.DataFrame({**ends, "strength": rng.random(50)}))

    return Findings(
        run={"method": "made up", "converged": True, "notices": [], "absent": None},
        people=people,
        nodes={"Group": pl.DataFrame({"name": groups, "share": rng.random(len(groups))})},
        links={"MEMBER_OF": links("Group", groups), "NEAR": links("Person", IDS)},
        arrays={"big": rng.random((3, 100_000))},
    )


def write(study, found):
    store = study._store()
    with store.writing() as writer:
        state = writer.state()
        record = MemoryRecord("groups", found, None, Settings(), seed=0)
        write_run(writer, store.population(state), record, store.record(state, "groups"), None)
    return store.record(store.state(), "groups")


def assert_holds(record, found):
    expected = found.people.with_columns(pl.col("groupProbabilities").arr.to_list())
    assert_frame_equal(record.people(), expected)
    assert_frame_equal(record.people(["p07", "p02"]), expected[[7, 2]])
    assert_frame_equal(record.nodes("Group"), found.nodes["Group"])
    memory = MemoryRecord("groups", found, None, Settings(), seed=0)
    for type_ in found.links:
        for ids in (None, ["p03", "p04"]):
            rows = record.links(type_, ids), memory.links(type_, ids)
            assert_frame_equal(*rows, check_row_order=False)
    np.testing.assert_array_equal(record.array("big"), found.arrays["big"])
    assert found.run.items() <= record.run.items()


@pytest.fixture
def study(study):
    study.ingest(people=pl.DataFrame({"person": IDS}))
    return study


@pytest.mark.parametrize("journalled", [False, True])
def test_each_run_takes_the_place_of_the_last(study, monkeypatch, journalled):
    if journalled:
        monkeypatch.setattr(journal, "_SMALL_ROWS", 0)
        monkeypatch.setattr(batches, "BATCH_ROWS", 20)
    for found in (findings(1), findings(2), findings(3, ("C", "A", "D"))):
        assert_holds(write(study, found), found)
    assert study.runs()["current"].to_list() == [False, False, True]
    groups = study.query("MATCH (g:Group {study: $study}) RETURN g.name AS name")
    assert sorted(groups["name"]) == ["A", "C", "D"]


def test_what_a_run_no_longer_has_is_removed(study):
    write(study, findings(1))
    write(study, Findings({"method": "none"}, pl.DataFrame({"id": IDS, "score": 1.0})))
    person = "MATCH (p:Person {study: $study}) "
    assert study.query(person + "MATCH (p)--() RETURN p").is_empty()
    keys = study.query(person + "UNWIND keys(p) AS key RETURN DISTINCT key")["key"]
    assert set(keys) == {"study", "id", "name", "listedIn", "listedAt", "score"}
    assert study.query("MATCH (n:Group|CoterieArray {study: $study}) RETURN n").is_empty()


def test_only_changes_beyond_the_tolerance_are_written(study):
    first = findings(1)
    write(study, first)
    chances = first.people["groupProbabilities"].to_numpy() + 1e-4
    chances[5] += 0.1
    nudged = replace(
        first, people=first.people.with_columns(groupProbabilities=chances), tolerance=1e-3
    )
    stored = np.array(write(study, nudged).people()["groupProbabilities"].to_list())
    moved = (stored != first.people["groupProbabilities"].to_numpy()).any(axis=1)
    assert np.flatnonzero(moved).tolist() == [5]


def test_lists_differ_by_length_or_by_one_number_beyond_the_tolerance():
    old = pl.DataFrame({"x": [[1.0, 2.0], [1.0], [], None, [1.0, 2.0], [-np.inf, 1.0], [3.0]]})
    new = pl.DataFrame({"x": [[1.0, 2.05], [1.0, 0.0], [], [1.0], [1.0, 2.2], [-np.inf, 1.05], []]})
    assert differs(new, old, 0.1).to_list() == [False, True, False, True, True, False, True]
    assert differs(new, old).to_list() == [True, True, False, True, True, True, True]
    assert not differs(old, old, 0.1).any()


def test_working_values_are_kept_exactly_and_rewrite_nothing_else(study):
    def found(answer, signal):
        people = pl.DataFrame({"id": IDS, "answer": answer, "signal": signal})
        return Findings({}, people, tolerance=0.1, working=["signal"])

    write(study, found(0.5, 1.0))
    assert write(study, found(0.56, 1.001)).people().rows() == [(id, 0.5, 1.001) for id in IDS]
    assert write(study, found(0.62, 1.001)).people().rows() == [(id, 0.62, 1.001) for id in IDS]


def test_new_data_make_a_run_stale_and_newcomers_are_not_in_it(study):
    assert not write(study, findings(1)).run["stale"]
    study.ingest(ties=pl.DataFrame({"source": ["p00"], "target": ["new"]}))
    store = study._store()
    record = store.record(store.state(), "groups")
    assert record.run["stale"]
    assert record.people()["id"].to_list() == IDS
    with pytest.raises(InputError, match="new"):
        record.people(["new"])


def test_a_record_never_answers_from_a_later_run(study):
    record = write(study, findings(1))
    write(study, findings(2))
    with pytest.raises(DatabaseError, match="newer run"):
        record.people()


def test_a_result_may_not_overwrite_a_person_s_name(study):
    with pytest.raises(InputError, match="'name'"):
        write(study, Findings({}, pl.DataFrame({"id": IDS, "name": "x"})))


def refused():
    """Neo4j stores no list that holds a null. It finds that out after the people are written."""
    found = findings(2)
    rows = found.links["NEAR"].rows.with_columns(gaps=pl.Series([[1.0, None]] * 50))
    return replace(found, links=found.links | {"NEAR": Links("Person", "Person", rows)})


def everything(study):
    cypher = "MATCH (n:!Study&!Run {study: $study}) OPTIONAL MATCH (n)-[r]->() "
    return sorted(study.query(cypher + "RETURN labels(n), n, type(r)").write_ndjson().splitlines())


@pytest.mark.parametrize("whose", ["its own command", "the next command"])
def test_a_write_that_keeps_being_refused_is_given_up(study, monkeypatch, caplog, whose):
    inputs = everything(study)
    write(study, findings(1))
    monkeypatch.setattr(journal, "_SMALL_ROWS", 0)
    if whose == "its own command":
        with pytest.raises(DatabaseError, match=r"(?s)null.*given up"):
            write(study, refused())
    else:
        with monkeypatch.context() as patch, pytest.raises(DatabaseError, match="null"):
            patch.setattr(journal, "_took", lambda *_: False)
            write(study, refused())
        study.runs()
        assert "null" in caplog.text and "given up" in caplog.text
    assert study.dataset().ids.to_list() == IDS
    assert everything(study) == inputs
    assert study.runs().select("status", "current").rows() == [
        ("finished", False),
        ("unfinished", False),
    ]
    assert_holds(write(study, findings(3)), findings(3))


def test_shades_go_when_a_study_outgrows_them(study, monkeypatch):
    shaded = "MATCH (n:Shade1|Shade2 {study: $study}) RETURN n"
    write(study, findings(1))
    assert len(study.query(shaded)) == len(IDS) + 2
    monkeypatch.setattr(shades, "_MOST_PEOPLE", len(IDS) - 1)
    write(study, findings(2))
    assert study.query(shaded).is_empty()
