from datetime import UTC, datetime

import pytest


def choices(*times):
    return "person,option,time\n" + "".join(f'a,x,"{time}"\n' for time in times)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "written",
    [
        *("2026-03-14", "2026/3/14", "14/03/2026", "3/14/2026", "14.03.2026", "14.3.26", "3/14/26"),
        *("14 Mar 2026", "14-Mar-26", "March 14, 2026", "Saturday, 14th of March 2026"),
    ],
)
def test_dates(folder, written):
    assert folder.rows("choices.csv", choices(written))[0][2] == utc(2026, 3, 14)


@pytest.mark.parametrize(
    "written",
    [
        *("2026-03-14T13:05:00", "2026-03-14 13:05:00.000Z", "2026-03-14T15:35:00+02:30"),
        *("3/14/2026 1:05 PM", "14.03.2026, 13:05", "2026/03/14 8:05:00 am GMT-5"),
    ],
)
def test_times(folder, written):
    assert folder.rows("choices.csv", choices(written))[0][2] == utc(2026, 3, 14, 13, 5)


def test_day_and_month_are_never_guessed(folder):
    message = folder.refusal("choices.csv", choices("01/01/2026", "01/02/2026"))
    assert "line 3" in message
    assert "2026-02-01 (--date-order dmy) or 2026-01-02 (--date-order mdy)" in message
    assert folder.rows("choices.csv", choices("01/02/2026"), date_order="mdy")[0][2] == utc(
        2026, 1, 2
    )
    assert folder.rows("choices.csv", choices("01/02/2026", "13/02/2026"))[0][2] == utc(2026, 2, 1)


@pytest.mark.parametrize("wrong", ["2026-02-30", "2026-02-03 25:00", "17", "soon"])
def test_a_cell_that_is_no_date_among_dates(folder, wrong):
    content = choices("2026-02-01", "2026-02-02", wrong)
    assert "line 4: time should be a date" in folder.refusal("choices.csv", content)


def test_a_thousands_mark_is_never_guessed(folder):
    for content in ('source,target,weight\na,b,"1,250"\n', "source;target;weight\na;b;1.250\n"):
        assert "--decimal" in folder.refusal("ties.csv", content)
        assert {folder.rows("ties.csv", content, decimal=m)[0][3] for m in ".,"} == {1.25, 1250}


def test_two_decimal_marks_in_one_file(folder):
    content = "source;target;weight\na;b;1,5\na;b;2,5\na;b;3.5\n"
    assert "line 4: weight" in folder.refusal("ties.csv", content)


def test_games(folder):
    content = (
        "Person,Move,Partner Move,round,sucker,temptation\n"
        "a,Cooperate,d,2.0,−0.5,NA\n"
        "a,DEFECT,C,3,(1.5),5\n"
    )
    assert folder.rows("x.csv", content) == [
        ("a", "C", "D", 2, -0.5, None),
        ("a", "D", "C", 3, -1.5, 5),
    ]
    message = folder.refusal("x.csv", content + "a,maybe,C,1.5,inf,\n")
    assert all(f"line 4: {column} should be" in message for column in ("Move", "round", "sucker"))


def test_rewards(folder):
    content = "person,option,reward\n" + "".join(
        f"a,x,{r}\n" for r in ["Yes", "FALSE", "1.0", "0", ""]
    )
    assert [row[2] for row in folder.rows("x.csv", content)] == [True, False, True, False, None]
    assert "line 7: reward" in folder.refusal("x.csv", content + "a,x,0.5\n")


def test_a_weight_of_na_is_no_certain_fact(folder):
    assert "line 2" in folder.refusal("beliefs.csv", "person,variable,value,weight\na,type,x,NA\n")


def test_numbers_among_features_follow_the_decimal_mark(folder):
    content = "person;height;pay;code;note\na;1,75;52.000;007;1,2 or 3\nb;NA;1.800,5;010;\n"
    assert folder.rows("people.csv", content) == [
        ("a", "1.75", "52000", "007", "1,2 or 3"),
        ("b", "NA", "1800.5", "010", None),
    ]
    content = "person;feature;value\na;height;1,75\na;seat;1,75\nb;seat;aisle\nc;seat;window\n"
    assert [row[2] for row in folder.rows("features.csv", content)][:2] == ["1.75", "1,75"]


def test_ticked_boxes_are_no_decimal_commas(folder):
    content = 'person,pets\na,"1,3"\nb,2\n'
    assert folder.rows("people.csv", content) == [("a", "1,3"), ("b", "2")]
    assert "--decimal" in folder.read("people.csv", content).notices[0]
    assert folder.rows("people.csv", content, decimal=",") == [("a", "1.3"), ("b", "2")]
