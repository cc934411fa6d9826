"""Faults between Coterie and a real Neo4j: what is tried again, and what the user is told."""

import ssl
import subprocess
import threading
import uuid
from dataclasses import replace

import polars as pl
import pytest
from server.proxy import COMMIT, Proxy

import coterie
from coterie import db
from coterie.core.errors import DatabaseError
from coterie.store import failures
from coterie.store.database import Database, database_at

LEADERLESS = "Neo.ClientError.Cluster.NotALeader"
SETTINGS = {"types": {"names": ["x", "y"], "ties": {"tie": [[3, 1], [1, 3]]}}}


@pytest.fixture
def proxy(connection):
    with Proxy(connection.uri) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture
def through(proxy, connection):
    return lambda scheme="bolt": Database(replace(connection, uri=f"{scheme}://{proxy.address}"))


@pytest.fixture
def far_study(study, proxy, connection, tmp_path):
    env = tmp_path / ".env"
    env.write_text(f"NEO4J_URI=bolt://{proxy.address}\nNEO4J_PASSWORD={connection.password}\n")
    study.ingest(
        ties=pl.DataFrame({"source": ["a"], "target": ["b"]}),
        beliefs=pl.DataFrame({"person": ["a"], "variable": "type", "value": "x"}),
        settings=SETTINGS,
    )
    return coterie.Study(study.name, env_file=env)


@pytest.fixture
def tally(connection):
    """A write that must happen once, and a count of the times that it has."""
    label, database = f"Tally{uuid.uuid4().hex}", database_at(connection)
    count = f"MATCH (n:{label}) RETURN count(n)"
    yield (f"CREATE (:{label})", {}), lambda: database.read(count)[0][0]
    database.write((f"MATCH (n:{label}) DELETE n", {}))


@pytest.mark.parametrize("moment", [b"user_agent", b"TIE", b"held = true", b"s.epoch = $epoch RET"])
def test_an_inference_outlives_a_dropped_connection(far_study, proxy, moment):
    proxy.cut_at(moment)
    far_study.infer("types")
    assert proxy.faults == 1
    b = far_study.export("types").filter(person="b", value="x")
    assert b["probability"].item() == pytest.approx(0.75)
    assert far_study.runs()["status"].to_list() == ["finished"]


def test_a_users_query_outlives_a_dropped_connection(far_study, proxy):
    proxy.cut_at(b"AS answer")
    assert far_study.query("RETURN 42 AS answer").item() == 42
    assert proxy.faults == 1


def test_a_write_that_did_not_commit_is_repeated(through, proxy, tally):
    write, count = tally
    proxy.cut_at(b"CREATE", times=2, delivered=True)
    through().write(write)
    assert (proxy.faults, count()) == (2, 1)


def test_a_write_that_may_have_committed_is_not_repeated(through, proxy, tally):
    write, count = tally
    proxy.cut_at(COMMIT, times=2, delivered=True)
    with pytest.raises(DatabaseError, match="whether it saved the last write"):
        through().write(write)
    assert proxy.faults == 1 and count() <= 1


def test_a_passing_refusal_is_outlasted_and_a_lasting_one_is_not(
    through, proxy, tally, monkeypatch
):
    monkeypatch.setattr(failures, "_USUAL_SECONDS", 1.5)
    (write, count), database = tally, through()
    database.read("RETURN 1")
    proxy.refuse(b"CREATE", "Neo.TransientError.General.DatabaseUnavailable", times=2)
    database.write(write)
    proxy.refuse(b"CREATE", "Neo.TransientError.General.DatabaseUnavailable")
    with pytest.raises(DatabaseError, match="says"):
        database.write(write)
    assert count() == 1 and 4 <= proxy.faults < 15


def test_a_follower_is_refused_at_once(far_study, proxy):
    proxy.refuse(b"MERGE", LEADERLESS)
    with pytest.raises(DatabaseError, match="neo4j://"):
        far_study.label("b", "y")
    assert proxy.faults == 1


def test_a_missing_privilege_names_the_role(through, proxy, tally):
    proxy.refuse(b"CREATE", "Neo.ClientError.Security.Forbidden")
    with pytest.raises(DatabaseError, match="architect"):
        through().write(tally[0])


def test_an_old_server_is_called_old(through, proxy):
    proxy.speak_only(5, 1)  # Neo4j 5.5 and 5.6.
    with pytest.raises(DatabaseError, match=r"too old.*5\.7"):
        through().read("RETURN 1")
    proxy.speak_only(5, 2)
    assert through().read("RETURN 1")[0][0] == 1


def test_an_untrusted_certificate_is_named_and_the_advice_works(
    through, proxy, tmp_path, monkeypatch
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    proxy.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    proxy.tls.load_cert_chain(certificate, key)
    for scheme in ("bolt+s", "neo4j+s"):
        with pytest.raises(DatabaseError, match=r"not trusted: self.signed.*SSL_CERT_FILE"):
            through(scheme).read("RETURN 1")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert through("bolt+s").read("RETURN 1")[0][0] == 1


def test_a_server_without_tls_and_the_http_port_are_told_apart(connection, monkeypatch):
    monkeypatch.setattr(failures, "_BRIEF_SECONDS", 0)
    http = db.status().browser.removesuffix("/browser/").replace("http", "bolt")
    for uri, cause in [(connection.uri.replace("bolt", "bolt+s"), "no TLS"), (http, "Bolt port")]:
        with pytest.raises(DatabaseError, match=cause):
            Database(replace(connection, uri=uri)).read("RETURN 1")
