"""Whatever happened to a folder, `--replace` leaves what a fresh ingest of it would."""

import shutil
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import polars as pl
import xlsxwriter
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from polars.testing import assert_frame_equal

import coterie
from coterie.core.dataset import ROW_KINDS
from coterie.core.errors import InputError

PEOPLE = ["ann", "bob", "cy", "di", "ed"]
SETTINGS = {"types": {"names": ["x", "y"]}}
HEADERS = {
    "ties": ["source", "target"],
    "choices": ["person", "option"],
    "games": ["person", "move", "partner_move"],
    "beliefs": ["person", "variable", "value"],
    "people": ["person", "name", "friend1"],
}

person = st.sampled_from(PEOPLE)
letter = st.sampled_from("abcd")
pick = st.integers(0, 11)
cells = st.lists(st.tuples(person, person, st.booleans()), min_size=1, max_size=3)


def rows_of(kind, drawn):
    """The same draw as rows of any kind."""
    return [
        {
            "ties": (first, second),
            "choices": (first, f"{second}'s"),
            "games": (first, "CD"[flag], "CD"[first < second]),
            "beliefs": (first, "type", "xy"[flag]),
            "people": (first, second.title() * 2, second if flag else None),
        }[kind]
        for first, second, flag in drawn
    ]


def frame_of(name, rows):
    kind = name.partition("-")[0]
    frame = pl.DataFrame(rows, dict.fromkeys(HEADERS[kind], pl.String), orient="row")
    if kind == "people":
        frame = frame.unique("person", keep="first", maintain_order=True)
    return frame.select(column for column in frame if column.count())


def contents(study):
    """Every row with people by id, and the name of everyone whom a row or a file names."""
    data = study.dataset()
    rows = {
        kind: frame.with_columns(
            data.ids.gather(frame[column]).alias(column)
            for column in ("person", "partner", "source", "target")
            if column in frame.columns
        )
        for kind in ROW_KINDS
        for frame in [getattr(data, kind)]
    }
    # Someone whose only tie was to a forgotten person stays, though no row names them.
    rows["nodes"] = study.query(
        "MATCH (n:Person|Option|Feature {study: $study}) "
        "WHERE EXISTS { (n)--() } OR n.listedIn IS NOT NULL OR NOT n:Person RETURN n.id, n.name"
    )
    rows["files"] = study.files().select("file", "kind", "path")
    return rows, set(data.ids)


class Folder(RuleBasedStateMachine):
    """`tables` has the rows under each file's stem, or under a sheet's name in the one workbook."""

    compared = 0

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.folder = self.root / "data"
        self.folder.mkdir()
        self.study = coterie.Study(f"test-{uuid.uuid4().hex[:12]}")
        self.tables, self.labels, self.forgotten = {}, {}, []
        self.elsewhere = self.root / "ties-a.csv"
        self.elsewhere.write_text("source,target\nyan,zoe\n")
        self.study.ingest(self.elsewhere, settings=SETTINGS)

    def teardown(self):
        self.study.drop()
        shutil.rmtree(self.root)

    def chosen(self, number):
        return sorted(self.tables)[number % len(self.tables)]

    def save(self):
        for path in self.folder.iterdir():
            path.unlink()
        sheets = {}
        for (name, is_sheet), rows in sorted(self.tables.items()):
            if is_sheet:
                sheets[name] = frame_of(name, rows)
            else:
                frame_of(name, rows).write_csv(self.folder / f"{name}.csv")
        if sheets:
            with xlsxwriter.Workbook(self.folder / "book.xlsx") as book:
                for name, frame in sheets.items():
                    frame.write_excel(book, name)

    @initialize(drawn=st.lists(cells, min_size=5, max_size=5), is_sheet=st.booleans())
    def start(self, drawn, is_sheet):
        for kind, some in zip(HEADERS, drawn, strict=True):
            self.tables[f"{kind}-b", is_sheet and kind != "games"] = rows_of(kind, some)
        self.save()
        self.study.ingest(self.folder)

    @rule(kind=st.sampled_from(list(HEADERS)), ending=letter, is_sheet=st.booleans(), drawn=cells)
    def write(self, kind, ending, is_sheet, drawn):
        self.tables[f"{kind}-{ending}", is_sheet] = rows_of(kind, drawn)

    @rule(number=pick, drawn=cells)
    def edit(self, number, drawn):
        key = self.chosen(number)
        self.tables[key] = self.tables[key][1:] + rows_of(key[0].partition("-")[0], drawn)

    @rule(number=pick, ending=letter, is_sheet=st.booleans(), copy=st.booleans())
    def rename_or_copy(self, number, ending, is_sheet, copy):
        key = self.chosen(number)
        rows = self.tables[key] if copy else self.tables.pop(key)
        self.tables[key[0][:-1] + ending, is_sheet] = rows

    @precondition(lambda self: len(self.tables) > 1)
    @rule(number=pick)
    def delete(self, number):
        del self.tables[self.chosen(number)]

    @rule(number=pick, drawn=cells, append=st.booleans())
    def grow_and_ingest(self, number, drawn, append):
        key = self.chosen(number)
        self.tables[key] = self.tables[key] + rows_of(key[0].partition("-")[0], drawn)
        self.save()
        try:
            self.study.ingest(self.folder, append=append)
        except InputError as refusal:
            assert "--append" in str(refusal)

    @rule(who=person, value=st.sampled_from(["x", "y", None]))
    def label(self, who, value):
        if who in self.study.dataset([]).ids:
            self.study.label(who, value)
            self.labels[who] = value

    @precondition(lambda self: len(self.forgotten) < 2)
    @rule(who=person)
    def forget(self, who):
        if who in self.study.dataset([]).ids:
            self.study.forget(who)
            self.forgotten.append(who)

    @rule()
    def move_and_replace(self):
        self.replace()
        old, self.folder = self.folder, self.folder.rename(self.root / uuid.uuid4().hex)
        self.study.ingest(self.folder, instead_of=old)
        self.assert_as_fresh()

    @rule()
    def replace(self):
        self.save()
        try:
            self.study.ingest(self.folder, replace=True)
        except InputError as refusal:
            assert "has the same rows as" in str(refusal)
            self.study.remove(self.folder)
            self.study.ingest(self.folder, append=True)
            self.study.ingest(self.folder, replace=True)
        self.assert_as_fresh()

    def assert_as_fresh(self):
        fresh = coterie.Study(self.study.name + "-fresh")
        try:
            fresh.ingest(self.elsewhere, self.folder, settings=SETTINGS, append=True)
            present = set(self.study.dataset([]).ids)
            for who in self.forgotten:
                with suppress(InputError):  # no file names them any more
                    fresh.forget(who)
            for who, value in self.labels.items():
                if who in present:
                    fresh.label(who, value)
            (found, ids), (expected, fresh_ids) = contents(self.study), contents(fresh)
        finally:
            fresh.drop()
        assert ids <= fresh_ids if self.forgotten else ids == fresh_ids
        for name, rows in expected.items():
            assert_frame_equal(found[name], rows, check_row_order=name in ("games", "files"))
        type(self).compared += 1


def test_replacing_always_equals_a_fresh_ingest(connection):
    limits = settings(
        max_examples=4,
        stateful_step_count=20,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(1)(Folder), settings=limits)
    assert Folder.compared >= 5
