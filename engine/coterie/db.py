"""Manage the local Neo4j. Each function is the `coterie db` command of the same name."""

import logging
import os
import webbrowser
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from coterie.core.errors import DatabaseError
from coterie.core.job import Progress, silent
from coterie.server import backup, jars, local, recovery
from coterie.server.browser import publish
from coterie.server.home import USERNAME, Home

log = logging.getLogger("coterie")


@dataclass(frozen=True)
class Status:
    """`uri`, `browser` and `pid` are None while the server is stopped."""

    version: str
    folder: Path
    uri: str | None = None
    browser: str | None = None
    pid: int | None = None

    @property
    def running(self) -> bool:
        return self.pid is not None


def status() -> Status:
    """Whether the local server is running, and where."""
    home = Home.default()
    if launch := local.running(home):
        return Status(jars.VERSION, home.path, launch.ports.uri, launch.ports.browser, launch.pid)
    return Status(jars.VERSION, home.path)


def start(progress: Progress = silent, *, accept_loss: bool = False) -> Status:
    """Start the server unless it is running. It keeps running after Python exits.

    With `accept_loss` it goes on without the writes that a damaged log has cost.
    """
    if status().running:
        log.info("The local Neo4j was running already. %s", local.HOW_TO_STOP)
    elif accept_loss:
        recovery.accept_loss(Home.default())
    local.start(Home.default(), progress)
    return status()


def stop() -> bool:
    """Stop the server, and tell whether it was running."""
    return local.stop(Home.default())


def password() -> str:
    """The password of the user `neo4j`, for Browser and other clients."""
    return Home.default().password()


def browser(study: str | None = None, *, launch: bool = True, progress: Progress = silent) -> str:
    """Open Neo4j Browser on a study, and give the page's address.

    With no study named, here or in COTERIE_STUDY, it is the one that changed last.
    """
    from coterie.api.stored import studies
    from coterie.server.favourites import for_study

    home = _home_in_use()
    connection = local.start(home, progress)
    latest = studies().sort("changed", descending=True, nulls_last=True)["study"].first()
    if name := study or os.environ.get("COTERIE_STUDY") or latest:
        publish(home, **for_study(connection, str(name)))
    address = f"{status().browser}?connectURL={connection.uri.replace('//', f'//{USERNAME}@')}"
    if launch:
        webbrowser.open(address)
    return address


def dump(
    path: str | Path | None = None, *, replace: bool = False, progress: Progress = silent
) -> Path:
    """Save every study to one file, by default named after the time. The server pauses for it."""
    path = Path(path or f"coterie-{datetime.now():%Y%m%d-%H%M%S}.dump").expanduser()
    if replace and path.is_file():
        from coterie.files.writing import require_no_table

        require_no_table(path)
    backup.dump(_home_in_use(), path, replace, progress)
    return path


def load(path: str | Path, *, replace: bool = False, progress: Progress = silent) -> None:
    """Restore a dump. Only with `replace` does it take the place of an existing database."""
    backup.load(_home_in_use(), Path(path).expanduser(), replace, progress)


def _home_in_use() -> Home:
    """Refuse to act on the local server for someone whose studies are on another."""
    if os.environ.get("NEO4J_URI") not in (None, "", status().uri):
        raise DatabaseError(
            "NEO4J_URI names another server, and this command works on the local one only. "
            "Use that server's own tools, or unset NEO4J_URI."
        )
    return Home.default()
