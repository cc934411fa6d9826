import pytest

from coterie import files
from coterie.core.errors import InputError

QUALTRICS = """\
StartDate,Status,IPAddress,Duration (in seconds),ResponseId,RecipientEmail,LocationLatitude,Q1,Q2_1
Start Date,Response Type,IP Address,Duration (in seconds),Response ID,Recipient Email,Lat,"Hats,
or caps?",Whom do you ask?
"{""ImportId"":""startDate""}",{},{},{},"{""ImportId"":""_recordId""}",{},{},{},{}
2026-03-01 10:00:00,Survey Preview,,12,R_0,,52.1,hat,
2026-03-02 10:00:00,IP Address,192.0.2.1,340,R_1,ann@example.org,52.2,cap,bo@example.org
2026-03-02 11:00:00,IP Address,192.0.2.2,280,R_2,bo@example.org,52.3,,
"""
CLASS = """\
id,name,friend1,friend2
s1,Ann Lee,{},{}
s2,Bo,{},
s3,Cy,{},{}
s4,Cy,,
"""


def ties(inputs):
    (table,) = [table for table in inputs.tables if table.kind == "ties"]
    return table.rows.select("source", "target", "kind").rows()


def test_qualtrics_keeps_only_respondents_and_answers(folder):
    (people,) = folder.read("export.csv", QUALTRICS).tables
    assert people.rows.columns == ["line", "person", "Q1", "Q2_1"]
    assert people.rows.rows() == [(6, "R_1", "cap", "bo@example.org"), (7, "R_2", None, None)]


def test_nominations_may_refer_to_metadata_which_is_still_not_stored(folder):
    inputs = folder.read(
        "export.csv", QUALTRICS, nominations=["advice=q2_*"], match_by="RecipientEmail"
    )
    assert ties(inputs) == [("R_1", "R_2", "advice")]
    assert inputs.tables[0].other_columns == ["Q1"]


def test_nominations_by_id_never_make_a_person(folder):
    inputs = folder.read("class.csv", CLASS.format("s2", "s9", "s1", "s3", "S1"))
    assert ties(inputs) == [("s1", "s2", "friend"), ("s2", "s1", "friend"), ("s3", "s1", "friend")]
    assert inputs.tables[0].other_columns == ["name"]
    assert inputs.notices[1:] == [
        "class.csv, line 2: friend2 's9' matches nobody.",
        "class.csv, line 4: friend1 's3' is the respondent.",
    ]
    assert inputs.understood["understood_as"][-1] == "ties of the kind friend"


def test_nominations_by_name(folder):
    inputs = folder.read("class.csv", CLASS.format("bo", "Cy", "ann  lee", "Ann Lee; Bo", "Bo"))
    assert [tie[:2] for tie in ties(inputs)] == [
        ("s1", "s2"),
        ("s2", "s1"),
        ("s3", "s1"),
        ("s3", "s2"),
    ]
    assert inputs.notices[1:] == ["class.csv, line 2: friend2 'Cy' matches 2 people."]


def test_nominations_may_name_people_in_a_roster(folder):
    folder.save("roster.csv", "person,badge\n1,red\n2,blue\n")
    folder.save("answers.csv", "person,pick\n1,blue\n")
    options = files.ReadOptions(nominations=["pick"], match_by="badge")
    assert ties(files.read(folder.path, options=options)) == [("1", "2", "pick")]
    with pytest.raises(InputError, match="Did you mean 'badge'"):
        files.read(folder.path, options=files.ReadOptions(nominations=["pick"], match_by="bagde"))
    with pytest.raises(InputError, match="--nominations names 'pik'"):
        files.read(folder.path, options=files.ReadOptions(nominations=["pik"]))


def test_a_rating_scale_about_friends_is_no_nomination(folder):
    header = "person,friend1,friend2\n"
    scale = header + "".join(f"{i},{1 + i % 5},{1 + i % 3}\n" for i in range(1, 31))
    assert [table.kind for table in folder.read("people.csv", scale).tables] == ["people"]
    ring = header + "".join(f"{i},{(i + 1) % 30},{(i + 2) % 30}.0\n" for i in range(30))
    assert len(ties(folder.read("people.csv", ring))) == 60
    assert len(folder.read("people.csv", ring, nominations=()).tables) == 1
