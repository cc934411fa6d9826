import pandas as pd
import pytest
import xlsxwriter
from files.advice import advised, refusal

from coterie import files

ARROWS = [("Ann Lee", "Bo"), ("Bo", "Ann Lee"), ("Bo", "Cy")]
FORMS = {
    "empty corner": ",Ann Lee,Bo,Cy,Di\nAnn Lee,0,1,0,0\nBo,1,0,1,0\nCy,0,0,0,0\nDi,0,0,0,0\n",
    "an id in the corner": "id;Ann Lee;Bo;Cy;Di\nAnn Lee;-;1;;\nBo;1;-;1;\nCy;;;-;\nDi;;;;-\n",
    "other order, crosses": "who,Di,Cy,Bo,Ann Lee\nAnn Lee,,,x,\nBo,,X,,x\nCy,,,,\nDi,,,,\n",
    "write.table": '"Ann.Lee" "Bo" "Cy" "Di"\n"Ann Lee" NA 1 0 0\n"Bo" 1 NA 1 0\n'
    '"Cy" 0 0 NA 0\n"Di" 0 0 0 NA\n',
    "no row names": "Ann Lee,Bo,Cy,Di\n0,1.0,0,0\n1.0,0,1.0,0\n0,0,0,0\n0,0,0,0\n",
    "row numbers": ",Ann Lee,Bo,Cy,Di\n0,0,1,0,0\n1,1,0,1,0\n2,0,0,0,0\n3,0,0,0,0\n",
    "totals": "Friends\n,Ann Lee,Bo,Cy,Di,Total\nAnn Lee,0,1,0,0,1\nBo,1,0,1,0,2\nCy,0,0,0,0,0\n"
    "Di,0,0,0,0,0\nTotal,1,1,1,0,3\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_ties_and_keeps_the_isolates(folder, form):
    people, ties = folder.read("class.csv", FORMS[form]).tables
    assert sorted(people.people()) == ["Ann Lee", "Bo", "Cy", "Di"]
    assert sorted(ties.rows.drop("line", "time").rows()) == [
        (*pair, "tie", None) for pair in ARROWS
    ]


def test_a_symmetric_matrix_has_each_pair_once():
    frame = pd.DataFrame([[0, 2.5, 0], [2.5, 0, -1], [0, -1, 0]], [7, 8, 9], ["X7", "X8", "X9"])
    ties = files.read(frame.rename_axis("name")).tables[1]
    assert ties.rows.drop("line", "time").rows() == [
        ("7", "8", "positive", 2.5),
        ("8", "9", "negative", 1),
    ]


def test_a_matrix_without_any_names(folder):
    path = folder.save("a.txt", "0 1 0\n0 0 1\n0 0 0\n")
    ties = files.read(path, options=advised(refusal(path), "--no-header")).tables[1]
    assert ties.rows.select("source", "target").rows() == [("1", "2"), ("2", "3")]


def test_each_sheet_of_a_workbook_is_a_kind_of_tie(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "class.xlsx") as book:
        for name, cell in (("advice", (3, 3)), ("friend", (4, 2))):
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, "Spring")
            sheet.write_row(2, 2, [1, 2, 3])
            sheet.write_column(3, 1, [1, 2, 3])
            sheet.write(*cell, 1)
    tables = [t for t in files.read(tmp_path / "class.xlsx").tables if t.kind == "ties"]
    assert [t.rows.row(0)[1:4] for t in tables] == [("1", "2", "advice"), ("2", "1", "friend")]


@pytest.mark.parametrize(
    ("kind", "columns", "rows"),
    [
        ("choices", ("person", "option"), [("Ann", "fair"), ("Bo", "fair"), ("Bo", "dance")]),
        ("ties", ("source", "target"), [("Ann", "fair"), ("Bo", "fair"), ("Bo", "dance")]),
        ("people", ("person", "dance"), [("Ann", "0"), ("Bo", "1")]),
    ],
)
def test_a_two_mode_matrix_is_asked_what_its_columns_are(folder, kind, columns, rows):
    path = folder.save("events.csv", ",fair,dance,tea\nAnn,1,0,0\nBo,1,1,0\n")
    table = files.read(path, options=advised(refusal(path), f"--as {kind}")).tables[-1]
    assert table.rows.select(columns).rows() == rows


def test_a_column_without_a_row_may_be_a_person_or_a_feature(folder):
    path = folder.save("a.csv", ",Ann,Bo,Cy\nAnn,0,1,1\nBo,1,0,0\n")
    message = refusal(path)
    assert len(files.read(path, options=advised(message, "--as ties")).tables[1].rows) == 3
    (people,) = files.read(path, options=advised(message, "--as people")).tables
    assert people.other_columns == ["Ann", "Bo", "Cy"]


def test_numbered_questions_of_numbered_people_are_no_matrix(folder):
    (people,) = folder.read("a.csv", "id,1,2,3\n1,4,2,5\n2,1,3,3\n3,2,2,1\n").tables
    assert people.kind == "people"
