"""A disk that really fills: a small tmpfs, in a mount namespace that only this test sees."""

import errno
import shutil
import subprocess
from pathlib import Path

import pytest

from coterie.server import process
from coterie.server.home import Home

MOUNT = 'mount -t tmpfs -o size=160m none "$0" && echo mounted && read -r until_closed'


class SmallDisk:
    def __init__(self, path, holder):
        self.path = path
        self.enter = [
            "nsenter",
            f"--target={holder}",
            "--user",
            "--mount",
            "--preserve-credentials",
        ]
        self._filler = Path(f"/proc/{holder}/root{path}/filler")

    def fill(self):
        with pytest.raises(OSError) as error:
            self._filler.write_bytes(bytes(161 * 2**20))
        assert error.value.errno == errno.ENOSPC

    def free(self):
        self._filler.unlink()


@pytest.fixture
def disk(tmp_path):
    if not shutil.which("unshare"):
        pytest.skip("A private disk needs Linux's namespaces.")
    path = tmp_path.resolve() / "disk"
    path.mkdir()
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("This system lets no user mount a private disk.")
        yield SmallDisk(path, holder.pid)
        if server := process.find(Home(path / "neo4j")):
            process.terminate(server)


def error_of(done):
    (message,) = [line for line in done.stderr.splitlines() if line.startswith("Error")]
    return message


def test_a_full_disk_gets_one_clear_message_and_loses_nothing(disk, bare_cli, tmp_path):
    coterie = bare_cli.through(*disk.enter, COTERIE_HOME=disk.path, COTERIE_DB_MEMORY=1.5)
    few, many = tmp_path / "few-ties.csv", tmp_path / "many-ties.csv"
    few.write_text("source,target\nAda,Bo\n")
    many.write_text("source,target\n" + "".join(f"p{i},p{i + 1}\n" for i in range(2000)))

    disk.fill()
    assert "The disk is full" in error_of(coterie("db", "start", status=1))
    disk.free()
    coterie("ingest", few)

    disk.fill()
    message = error_of(coterie("ingest", many, status=1))
    assert "disk" in message and "Free some space" in message
    disk.free()

    coterie("db", "stop")
    coterie("ingest", many)
    ties = "MATCH ()-[tie:TIE]->() RETURN count(tie) AS ties"
    assert coterie("query", ties).stdout.split() == ["ties", "2001"]
