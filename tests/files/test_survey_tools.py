import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from files.advice import advised, refusal

from coterie import files

ANSWERS = [("7", "hat", "3"), ("8", "cap", "5")]
SECRETS = "192.0.2.1,ann@example.org"


def export(header, own, more=""):
    """Two respondents: the tool's own cells, then two answers."""
    rows = "".join(f"{own.format(person)},{a},{b}\n" for person, a, b in ANSWERS)
    return f"{header},Q1,Q2\n{more}{rows}"


OLDER = "V1,V2,V3,V4,V5,V6,V7,V8,V9,V10"
EXPORTS = {
    "KoBo": export(
        "start,end,deviceid,username,_id,_uuid,_submission_time,_status,__version__,_index",
        "1,2,d,ann,{0},u{0},3,submitted_via_web,v1,{0}",
    ),
    "REDCap": export(
        "study_no,redcap_survey_identifier,form_timestamp,form_complete", "{},ann@example.org,1,2"
    ),
    "REDCap with labels": export("Record ID,Event Name,Complete?,Complete?", "{},Intake,Yes,No"),
    "LimeSurvey": export(
        "id,submitdate,lastpage,startlanguage,seed,token,ipaddr,email,interviewtime,Q1Time",
        f"{{}},1,2,en,55,t,{SECRETS},9,4",
    ),
    "LimeSurvey with full headings": export(
        "Response ID,Date submitted,Last page,Start language,IP address", "{},1,2,en,192.0.2.1"
    ),
    "oTree": export(
        "participant.id_in_session,participant.code,participant._is_bot,session.code,"
        "survey.1.player.id_in_group",
        "1,{},0,s,1",
        more="1,9,1,s,1,hat,1\n",
    ),
    "Qualtrics": export(
        "StartDate,Status,IPAddress,RecipientEmail,ResponseId,RecordedDate,Q_StraightliningCount",
        f"1,0,{SECRETS},{{}},2,0",
        more="".join(f"1,{code},,,R_{code},2,0,hat,1\n" for code in (1, 2, 8, 9, 12, 17, 40)),
    ),
    "older Qualtrics": export(
        OLDER,
        "{},Default,Anonymous,,ann@example.org,192.0.2.1,0,1,2,1",
        more="ResponseID,ResponseSet,Name,ExternalDataReference,EmailAddress,IPAddress,Status,"
        "StartDate,EndDate,Finished,Hat or cap?,How many?\nR_9,Default,,,,,1,1,2,1,hat,1\n",
    ),
    "SurveyMonkey": export(
        "Respondent ID,Collector ID,IP Address,Email Address,First Name,Custom Data 1",
        f"{{}},4,{SECRETS},Ann,x",
        more=",,,,,,Response,Open-Ended Response\n",
    ),
    "Google Forms": export("Timestamp,Email Address,Participant", "1,ann@example.org,{}"),
    "Network Canvas": export(
        "nodeID,networkCanvasEgoUUID,networkCanvasUUID,layout_x,layout_y", "1,e,{},0.1,0.2"
    ),
    "write.csv": export('""', '"{}"'),
    "write.table": '"Q1" "Q2"\n"7" "hat" 3\n"8" "cap" 5\n',
    "write.table with tabs": "Q1\tQ2\n7\that\t3\n8\tcap\t5\n",
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_only_respondents_and_their_answers_are_kept(folder, tool):
    (table,) = folder.read("export.csv", EXPORTS[tool]).tables
    assert table.rows.columns == ["line", "person", "Q1", "Q2"]
    assert table.rows.drop("line").rows() == ANSWERS


def test_the_same_names_are_answers_where_no_tool_shows(folder):
    (table,) = folder.read("a.csv", "person,status,start,end,seed,progress\na,1,2,3,4,5\n").tables
    assert len(table.other_columns) == 5


def test_row_numbers_do_not_hide_a_column_of_ids(folder):
    path = folder.save("people.csv", ",customer,hat\n1,c7,red\n2,c9,red\n")
    options = advised(refusal(path), "--column person", COLUMN="customer")
    assert files.read(path, options=options).tables[0].people().sort().to_list() == ["c7", "c9"]


def test_a_cell_too_many_does_not_shift_the_columns(folder):
    assert "line 2: expected 2 cells" in folder.refusal("a.csv", "source,target\na,b,5\nb,c,6\n")


def test_surveymonkey_in_a_workbook(tmp_path):
    rows = [
        ["Respondent ID", "Collector ID", "Pets?", None, "Rate", None],
        [None, None, "Cat", "Dog", "Parks", "Buses"],
        [11, 4, "Cat", None, "Good", "Poor"],
        [12, 4, None, "Dog", "Poor", "Poor"],
    ]
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate(rows):
            sheet.write_row(place, 0, row)
    (table,) = files.read(tmp_path / "a.xlsx").tables
    assert table.other_columns == ["Pets? - Cat", "Pets? - Dog", "Rate - Parks", "Rate - Buses"]
    assert table.rows.row(0) == (3, "11", "1", "0", "Good", "Poor")


def test_repeated_names(folder):
    (table,) = folder.read("a.csv", "person,Other,other,person\na,x,y,a\n").tables
    assert table.rows.drop("line").to_dicts() == [{"person": "a", "Other": "x", "other (2)": "y"}]
    path = folder.save("b.csv", "from,to,weight,weight\na,b,1,2\n")
    for weight, advice in enumerate(refusal(path).split("for the first"), 1):
        options = advised(advice, "--column weight")
        assert files.read(path, options=options).tables[0].rows["weight"][0] == weight


def test_a_row_for_each_visit(folder):
    content = (
        "record_id,redcap_event_name,sex,mood,form_complete\n"
        "1,intake,f,low,2\n1,exit,,high,0\n2,intake,m,,2\n2,exit,m,low,2\n"
    )
    (table,) = folder.read("a.csv", content).tables
    assert table.other_columns == ["sex", "mood (intake)", "mood (exit)"]
    assert table.rows.rows() == [(2, "1", "f", "low", "high"), (4, "2", "m", None, "low")]
    assert folder.rows("a.csv", "person,a,b\nx,1,\nx,,2\n") == [("x", "1", "2")]


@pytest.mark.parametrize(
    ("header", "marks"),
    [
        ("Q1_1,Q1_2,Q1_3", "1,1,1"),
        ("Q1_1,Q1_2,Q1_3", "1,2,3"),
        ("Q1_1,Q1_2,Q1_3", "Cat,Dog,Fish"),
        ("Q1[a],Q1[b],Q1[c]", "Y,Y,Y"),
        ("cat,dog,fish", "x,X,x"),
        ("cat,dog,fish", "Cat,Dog,Fish"),
    ],
)
@pytest.mark.parametrize("blank", ["", "NA"])
def test_a_blank_tick_box_is_not_ticked(folder, header, marks, blank):
    ticks = [(1, 0, 0), (0, 1, 1), (0, 0, 0), (1, 1, 0), (0, 0, 1)]
    cells = [
        [m if t else blank for t, m in zip(row, marks.split(","), strict=True)] for row in ticks
    ]
    rows = "".join(f"p{n},{','.join(row)},{n}\n" for n, row in enumerate(cells))
    *answered, broke_off = folder.rows("a.csv", f"person,{header},age\n{rows}p9,,,,\n")
    assert [tuple(map(int, row[1:4])) for row in answered] == ticks
    assert broke_off == ("p9", None, None, None, None)


@pytest.mark.parametrize(
    "content",
    [
        "person,fraud,age\na,1,3\nb,,4\n",
        "person,Q1_1,Q1_2,Q1_3\na,yes,,no\nb,,yes,yes\n",
        "person,Q1_1,Q1_2\na,agree,\nb,,agree\n",
    ],
)
def test_other_blanks_stay_missing(folder, content):
    assert None in folder.rows("a.csv", content)[1]


def answers(folder, cells):
    rows = "".join(f'p{n},"{cell}"\n' for n, cell in enumerate(cells))
    return folder.read("a.csv", "person,Q\n" + rows).tables


@pytest.mark.parametrize("mark", [",", ", ", ";", "|"])
@pytest.mark.parametrize("options", [("1", "2", "4"), ("Cat", "Pets (dog, fish)", "Guinea pig")])
def test_several_answers_in_a_cell(folder, mark, options):
    a, b, c = options
    given = [[a, b, c], [b], [a, c], [b, c], [c], [a]]
    people, features = answers(folder, [mark.join(each) for each in given])
    assert people.other_columns == []
    assert features.rows.select("person", "feature", "value").rows() == [
        (f"p{n}", "Q", answer) for n, each in enumerate(given) for answer in each
    ]


def test_an_option_with_a_comma_stays_whole(folder):
    cells = ["Art, Film, TV", "Film, TV", "Film, TV, Golf", "Golf", "Art, Golf", "Art"]
    assert set(answers(folder, cells)[1].rows["value"]) == {"Art", "Film, TV", "Golf"}


@pytest.mark.parametrize(
    "cells",
    [
        ["Yes, often", "Yes, once", "No, never", "Yes"] * 2,
        ["Salem, OR", "Salem, MA", "Boston, MA"] * 2,
        ["a;b;c", "c;a;b", "b;c;a"],
        ["1,5", "2,5", "5,1", "2,1", "1"],
    ],
)
def test_other_commas_make_no_list(folder, cells):
    assert len(answers(folder, cells)) == 1


def test_one_code_without_a_label(tmp_path):
    frame = pd.DataFrame({"id": [1.0, 2.0, 3.0], "party": [1.0, 2.0, 7.0]})
    labels = {"party": {1: "red", 2: "blue"}}
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_value_labels=labels)
    assert files.read(tmp_path / "a.sav").tables[0].rows["party"].to_list() == ["red", "blue", "7"]


@pytest.mark.parametrize(
    ("name", "values", "drawn"),
    [
        ("weight", [0.4, 1.7, 0, 0.9], True),
        ("WTFINAL", [0.4, 1.7, 1, 0.9], True),
        ("weight", [61.5, 80, 72, 90], False),
        ("overweight", [0, 1, 1, 0], False),
        ("ratio", [0.4, 1.7, 1, 0.9], False),
    ],
)
def test_sampling_weights_are_no_evidence(folder, name, values, drawn):
    rows = "".join(f"p{n},{value}\n" for n, value in enumerate(values))
    said = folder.read("a.csv", f"person,{name}\n{rows}").understood["understood_as"][-1]
    assert (said == "kept, but no evidence: sampling weights") == drawn
