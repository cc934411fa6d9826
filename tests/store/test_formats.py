"""A study stored in a released format opens whole. The files in formats/ are never edited.

Each holds every node and relationship of a small study, and the answers that the release gave.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from store import released

from coterie.models import MODELS
from coterie.store import freshness
from coterie.store.writer import step

FORMATS = Path(__file__).parent / "formats"


def assert_as_kept(found, expected, tolerance=1e-6):
    frame = found.select(list(expected))
    kept = pl.DataFrame(expected, frame.schema)
    assert_frame_equal(frame, kept, check_row_order=False, abs_tol=tolerance)


def test_a_study_with_a_run_of_each_model_opens_whole(study):
    kept = released.restore(study, FORMATS / "1.json.xz")
    tables = ["types", "relations", "assignment", "memberships", "tastes", "group-count"]
    found = {
        **{name: study.export(name) for name in (*tables, "profiles", "cooperation")},
        "together": study.export("together", pairs=[("ann", "bob")]),
        "choice": study.predict("choices", pl.DataFrame({"person": ["ann"], "option": "tea"})),
        **{f"input {table.name}": table.rows for table in study.inputs()[0]},
    }
    for table, expected in kept["answers"].items():
        assert_as_kept(found[table], expected, 1e-8)
    study.infer("types", joint=True)
    assert_frame_equal(study.export("types"), found["types"])
    study.ingest(ties=pl.DataFrame({"source": ["ann"], "target": ["gone"]}), append=True)
    assert "gone" not in study.dataset().ids


@pytest.fixture
def kept_study(study):
    yield study
    study.drop()
    released.remove_own_graph(study, released.own_label(study))


def vouch_for_the_graph(study, model):
    """A run of 0.1 kept no digest of the user's own graph, which here is known to be unchanged."""
    kinds = MODELS[model].reads
    with study._store().writing() as writer:
        known = freshness.provenance(study.dataset(kinds), kinds)
        writer.commit(step("set-run", number=1, run=known))


def test_a_run_that_kept_no_digest_of_the_graph_is_never_called_fresh(kept_study, caplog):
    released.restore(kept_study, FORMATS / "1" / "in-place.json.xz")
    result = kept_study.result("types")
    assert (result.run["stale"], result.run["checked"]) == (True, False)
    assert "may be stale" in caplog.text
    today = kept_study.infer("types", dry_run=True)
    assert_frame_equal(result.contributions("p100"), today.contributions("p100"))


@pytest.mark.parametrize("name", released.STUDIES)
def test_each_kind_of_run_answers_as_it_did(kept_study, name, tmp_path):
    study = kept_study
    kept = released.restore(study, FORMATS / "1" / f"{name}.json.xz")
    if name == "in-place":
        vouch_for_the_graph(study, kept["model"])
    found = released.answers(study, kept["model"])
    for question, expected in kept["answers"].items():
        # Learned effects are sums in single precision, so their order shows in the sixth decimal.
        tolerance = 1e-5 if (kept["model"], question) == ("types", "explain") else 1e-6
        assert_as_kept(found[question], expected, tolerance)
    assert study.report(tmp_path / "report.html").stat().st_size
    if kept["files"]:
        (folder := tmp_path / "files").mkdir()
        released.write_files(kept["files"], folder)
        assert set(study.ingest(folder)["action"]) == {"unchanged"}
        assert not study.result(kept["model"]).run["stale"]
    if "reused" in kept:
        assert_as_kept(released.reused(study), kept["reused"], 1e-4)
    assert study.infer(kept["model"]).run["converged"]
