"""What holds of every saved query. Each model's tests check the answers."""

import polars as pl
import pytest

from coterie.store.saved import saved_queries


def operators(plan):
    yield plan["operatorType"].partition("@")[0], plan["args"].get("Details", "")
    for child in plan.get("children", ()):
        yield from operators(child)


@pytest.fixture
def session(study):
    """The planner goes by counts, and in an empty database a scan is rightly the cheapest plan."""
    study.ingest(people=pl.DataFrame({"person": range(2000)}))
    with study._store().database.session(write=False) as session:
        yield session


def test_saved_queries_scan_nobody_else_s_people(session):
    for name, query in saved_queries().items():
        values = {"study": "any", **dict.fromkeys(query.parameters, "any"), **query.defaults}
        plan = session.run(f"EXPLAIN {query.cypher}", values).consume().plan
        scans = [details for operator, details in operators(plan) if "Scan" in operator]
        assert not [scan for scan in scans if "Person" in scan or ":" not in scan], name


def test_saved_queries_are_described_and_show_only_finished_runs():
    for name, query in saved_queries().items():
        assert query.description.endswith("."), name
        assert "current: true, status: 'finished'" in query.cypher, name
        assert "run.stale AS stale" in query.cypher, name
