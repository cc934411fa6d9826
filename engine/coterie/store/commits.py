"""How many transactions a database has committed, which tells for nothing that nothing changed."""

import base64
import re
from typing import NamedTuple, Self

from coterie.store.database import Database
from coterie.store.statements import statement

# In a bookmark, PackStream holds each database's 16-byte id and then its last transaction.
_ENTRY = re.compile(rb"\xcc\x10(.{16})([\x00-\x7f]|\xc9..|\xca.{4}|\xcb.{8})", re.DOTALL)
_SYSTEM_DATABASE = (1).to_bytes(16)


class Commit(NamedTuple):
    database: str
    number: int

    def after(self, commits: int) -> Self:
        return self._replace(number=self.number + commits)

    def __str__(self) -> str:
        return f"{self.database}:{self.number}"


def last_commit(database: Database) -> Commit | None:
    """None if the server's bookmarks have another form, as Neo4j does not promise this one.

    A single server gives the number nowhere else: `SHOW DATABASES` has it only in a cluster.
    """

    def bookmarks() -> frozenset[str]:
        with database.session(write=False) as session:
            session.run(statement("count-nodes")).consume()
            return session.last_bookmarks().raw_values

    found = [
        Commit(name.hex(), int.from_bytes(number[1:] or number))
        for bookmark in database.retried(bookmarks)
        if bookmark.startswith("FB:")
        for name, number in _ENTRY.findall(base64.b64decode(bookmark[3:]))
        if name != _SYSTEM_DATABASE
    ]
    return found[0] if len(found) == 1 else None
