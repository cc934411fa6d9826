from dataclasses import replace

import pytest
from files.advice import refusal

from coterie.core.errors import InputError
from coterie.files import ReadOptions
from coterie.files.otree import Fields
from coterie.files.ztree import read_ztree

FIELDS = Fields("Choice", "1")


def period(treatment, number, groups, choices, session="260314_0930"):
    rows = [
        ("globals", "Period", "NumPeriods", "Arm"),
        ("globals", number, 2, treatment * 10),
        ("subjects", "Period", "Subject", "Group", "Choice"),
        *(("subjects", number, n + 1, groups[n], choices[n]) for n in range(4)),
        ("contracts", "Period", "Seller"),
        ("summary", "Period"),
    ]
    return "".join("\t".join(map(str, (session, treatment, *row))) + "\t\r\n" for row in rows)


QUIZ = "260314_0930\t1\tsubjects\tPeriod\tSubject\tGroup\n260314_0930\t1\tsubjects\t1\t1\t1\n"
OUTPUT = (
    QUIZ
    + period(2, 0, "1122", "0000")
    + period(2, 1, "1122", "1000")
    + period(2, 2, "1212", "10-1")
    + period(3, 1, "1221", "1111")
)


def games(path, fields=FIELDS):
    (table,), notices = read_ztree([path], fields, None, ReadOptions())
    return table.rows, notices


def test_pairs_come_from_period_and_group(folder):
    rows, notices = games(folder.save("a.xls", OUTPUT), replace(FIELDS, treatment="arm"))
    own = rows.filter(person="260314_0930-2")
    assert own.select("partner", "match", "round", "move", "partner_move", "treatment").rows() == [
        ("260314_0930-1", 1, 1, "D", "C", "20"),
        ("260314_0930-4", 1, 2, "D", "C", "20"),
        ("260314_0930-3", 2, 1, "C", "C", "30"),
    ]
    assert "1 blank, 1 with no partner's move" in notices[0]
    assert "4 decisions in practice periods" in notices[-1]


@pytest.mark.parametrize(("old", "new"), [("\r\n", "\r"), ("\t", ";"), ("\t\r\n", "\n")])
def test_saved_again(folder, old, new):
    expected, _ = games(folder.save("a.xls", OUTPUT))
    assert games(folder.save("b.xls", OUTPUT.replace(old, new)))[0].equals(expected)


def test_one_treatment(folder):
    rows, _ = games(folder.save("a.xls", OUTPUT), replace(FIELDS, apps=["3"], defect="0"))
    assert rows["move"].to_list() == ["C"] * 4


def test_refusals(folder):
    path = folder.save("a.xls", OUTPUT)
    assert "ingest-ztree" in refusal(path)
    with pytest.raises(InputError, match="Did you mean 'choice'"):
        games(path, replace(FIELDS, decision="Choise"))
    with pytest.raises(InputError, match=r"a\.xls: line 2: expected 3 values"):
        games(folder.save("a.xls", QUIZ.removesuffix("\t1\n")))


def test_subjects_of_two_sessions_are_different_people(folder, study):
    paths = [folder.save(f"{s}.xls", period(1, 1, "1122", "1000", s)) for s in ("mon", "tue")]
    study.ingest_ztree(*paths, decision="Choice", cooperate=1, payoffs=(3, 0, 5, 1))
    data = study.dataset()
    assert (len(data), data.games["temptation"].to_list()) == (8, [5] * 8)
