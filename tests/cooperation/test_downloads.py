"""Cumulative oTree downloads count each game once."""

import polars as pl
import pytest

from coterie.core.errors import InputError
from coterie.files import ReadOptions
from coterie.files.otree import Fields, read_otree

HEADER = (
    "participant.code,player.choice,group.id_in_subsession,subsession.round_number,session.code"
)
MONDAY = ["a,1,1,1,s1", "b,0,1,1,s1", "a,1,1,2,s1", "b,,1,2,s1"]
FRIDAY = [*MONDAY[:3], "b,1,1,2,s1", "c,0,1,1,s2", "d,0,1,1,s2"]
ALL_GAMES = ["a1CD", "a2CC", "b1DC", "b2CC", "c1DD", "d1DD"]


@pytest.fixture
def download(tmp_path):
    def write(name, lines):
        (tmp_path / name).write_text("\n".join([HEADER, *lines]))
        return tmp_path / name

    return write


def games(tables):
    rows = pl.concat(table.rows for table in tables if table.kind == "games")
    words = pl.concat_str("person", pl.col("time").cast(pl.Int64), "move", "partner_move")
    return sorted(rows.select(words).to_series())


def read(*paths):
    return games(read_otree(paths, Fields("choice", "1"), None, ReadOptions())[0])


@pytest.mark.parametrize(
    "names", [("pd_2026-03-02.csv", "pd_2026-03-06.csv"), ("monday.csv", "friday.csv")]
)
def test_two_downloads_give_the_games_of_the_later(download, names):
    monday, friday = download(names[0], MONDAY), download(names[1], FRIDAY)
    assert read(monday, friday) == read(friday, monday) == read(friday) == ALL_GAMES


def test_the_later_download_of_an_app_corrects_a_default(download):
    unplayed = download("pd_2026-03-02.csv", [*MONDAY[:3], "b,0,1,2,s1"])
    assert read(unplayed, download("pd_2026-03-06.csv", FRIDAY)) == ALL_GAMES


def test_successive_apps_with_the_same_moves_are_no_downloads(download):
    apps = [download(f"{app}_2026-03-02.csv", MONDAY[:2]) for app in ("first", "second")]
    assert read(*apps) == ["a1CD", "a2CD", "b1DC", "b2DC"]


def test_downloads_count_once_across_commands(study, download):
    monday, friday = download("monday.csv", MONDAY), download("friday.csv", FRIDAY)
    fields = {"decision": "choice", "cooperate": 1}
    study.ingest_otree(monday, **fields)
    for paths in [friday], [friday], [monday]:
        study.ingest_otree(*paths, **fields)
        assert games(study.inputs()[0]) == ALL_GAMES
    study.ingest_otree(monday, friday, replace=True, **fields)
    assert games(study.inputs()[0]) == ALL_GAMES
    corrected = download("corrected.csv", ["a,0,1,1,s1", *FRIDAY[1:]])
    with pytest.raises(InputError, match="--instead-of"):
        study.ingest_otree(corrected, **fields)
    study.ingest_otree(corrected, instead_of=[monday, friday], **fields)
    assert games(study.inputs()[0]) == ["a1DD", "a2CC", "b1DD", *ALL_GAMES[3:]]
