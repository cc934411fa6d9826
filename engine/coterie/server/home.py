"""The folder in which the local server keeps its data, settings, logs and password."""

import errno
import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from coterie.core.connection import Connection
from coterie.core.errors import DatabaseError
from coterie.core.limits import longest_wait

LOOPBACK = "127.0.0.1"
USERNAME = DATABASE = "neo4j"
DISK_FULL = "The disk is full. Free some space and try again."


class Ports(NamedTuple):
    bolt: int
    http: int

    @property
    def uri(self) -> str:
        return f"bolt://{LOOPBACK}:{self.bolt}"

    @property
    def browser(self) -> str:
        return f"http://{LOOPBACK}:{self.http}/browser/"


class Launch(NamedTuple):
    """Noted before a start, and given its `pid` once the server answers."""

    ports: Ports
    pid: int | None = None


@dataclass(frozen=True)
class Home:
    """Neo4j's home folder, which only its owner can enter."""

    path: Path

    @classmethod
    def default(cls) -> Self:
        if not (folder := os.environ.get("COTERIE_HOME")):
            from platformdirs import user_data_dir

            folder = user_data_dir("coterie", appauthor=False)
        return cls(Path(folder).expanduser().resolve() / "neo4j")

    @property
    def data(self) -> Path:
        return self.path / "data"

    @property
    def loaded_data(self) -> Path:
        """A dump that is loaded and checked, and has yet to take the place of `data`."""
        return self.path / "data.loaded"

    @property
    def has_database(self) -> bool:
        return self.loaded_data.exists() or (self.data / "databases" / DATABASE).exists()

    @property
    def conf(self) -> Path:
        return self.path / "conf"

    @property
    def site(self) -> Path:
        """The files of Neo4j Browser, with Coterie's additions."""
        return self.path / "site"

    @property
    def log(self) -> Path:
        return self.path / "console.log"

    @property
    def debug_log(self) -> Path:
        return self.path / "logs/debug.log"

    @property
    def password_file(self) -> Path:
        return self.path / "password"

    @property
    def launch_file(self) -> Path:
        return self.path / "launch.json"

    def read_launch(self) -> Launch | None:
        try:
            ports, pid = json.loads(self.launch_file.read_bytes())
        except (OSError, ValueError):
            return None
        return Launch(Ports(*ports), pid)

    def write_launch(self, launch: Launch) -> None:
        write_privately(self.launch_file, json.dumps(launch))

    def password(self) -> str:
        try:
            return self.password_file.read_text().strip()
        except OSError as error:
            raise DatabaseError(
                f"Cannot read {self.password_file}: {error.strerror}. "
                "Run `coterie db stop` and `coterie db start` to make a new password."
            ) from None

    def connection(self, ports: Ports) -> Connection:
        return Connection(ports.uri, USERNAME, self.password(), DATABASE)

    def adopt_loaded_data(self) -> None:
        """The last step of a load. If it is interrupted, the next use of the data repeats it."""
        if self.loaded_data.exists():
            if self.data.exists():
                shutil.rmtree(self.data)
            self.loaded_data.rename(self.data)

    def locked(self) -> AbstractContextManager[None]:
        """Keep other commands from starting or stopping the server meanwhile."""
        return exclusive(self.path, "the local Neo4j")


@contextmanager
def exclusive(folder: Path, what: str) -> Iterator[None]:
    """Work alone in a private folder, and turn trouble with the disk into one clear message."""
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(folder / "lock")
        try:
            held = lock.acquire(timeout=1)
        except Timeout:
            logging.getLogger("coterie").info("Waiting for another command that is using %s.", what)
            held = lock.acquire(timeout=longest_wait())
        with held:
            yield
    except Timeout:
        raise DatabaseError(
            f"Another command is still using {what}. End it, or set COTERIE_WAIT to more seconds."
        ) from None
    except OSError as error:
        cause = DISK_FULL if error.errno == errno.ENOSPC else f"{error.strerror or error}."
        if error.errno in (errno.EROFS, errno.EACCES):
            cause += " Set COTERIE_HOME to a folder that you can write to."
        raise DatabaseError(f"Cannot use {error.filename or folder}. {cause}") from None


def write_privately(path: Path, text: str) -> None:
    """Replace a file in one step, with one that only its owner can read."""
    draft = path.with_suffix(".draft")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(path)
