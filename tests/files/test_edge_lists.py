import gzip

import networkx as nx
import pytest
import xlsxwriter
from files.advice import advised, refusal

from coterie import files

PAIRS = [("1", "2", "tie"), ("2", "30", "tie"), ("30", "1", "tie")]
BODY = "1 2\n2 30\n30 1\n"
TABS = BODY.replace(" ", "\t")
FORMS = {
    "snap.txt": "# Directed graph, from A to B\n# Nodes: 3\n# FromNodeId\tToNodeId\n" + TABS,
    "snap without names.txt": "# Ties from one to another\n#\n\n" + TABS,
    "names between spaces.txt": "# SRC DST\n" + TABS,
    "close.txt": "#Nodes: 3, Edges: 3\n" + BODY,
    "out.choir": "% sym unweighted\n% 3 3 3\n" + BODY.replace("\n", " \n"),
    "choir": "% asym unweighted\r\n" + TABS.replace("\n", "\r\n"),
    "aligned.edges": "% a list\n  1   2\n  2  30\n# halfway\n 30 \t 1\n\n# the end",
    "spaces.txt": "source target\n" + BODY,
    "commented.csv": "# made in 2026, by us\nsource,target\n" + BODY.replace(" ", ","),
    "header in a comment.csv": "# source, target\n" + BODY.replace(" ", ","),
    "market.mtx": "%%MatrixMarket matrix coordinate pattern general\n% x\n30 30 3\n" + BODY,
    "from r.txt": '"from" "to"\n"1" 1 2\n"2" 2 30\n"7" 30 1\n',
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_ties(folder, name):
    assert folder.rows(name, FORMS[name]) == PAIRS
    assert folder.rows(f"{name}.gz", gzip.compress(FORMS[name].encode())) == PAIRS


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("name", ["edges.txt", "list.csv"])
@pytest.mark.parametrize("ids", [("1", "2", "30"), ("Ann", "Bo", "Cy")])
def test_the_advice_for_a_list_without_a_header_keeps_its_first_tie(folder, separator, name, ids):
    ties = [(ids[0], ids[1], "tie", 2), (ids[1], ids[2], "tie", 1), (ids[2], ids[0], "tie", 5)]
    path = folder.save(name, "".join(separator.join([a, b, str(w)]) + "\n" for a, b, _, w in ties))
    for columns in ({}, {"source": ids[0], "target": ids[1]}):
        options = advised(refusal(path, columns=columns), "--no-header")
        assert files.read(path, options=options).tables[0].rows.drop("line", "time").rows() == ties


def test_no_header_spares_the_files_that_have_one(folder):
    folder.save("edges.txt", "Ann Lee\tBo\n")
    folder.save("people.csv", "person,age\nBo,7\n")
    ties, people = files.read(folder.path, options=files.ReadOptions(no_header=True)).tables
    assert ties.rows.drop("line", "time").rows() == [("Ann Lee", "Bo", "tie", None)]
    assert people.rows.drop("line").rows() == [("Bo", "7")]


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("1 2 1217567877\n", {}, [{"source": "1", "target": "2", "time": 1217567877}]),
        ("a b pays\n", {}, [{"source": "a", "target": "b", "kind": "pays"}]),
        ("#a,#b\n", {}, [{"source": "#a", "target": "#b"}]),
        ("9 1 2\n", {"columns": {"source": "2", "target": "3"}}, [{"source": "1", "weight": 9}]),
        ("1 red\n", {"kind": "people"}, [{"person": "1", "column 2": "red"}]),
        ("1 5\n", {"columns": {"person": "2", "option": "1"}}, [{"person": "5", "option": "1"}]),
    ],
)
def test_what_the_columns_without_a_header_are(folder, content, options, rows):
    (table,) = folder.read("a.txt", content, no_header=True, **options).tables
    assert table.rows.select(*rows[0]).to_dicts() == rows


def test_a_workbook_without_a_header(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, [1, 2, 30])
        sheet.write_column(0, 1, [2, 30, 1])
    (table,) = files.read(path, options=advised(refusal(path), "--no-header")).tables
    assert table.rows.select("source", "target", "kind").rows() == PAIRS


def test_names_under_comments_are_ties_if_they_come_again(folder):
    assert len(folder.rows("a.txt", "# friends\nAnn Bo\nBo Cy\n")) == 2
    assert "--no-header" in folder.refusal("a.txt", "# friends\nego alter\nBo Cy\n")


def test_a_list_from_networkx(folder):
    nx.write_edgelist(nx.DiGraph([(1, 2, {"weight": 0.5})]), path := folder.path / "a.edgelist")
    (table,) = files.read(path, options=files.ReadOptions(no_header=True)).tables
    assert table.rows.drop("line", "time").rows() == [("1", "2", "tie", 0.5)]


def test_konect_says_what_its_columns_are(folder):
    signed = "% asym signed\n1 2\t-1\t100\n2 3\t1\t160\n"
    assert folder.rows("out.a", signed) == [
        ("1", "2", "negative", 1, 100),
        ("2", "3", "positive", 1, 160),
    ]
    assert folder.rows("out.b", "% bip positive\n1 1 3\n") == [("1", "1", 3)]
    assert "--liked" in folder.refusal("out.c", "% bip weighted\n1 1 3\n1 2 5\n")
    assert "-1 removes a tie" in folder.refusal("out.d", "% sym dynamic\n1 2 -1 5\n")


def test_a_bad_row_under_comments_keeps_its_line(folder):
    assert "line 5: expected 2 cells" in folder.refusal("a.txt", "# a\n1 2\n# b\n2 3\n4\n3 1\n")


def test_other_languages_are_not_taken_for_lists(folder):
    assert "UCINET" in folder.refusal("a.txt", "dl n=3\ndata:\n1 2\n", no_header=True)
    assert ".net" in folder.refusal("a.txt", "*Vertices 2\n*Edges\n1 2\n", no_header=True)


@pytest.mark.parametrize("name", ["#", "# of pets", "% done"])
def test_a_header_may_begin_with_a_mark(folder, name):
    (table,) = folder.read("a.csv", f"{name},person\n1,a\n# 2,b\n").tables
    assert table.rows[name].to_list() == ["1", "# 2"]
