import gzip
import json
from datetime import UTC, datetime

import networkx as nx
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from coterie import files
from coterie.core.errors import InputError

WHEN = datetime(2026, 3, 14, 9, 30)
SECONDS = WHEN.replace(tzinfo=UTC).timestamp()
CHOICES = {
    "person": [7.0, 8.0],
    "option": ["007", "NA"],
    "reward": [True, False],
    "count": [2.0, None],
    "time": [WHEN, WHEN],
}
ROWS = [("7", "007", True, 2, SECONDS, None, None), ("8", "NA", False, None, SECONDS, None, None)]


def rows(*sources, **given):
    (table,) = files.read(*sources, **given).tables
    return table.rows.drop("line").rows()


def test_frames_and_parquet(tmp_path):
    frame = pl.DataFrame(CHOICES)
    frame.write_parquet(tmp_path / "a[1].parquet")
    zoned = frame.with_columns(
        pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    )
    assert rows(frame) == rows(choices=zoned.lazy()) == rows(tmp_path / "a[1].parquet") == ROWS
    table = pd.DataFrame(CHOICES)
    assert rows(table) == rows(table.set_index("person")) == rows(table.convert_dtypes()) == ROWS
    assert rows(table.astype({"option": "category"})) == ROWS


def test_a_stated_decimal_comma_leaves_real_numbers_alone():
    frame = pl.DataFrame({"source": ["a"], "target": ["b"], "weight": [1.125]})
    assert rows(frame, options=files.ReadOptions(decimal=",")) == [("a", "b", "tie", 1.125, None)]


def test_sources_that_are_no_tables():
    with pytest.raises(InputError, match="Did you mean 'ties'"):
        files.read(tie=pl.DataFrame())
    with pytest.raises(InputError, match=r"ties: expected a path, a data frame .* got int"):
        files.read(ties=3)
    with pytest.raises(InputError, match="lacks source, target"):
        files.read(ties=pl.DataFrame())


def test_json_lines(folder):
    records = [{"source": 9007199254740993, "target": "b"}] * 150
    records.append({"weight": 1e-12, "target": 2.5, "source": "x"})
    expected = [("9007199254740993", "b", "tie", None)] * 150 + [("x", "2.5", "tie", 1e-12)]
    text = "\r\n\r\n".join(map(json.dumps, records))
    assert folder.rows("ties.jsonl.gz", gzip.compress(text.encode())) == expected
    assert folder.rows("ties.json", json.dumps(records, indent=1)) == expected
    message = folder.refusal(
        "ties.jsonl", '{"source":1,"target":2}\n\n{"source":\n[]\n{"source":1}\n'
    )
    assert all(f"line {line}: " in message for line in (3, 4, 5))


def test_a_workbook_has_a_table_on_each_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "study.xlsx", {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Collected in spring")
        sheet = book.add_worksheet("Beliefs")
        sheet.write(1, 1, "What we think")
        sheet.write_row(3, 1, ["Person", "Variable", "Value", "Weight"])
        sheet.write_row(4, 1, ["007", "type", "x", 1e-12])
        sheet.write_row(5, 1, [7, "type", "x", "1,5"])
        sheet = book.add_worksheet("Lunch")
        for place, (name, values) in enumerate(CHOICES.items()):
            sheet.write_column(0, place, [name, *values])
        book.add_worksheet("Empty")
    inputs = files.read(tmp_path / "study.xlsx")
    beliefs, choices = inputs.tables
    assert (beliefs.name, choices.name) == ("study.xlsx (Beliefs)", "study.xlsx (Lunch)")
    assert beliefs.rows.drop("time", "picked").rows() == [
        (5, "007", "type", "x", 1e-12),
        (6, "7", "type", "x", 1.5),
    ]
    assert choices.rows.drop("line").rows() == ROWS
    assert "Notes" in inputs.notices[0]


def test_a_failed_formula_is_no_empty_weight(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "beliefs.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["person", "variable", "value", "weight"])
        sheet.write_row(1, 0, ["a", "type", "x"])
        sheet.write_formula(1, 3, "=1/0", None, "#DIV/0!")
    with pytest.raises(InputError, match=r"line 2: weight .* '#DIV/0!'"):
        files.read(tmp_path / "beliefs.xlsx")


@pytest.mark.parametrize(
    ("suffix", "write"), [("sav", pyreadstat.write_sav), ("dta", pyreadstat.write_dta)]
)
def test_spss_and_stata(tmp_path, suffix, write):
    frame = pd.DataFrame({"id": [1.0, 2.0], "hat": [1.0, None], "trust": [1.0, 4.0]})
    labels = {"hat": {1: "red", 2: "blue"}, "trust": {1: "none", 7: "full"}}
    write(frame, str(tmp_path / f"survey.{suffix}"), variable_value_labels=labels)
    assert rows(tmp_path / f"survey.{suffix}") == [("1", "red", "1"), ("2", None, "4")]


def test_graphs_in_and_out(tmp_path):
    graph = nx.MultiDiGraph()
    graph.add_node("007", hat="red", shares=[0.25, 0.75], none=None)
    graph.add_node("<b>&alone")
    graph.add_edge("007", 7, kind="pays", weight=2.5)
    graph.add_edge("007", 7, weight=1)
    files.write_graphml(graph, tmp_path / "net.graphml")
    for source in (graph, tmp_path / "net.graphml"):
        people, ties = files.read(source).tables
        assert people.rows.select("person", "hat", "shares").rows() == [
            ("007", "red", "[0.25, 0.75]"),
            ("<b>&alone", None, None),
            ("7", None, None),
        ]
        assert ties.rows.drop("line", "time").rows() == [
            ("007", "7", "pays", 2.5),
            ("007", "7", "tie", 1),
        ]
    beliefs = nx.DiGraph([("a", "b", {"relation": "mirror"})])
    assert [table.kind for table in files.read(relations=beliefs).tables] == ["people", "relations"]
    with pytest.raises(InputError, match="control codes"):
        files.write_graphml(nx.Graph([("\x1b[0m", "a")]), tmp_path / "net.graphml")


@pytest.mark.parametrize(
    "suffix", ["xlsx", "xls", "parquet", "sav", "dta", "graphml", "jsonl", "csv.gz"]
)
@pytest.mark.parametrize("content", ["", "source,target\na,b\n"])
def test_a_damaged_file_gets_one_message(folder, suffix, content):
    assert folder.refusal(f"ties.{suffix}", content).startswith(f"ties.{suffix}: ")


def test_a_hidden_sheet_is_left_out_with_a_notice(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "study.xlsx") as book:
        for name in ("Ties", "Old ties", "Lookup ties"):
            book.add_worksheet(name).write_column(0, 0, ["source", name])
            book.get_worksheet_by_name(name).write_column(0, 1, ["target", "b"])
        book.get_worksheet_by_name("Old ties").hide()
        book.get_worksheet_by_name("Lookup ties").very_hidden()
    inputs = files.read(tmp_path / "study.xlsx")
    assert [table.name for table in inputs.tables] == ["study.xlsx (Ties)"]
    assert inputs.notices == [
        "study.xlsx (Ties): left out the hidden sheets: Old ties, Lookup ties."
    ]
