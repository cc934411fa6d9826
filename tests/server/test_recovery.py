"""A crash, and then damage to the log of a real server."""

from zipfile import ZipFile

import pytest

from coterie import db
from coterie.core.errors import DatabaseError
from coterie.server import process, recovery
from coterie.server.home import Home
from coterie.store.database import database_at


def test_only_a_torn_tail_is_dropped_unasked(private_server, tmp_path):
    home, database = private_server.home, database_at(private_server.start())
    texts = [f"write number {number} " * 20 for number in range(3)]
    for text in texts:
        database.write(("CREATE (:Written {text: $text})", {"text": text}))
    private_server.kill()
    log = max(
        home.data.glob("transactions/neo4j/neostore.*"), key=lambda file: file.stat().st_mtime
    )
    content = bytearray(log.read_bytes())
    content[content.index(b"write number 1")] ^= 1
    log.write_bytes(content)

    for _ in range(2):
        with pytest.raises(DatabaseError, match=r"log was damaged.*--accept-loss.*`forget`"):
            db.start()
        assert process.find(home) is None

    (archive,) = recovery._archives(home)
    with ZipFile(archive) as parts:
        set_aside = parts.read(log.name)
    assert len(recovery._commit_times(archive)) == 2
    torn = Home(tmp_path).data / archive.relative_to(home.data)
    torn.parent.mkdir(parents=True)
    with ZipFile(torn, "w") as parts:
        parts.writestr(log.name, set_aside[: set_aside.index(b"number 1") + 200])
    recovery.require_nothing_lost(Home(tmp_path))
    assert not torn.exists()

    db.start(accept_loss=True)
    take = "MATCH (n:Written) WITH n, n.text AS text DELETE n RETURN text"
    assert [row[0] for row in database_at(private_server.start()).write((take, {}))] == texts[:1]
