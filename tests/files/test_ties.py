from itertools import combinations, product

import pytest
from files.advice import advised, refusal

from coterie import files


def ties(inputs):
    return inputs.tables[-1].rows.select("source", "target", "kind", "weight").rows()


@pytest.mark.parametrize(
    ("header", "cells", "kind"),
    [
        ("Type", "friend", "friend"),
        ("label", "pays", "pays"),
        ("Type,Label", "Undirected,pays", "pays"),
        ("Type,Id,Label", "Directed,0,", "tie"),
        ("kind,type", "friend,close", "friend"),
    ],
)
def test_type_or_label_gives_the_kind(folder, header, cells, kind):
    assert ties(folder.read("a.csv", f"Source,Target,{header}\na,b,{cells}\n"))[0][2] == kind


def test_captions_are_no_kinds_unless_the_user_says_so(folder):
    content = "from,to,label\n" + "".join(f"a,b,note {n}\n" for n in range(60))
    inputs = folder.read("a.csv", content)
    assert {tie[2] for tie in ties(inputs)} == {"tie"}
    options = advised(inputs.notices[0], "--column kind")
    assert ties(files.read(folder.path / "a.csv", options=options))[1][2] == "note 1"
    assert (
        ties(folder.read("a.csv", "from,to,type\na,b,x", columns={"kind": "none"}))[0][2] == "tie"
    )


@pytest.mark.parametrize(
    ("header", "first", "second", "expected"),
    [
        ("weight", "2", "−3", [("positive", 2), ("negative", 3)]),
        ("sign", "1", "-1", [("positive", None), ("negative", None)]),
        ("Sign,weight", "+,2", "-,3", [("positive", 2), ("negative", 3)]),
        ("kind,weight", "trust,2", "trust,-3", [("trust", 2), ("trust (negative)", 3)]),
        ("sign", "Leo", "Libra", [("tie", None), ("tie", None)]),
    ],
)
def test_negative_ties_are_a_kind_of_their_own(folder, header, first, second, expected):
    inputs = folder.read("a.csv", f"from,to,{header}\na,b,{first}\nb,c,{second}\n")
    assert [tie[2:] for tie in ties(inputs)] == expected


def test_distrust_under_another_name_is_asked_about(folder):
    path = folder.save("a.csv", "source,target,rating\na,b,4\nb,c,-10\n")
    inputs = files.read(path, options=advised(refusal(path), "--column weight"))
    assert [tie[2:] for tie in ties(inputs)] == [("positive", 4), ("negative", 10)]


CLASSES = [range(6), range(6, 11)]
CENSUSES = {
    "ordered": list(product(range(8), repeat=2)),
    "unordered": list(combinations(range(8), 2)),
    "by class": [pair for members in CLASSES for pair in combinations(members, 2)],
}


@pytest.mark.parametrize("census", CENSUSES)
@pytest.mark.parametrize("words", [("0", "1"), ("no", "Yes"), ("FALSE", "TRUE"), ("", "x")])
def test_a_census_is_asked_which_pairs_are_tied(folder, census, words):
    pairs = CENSUSES[census]
    rows = "".join(f"{a},{b},{words[b == a + 1 < 5]}\n" for a, b in pairs)
    path = folder.save("a.csv", "from,to,is friend\n" + rows)
    message = refusal(path)
    inputs = files.read(path, options=advised(message, "--column weight"))
    assert ties(inputs) == [(str(a), str(a + 1), "tie", 1) for a in range(4)]
    everyone = {person for table in inputs.tables for person in table.people()}
    assert everyone == {str(person) for pair in pairs for person in pair}
    inputs = files.read(path, options=advised(message, "--column weight=none"))
    assert len(ties(inputs)) == sum(a != b for a, b in pairs)


def test_a_sparse_list_with_a_flag_is_no_census(folder):
    rows = "".join(f"{n},{(n + step) % 30},{n % 2}\n" for n in range(30) for step in (1, 2))
    assert len(ties(folder.read("a.csv", "from,to,online\n" + rows))) == 60


def test_headers_for_neo4j_admin(folder):
    folder.save("a.csv", "key:ID(M),age:int,note:IGNORE,:LABEL\nAnn,7,x,Member\nBo,8,y,Member\n")
    folder.save("b.csv", ":START_ID(M);weight:float;:END_ID(M);:TYPE\nAnn;1.125;Bo;PAID\n")
    inputs = files.read(folder.path)
    assert inputs.tables[0].rows.drop("line").to_dicts()[0] == {"person": "Ann", "age": "7"}
    assert ties(inputs) == [("Ann", "Bo", "PAID", 1.125)]


def test_two_spaces_of_ids_are_not_merged(folder):
    path = folder.save("a.csv", ":START_ID(Member),:END_ID(Film)\n1,2\n2,1\n")
    (table,) = files.read(path, options=advised(refusal(path), "--as")).tables
    assert table.rows.select("person", "option").rows() == [("1", "2"), ("2", "1")]


@pytest.mark.parametrize(("column", "options"), [("Rating", {}), ("mark", {"reward": "mark"})])
def test_ratings_need_a_threshold(folder, column, options):
    path = folder.save("a.csv", f"person;option;{column}\na;x;1\na;y;3,5\nb;x;\nb;y;5\n")
    message = refusal(path, columns=options)
    liked = advised(message, "--liked", N="3.5").liked
    (table,) = files.read(path, options=files.ReadOptions(columns=options, liked=liked)).tables
    assert table.rows["reward"].to_list() == [False, True, None, True]
    (table,) = files.read(path, options=advised(message, "--column reward")).tables
    assert table.rows["reward"].count() == 0


def test_a_threshold_needs_ratings(folder):
    path = folder.save("a.csv", "person,option,mark\na,x,1\na,y,5\n")
    columns = advised(refusal(path, liked=4), "--column reward", COLUMN="mark").columns
    assert folder.rows("a.csv", path.read_text(), liked=4, columns=columns)[1] == ("a", "y", True)
