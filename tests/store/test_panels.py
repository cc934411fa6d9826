"""Choice sets and waves through a real Neo4j, and files of them that were stored as plain text."""

import polars as pl
import pytest
from benchmarks.panels import ATTRIBUTES, offers, panel
from polars.testing import assert_frame_equal

import coterie
from coterie.core.tables import COLUMNS

SETTINGS = {"min": 2, "max": 2, "starts": 2}
MENU = "person,task,option,Chosen\na,1,tea,1\na,1,jam,0\nb,1,tea,0\nb,1,jam,1\nb,2,jam,1\n"


def test_choice_sets_are_stored_fitted_and_asked(study, tmp_path):
    rows, path = offers(0, people=60), tmp_path / "choices.csv"
    marked = rows.with_columns(chosen=pl.when("chosen").then(1))
    marked.write_csv(path, separator=";", decimal_comma=True)
    study.ingest(path)
    assert study.dataset().choices["count"].fill_null(1).sum() == rows["chosen"].sum()
    study.infer("groups", attributes=ATTRIBUTES, **SETTINGS)
    result = study.result("groups")
    wanted = coterie.infer("groups", choices=rows, attributes=ATTRIBUTES, **SETTINGS).preferences
    assert_frame_equal(result.preferences, wanted, abs_tol=1e-4)
    assert (
        study.query("preferences")["estimate"].to_list() == result.preferences["estimate"].to_list()
    )
    chances = study.predict("choices", rows.drop("chosen")).group_by("person", "task").sum()
    assert chances["probability"].to_numpy() == pytest.approx(1)
    assert set(result.explanation("7")["kind"]) == {"prior", "choice"}
    assert "What each group wants" in result._repr_html_()
    study.remove(path)
    assert len(study.dataset()) == 0


@pytest.mark.parametrize("stored_as_text", [False, True])
def test_an_offer_that_was_declined_is_no_choice(study, tmp_path, monkeypatch, stored_as_text):
    (path := tmp_path / "choices.csv").write_text(MENU)
    with monkeypatch.context() as released:
        if stored_as_text:
            released.setitem(COLUMNS, "choices", dict(list(COLUMNS["choices"].items())[:5]))
        study.ingest(path)
    assert study.ingest(path)["action"].to_list() == ["unchanged"]
    assert study.dataset().choices["count"].fill_null(1).sum() == 3
    study.infer("groups", method="em", max=1)
    assert study.query("recommend", person="a")["option"].to_list() == ["jam"]


def test_waves_are_stored_fitted_and_asked(study, tmp_path):
    rows, path = panel(0, people=60), tmp_path / "people.csv"
    rows.rename({"wave": "year"}).write_csv(path)
    study.ingest(path, options=coterie.ReadOptions(columns={"wave": "year"}))
    assert len(study.inputs()[0][0].rows) == len(rows)
    study.infer("groups", **SETTINGS)
    result, wanted = study.result("groups"), coterie.infer("groups", people=rows, **SETTINGS)
    assert_frame_equal(result.waves, wanted.waves)
    assert_frame_equal(study.query("transitions").drop("stale"), wanted.transitions)
    assert_frame_equal(study.query("prevalence").drop("stale"), wanted.prevalence)
    assert_frame_equal(result.explanation("7"), wanted.explanation("7"))
    assert "Groups by wave" in result._repr_html_()
    study.rename("G1", "keen")
    study.infer("groups", **SETTINGS)
    own = wanted.waves.filter(pl.col("probability") > 0.5, person="7")["group"].replace(
        "G1", "keen"
    )
    assert study.query("waves", person="7")["group"].to_list() == own.to_list()
    study.forget("7")
    assert "7" not in study.result("groups").waves["person"]
