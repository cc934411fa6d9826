"""Neo4j plans by counts that lag behind the data, and lag most just after a first ingest."""

import polars as pl

from coterie.store.batches import Step
from coterie.store.saved import saved_queries


def choices(people):
    return pl.DataFrame({"person": range(people), "option": range(people)})


def first_ingests(study):
    """Whether a scan or a seek looks cheaper turns on the size, so several are tried."""
    for people in (130, 370, 610, 850, 1090):
        # Dropping the last study drops the indexes, and their counts with them.
        study.drop()
        yield study.ingest(choices=choices(people))


def scans(plan):
    if "Scan" in plan["operatorType"]:
        yield plan["args"]["Details"]
    for child in plan.get("children", ()):
        yield from scans(child)


def scanned(study, cypher, values):
    with study._store().database.session(write=True) as session:
        planned = session.run(f"CYPHER replan=force EXPLAIN {cypher}", values)
        return list(scans(planned.consume().plan))


def test_saved_queries_scan_only_runs_motives_contrasts_and_strategies(study):
    for _ in first_ingests(study):
        for name, query in saved_queries().items():
            values = {"study": "any", **dict.fromkeys(query.parameters, "any"), **query.defaults}
            variables = {scan.partition(":")[0] for scan in scanned(study, query.cypher, values)}
            assert variables <= {"run", "m", "c", "played"}, name


def test_results_are_written_and_erased_without_a_scan_for_each_row(study, monkeypatch):
    sent, query = {}, Step.query

    def noted(step, name):
        cypher, sent[step.cypher] = query(step, name)
        return cypher, sent[cypher]

    study.ingest(choices=choices(100))
    with monkeypatch.context() as patch:
        patch.setattr(Step, "query", noted)
        study.infer("groups", min=2, max=2)
        study.drop()
    batches = [cypher for cypher in sent if "UNWIND range" in cypher]
    for change in ("CREATE", "DELETE"):
        assert any("HAS_TASTE" in cypher and change in cypher for cypher in batches)
    for _ in first_ingests(study):
        for cypher in batches:
            assert not scanned(study, cypher, sent[cypher]), cypher
