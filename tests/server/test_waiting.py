"""Many writers at once all finish, and nobody waits without end."""

import signal
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from coterie.core.errors import DatabaseError
from coterie.server import process
from coterie.server.home import Home
from coterie.store.database import Database, database_at
from coterie.store.writer import locked

THREADS = 120  # More than the 100 connections of a usual pool.
HEEDING_CTRL_C = (
    "import os, signal, sys; signal.signal(signal.SIGINT, signal.SIG_DFL);"
    "os.execv(sys.argv[1], sys.argv[1:])"
)


@pytest.fixture
def people(study):
    ids = [f"p{number}" for number in range(THREADS)]
    study.ingest(people=pl.DataFrame({"person": ids}), settings={"types": {"names": ["x", "y"]}})
    return ids


def test_many_threads_label_one_study(study, people):
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda person: study.label(person, "x"), people))
    assert len(study.dataset().beliefs) == THREADS


def test_many_studies_are_locked_at_once(connection):
    database, everyone = Database(connection), threading.Barrier(THREADS, timeout=120)

    def read_while_locked(number):
        with locked(database, uuid.uuid4().hex):
            everyone.wait()
            return database.read("RETURN $number", number=number)[0][0]

    with ThreadPoolExecutor(THREADS) as pool:
        assert list(pool.map(read_while_locked, range(THREADS))) == list(range(THREADS))


@pytest.mark.parametrize("holder", [database_at, Database], ids=["this pool", "another"])
def test_the_wait_for_a_study_ends_and_leaves_it_free(
    study, people, connection, monkeypatch, holder
):
    with locked(holder(connection), study.name), monkeypatch.context() as patch:
        patch.setenv("COTERIE_WAIT", "1")
        with pytest.raises(DatabaseError, match=r"has held the study.*COTERIE_WAIT"):
            study.label("p0", "x")
    study.label("p0", "y")


def test_ctrl_c_ends_the_wait_for_a_study(study, people, cli):
    with study._store().writing():
        waiting = cli.through(sys.executable, "-c", HEEDING_CTRL_C).spawn("label", "p0", "x")
        assert "Waiting for another command" in waiting.stderr.readline()
        waiting.send_signal(signal.SIGINT)
        assert waiting.communicate(timeout=30)[1].strip() == "Aborted!"


def test_a_write_behind_someone_elses_lock_ends(study, people, connection, monkeypatch):
    database = database_at(connection)
    touch = "MATCH (s:Study {study: $study}) SET s.touched = true", {"study": study.name}
    with (
        database.session(write=True) as session,
        session.begin_transaction() as other,
        monkeypatch.context() as patch,
    ):
        other.run(*touch).consume()
        patch.setenv("COTERIE_WAIT", "1")
        with pytest.raises(DatabaseError, match="may hold its locks"):
            database.write(touch)


def test_the_waits_for_the_local_server_end(tmp_path, monkeypatch):
    monkeypatch.setenv("COTERIE_WAIT", "1")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stuck:
        with pytest.raises(DatabaseError, match="has not started in 1 s"):
            list(process.while_alive(stuck.pid, "started"))
        stuck.communicate(b"\n")
    home = Home(tmp_path)
    with home.locked(), pytest.raises(DatabaseError, match="still using"), home.locked():
        pass
