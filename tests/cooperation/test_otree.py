import polars as pl
import pytest

from coterie.core.errors import InputError
from coterie.files import ReadOptions
from coterie.files.otree import Fields, read_otree

HEADER = (
    "participant.code,participant._is_bot,participant.mturk_worker_id,player.choice,player.late,"
    "player.supergame,group.id_in_subsession,subsession.round_number,subsession.arm,session.code,"
    "session.is_demo"
)


def row(code, choice, round=1, group=1, session="s1", bot=0, demo=0, late=0, match=1, arm="low"):
    return f"{code},{bot},A1B2,{choice},{late},{match},{group},{round},{arm},{session},{demo}"


@pytest.fixture
def export(tmp_path):
    def write(*lines, header=HEADER, name="prisoner.csv"):
        (tmp_path / name).write_text("\r\n".join([header, *lines]), encoding="utf-8-sig")
        return tmp_path / name

    return write


def read(*paths, cooperate="1", payoffs=None, **fields):
    tables, notices = read_otree(
        paths, Fields("choice", cooperate, **fields), payoffs, ReadOptions()
    )
    return pl.concat(table.rows for table in tables), " ".join(notices)


def moves(rows):
    return rows.select(pl.concat_str("person", "move", "partner", "partner_move"))[
        "person"
    ].to_list()


def test_no_pair_crosses_sessions_and_a_blank_is_no_defection(export):
    rows, said = read(
        export(
            row("a", 1), row("c", 1, session="s2"), row("b", 0), row("d", 1, session="s2"),
            row("a", "", round=2), row("b", 1, round=2),
        )
    )  # fmt: skip
    assert moves(rows) == ["aCbD", "cCdC", "bDaC", "dCcC"]
    assert rows["line"].to_list() == [2, 3, 4, 5]
    assert rows.columns[-1:] == ["session"]
    assert "Left out 2 of 6 decisions: 1 blank, 1 with no partner's move." in said
    assert "--timeout" in said


def test_bots_demo_sessions_and_timeouts_are_left_out_and_counted(export):
    lines = [row("a", 1), row("b", 0), row("c", 1, group=2, bot=1), row("d", 1, group=2)]
    lines += [row("e", 0, group=3, late="True"), row("f", 1, group=3, late="")]
    lines += [row(code, 1, session="trial", demo=1) for code in "gh"]
    rows, said = read(export(*lines), timeout="late")
    assert moves(rows) == ["aCbD", "bDaC"]
    assert "2 in demo sessions, 1 by bots, 1 timed out, 2 with no partner's move" in said
    assert "--timeout" not in said


@pytest.mark.parametrize(
    ("first", "second", "cooperate"),
    [
        (1, 2, "1"),
        (2, 1, "2"),
        (0, 1, "0"),
        ("TRUE", "FALSE", "1"),
        ("1.0", "0.0", "True"),
        ("Share", "Take", "share"),
    ],
)
def test_any_coding_of_the_decision(export, first, second, cooperate):
    rows, _ = read(export(row("a", first), row("b", second)), cooperate=cooperate)
    assert moves(rows) == ["aCbD", "bDaC"]


def test_a_value_that_is_neither_move_is_never_guessed(export):
    path = export(row("a", 1), row("b", 2), row("a", 0, round=2), row("b", 2, round=2))
    with pytest.raises(InputError, match="found '0', '1', '2'"):
        read(path)
    with pytest.raises(InputError, match="Check --cooperate"):
        read(export(row("a", "A"), row("b", "A"), name="other.csv"))
    rows, said = read(path, defect="2")
    assert moves(rows) == ["aCbD", "bDaC"]
    assert "1 neither move" in said


def test_matches_treatments_and_their_payoffs(export):
    lines = [
        row(
            code,
            "" if number == 3 else 1,
            round=number,
            match=match,
            session=arm,
            arm=arm * (number == 1),
        )
        for arm, codes in (("low", "ab"), ("high", "cd"))
        for number, match in ((10, 7), (1, 5), (2, 5), (3, 6), (4, 6))
        for code in codes
    ]
    fields = {"treatment": "arm", "match": "player.supergame"}
    rows, _ = read(export(*lines), payoffs={"low": (3, 0, 5, 1), "high": (4.5, 0, 5, 1)}, **fields)
    c = rows.filter(person="c").sort("time")
    assert c.select("match", "round").rows() == [(1, 1), (1, 2), (2, 2), (3, 1)]
    assert set(rows.select("treatment", "reward").rows()) == {("low", 3), ("high", 4.5)}
    assert set(read(export(*lines), payoffs=(3, 0, 5, 1))[0]["temptation"]) == {5}
    with pytest.raises(InputError, match="'high' has no payoffs"):
        read(export(*lines), payoffs={"low": (3, 0, 5, 1)}, **fields)


def wide_header(*apps):
    fields = ("player.choice", "group.id_in_subsession", "subsession.round_number")
    rounds = [f"{app}.{n}.{field}" for app in apps for n in (1, 2) for field in fields]
    return ",".join(
        ["participant.code", "session.code", "session.config.name", *rounds, "quiz.1.player.age"]
    )


def test_a_wide_export(export):
    lines = ["a,s1,long,1,1,1,0,1,2,30", "b,s1,long,0,1,1,0,1,2,31"]
    lines += ["c,s2,short,1,1,1,,,,32", "d,s2,short,1,1,1,,,,33"]
    rows, said = read(export(*lines, header=wide_header("pd")), treatment="name")
    assert moves(rows) == ["aCbD", "aDbD", "bDaC", "bDaD", "cCdC", "dCcC"]
    assert rows["round"].to_list() == [1, 2, 1, 2, 1, 1]
    assert rows["treatment"].to_list() == ["long"] * 4 + ["short"] * 2
    assert "Left out" not in said


def test_several_apps_must_be_named_and_each_opens_a_match(export):
    lines = [f"{code},s1,x,0,1,1,0,1,2,1,1,1,1,1,2,30" for code in "ab"]
    path = export(*lines, header=wide_header("practice", "main"))
    with pytest.raises(InputError, match="practice, main all have 'choice'"):
        read(path)
    assert set(read(path, apps=["main"])[0]["move"]) == {"C"}
    both = read(path, apps=["main", "practice"])[0].filter(person="a")
    assert both.select("time", "match", "round", "move").rows() == [
        (1, 1, 1, "C"), (2, 1, 2, "C"), (3, 2, 1, "D"), (4, 2, 2, "D"),
    ]  # fmt: skip


def test_headers_as_early_versions_spelled_them(export):
    header = ",".join(name.capitalize() for name in HEADER.split(","))
    assert len(read(export(row("a", 1), row("b", 0), header=header))[0]) == 2


def test_what_is_no_two_player_export_is_refused(export):
    with pytest.raises(InputError, match="line 4: group 1 of round 1 has more than two players"):
        read(export(row("a", 1), row("b", 0), row("c", 0)))
    with pytest.raises(InputError, match="line 3: a has several rows for round 1"):
        read(export(row("a", 1), row("a", 0)))
    with pytest.raises(InputError, match="Did you mean 'late'"):
        read(export(row("a", 1), row("b", 0)), timeout="lat")
    with pytest.raises(InputError, match="no column participant"):
        read(export("a,C,D", header="person,move,partner_move"))
    with pytest.raises(InputError, match="No game is left of 2 decisions: 2 by bots"):
        read(export(row("a", 1, bot=1), row("b", 0, bot=1)))


def test_the_command_stores_games_once(export, cli, study):
    first = export(row("a", 1), row("b", 0))
    second = export(row("a", 0), row("b", 0), name="part2.csv")
    options = (
        "--decision",
        "choice",
        "--cooperate",
        1,
        "--treatment",
        "arm",
        "--payoffs",
        "low=3,0,5,1",
    )
    assert "timeout" in cli("ingest-otree", first, *options).stderr
    with pytest.raises(InputError, match="already has games from prisoner"):
        study.ingest_otree(second, decision="choice", cooperate=1, defect=0)
    cli("ingest-otree", first, second, *options, "--replace")
    path = study.infer("cooperation", mind="objective").belief_path("a")
    assert path["move"].to_list() == [None, "C", "D"]
    assert path["advantage"][-1] == pytest.approx(3 / 3 - 5 / 3 - 2 / 3)
