"""Start, stop, dump and load, through the real command.

A start is slow, so each test leaves the server as the next one needs it; any may also run alone.
"""

import os
import re
import time

import neo4j
import psutil
import pytest

from coterie import db
from coterie.core.job import silent
from coterie.server import local, process
from coterie.server.home import Home, Launch, Ports

EVERYTHING = [
    "MATCH (n) RETURN labels(n), properties(n)",
    "MATCH (a)-[r]->(b) RETURN properties(a), type(r), properties(r), properties(b)",
    "SHOW INDEXES YIELD name, labelsOrTypes, properties, owningConstraint",
]
MODEL = '[types]\nnames = ["x", "y"]\n[types.ties]\ntie = [[2, 1], [1, 2]]\n'


@pytest.fixture(scope="module")
def coterie(bare_cli, private_home):
    return bare_cli.through(COTERIE_HOME=private_home.path.parent, COTERIE_DB_MEMORY=3)


@pytest.fixture
def empty(bare_cli, tmp_path):
    """The command, in a home that has never been used."""
    return bare_cli.through(COTERIE_HOME=tmp_path / "home")


def ask(home, *queries):
    connection = local.start(home, silent)
    auth = (connection.username, connection.password)
    with neo4j.GraphDatabase.driver(connection.uri, auth=auth) as driver:
        answers = [driver.execute_query(query).records for query in queries]
    return [sorted(map(canonical, records)) for records in answers]


def canonical(record):
    return repr([sorted(value.items()) if isinstance(value, dict) else value for value in record])


def servers(home):
    return [pid for pid in psutil.pids() if process.serves(pid, home)]


def test_two_commands_at_once_start_one_server_beside_another(coterie, private_home, connection):
    coterie("db", "stop")
    # Where the home has been used, this also checks that a lost password is made anew.
    private_home.password_file.unlink(missing_ok=True)
    both = [coterie.spawn("db", "start") for _ in range(2)]
    listed = set()
    while any(child.poll() is None for child in both):
        listed.update(repr(each.info) for each in psutil.process_iter(["cmdline"]))
        time.sleep(0.2)
    (first, first_notices), (second, second_notices) = (child.communicate() for child in both)

    assert [child.returncode for child in both] == [0, 0]
    assert first == second == coterie("db", "status").stdout
    assert (first_notices + second_notices).count("Started the local Neo4j") == 1
    assert "`coterie db stop`" in first_notices + second_notices
    assert [f"Process  {pid}" in first for pid in servers(private_home)] == [True]
    assert re.search(r"bolt://\S+", first)[0] != connection.uri
    assert ask(private_home, "RETURN 1") == [["[1]"]]
    password = coterie("db", "password").stdout.strip()
    assert any("set-initial-password" in line for line in listed)
    assert password not in repr([listed, first, first_notices, second_notices])


@pytest.fixture(scope="module")
def dumped(coterie, private_home, tmp_path_factory):
    """A dump taken after a crash, with what the database held."""
    folder = tmp_path_factory.mktemp("dumped")
    (folder / "ties.csv").write_text("source,target\nAda,Bo\nBo,Cy\n")
    (folder / "beliefs.csv").write_text("person,variable,value\nAda,type,x\n")
    (folder / "model.toml").write_text(MODEL)
    coterie("ingest", folder, "--study", "kept")
    coterie("infer", "types", "--study", "kept")
    held = ask(private_home, *EVERYTHING)
    assert all(held)
    psutil.Process(pid := local.running(private_home).pid).kill()
    while process.alive(pid):
        time.sleep(0.01)
    coterie("db", "dump", "all studies.dump", cwd=folder)
    return folder / "all studies.dump", held


def test_a_dump_is_private_and_overwrites_nothing(coterie, dumped):
    file, _ = dumped
    before = file.read_bytes()
    assert "--replace" in coterie("db", "dump", file, status=1).stderr
    assert file.read_bytes() == before
    assert not list(file.parent.glob(".*"))
    assert os.name != "posix" or file.stat().st_mode & 0o777 == 0o600


def test_a_start_whose_command_was_killed_is_taken_over(coterie, private_home):
    coterie("db", "stop")
    assert "is stopped" in coterie("db", "status").stdout
    with coterie.spawn("db", "start") as starter:
        while not servers(private_home):
            assert starter.poll() is None
            time.sleep(0.05)
        starter.kill()
    (orphan,) = servers(private_home)
    assert "`coterie db stop`" in coterie("db", "start").stderr
    assert servers(private_home) == [orphan] == [local.running(private_home).pid]


@pytest.mark.parametrize("damage", ["cut short", "one bit changed"])
def test_a_damaged_dump_harms_nothing(coterie, private_home, dumped, tmp_path, damage):
    content = bytearray(dumped[0].read_bytes())
    if damage == "cut short":
        del content[-100:]
    else:
        content[len(content) // 2] ^= 1
    (tmp_path / "damaged.dump").write_bytes(content)
    before, launch = ask(private_home, *EVERYTHING), local.running(private_home)

    refusal = coterie("db", "load", tmp_path / "damaged.dump", "--replace", status=1).stderr
    assert "nothing was changed" in refusal
    assert local.running(private_home) == launch
    assert ask(private_home, *EVERYTHING) == before


def test_load_restores_everything_but_only_when_told_to(coterie, private_home, dumped):
    file, held = dumped
    ask(private_home, "MATCH (p:Person {id: 'Bo'}) DETACH DELETE p CREATE (:Later)")
    changed, password = ask(private_home, *EVERYTHING), private_home.password()

    assert "--replace" in coterie("db", "load", file, status=1).stderr
    assert ask(private_home, *EVERYTHING) == changed != held

    coterie("db", "load", file, "--replace")
    assert local.running(private_home)
    assert ask(private_home, *EVERYTHING) == held
    assert private_home.password() == password
    assert "Bo,type,x,0.66666" in coterie("export", "types", "--study", "kept").stdout


@pytest.mark.parametrize("old_data_is_left", [True, False])
def test_an_interrupted_load_is_finished(tmp_path, old_data_is_left):
    home = Home(tmp_path)
    (home.loaded_data / "new").mkdir(parents=True)
    if old_data_is_left:
        (home.data / "old").mkdir(parents=True)
    assert home.has_database
    home.adopt_loaded_data()
    assert sorted(tmp_path.rglob("*")) == [home.data, home.data / "new"]


def test_a_dead_servers_pid_is_not_taken_for_the_server(monkeypatch, tmp_path):
    monkeypatch.setenv("COTERIE_HOME", str(tmp_path))
    home = Home.default()
    home.path.mkdir()
    home.write_launch(Launch(Ports(0, 0), os.getpid()))
    assert not db.status().running
    assert not db.stop()


def test_a_database_that_cannot_be_opened_is_reported(empty, tmp_path):
    home = Home(tmp_path.resolve() / "home/neo4j")
    (home.data / "databases/neo4j").mkdir(parents=True)
    (home.data / "databases/neo4j/neostore").write_bytes(b"damaged" * 2000)
    try:
        assert "cannot open its database" in empty("db", "start", status=1).stderr
        assert servers(home) == []
    finally:
        local.stop(home)


def test_an_unused_home_stays_untouched(empty, tmp_path):
    assert "is stopped" in empty("db", "status").stdout
    assert "not running" in empty("db", "stop").stderr
    assert "no local database" in empty("db", "dump", cwd=tmp_path, status=1).stderr
    assert "no file" in empty("db", "load", tmp_path / "absent.dump", status=1).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["dump"], ["load", "any.dump"], ["browser"]])
def test_another_server_is_never_mistaken_for_the_local_one(empty, command):
    refusal = empty("db", *command, NEO4J_URI="bolt://graph.example", status=1).stderr
    assert "NEO4J_URI names another server" in refusal
