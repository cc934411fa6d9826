"""Groups in Neo4j: tables, saved queries and names."""

import uuid

import polars as pl
import pytest
from groups.planted import dataset, fit, predict, tables
from groups.test_questions import CHOICES, PEOPLE, TIES
from polars.testing import assert_frame_equal

import coterie

FRAMES = {"people": PEOPLE, "choices": CHOICES, "ties": TIES}
SETTINGS = {"method": "variational", "max": 2}


@pytest.fixture(scope="module")
def in_memory():
    return fit(dataset(**FRAMES), **SETTINGS)


@pytest.fixture(scope="module")
def stored(connection):
    study = coterie.Study(f"test-{uuid.uuid4().hex[:12]}")
    study.ingest(*tables(**FRAMES))
    study.infer("groups", **SETTINGS)
    yield study
    study.drop()


@pytest.mark.parametrize("table", ["memberships", "tastes", "group-count", "profiles", "fit"])
def test_stored_tables_equal_those_in_memory(stored, in_memory, table):
    assert_frame_equal(stored.export(table), in_memory.table(table))


def test_stored_questions_are_answered_as_in_memory(stored, in_memory):
    result, asked = stored.result("groups"), (["p00003", "p00200"], ["o000", "o002"])
    assert predict(result, "choices", *asked) == pytest.approx(
        predict(in_memory, "choices", *asked)
    )
    assert_frame_equal(result.explanation("p00003"), in_memory.explanation("p00003"))
    for question in (["p00003"], ["p00003", "p00200"], ["p00003", None, ["p00003:q0=a1"]]):
        for ours, theirs in zip(result.show(*question), in_memory.show(*question), strict=True):
            assert_frame_equal(ours.rows, theirs.rows)
    assert_frame_equal(result.summary()[0].rows, in_memory.summary()[0].rows)


def test_the_query_groups(stored, in_memory):
    wanted = in_memory.groups.select("name", "members", "size", "sizeLow", "sizeHigh")
    assert stored.query("groups").drop("stale").rows() == wanted.rows()


def test_the_query_members(stored, in_memory):
    wanted = in_memory.memberships.filter(group="G2").sort("probability", descending=True).head(5)
    assert stored.query("members", group="G2", top=5)["person"].equals(wanted["person"])


def test_the_query_profiles(stored, in_memory):
    wanted = in_memory.profiles.filter(pl.col("variable").is_in(["taste", *PEOPLE.columns]))
    assert_frame_equal(stored.query("profiles").drop("stale"), wanted, check_row_order=False)


def test_the_query_people_like(stored, in_memory):
    person = in_memory.memberships.filter(group="G2").top_k(1, by="probability")["person"].item()
    found = stored.query("people-like", person=person, top=3)
    together = in_memory.together([(person, other) for other in found["person"]])["probability"]
    assert person not in found["person"]
    assert together.min() > 0.99
    assert found["overlap"].to_list() == pytest.approx(together.to_list(), abs=1e-3)


def test_the_query_recommend(stored, in_memory):
    person = CHOICES.filter(count=3)["person"][0]
    untried = in_memory.tastes.filter(person=person).join(CHOICES, ["person", "option"], "anti")
    wanted = untried.sort("mean", descending=True).select("option", "mean", "sd")
    assert len(wanted) == 2
    assert stored.query("recommend", person=person).drop("stale").rows() == wanted.rows()


def test_a_renamed_group_keeps_its_name_after_new_data(study):
    study.ingest(*tables(people=PEOPLE.head(290), choices=CHOICES))
    study.infer("groups", **SETTINGS)
    study.rename("G2", "Elders")
    assert study.export("profiles", wide=True).columns[2:] == ["G1", "Elders"]
    study.ingest(people=PEOPLE.tail(10))
    ages = study.infer("groups", **SETTINGS).profiles.filter(variable="age", value="mean")
    assert ages.top_k(1, by="mean")["group"].item() == "Elders"
