"""Downloads, from a small Maven repository on loopback that can misbehave."""

import hashlib
import re
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from coterie.core.errors import DatabaseError
from coterie.core.job import silent
from coterie.server import jars

CONTENT = {"small-1.0.jar": b"small" * 100, "large-2.0-linux.jar": b"large" * 30_000}
LARGE = "large-2.0-linux.jar"


def jar(filename, *coordinate):
    content = CONTENT[filename]
    return jars.Jar(len(content), hashlib.sha256(content).hexdigest(), "org.example", *coordinate)


JARS = [jar("small-1.0.jar", "small", "1.0"), jar(LARGE, "large", "2.0", "linux")]


class Repository(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        fault = self.server.fault if name == LARGE else None
        if name not in CONTENT or fault == "missing":
            return self.send_error(404)
        self.server.asked.append(name)
        if name == LARGE and self.server.refusals:
            status, retry_after = self.server.refusals.pop()
            self.send_response(status)
            self.send_header("Retry-After", retry_after)
            return self.end_headers()
        content = CONTENT[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        damaged = {"corrupt": b"X" + content[1:], "interrupted": content[: len(content) // 2]}
        return self.wfile.write(damaged.get(fault, content))

    def do_CONNECT(self):
        self.send_error(407)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Repository) as server:
        server.fault, server.asked, server.refusals = None, [], []
        monkeypatch.setattr(jars, "_BACKOFF_SECONDS", 0)
        address = f"http://me:hunter2@127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("COTERIE_MAVEN_MIRROR", address)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def held(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*.jar")}


def test_jars_are_downloaded_once_with_progress(mirror, tmp_path, caplog):
    fractions = []
    for _ in range(2):
        jars.fetch(JARS, tmp_path, lambda stage, done: fractions.append(done))
    assert held(tmp_path) == CONTENT
    assert sorted(mirror.asked) == sorted(CONTENT)
    assert fractions[0] == 0 < fractions[1] < fractions[2] == 1
    assert caplog.text.count("Downloading Neo4j") == 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("corrupt", "does not match its checksum"),
        ("interrupted", "the connection failed"),
        ("missing", "the repository does not offer it"),
    ],
)
def test_a_bad_download_is_named_and_never_kept(mirror, tmp_path, fault, message):
    mirror.fault = fault
    with pytest.raises(DatabaseError, match=f"{LARGE}.*{message}") as error:
        jars.fetch(JARS, tmp_path, silent)
    assert "hunter2" not in str(error.value)
    assert LARGE not in held(tmp_path)

    mirror.fault = None
    jars.fetch(JARS, tmp_path, silent)
    assert held(tmp_path) == CONTENT


@pytest.mark.parametrize(
    ("status", "cause", "tries"),
    [(403, "forbids it", 1), (407, "proxy wants a login", 1), (429, "busy", 5), (503, "busy", 5)],
)
def test_a_refusal_is_named_and_only_a_busy_repository_is_asked_again(
    mirror, tmp_path, status, cause, tries
):
    mirror.refusals = [(status, "0")] * 9
    with pytest.raises(DatabaseError, match=f"{cause}.*HTTP {status}"):
        jars.fetch(JARS, tmp_path, silent)
    assert mirror.asked.count(LARGE) == tries


def test_a_download_waits_until_the_date_that_it_is_given(mirror, tmp_path):
    due = int(time.time()) + 2
    mirror.refusals = [(429, "0"), (503, formatdate(due, usegmt=True))]
    jars.fetch(JARS, tmp_path, silent)
    assert time.time() >= due
    assert held(tmp_path) == CONTENT


def test_a_proxy_that_wants_a_login_for_https_is_named(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("COTERIE_MAVEN_MIRROR", f"https://127.0.0.1:{mirror.server_port}")
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{mirror.server_port}")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(DatabaseError, match="proxy wants a login"):
        jars.fetch(JARS, tmp_path, silent)


def test_what_a_killed_download_left_is_not_trusted(mirror, tmp_path):
    partial = tmp_path / "downloading" / LARGE
    partial.parent.mkdir(parents=True)
    partial.write_bytes(CONTENT[LARGE][:100])
    jars.fetch(JARS, tmp_path, silent)
    assert held(tmp_path) == CONTENT
    assert not partial.exists()


def test_a_jar_damaged_in_the_cache_is_fetched_again(mirror, tmp_path):
    jars.fetch(JARS, tmp_path, silent)
    (tmp_path / LARGE).write_bytes(CONTENT[LARGE][::-1])
    mirror.asked.clear()
    jars.fetch(JARS, tmp_path, silent)
    assert mirror.asked == [LARGE]
    assert held(tmp_path) == CONTENT


def test_jars_go_in_the_home_if_the_cache_is_read_only(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("COTERIE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(jars, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(jars, "listed", lambda: JARS)
    monkeypatch.setattr(jars.os, "access", lambda *_: False)  # No permission would stop root.
    in_home = jars.library(silent)
    assert held(tmp_path / "home") == CONTENT and not (tmp_path / "cache").exists()
    (tmp_path / "cache").mkdir()
    assert in_home.rename(tmp_path / "cache" / in_home.name) == jars.library(silent)


def test_the_list_and_the_compose_file_name_one_version():
    listed = jars.listed()
    assert len({jar.filename for jar in listed}) == len(listed)
    assert {jar.version for jar in listed if jar.name == "neo4j"} == {jars.VERSION}
    compose = (Path(__file__).parents[2] / "docker-compose.yml").read_text()
    assert re.findall(r"image: neo4j:(\S+)", compose) == [f"{jars.VERSION}-community"]
