"""Dump the local database to one file, and load one back."""

import mmap
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from coterie.core.errors import DatabaseError, InputError
from coterie.core.job import Progress
from coterie.server import jars, java, local
from coterie.server.home import DATABASE, Home

# `forget` sets a property of this name, and Neo4j never drops a name, even with the study.
_TRACE_OF_FORGETTING = b"forgetting"


def dump(home: Home, path: Path, replace: bool, progress: Progress) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Expected a file name in a folder that exists.")
    if path.exists() and not replace:
        raise InputError(f"{path} exists. Choose another name, or pass --replace.")
    if not home.has_database:
        raise DatabaseError(f"There is no local database in {home.path} to dump.")
    is_scrubbed = _has_forgotten(home)
    if is_scrubbed:
        _finish_jobs(home, progress)
    with (
        home.locked(),
        TemporaryDirectory(prefix=".dumping-", dir=path.absolute().parent) as folder,
    ):
        if is_scrubbed:
            with _clean_copy(home, progress) as copy:
                _write(copy, folder, path, progress)
        else:
            with _stopped(home, progress):
                home.adopt_loaded_data()
                _write(home, folder, path, progress)
        written = Path(folder, f"{DATABASE}.dump")
        written.chmod(0o600)
        written.replace(path)


def _write(home: Home, folder: str, path: Path, progress: Progress) -> None:
    library = jars.library(progress)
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


def _has_forgotten(home: Home) -> bool:
    """The names of properties are in the store or, until the next checkpoint, in its log."""
    data = home.loaded_data if home.loaded_data.exists() else home.data
    names = data / "databases" / DATABASE / "neostore.propertystore.db.index.keys"
    # The log comes first, as a checkpoint may prune it meanwhile.
    for path in (*(data / "transactions" / DATABASE).glob("neostore.transaction.db.*"), names):
        with (
            suppress(FileNotFoundError, ValueError),
            path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if content.find(_TRACE_OF_FORGETTING) >= 0:
                return True
    return False


def _finish_jobs(home: Home, progress: Progress) -> None:
    from coterie.store.store import finish_jobs

    finish_jobs(local.start(home, progress), progress)


@contextmanager
def _clean_copy(home: Home, progress: Progress) -> Iterator[Home]:
    """A new database with the same content, stopped.

    A dump is the store's own files, whose logs, indexes and freed records keep what was deleted.
    """
    from coterie.server.launching import launched
    from coterie.store.copying import copy_database
    from coterie.store.database import database_at

    copy = Home(home.path / "dumping")

    def remove() -> None:
        local.stop(copy)
        shutil.rmtree(copy.path, ignore_errors=True)

    remove()
    try:
        source = database_at(home.connection(local.bring_up(home, progress)))
        with copy.locked():
            target = database_at(copy.connection(launched(copy, progress).ports))
            copy_database(source, target, progress)
            local.bring_down(copy)
        yield copy
    finally:
        remove()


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
