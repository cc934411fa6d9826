"""Following what a refusal says gives the right rows. The tests of each form follow its own."""

import pytest
from files.advice import advised, refusal

from coterie import files

DAY = 86400


@pytest.mark.parametrize(
    ("name", "content", "advice", "blanks", "row"),
    [
        ("a.csv", "buyer,age\nb,7\n", "--column person", {"COLUMN": "buyer"}, ("b", "7")),
        ("a.csv", "Q1,Q2\nx,y\n", "--column person=line", {}, ("2", "x", "y")),
        ("people.csv", "Q1,Q2\nx,y\n", "--column person=line", {}, ("2", "x", "y")),
        ("ties.csv", "source,alter\na,b\n", "--column target", {"COLUMN": "alter"}, ("a", "b")),
        ("a.csv", 'from,to,weight\na,b,"1,250"\n', "--decimal .", {}, ("a", "b", "tie", 1250)),
        ("a.csv", 'from,to,weight\na,b,"1,250"\n', "--decimal ,", {}, ("a", "b", "tie", 1.25)),
        (
            "beliefs.csv",
            "person,variable,value,odds\na,type,x,2\n",
            "--column NAME",
            {"NAME": "weight", "COLUMN": "odds"},
            ("a", "type", "x", 2),
        ),
    ],
)
def test_columns_and_numbers(folder, name, content, advice, blanks, row):
    path = folder.save(name, content)
    (table,) = files.read(path, options=advised(refusal(path), advice, **blanks)).tables
    assert table.rows.drop("line").row(0)[: len(row)] == row


@pytest.mark.parametrize("name", ["a.csv", "ties.csv"])
def test_both_ends_of_a_tie(folder, name):
    path = folder.save(name, "ego,alter\na,b\n")
    message = refusal(path).replace("source=COLUMN", "source=ego")
    options = advised(message, "--column source", "--column target", COLUMN="alter")
    assert files.read(path, options=options).tables[0].rows.row(0)[1:3] == ("a", "b")


@pytest.mark.parametrize(("order", "days"), [("dmy", 31), ("mdy", 1)])
def test_the_order_of_a_date(folder, order, days):
    path = folder.save("a.csv", "person,option,time\na,x,01/02/1970\n")
    options = advised(refusal(path).replace(")", " "), f"--date-order {order}")
    assert files.read(path, options=options).tables[0].rows["time"][0] == days * DAY


def test_one_of_two_kinds(folder):
    content = "person,option,feature,value\na,x,y,z\n"
    assert "features or choices. Say which with --as" in folder.refusal("a.csv", content)
    for kind in ("features", "choices"):
        assert folder.read("a.csv", content, kind=kind).tables[0].kind == kind


def test_exported_inputs_are_not_asked_again(folder):
    folder.save("ties.csv", "from,to,type,rating\na,b,x,-1\n")
    folder.save("choices.csv", "person,option,stars\na,x,1\na,y,5\n")
    declined = files.ReadOptions(columns=dict.fromkeys(["kind", "weight", "reward"], "none"))
    tables = files.read(folder.path, options=declined).tables
    files.write_inputs(tables, None, folder.path / "out")
    again = files.read(folder.path / "out").tables
    assert [table.digest() for table in again] == [table.digest() for table in tables]
