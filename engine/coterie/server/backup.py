"""Dump the local database to one file, and load one back."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from coterie.core.errors import DatabaseError, InputError
from coterie.core.job import Progress
from coterie.server import jars, java, local
from coterie.server.home import DATABASE, Home


def dump(home: Home, path: Path, replace: bool, progress: Progress) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Expected a file name in a folder that exists.")
    if path.exists() and not replace:
        raise InputError(f"{path} exists. Choose another name, or pass --replace.")
    if not home.has_database:
        raise DatabaseError(f"There is no local database in {home.path} to dump.")
    library = jars.library(progress)
    with (
        home.locked(),
        TemporaryDirectory(prefix=".dumping-", dir=path.absolute().parent) as folder,
        _stopped(home, progress),
    ):
        home.adopt_loaded_data()
        progress("Dumping the database", None)
        command = ["database", "dump", f"--to-path={folder}", DATABASE]
        write = partial(java.admin, home, library, *command, failure=f"{path} was not written.")
        try:
            write()
        except DatabaseError as refusal:
            # After a crash, Neo4j dumps nothing until a start has recovered the database.
            if "Active logical log" not in str(refusal):
                raise
            local.bring_up(home, progress)
            local.bring_down(home)
            write()
        written = Path(folder, f"{DATABASE}.dump")
        written.chmod(0o600)
        written.replace(path)


def load(home: Home, path: Path, replace: bool, progress: Progress) -> None:
    """Neo4j destroys a database before it finds a dump damaged, so unpack it elsewhere first."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Expected one written by `coterie db dump`.")
    with home.locked():
        if home.has_database and not replace:
            raise InputError(
                f"There is a local database in {home.path} already, and loading would erase all "
                "of its studies. Pass --replace to do so; `coterie db dump` saves them first."
            )
        trial = Home(home.path / "loading")
        shutil.rmtree(trial.path, ignore_errors=True)
        try:
            _unpack(path, trial, progress)
            with _stopped(home, progress):
                home.adopt_loaded_data()
                trial.data.rename(home.loaded_data)
                home.adopt_loaded_data()
        finally:
            shutil.rmtree(trial.path, ignore_errors=True)


def _unpack(path: Path, trial: Home, progress: Progress) -> None:
    library = jars.library(progress)
    trial.conf.mkdir(parents=True)
    (trial.conf / "neo4j.conf").touch()
    failure = f"{path} could not be loaded as a Neo4j {jars.VERSION} dump; nothing was changed."
    progress("Unpacking the dump", None)
    with path.open("rb") as stream:
        command = ["database", "load", "--from-stdin", DATABASE]
        java.admin(trial, library, *command, failure=failure, stdin=stream)
    progress("Checking the dump", None)
    java.admin(trial, library, "database", "check", DATABASE, failure=failure)


@contextmanager
def _stopped(home: Home, progress: Progress) -> Iterator[None]:
    """If the work fails the server stays down, and the next command starts it."""
    was_up = local.bring_down(home)
    yield
    if was_up:
        local.bring_up(home, progress)
