"""The local server is for its owner alone, and reaches nothing."""

import os
import socket
from contextlib import suppress
from ipaddress import ip_address

import neo4j
import psutil
import pytest

from coterie import db


@pytest.fixture
def server(connection):
    return psutil.Process(db.status().pid)


def run(connection, cypher, password=None):
    auth = (connection.username, password or connection.password)
    with (
        neo4j.GraphDatabase.driver(connection.uri, auth=auth) as driver,
        driver.session() as session,
    ):
        return session.run(cypher).data()


def is_loopback(address):
    return ip_address(address.ip.removeprefix("::ffff:")).is_loopback


def test_it_listens_on_loopback_only_and_calls_nobody(server):
    sockets = server.net_connections()
    assert sum(each.status == psutil.CONN_LISTEN for each in sockets) == 2
    assert all(is_loopback(each.laddr) for each in sockets)
    assert all(is_loopback(each.raddr) for each in sockets if each.raddr)


def test_usage_reports_are_off(connection):
    cypher = "SHOW SETTINGS 'dbms.usage_report.enabled', 'client.allow_telemetry' YIELD value"
    assert run(connection, cypher) == [{"value": "false"}] * 2


def test_a_query_can_read_no_file_and_no_host(connection, tmp_path):
    (tmp_path / "private.csv").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as host:
        host.setblocking(False)
        address = f"http://127.0.0.1:{host.getsockname()[1]}/"
        for source in [(tmp_path / "private.csv").as_uri(), address]:
            with pytest.raises(neo4j.exceptions.Neo4jError, match=r"is false|blocked"):
                run(connection, f"LOAD CSV FROM '{source}' AS row RETURN row")
        with pytest.raises(BlockingIOError):
            host.accept()


def test_the_default_password_does_not_work(connection):
    with pytest.raises(neo4j.exceptions.AuthError):
        run(connection, "RETURN 1", password="neo4j")
    assert run(connection, "RETURN 1 AS one") == [{"one": 1}]


def test_the_password_is_in_one_file_that_only_its_owner_can_read(server, suite_home):
    password = db.password()
    assert len(password) == 32
    assert password not in repr([server.cmdline(), server.environ(), db.status()])
    holders = []
    for path in suite_home.path.rglob("*"):
        # Store files can be large, and come and go.
        with suppress(FileNotFoundError):
            is_small = path.is_file() and path.stat().st_size < 2**25
            if is_small and password.encode() in path.read_bytes():
                holders.append(path)
    assert holders == [suite_home.password_file]
    if os.name == "posix":
        assert suite_home.password_file.stat().st_mode & 0o777 == 0o600
        assert suite_home.path.stat().st_mode & 0o777 == 0o700
