"""Kills, locks and unusable servers, all on a real Neo4j."""

import signal
import socket
import subprocess
import sys
import threading

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import coterie
from coterie.core.errors import DatabaseError
from coterie.store import batches, journal
from coterie.store.database import Database
from coterie.store.writer import update

SETTINGS = {"cooperation": {"mind": "objective"}}

# Small batches make a small study take the path of a large one. The process dies at the first
# report of progress in the named stage, which follows that stage's first batch.
DYING = """
import os, signal, sys
import coterie
from coterie.store import batches, journal
from coterie.store.writer import update

batches.BATCH_ROWS, journal._SMALL_ROWS = 20, 0
name, stage, action, *paths = sys.argv[1:]

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

def progress(now, done):
    if now.startswith(stage) and done:
        die()

if stage == "staged":
    journal.update = lambda pending: die() if pending == "applying" else update(pending=pending)
study = coterie.Study(name, progress=progress)
if action == "ingest":
    study.ingest(*paths, replace=True)
elif action == "infer":
    study.infer("cooperation", mind="superrational")
elif action == "forget":
    study.forget(*paths)
else:
    study.drop()
"""


def games(path, seed):
    rng = np.random.default_rng(seed)
    moves = {column: rng.choice(["C", "D"], 200) for column in ("move", "partner_move")}
    people = [f"p{n}" for n in rng.integers(seed * 20, seed * 20 + 60, 200)]
    pl.DataFrame({"person": people, **moves}).write_csv(path / "games.csv")
    return path / "games.csv"


def clean(path, **settings):
    return coterie.infer("cooperation", path, settings=SETTINGS, **settings).cooperation


def die_during(study, stage, *action):
    done = subprocess.run([sys.executable, "-c", DYING, study.name, stage, *map(str, action)])
    assert done.returncode == -signal.SIGKILL


def raw(study, cypher):
    """As Browser would see it, with no command clearing up first."""
    return [tuple(row) for row in study._store().database.read(cypher, study=study.name)]


@pytest.fixture
def first(study, tmp_path):
    """The table of a finished run."""
    study.ingest(games(tmp_path, 0), settings=SETTINGS)
    return study.infer("cooperation").cooperation


@pytest.mark.parametrize("stage", ["Storing people", "Storing games"])
def test_a_killed_ingest_leaves_no_half_file(study, first, tmp_path, stage):
    before = study.dataset()
    die_during(study, stage, "ingest", games(tmp_path, 1))
    assert raw(study, "MATCH (s:Study {study: $study}) RETURN s.pending") == [("ingest",)]
    assert_frame_equal(study.export("cooperation"), first)
    assert_frame_equal(study.dataset().games, before.games)
    assert not study.result("cooperation").run["stale"]
    study.ingest(tmp_path / "games.csv", replace=True)
    assert_frame_equal(study.infer("cooperation").cooperation, clean(tmp_path / "games.csv"))


def test_a_replacement_killed_while_deleting_the_old_rows_is_finished(study, first, tmp_path):
    die_during(study, "Deleting", "ingest", games(tmp_path, 1))
    assert_frame_equal(study.infer("cooperation").cooperation, clean(tmp_path / "games.csv"))


def test_a_write_back_killed_before_its_decision_leaves_the_last_run(study, first):
    die_during(study, "staged", "infer")
    assert_frame_equal(study.export("cooperation"), first)
    assert study.runs()["status"].to_list() == ["finished", "unfinished"]
    assert raw(study, "MATCH (c:CoterieChunk {study: $study}) RETURN c") == []


def test_a_write_back_killed_after_its_first_batch_is_finished(study, first, tmp_path):
    die_during(study, "Writing results", "infer")
    current = "MATCH (r:Run {study: $study, current: true}) RETURN r.status"
    assert raw(study, current) == [("writing",)]
    assert_frame_equal(study.export("cooperation"), clean(tmp_path, mind="superrational"))
    assert raw(study, current) == [("finished",)]


def test_a_killed_drop_is_finished(study, first):
    die_during(study, "Deleting", "drop")
    with pytest.raises(coterie.CoterieError, match="no study"):
        study.export("cooperation")
    assert raw(study, "MATCH (n:Coterie {study: $study}) RETURN n") == []


@pytest.fixture
def no_writes(study, monkeypatch):
    """Has the server refuse every write, as it does for a reader's role or with a full disk."""
    session = Database.session
    with monkeypatch.context() as patch:
        yield lambda: patch.setattr(Database, "session", lambda it, write: session(it, write=False))


@pytest.mark.parametrize(
    ("stage", "action"), [("Storing games", "ingest"), ("staged", "infer"), ("Writing", "infer")]
)
def test_a_job_that_cannot_be_ended_blocks_no_reading(
    study, first, no_writes, tmp_path, stage, action
):
    before = study.dataset()
    die_during(study, stage, action, games(tmp_path, 1))
    no_writes()
    assert_frame_equal(study.dataset().games, before.games)
    if stage == "Writing":
        with pytest.raises(coterie.CoterieError, match="no run of cooperation"):
            study.export("cooperation")
    else:
        assert_frame_equal(study.export("cooperation"), first)
    assert raw(study, "MATCH (s:Study {study: $study}) RETURN s.pending") != [(None,)]


def test_a_forget_that_cannot_be_finished_hides_the_person(study, first, no_writes):
    person = first["person"][0]
    die_during(study, "Deleting", "forget", person)
    no_writes()
    assert person not in study.dataset().ids
    assert_frame_equal(study.export("cooperation"), first[1:])


def test_a_killed_server_loses_nothing(private_server, study, first, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 20)
    monkeypatch.setattr(journal, "_SMALL_ROWS", 0)

    def killing_in(stage):
        once = threading.Lock()

        def progress(now, done):
            if now.startswith(stage) and done and once.acquire(blocking=False):
                private_server.kill()

        return coterie.Study(study.name, progress=progress)

    with pytest.raises(DatabaseError, match="Cannot reach"):
        killing_in("Storing games").ingest(games(tmp_path, 1), replace=True)
    assert_frame_equal(study.export("cooperation"), first)
    study.ingest(tmp_path / "games.csv", replace=True)
    with pytest.raises(DatabaseError, match="Cannot reach"):
        killing_in("Writing results").infer("cooperation")
    assert_frame_equal(study.export("cooperation"), clean(tmp_path))


def test_a_second_writer_waits_and_other_studies_do_not(study, first, cli, tmp_path):
    other = coterie.Study(study.name + "-other")
    with study._store().writing():
        waiting = cli.spawn("infer", "cooperation")
        assert "Waiting for another command" in waiting.stderr.readline()
        other.ingest(tmp_path / "games.csv")
        assert other.drop()
        assert_frame_equal(study.export("cooperation"), first)
        assert len(study.runs()) == 1
    waiting.communicate(timeout=60)
    assert (waiting.returncode, len(study.runs())) == (0, 2)


def test_a_writer_that_lost_its_lock_writes_nothing(study, first):
    with study._store().writing() as ousted:
        pass
    with study._store().writing(), pytest.raises(DatabaseError, match="lost its lock"):
        ousted.commit(update(pending="drop"))
    assert_frame_equal(study.export("cooperation"), first)


def test_a_newer_format_is_refused(study, first, cli):
    database, setting = study._store().database, "MATCH (s:Study {study: $s}) SET s.format = $n"
    database.write((setting, {"s": study.name, "n": 99}))
    try:
        assert "Upgrade Coterie" in cli("export", "cooperation", status=1).stderr
    finally:
        database.write((setting, {"s": study.name, "n": 1}))


def test_a_wrong_password_is_named_but_never_shown(connection, study, cli, tmp_path):
    env = tmp_path / "server.env"
    env.write_text(f"NEO4J_URI={connection.uri}\nNEO4J_PASSWORD=hunter2-wrong\n")
    message = cli("studies", "--env-file", env, status=1).stderr
    assert "refused the login" in message and "hunter2" not in message
    env.write_text(f"NEO4J_URI={connection.uri}\nNEO4J_PASSWORD={connection.password}\n")
    cli("studies", "--env-file", env)


@pytest.mark.parametrize(
    ("login", "expected"), [("", "Cannot reach"), ("neo4j:hunter2@", "NEO4J_URI must look like")]
)
def test_an_unusable_address_gets_one_message(bare_cli, login, expected):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        uri = f"bolt://{login}127.0.0.1:{deaf.getsockname()[1]}"
        message = bare_cli("runs", status=1, NEO4J_URI=uri, NEO4J_PASSWORD="hunter2").stderr
    assert expected in message and "hunter2" not in message and len(message.splitlines()) == 1
