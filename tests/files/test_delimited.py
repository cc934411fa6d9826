import csv
import gzip
import io

import pytest
from files.advice import advised, refusal
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coterie import files
from coterie.core import limits
from coterie.core.errors import LimitError
from coterie.files import text

CLEAN = "person,variable,value,weight\n007,type,x,1.5\nZoë Roy,type,y,1250\nNA,type,x,\n"
ROWS = [("007", "type", "x", 1.5), ("Zoë Roy", "type", "y", 1250), ("NA", "type", "x", None)]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "clean": CLEAN,
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip("\n"),
    "empty rows": CLEAN.replace("\nNA", "\n\n   \n,,,\nNA") + ",,,\n\n",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1250", "1.250"),
    "thousands spaces": SEMICOLONS.replace("1250", "1\u00a0250,0"),
    "thousands commas": CLEAN.replace("1250", '"1,250"'),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"'),
    "semicolons with decimal points": CLEAN.replace(",", ";"),
    "separator line": "sep=;\n" + SEMICOLONS,
    "title": "Survey; spring, 2026,,,\n,,,\n" + CLEAN,
    "title that is a column's name": "Person\n" + CLEAN,
    "group names above the header": "Who,What,,\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , ").replace("Zoë Roy ,", ' "Zoë Roy",'),
    "letter case": CLEAN.replace("person,variable", "PERSON,Variable").replace(
        "NA,type", "NA,TYPE"
    ),
    "separator after each row": CLEAN.replace("\n", ",\n"),
    "header twice": CLEAN.replace("NA,", "person,variable,value,weight\nNA,"),
    "totals": CLEAN + "Total,,,1251.5\n",
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "separate accents and a no-break space": CLEAN.replace("ë ", "e\u0308\u00a0"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_rows(folder, form):
    assert folder.rows("beliefs.csv", FORMS[form]) == ROWS


def test_gzip(folder):
    packed = gzip.compress(CLEAN.replace(",", "\t").encode())
    assert folder.rows("BELIEFS.TSV.GZ", packed) == ROWS
    assert "beliefs.csv.gz: it cannot be read" in folder.refusal("beliefs.csv.gz", packed[:-12])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_never_guessed(folder, encoding):
    assert "--encoding" in folder.refusal("beliefs.csv", CLEAN.encode(encoding))
    assert folder.rows("beliefs.csv", CLEAN.encode(encoding), encoding=encoding) == ROWS


def test_all_bad_rows_of_all_files_are_reported_with_their_lines(folder):
    folder.save("ties.csv", 'Title\n\nsource,target\n"a\nb",c\n\nd\ne,f,g\n"h"i,j\nk,\n')
    folder.save("beliefs.csv", CLEAN + "Kim,type,x,nan\nLu,type,x\nMo,type,x,-2\n")
    folder.save("games.csv", "")
    with pytest.raises(files.BadRowsError) as raised:
        files.read(folder.path, check=lambda t, _: [(2, "no such type")] * (t.kind == "beliefs"))
    assert raised.value.rows.select("file", "line").rows() == [
        *(("beliefs.csv", line) for line in (2, 5, 6, 7)),
        *(("ties.csv", line) for line in (7, 8, 9, 10)),
    ]
    assert "games.csv: it is empty" in str(raised.value)
    assert "beliefs.csv, line 7: weight should be a number, 0 or more, but is '-2'" in str(
        raised.value
    )


def test_a_long_report_still_names_every_line_and_obeys_no_escape_code(folder):
    message = folder.refusal("ties.csv", "source,target,weight\n" + "a,b,\x1b[2J\n" * 500)
    assert "500 rows cannot be used" in message
    assert "also lines 52-501" in message
    assert "\x1b" not in message


def test_a_cell_under_no_header_is_a_fault(folder):
    assert "line 2: '5' is under no header" in folder.refusal("ties.csv", "source,target,\na,b,5\n")


def test_somebody_may_be_called_total(folder):
    assert len(folder.rows("people.csv", "person,age\na,1\nb,2\nTotal,4\n")) == 3


def test_limits(folder, monkeypatch):
    monkeypatch.setattr(limits, "LONGEST_LINE", 100)
    with pytest.raises(LimitError, match="line longer"):
        folder.read("people.csv", "person\n" + "x" * 100)
    monkeypatch.setattr(limits, "LARGEST_UNPACKED_FILE", 1000)
    with pytest.raises(LimitError, match="limit for one file"):
        folder.read("people.csv.gz", gzip.compress(b"person\n" * 200))


@settings(
    max_examples=120,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    rows=st.lists(st.tuples(*[st.text('ab,"\n\r ', max_size=4)] * 2), max_size=8),
    block=st.integers(16, 60),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_blocks_of_any_size_agree_with_the_csv_module(folder, monkeypatch, rows, block, line_end):
    monkeypatch.setattr(text, "_BLOCK", block)
    written, expected = io.StringIO(), []
    written.write("person,x" + line_end)
    for row in rows:
        line = len(io.StringIO(written.getvalue(), newline="").readlines()) + 1
        csv.writer(one := io.StringIO()).writerow(row)
        written.write(one.getvalue().removesuffix("\r\n") + line_end)
        if any(cells := [cell.strip() or None for cell in row]):
            expected.append((line, *cells))
    assert files.read_cells(folder.save("a.csv", written.getvalue())).cells.rows() == expected


def test_the_advice_on_an_encoding_touches_only_its_file(folder):
    north = folder.save("north office/ties.csv", "source,target\nJosé,Ann\n".encode("cp1252"))
    south = folder.save("south/ties.csv", "source,target\nJosé,Bo\n")
    options = advised(refusal(north, south), "--encoding")
    tables = files.read(north, south, options=options).tables
    assert [table.rows["source"][0] for table in tables] == ["José", "José"]
    by_name = files.ReadOptions(encodings={"ties.csv": "cp1252"})
    assert files.read(north, options=by_name).tables[0].rows["source"][0] == "José"
    assert "'tie.csv', which is not being read" in refusal(north, encodings={"tie.csv": "cp1252"})
