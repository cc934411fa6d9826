import csv
import errno
import json
import os
import zipfile

import polars as pl
import pytest
from files.names import FORMULAS, ORDINARY, ids
from hypothesis import given, settings
from hypothesis import strategies as st

from coterie import files
from coterie.core.errors import InputError, LimitError
from coterie.core.tables import Table
from coterie.settings import Settings


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "json", "parquet", "xlsx"])
def test_awkward_names_come_back_unchanged(tmp_path, suffix):
    names = FORMULAS + ORDINARY
    files.write_table(pl.DataFrame({"person": names, "=x": names}), tmp_path / f"a.{suffix}")
    (table,) = files.read(tmp_path / f"a.{suffix}").tables
    assert table.rows["person"].to_list() == table.rows["=x"].to_list() == names


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(ids, min_size=2, max_size=6, unique=True), st.sampled_from(["csv", "tsv", "jsonl"]))
def test_any_id_comes_back_unchanged(tmp_path_factory, names, suffix):
    path = tmp_path_factory.getbasetemp() / f"ties.{suffix}"
    frame = pl.DataFrame({"source": names[1:], "target": names[:-1]})
    files.write_table(frame, path)
    assert files.read(path).tables[0].rows.select("source", "target").equals(frame)


def test_no_cell_is_a_formula_and_ordinary_names_are_as_they_are(tmp_path, capfdbinary):
    frame = pl.DataFrame({"person": FORMULAS + ORDINARY, "advantage": -0.5})
    files.write_table(frame, None)
    _, *rows = csv.reader(capfdbinary.readouterr().out.decode().split("\n")[:-1])
    assert [row[0] for row in rows] == [f"'{name}" for name in FORMULAS] + ORDINARY
    assert {row[1] for row in rows} == {"-0.5"}
    files.write_table(frame, tmp_path / "a.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_lists_and_maps_become_json_text(tmp_path, suffix):
    mixed = pl.Series([["é", 1]], dtype=pl.Object)
    frame = pl.DataFrame({"list": [[0.5, 1.0]], "map": [{"a": "é"}], "mixed": mixed})
    files.write_table(frame, tmp_path / f"a.{suffix}")
    cells = files.read_cells(tmp_path / f"a.{suffix}").cells.row(0)[1:]
    assert [json.loads(cell) for cell in cells] == [[0.5, 1.0], {"a": "é"}, ["é", 1]]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_bytes_are_written_in_hexadecimal(tmp_path, suffix):
    files.write_table(pl.DataFrame({"draws": [b"\xff\x00"]}), tmp_path / f"out.{suffix}")
    assert "ff00" in (tmp_path / f"out.{suffix}").read_text()


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(LimitError, match="disk is full"):
        files.write_table(pl.DataFrame({"a": [1]}), tmp_path / "a.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


def test_places_and_formats_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="No such file or directory"):
        files.write_table(pl.DataFrame({"a": [1]}), tmp_path / "absent" / "a.csv")
    with pytest.raises(InputError, match="Did you mean 'xlsx'"):
        files.write_table(pl.DataFrame({"a": [1]}), tmp_path / "a.xls")


def test_exported_inputs_read_back_the_same_and_in_order(folder):
    folder.save("in/people.csv", "person;height;line\n=a;1,125;x\nb;1,5;\n")
    folder.save("in/ties.csv", "source,target,weight,session\n=a,b,1e-300,-\n")
    folder.save("in/choices.csv", "person,option,reward,time\nb,@x,yes,2026-03-14 10:00:00.25\n")
    tables = files.read(folder.path / "in").tables
    for n in range(11):
        rows = pl.DataFrame({"person": "b", "move": ["C", "D"], "partner_move": "C", "n": n})
        tables.append(Table.of("games", f"{20 - n} people.csv", rows))
    declared = Settings.from_toml('[types]\nnames = ["é", "y"]')
    files.write_inputs(tables, declared, folder.path / "out")
    again = files.read(folder.path / "out")
    assert again.settings == declared
    tables.sort(key=lambda table: table.kind)
    assert [t.digest() for t in again.tables] == [t.digest() for t in tables]
    with pytest.raises(InputError, match="new or an empty folder"):
        files.write_inputs(tables, None, folder.path / "out")
