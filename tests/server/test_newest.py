"""Coterie on the newest Neo4j, with Cypher 25 as the default. Run it with `-m newest_neo4j`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from platformdirs import user_cache_path

import coterie
from coterie.server import config, java, launching, local
from coterie.server.home import Home, Launch, Ports
from coterie.store.saved import saved_queries

pytestmark = pytest.mark.newest_neo4j

VERSION = "2026.08.1"
OFF = [
    "dbms.usage_report.enabled",
    "client.allow_telemetry",
    "dbms.fleet_manager.enabled",
    "server.fleet_discovery.enabled",
    "server.http.enabled",
]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    from jgo.maven import MavenContext, Model

    maven = MavenContext(repo_cache=user_cache_path("coterie") / "newest-neo4j")
    neo4j = maven.project("org.neo4j", "neo4j").at_version(VERSION)
    needed, _ = Model(neo4j.pom(), maven).dependencies()
    running = [each.artifact for each in needed if each.scope in ("compile", "runtime")]
    folder = tmp_path_factory.mktemp("library")
    for artifact in [neo4j.artifact(), *running]:
        (folder / f"{artifact.groupId}-{artifact.filename}").symlink_to(artifact.resolve())
    return folder


@pytest.fixture(scope="module")
def newest(library, tmp_path_factory):
    """The folder to give as COTERIE_HOME, whose server is the newest one."""
    home, ports = Home(tmp_path_factory.mktemp("newest") / "neo4j"), config.free_ports(Ports(0, 0))
    home.conf.mkdir(parents=True)
    settings = [
        "db.query.default_language=CYPHER_25",
        "server.default_listen_address=127.0.0.1",
        f"server.bolt.listen_address=127.0.0.1:{ports.bolt}",
        *(f"{name}=false" for name in OFF),
    ]
    (home.conf / "neo4j.conf").write_text("\n".join(settings))
    launching._set_password(home, library)
    pid = java.spawn_server(home, library, config.Memory(2048, 0), "Neo4jCommunity")
    try:
        assert launching._comes_up(home, pid), home.log.read_text()
        home.write_launch(Launch(ports, pid))
        yield home.path.parent
    finally:
        local.stop(home)


@pytest.mark.parametrize("name", ["socionics", "several-groups", "prisoners"])
def test_a_demo_and_its_saved_queries(newest, name, monkeypatch):
    monkeypatch.setenv("COTERIE_HOME", str(newest))
    study = coterie.demo(name).study
    assert VERSION in study.query("CALL dbms.components() YIELD versions RETURN versions[0]")[:, 0]
    (model,) = study.runs()["model"]
    person, other = study.dataset().ids[:2]
    people = {"person": person, "other": other}
    answered = 0
    for query in saved_queries().values():
        if query.model in (None, model):
            needed = {key: people.get(key, "1") for key in query.parameters.keys() - query.defaults}
            answered += bool(len(study.query(query.name, **needed)))
    assert answered
    study.drop()


def test_the_stores_tests(newest):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-n0",
        "-k",
        "not killed_server",
        "tests/store",
    ]
    variables = os.environ | {"COTERIE_TEST_HOME": str(newest)}
    subprocess.run(command, cwd=Path(__file__).parents[2], env=variables, check=True)
