"""A stored file is known by where it came from: nothing is lost, and nothing counts twice."""

import logging
import re
import shlex
import shutil
from pathlib import Path

import networkx as nx
import polars as pl
import pytest
import xlsxwriter
from store import released

import coterie
from coterie.core.errors import InputError
from coterie.store.ingested import Ingested

FORMATS = Path(__file__).parent / "formats"
ALIKE = {"types": {"names": ["x", "y"], "ties": {"tie": [[3, 1], [1, 3]]}}}


def ties(*pairs):
    return pl.DataFrame([tuple(pair) for pair in pairs], ["source", "target"], orient="row")


def save(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else content.write_csv())
    return path


def save_book(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            rows.write_excel(book, name)
    return path


def stored_ties(study):
    cypher = "MATCH (a:Person {study: $study})-[:TIE]->(b) RETURN a.id + b.id AS tie ORDER BY tie"
    return study.query(cypher)["tie"].to_list()


def actions(done):
    return done.select("file", "action").rows()


def refusal(study, *sources, **choices):
    before = study.files()
    with pytest.raises(InputError) as refused:
        study.ingest(*sources, **choices)
    assert study.files().equals(before)
    return str(refused.value)


def advised_in_place(message):
    """The words that the message puts after --instead-of."""
    return shlex.split(re.search(r"say (--instead-of .*)\. If the rows", message)[1])[1::2]


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO, "coterie")
    return caplog


@pytest.mark.parametrize("replace", [False, True])
def test_a_namesake_from_another_folder_is_a_new_file(study, tmp_path, replace):
    for place, pair in {"north": "ab", "south": "cd", "east": "ef"}.items():
        done = study.ingest(save(tmp_path / place / "ties.csv", ties(pair)), replace=replace)
        assert actions(done) == [("ties.csv", "added")]
    assert stored_ties(study) == ["ab", "cd", "ef"]


def test_a_renamed_file_counts_once(study, tmp_path):
    save(tmp_path / "beliefs.csv", "person,variable,value\na,type,x\n")
    old = save(tmp_path / "ties.csv", ties("ab"))
    study.ingest(tmp_path, settings=ALIKE)
    study.infer("types")
    new = old.rename(tmp_path / "ties-2026.csv")
    assert "say --replace" in refusal(study, tmp_path)
    done = study.ingest(tmp_path, replace=True)
    assert actions(done)[1:] == [("ties-2026.csv", "added"), ("ties.csv", "removed")]
    assert not study.result("types").run["stale"]
    save(new, ties("ab", "cd"))
    study.ingest(tmp_path, replace=True)
    assert stored_ties(study) == ["ab", "cd"]
    assert study.infer("types").marginal("b")[0] == pytest.approx(0.75)


def test_sheets_files_and_nominations_that_went_are_removed_and_listed(study, tmp_path, said):
    book = save_book(tmp_path / "book.xlsx", old=ties("ab"), kept=ties("bc"))
    survey = save(tmp_path / "people.csv", "person,age,friend1\nann,3,bob\nbob,4,ann\n")
    extra = save(tmp_path / "ties.csv", ties("xy"))
    study.ingest(tmp_path)
    extra.unlink()
    assert set(study.ingest(tmp_path)["action"]) == {"unchanged"}
    assert "until you say --replace: ties.csv" in said.text
    save_book(book, new=ties("ab"), kept=ties("bc"))
    save(survey, "person,age\nann,3\nbob,4\n")
    assert "--replace" in refusal(study, survey)
    done = study.ingest(tmp_path, replace=True)
    removed = done.filter(action="removed")["file"].sort().to_list()
    assert removed == ["book.xlsx (old)", "people.csv (ties)", "ties.csv"]
    assert stored_ties(study) == ["ab", "bc"]
    assert study.dataset().ids.to_list() == ["a", "ann", "b", "bob", "c"]


def test_replacing_one_file_leaves_its_neighbours_and_subfolders(study, tmp_path):
    first = save(tmp_path / "ties-1.csv", ties("ab"))
    second = save(tmp_path / "ties-2.csv", ties("cd"))
    study.ingest(tmp_path, save(tmp_path / "below" / "ties.csv", ties("ef")))
    second.unlink()
    study.ingest(save(first, ties("ba")), replace=True)
    assert stored_ties(study) == ["ba", "cd", "ef"]
    study.ingest(tmp_path, replace=True)
    assert stored_ties(study) == ["ba", "ef"]


def test_a_link_in_a_folder_belongs_to_that_folder(study, tmp_path):
    (folder := tmp_path / "study").mkdir()
    for month, pairs in {"may": ["ab"], "june": ["ab", "cd"]}.items():
        (folder / "ties.csv").unlink(missing_ok=True)
        (folder / "ties.csv").symlink_to(save(tmp_path / f"{month}.csv", ties(*pairs)))
        study.ingest(folder, replace=True)
        assert stored_ties(study) == pairs


@pytest.mark.parametrize("replace", [False, True])
def test_a_moved_folder_is_refused_with_advice_that_works(study, tmp_path, replace):
    old = save(tmp_path / "Zoë's data" / "ties.csv", ties("ab", "bc", "cd")).parent
    save(old / "people.csv", "person,age\na,3\n")
    study.ingest(old, save(tmp_path / "ties.csv", ties("yz")))
    new = old.rename(tmp_path / "moved")
    save(new / "ties.csv", ties("ab", "bc", "de").with_columns(weight=2))
    advice = advised_in_place(refusal(study, new, replace=replace))
    assert advice == [str(old)]
    done = study.ingest(new, instead_of=advice)
    assert actions(done) == [
        ("people.csv", "moved"),
        ("ties.csv", "added"),
        ("ties.csv", "removed"),
    ]
    assert stored_ties(study) == ["ab", "bc", "de", "yz"]
    assert set(study.ingest(new)["action"]) == {"unchanged"}


def test_the_advice_removes_nothing_but_what_is_repeated(study, tmp_path):
    save(tmp_path / "old" / "ties.csv", ties("ef"))
    study.ingest(save_book(tmp_path / "old" / "book.xlsx", one=ties("ab"), two=ties("cd")).parent)
    sheet = save(tmp_path / "one.csv", ties("ab", "ba"))
    study.ingest(sheet, instead_of=advised_in_place(refusal(study, sheet)))
    assert stored_ties(study) == ["ab", "ba", "cd", "ef"]


def test_another_file_with_equal_rows_is_asked_about_and_then_stored(study, tmp_path):
    monday = save(tmp_path / "choices-mon.csv", "person,option\nann,tea\n")
    study.ingest(monday)
    tuesday = Path(shutil.copy(monday, tmp_path / "choices-tue.csv"))
    assert re.search("copied.*say --append", refusal(study, tuesday))
    assert "with --append" in refusal(study, tmp_path, replace=True)
    assert actions(study.ingest(tuesday, append=True)) == [("choices-tue.csv", "added")]
    for choices in {}, {"append": True}, {"replace": True}:
        assert set(study.ingest(tmp_path, **choices)["action"]) == {"unchanged"}
    assert len(study.dataset().choices) == 2
    study.export_inputs(tmp_path / "again")
    study.drop()
    study.ingest(tmp_path / "again")
    assert len(study.dataset().choices) == 2


def test_a_large_file_is_sampled_for_repeats_and_none_is_missed(study, monkeypatch):
    def chain(first, count):
        return ties(*((f"p{n}", f"p{n + 1}") for n in range(first, first + count)))

    study.ingest(ties=chain(0, 2_000), name="monday")
    assert "may be the same file" in refusal(study, ties=chain(990, 2_000), name="tuesday")
    study.ingest(ties=chain(1_010, 2_000), name="tuesday")
    read, tables_of = [], Ingested.tables_of

    def noted(people, files, roster):
        read.append(len(roster))
        return tables_of(people, files, roster)

    monkeypatch.setattr(Ingested, "tables_of", noted)
    study.ingest(ties=chain(0, 2_000).select(source="target", target="source"), name="wednesday")
    study.ingest(ties=chain(8_000, 2_000), name="wednesday", append=True)
    assert len(read) == 2
    assert max(read) <= 400
    grown = study.ingest(ties=chain(8_000, 2_500), name="wednesday", append=True)
    assert grown.select("rows", "action").rows() == [(500, "appended")]
    study.ingest(ties=chain(5_000, 3), name="a few")
    assert "stored a few" in refusal(study, ties=chain(4_000, 2_000), name="thursday")


def test_copies_in_a_first_ingest_are_refused_and_near_copies_named(study, tmp_path, said):
    save(tmp_path / "ties.csv", ties("ab", "cd"))
    copy = save(tmp_path / "ties - Copy.csv", ties("ab", "cd"))
    with pytest.raises(InputError, match="has the same rows as"):
        study.ingest(tmp_path)
    study.ingest(save(copy, ties("ab", "cd", "ef")).parent)
    assert "ties.csv repeats 2 rows of ties - Copy.csv" in said.text


def test_another_survey_of_the_same_people_is_no_copy(study, tmp_path):
    study.ingest(save(tmp_path / "roster.csv", "person,name\na,Ann\nb,Bob\n"))
    study.ingest(save(tmp_path / "survey.csv", "person,name,q1,q2\na,Ann,1,2\nb,Bob,2,1\n"))
    assert len(study.files()) == 2


def test_appending_a_grown_file_adds_only_its_new_rows(study, tmp_path):
    path = tmp_path / "ties.csv"
    study.ingest(save(path, ties("ab", "cd")))
    for pairs in ["ab", "cd", "ab"], ["ab", "cd", "ab", "ef"], ["gh", "ab", "cd", "ab", "ef"]:
        done = study.ingest(save(path, ties(*pairs)), append=True)
        assert done.rows() == [("ties.csv", "ties", 1, "appended")]
        assert stored_ties(study) == sorted(pairs)
        assert actions(study.ingest(path)) == [("ties.csv", "unchanged")]
        assert study.files()["rows"].to_list() == [len(pairs)]


def test_appending_a_file_written_anew_adds_all_of_it(study, tmp_path):
    path = tmp_path / "ties.csv"
    study.ingest(save(path, ties("ab", "cd", "ef")))
    study.ingest(save(path, ties("ab", "gh", "ij")), append=True)
    study.ingest(save(path, ties("ab", "gh", "ij", "kl")), append=True)
    assert stored_ties(study) == ["ab", "ab", "cd", "ef", "gh", "ij", "kl"]
    edited = save(path, ties("ab", "gh", "ij", "kk", "mn"))
    assert "3 of its 4 stored rows" in refusal(study, edited, append=True)
    study.ingest(edited, replace=True)
    assert stored_ties(study) == ["ab", "gh", "ij", "mn"]


def test_a_frame_is_known_by_its_name_and_kind(study):
    study.ingest(pl.DataFrame({"person": ["a", "b"], "age": [3, 4]}))
    study.ingest(nx.Graph([("a", "b")]), name="friends")
    study.ingest(ties("cd"), replace=True)
    study.ingest(ties=ties("ef"), name="monday")
    assert "--append" in refusal(study, ties=ties("ef"), name="tuesday")
    study.ingest(ties=ties("ef"), name="tuesday", append=True)
    done = study.ingest(ties=ties("ba"), name="friends", replace=True)
    assert actions(done) == [("friends", "replaced"), ("friends (people)", "removed")]
    assert stored_ties(study) == ["ba", "cd", "ef", "ef"]
    assert len(study.dataset().features) == 2


def test_files_are_listed_and_removed(study, cli, tmp_path):
    north = save(tmp_path / "north" / "ties.csv", ties("ab"))
    south = save(tmp_path / "south" / "ties.csv", ties("bc", "cd"))
    study.ingest(north, south, choices=pl.DataFrame({"person": ["z"], "option": "tea"}))
    listing = pl.read_csv(cli("files").stdout.encode())
    assert listing.drop("ingested").rows() == [
        (1, "ties.csv", "ties", 1, str(north)),
        (2, "ties.csv", "ties", 2, str(south)),
        (3, "choices", "choices", 1, None),
    ]
    with pytest.raises(InputError, match=r"1 for .*north.*2 for .*south"):
        study.remove("ties.csv")
    with pytest.raises(InputError, match=r"no file 'choice'. Did you mean 'choices'"):
        study.remove(north, "choice")
    assert "removed" in cli("remove", "ties.csv", cwd=south.parent).stdout
    assert (stored_ties(study), south.exists()) == (["ab"], True)
    assert study.remove(3).rows() == [("choices", "choices", 1, "removed")]
    assert study.dataset().ids.to_list() == ["a", "b"]
    study.remove(north.parent)
    assert study.files().is_empty()


@pytest.fixture
def first_release(study, tmp_path):
    """A study that 0.1.0 stored from a folder which is gone, and its files in a new one."""
    kept = released.restore(study, FORMATS / "1" / "fitted-ties.json.xz")
    released.write_files(kept["files"], tmp_path)
    return tmp_path


@pytest.mark.parametrize("seen_first", [False, True])
def test_a_file_of_the_first_release_is_replaced_from_a_new_folder(
    study, first_release, seen_first
):
    path, count = first_release / "ties.csv", len(study.dataset().ties)
    if seen_first:
        assert set(study.ingest(first_release)["action"]) == {"unchanged"}
    save(path, pl.read_csv(path).head(-5))
    assert "has changed" in refusal(study, first_release)
    done = study.ingest(first_release, replace=True)
    assert actions(done) == [("people.csv", "unchanged"), ("ties.csv", "replaced")]
    assert len(study.dataset().ties) == count - 5
    assert {Path(path).parent for path in study.files()["path"]} == {first_release}


def test_only_a_name_in_common_with_a_file_of_the_first_release_is_asked_about(
    study, first_release
):
    path = save(first_release / "ties.csv", ties("ab"))
    study.ingest(path, instead_of=advised_in_place(refusal(study, path, replace=True)))
    assert stored_ties(study) == ["ab"]


def test_one_file_never_replaces_two_of_the_first_release(study, tmp_path):
    waves = [save(tmp_path / last / "ties.csv", ties("ab", "bc", last)) for last in ("cd", "de")]
    study.ingest(*waves)
    study.query("MATCH (f:File {study: $study}) REMOVE f.filled, f.folder", write=True)
    for wave in waves:
        wave.unlink()
    third = save(tmp_path / "ties.csv", ties("ab", "bc", "ef"))
    assert "--instead-of" in refusal(study, third, replace=True)


GAMES = "person,move,partner_move,time\n"


@pytest.mark.parametrize("time", ["46063", "1770681600000"])
def test_games_that_keep_time_in_different_ways_are_refused(study, tmp_path, time):
    dated = save(tmp_path / "games-1.csv", f"{GAMES}ann,C,C,2026-02-09\n")
    other = save(tmp_path / "games-2.csv", f"{GAMES}ann,D,D,{time}\n")
    with pytest.raises(InputError, match=r"'ann' has games in games-1.csv, which has dates"):
        coterie.infer("cooperation", tmp_path)
    study.ingest(dated)
    assert "order is unknown" in refusal(study, other)
    study.ingest(save(other, f"{GAMES}bob,D,D,{time}\n"))
    study.ingest(save(other, f"{GAMES}ann,D,D,2026-02-10\n"), replace=True)
    assert study.dataset().games["time"].diff()[1] == 86400


def test_games_without_times_may_only_follow_those_with_times(study, tmp_path):
    dated = save(tmp_path / "games-1.csv", f"{GAMES}ann,C,C,2026-02-09\n")
    undated = save(tmp_path / "games-2.csv", f"{GAMES}ann,D,D,\n")
    study.ingest(undated)
    assert "order is unknown" in refusal(study, dated)
    study.ingest(dated, undated, replace=True)
    assert study.dataset().games["move"].to_list() == ["C", "D"]


@pytest.mark.parametrize(("first", "second"), [("ann", "Ann"), ("7", "7.0"), ("007", "7")])
def test_near_misses_are_named_across_ingests(study, said, first, second):
    study.ingest(ties=ties((first, "bob")))
    study.ingest(beliefs=pl.DataFrame({"person": [second], "variable": "type", "value": "x"}))
    assert "different people: {!r} and {!r}".format(*sorted([first, second])) in said.text


def test_options_that_nearly_miss_are_named_across_ingests(study, said):
    for name, option in {"mon": "tea", "tue": "Tea"}.items():
        study.ingest(choices=pl.DataFrame({"person": ["ann"], "option": option}), name=name)
    assert "different options: 'Tea' and 'tea'" in said.text


def test_near_misses_are_named_at_any_size():
    many = pl.select(source=pl.format("p{}", pl.int_range(100_001)), target=pl.lit("ann"))
    known = pl.DataFrame({"person": ["Ann", "1.23457E+15"], "variable": "type", "value": "x"})
    alike, rounded = coterie.files.read(ties=many, beliefs=known).notices
    assert "'Ann' and 'ann'" in alike
    assert "several people: '1.23457E+15'" in rounded


def test_no_output_overwrites_an_input(study, cli, tmp_path):
    people = save(tmp_path / "people.csv", "person,age\na,3\nb,4\n")
    settings = save(tmp_path / "model.toml", '[types]\nnames = ["x", "y"]\n')
    paper = save(tmp_path / "paper.pdf", "%PDF")
    study.ingest(tmp_path)
    study.infer("types")
    before = {path: path.read_bytes() for path in (people, settings, paper)}
    for command in ["report"], ["export", "types"], ["studies", "--format", "csv"]:
        refused = cli(*command, "-o", "people.csv", cwd=tmp_path, status=1)
        assert "is an input of the study" in refused.stderr
    (link := tmp_path / "link.html").symlink_to(people)
    for write, path in (study.report, link), (study.export_graph, settings):
        with pytest.raises(InputError, match="is an input of the study"):
            write(path)
    with pytest.raises(InputError, match="may be an input"):
        coterie.db.dump(people, replace=True)
    for path in paper, tmp_path / "new.pdf":
        with pytest.raises(InputError, match=r"\.html"):
            study.report(path)
    assert before == {path: path.read_bytes() for path in before}
    assert study.report(study.report(tmp_path / "report.HTML")).stat().st_size
