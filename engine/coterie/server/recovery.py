"""What Neo4j could not read of its transaction log after a crash.

It moves that part into an archive and starts without it. That is right for a torn tail, which
nobody was told had been saved. After damage further up, confirmed writes would vanish unseen.
"""

import logging
import re
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from coterie.core.errors import DatabaseError
from coterie.server.home import DATABASE, Home

# The entry that ends a transaction in the log of Neo4j 5, whose numbers are little-endian.
_COMMIT = re.compile(
    rb"""
    \x05 (?<= (?P<version>[^\0]) \x05 )
    .{5} \0\0\0                               # the transaction's id
    (?P<milliseconds> .{5} [\x01-\x03] \0\0)  # a time from 2004 to 2109
    .{4}                                      # the checksum
    (?= (?P=version) \x01 | \0* \Z )          # the next transaction's start, or the end
    """,
    re.DOTALL | re.VERBOSE,
)


def require_nothing_lost(home: Home) -> None:
    """Delete what is only a torn tail. Refuse to go on while anything more lies set aside."""
    for archive in _archives(home):
        # Neo4j cuts the log only once the archive is whole, so an unfinished one holds no loss.
        if is_zipfile(archive) and (commits := _commit_times(archive)):
            raise DatabaseError(
                "The local Neo4j's transaction log was damaged, and the confirmed writes from "
                f"{min(commits):%Y-%m-%d %H:%M:%S} to {max(commits):%Y-%m-%d %H:%M:%S} could not "
                f"be recovered; they are set aside in {archive}. Check the disk. Then restore a "
                "dump with `coterie db load FILE --replace`, or go on without them with "
                "`coterie db start --accept-loss`. Either way, repeat the commands that are "
                "lost, above all any `forget`."
            )
        archive.unlink()
        logging.getLogger("coterie").warning(
            "Neo4j dropped a write that a crash or a full disk had cut short. It had not been "
            "confirmed."
        )


def accept_loss(home: Home) -> None:
    """The archives go, as no `forget` could reach the people in them."""
    with home.locked():
        for archive in _archives(home):
            archive.unlink()


def _archives(home: Home) -> list[Path]:
    return sorted(home.data.glob(f"*/{DATABASE}/corrupted-*/*.zip"))


def _commit_times(archive: Path) -> list[datetime]:
    with ZipFile(archive) as parts:
        return [
            datetime.fromtimestamp(int.from_bytes(commit["milliseconds"], "little") / 1000)
            for name in parts.namelist()
            for commit in _COMMIT.finditer(parts.read(name))
        ]
