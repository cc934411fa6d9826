import subprocess
import sys

import click
import polars as pl
import pytest
from click.testing import CliRunner

from coterie import files
from coterie.cli.reading import reading_options
from coterie.core.errors import InputError


@pytest.mark.parametrize(
    ("name", "header", "options", "kind"),
    [
        ("a.csv", "person,age", {}, "people"),
        ("a.csv", "ID,age", {}, "people"),
        ("a.csv", "person,feature", {}, "features"),
        ("a.csv", "person,variable,value", {}, "beliefs"),
        ("a.csv", "source,target,relation", {}, "relations"),
        ("a.csv", "From,To", {}, "ties"),
        ("a.csv", "person,move,partnerMove", {}, "games"),
        ("board games.csv", "person,option", {}, "choices"),
        ("FriendTies2026.csv", "source,target,relation", {}, "ties"),
        ("people.csv", "person,option", {}, "people"),
        ("ties.csv", "source,target,relation", {"kind": "relations"}, "relations"),
        ("a.csv", "buyer,sku", {"columns": {"person": "Buyer", "option": "sku"}}, "choices"),
    ],
)
def test_kind_by_name_columns_or_option(folder, name, header, options, kind):
    assert [table.kind for table in folder.read(name, header, **options).tables] == [kind]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("relations.csv", "source,target,relaton", {}, "lacks relation. .* Did you mean 'relaton'"),
        ("beliefs.csv", "person,variable,value,wieght", {}, "'wieght'. Did you mean 'weight'"),
        ("a.csv", "customer,age", {}, "--column person="),
        ("a.csv", "customer,role\nc1,person", {}, "--column person="),
        ("a.csv", "person,option,feature", {}, "features or choices. Say which with --as"),
        ("a.csv", "person,age,Person\na,1,b", {}, "two columns are called 'person'"),
        ("a.csv", "source,target,sum", {"columns": {"weight": "summ"}}, "Did you mean 'sum'"),
        ("a.csv", "person,age\na,1\na,1\na,2", {}, "line 4: 'a' is also on line 2"),
        ("a.csv", "person,move,partner_move,partner\na,C,C,a", {}, "line 2: .* own partner"),
        ("a.csv", "person,move,partner_move\na,C,C", {"both_sides": True}, "line 2: --both-sides"),
    ],
)
def test_refusals(folder, name, content, options, message):
    with pytest.raises(InputError, match=message):
        folder.read(name, content, **options)


def test_other_columns_are_kept_whatever_they_are_called(folder):
    content = "source,target,weight,line,amount,^.*$,*\na,b,c,d,5,e,f\n"
    (table,) = folder.read("ties.csv", content, columns={"weight": "amount"}).tables
    assert table.rows.to_dicts() == [
        {"line": 2, "source": "a", "target": "b", "kind": "tie", "weight": 5.0, "time": None}
        | {"weight_": "c", "line_": "d", "^.*$": "e", "*": "f"}
    ]


@pytest.mark.parametrize("extra", ["kind", "relation"])
def test_a_link_to_oneself_is_reported_and_left_out(folder, extra):
    inputs = folder.read("a.csv", f"source,target,{extra}\na,b,x\na,a,x\nc,c,x\n")
    alone, links = inputs.tables
    assert links.rows["line"].to_list() == [2]
    assert alone.people().to_list() == ["c"]
    assert "a.csv: left out lines 3-4" in inputs.notices[0]


def test_ids_that_look_alike_stay_apart_and_are_named(folder):
    inputs = folder.read("ties.csv", "source,target\nAnn,007\nann,7\n")
    assert len(inputs.tables[0].people()) == 4
    alike = "These look alike, but are different people: '007' and '7', 'Ann' and 'ann'."
    assert inputs.notices == [alike]


def test_a_survey_without_ids_can_use_its_line_numbers(folder):
    assert "--column person=line" in folder.refusal("people.csv", "Q1\nyes\n")
    rows = folder.rows("a.csv", "Q1,Q2\nyes,1\nyes,1\n", columns={"person": "line"})
    assert rows == [("2", "yes", "1"), ("3", "yes", "1")]


def test_a_question_called_participant_can_give_way_to_the_ids(folder):
    content = "id,participant\na,1\nb,0\nc,1\n"
    with pytest.raises(InputError, match=r"line 4: .* say --column person=id"):
        folder.read("people.csv", content)
    (table,) = folder.read("people.csv", content, columns={"person": "id"}).tables
    assert table.rows["person"].to_list() == ["a", "b", "c"]


def test_one_column_is_not_split(folder):
    assert folder.rows("people.csv", "person\na;b\nc|d\n") == [("a;b",), ("c|d",)]


def test_both_sides(folder):
    content = "person,move,partner_move,partner,round\na,C,D,b,1\na,D,D,b,2\n"
    assert folder.rows("games.csv", content, both_sides=True) == [
        ("a", "C", "D", "b", 1),
        ("b", "D", "C", "a", 1),
        ("a", "D", "D", "b", 2),
        ("b", "D", "D", "a", 2),
    ]
    both = content + "b,D,C,a,1\nb,D,D,a,2\n"
    assert "Leave out --both-sides" in folder.refusal("games.csv", both, both_sides=True)


def test_a_folder(folder):
    folder.save("ties.csv", "source,target\na,b\n")
    folder.save("people.csv", "person,Name,hat,pay\na,Ann,red,1.5\nb,Bo,blue,2\n")
    folder.save("model.toml", "\ufeff[groups]\r\nmax = 3\r\n")
    for other in ("README.txt", "~$book.xlsx", "._ties.csv"):
        folder.save(other, "?")
    inputs = files.read(folder.path, folder.path / "ties.csv")
    assert [(t.name, t.path) for t in inputs.tables] == [
        (name, str((folder.path / name).resolve())) for name in ("people.csv", "ties.csv")
    ]
    assert inputs.settings.groups.max == 3
    assert inputs.notices == [f"Not read from {folder.path}: README.txt."]
    assert inputs.understood.filter(kind="people").select("column", "understood_as").rows() == [
        ("person", "person, as text"),
        ("Name", "kept, but no evidence: people's names"),
        ("hat", "categorical feature, 2 values (blue, red)"),
        ("pay", "numeric feature"),
    ]
    with pytest.raises(InputError, match=r"Did you mean 'ties\.csv'"):
        files.read(folder.path / "tie.csv")


def test_questions_keep_their_rows_and_need_no_moves(folder):
    path = folder.save("next.csv", "Person;Move;Note\nb;;x\n\na;defect;y\n")
    given, table = files.read_questions(path, "moves")
    assert given.to_dict(as_series=False) == {
        "Person": ["b", "a"],
        "Move": [None, "defect"],
        "Note": ["x", "y"],
    }
    assert table.rows.select("person", "move").rows() == [("b", None), ("a", "D")]
    frame = pl.DataFrame({"person": [7], "option": ["x"]})
    given, table = files.read_questions(frame, "rewards")
    assert given.equals(frame)
    assert table.rows["person"].to_list() == ["7"]


def test_command_line_options():
    seen = []

    @click.command()
    @reading_options
    def command(options):
        seen.append(options)

    given = "--as Ties --column Source=a=b --separator tab --nominations none --both-sides"
    assert CliRunner().invoke(command, given.split()).exit_code == 0
    assert CliRunner().invoke(command, []).exit_code == 0
    assert seen == [
        files.ReadOptions(
            "ties", {"source": "a=b"}, separator="\t", both_sides=True, nominations=()
        ),
        files.ReadOptions(),
    ]
    assert CliRunner().invoke(command, ["--column", "person"]).exit_code == 2


def test_a_small_file_loads_no_other_library(folder):
    heavy = {"numpy", "pandas", "pydantic", "networkx", "fastexcel", "psutil"}
    code = (
        "import sys; from coterie import files; files.read(sys.argv[1]); "
        f"sys.exit(str({heavy} & set(sys.modules)))"
    )
    path = folder.save("ties.csv", "source,target,weight\na,b,1\n")
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert done.stderr.strip() == "set()"
