"""A column that is declared after a study was stored, and columns that are never declared."""

import pickle

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from coterie.core.dataset import Dataset
from coterie.core.reads import Reads
from coterie.core.tables import COLUMNS, Table
from coterie.files import read


def written(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)
    return folder


def assert_same_rows(found, expected):
    assert_frame_equal(found, expected, check_row_order=False, check_column_order=False)


def test_a_digest_covers_a_later_column_only_where_it_is_filled(monkeypatch):
    rows = pl.DataFrame({"source": ["a"], "target": ["b"], "note": ["x"]})
    released = "77b611d0a66a3fc234502a7bd533b7e2958cfda3dd300b7f371cd0d29523426d"
    assert Table.of("ties", "", rows).digest() == released
    monkeypatch.setitem(COLUMNS["ties"], "depth", pl.Float64())
    assert Table.of("ties", "", rows).digest() == released
    assert Table.of("ties", "", rows.with_columns(depth=1)).digest() != released


@pytest.mark.parametrize(
    ("kind", "old", "new", "declared"),
    [
        (
            "ties",
            "source,target,Time,note\na,b,14/03/2026,x\nb,c,01/04/2026,\nc,d,,y\n",
            "source,target,time\nd,e,2026-05-01\n",
            {"time": pl.Float64()},
        ),
        (
            "choices",
            "person,option,price,picked,trial\na,tea,2,yes,t1\nc,jam,3,no,t1\n",
            "person,option,trial,picked\nb,tea,t2,1\n",
            {"trial": pl.String(), "picked": pl.Boolean()},
        ),
        (
            "beliefs",
            "person,variable,value\nc,type,x\n",
            "person,variable,value,time\nb,type,y,3\n",
            {"time": pl.Float64()},
        ),
    ],
)
def test_old_rows_are_read_as_a_fresh_ingest_would_read_them(
    study, tmp_path, monkeypatch, kind, old, new, declared
):
    for column in declared:
        monkeypatch.delitem(COLUMNS[kind], column, raising=False)
    study.ingest(written(tmp_path, **{f"{kind}-1": old}))
    for column, dtype in declared.items():
        monkeypatch.setitem(COLUMNS[kind], column, dtype)
    assert_same_rows(study.inputs()[0][0].rows, read(tmp_path).tables[0].rows)
    study.ingest(written(tmp_path, **{f"{kind}-2": new}) / f"{kind}-2.csv")
    store = study._store()
    for reads in [kind], Reads([kind], extra_columns=[kind]):
        expected = Dataset.from_tables(read(tmp_path).tables, reads)
        assert_same_rows(getattr(study.dataset(reads), kind), getattr(expected, kind))
        near = store.population(store.state()).dataset(reads, around=["c"])
        assert_same_rows(getattr(near, kind), getattr(expected.around(["c"]), kind))


def test_old_text_that_is_no_value_of_the_later_column_stays_text(study, monkeypatch):
    study.ingest(ties=pl.DataFrame({"source": ["a", "b"], "target": "c", "depth": ["1", "deep"]}))
    monkeypatch.setitem(COLUMNS["ties"], "depth", pl.Float64())
    rows = study.inputs()[0][0].rows
    assert rows.select("depth", "depth_").rows() == [(None, "1"), (None, "deep")]
    assert study.dataset().ties.columns == list(COLUMNS["ties"])


def test_a_model_gets_extra_columns_only_by_asking(study, tmp_path):
    folder = written(
        tmp_path,
        ties="source,target,file,channel\na,b,f1,web\nc,d,,shop\n",
        choices="person,option,price\na,tea,2.5\nc,jam,\n",
        more_choices="person,option,size\na,jam,large\n",
    )
    study.ingest(folder)
    tables, store = read(folder).tables, study._store()
    reads = pickle.loads(pickle.dumps(Reads(["ties", "choices"], ["ties", "choices"])))
    stored, in_memory = study.dataset(reads), Dataset.from_tables(tables, reads)
    near = store.population(store.state()).dataset(reads, around=["a"])
    assert stored.ties.sort("source")["file"].to_list() == ["f1", None]
    assert stored.choices.drop_nulls("price")["price"].to_list() == ["2.5"]
    for kind in reads:
        assert_same_rows(getattr(stored, kind), getattr(in_memory, kind))
        assert_same_rows(getattr(near, kind), getattr(in_memory.around(["a"]), kind))
        for plain in study.dataset(), Dataset.from_tables(tables):
            assert getattr(plain, kind).columns == list(COLUMNS[kind])
