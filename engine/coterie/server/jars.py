"""Download Neo4j's jars, once for each user, and check them against the list in jars.txt."""

import errno
import hashlib
import logging
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from coterie.core.errors import DatabaseError
from coterie.core.job import Progress
from coterie.server.home import exclusive

VERSION = "5.26.30"
DOWNLOADS_AT_ONCE = 8


class Jar(NamedTuple):
    size: int
    sha256: str
    group: str
    name: str
    version: str
    classifier: str = ""

    @property
    def filename(self) -> str:
        return "-".join(filter(None, [self.name, self.version, self.classifier])) + ".jar"

    def matches(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def listed() -> list[Jar]:
    lines = Path(__file__).with_name("jars.txt").read_text().splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return [Jar(int(size), sha256, *coordinate.split(":")) for coordinate, size, sha256 in rows]


def library(progress: Progress) -> Path:
    """The folder of checked jars, in the user's cache."""
    folder = user_cache_path("coterie", appauthor=False) / f"neo4j-{VERSION}"
    fetch(listed(), folder, progress)
    return folder


def fetch(jars: Sequence[Jar], folder: Path, progress: Progress) -> None:
    """Download each jar that the folder lacks, or holds damaged."""
    with exclusive(folder, "Neo4j's files"):
        missing = [jar for jar in jars if not jar.matches(folder / jar.filename)]
        if not missing:
            return
        total, done = sum(jar.size for jar in missing), 0
        logging.getLogger("coterie").warning(
            "Downloading Neo4j Community %s (%.0f MB, GPLv3) into %s.", VERSION, total / 1e6, folder
        )
        staging = folder / "downloading"
        shutil.rmtree(staging, ignore_errors=True)
        pool = ThreadPoolExecutor(DOWNLOADS_AT_ONCE)
        try:
            progress("Downloading Neo4j", 0)
            downloads = {pool.submit(_download, jar, staging): jar for jar in missing}
            for download in as_completed(downloads):
                jar = downloads[download]
                download.result().replace(folder / jar.filename)
                done += jar.size
                progress("Downloading Neo4j", done / total)
        finally:
            pool.shutdown(cancel_futures=True)
            shutil.rmtree(staging, ignore_errors=True)


def _download(jar: Jar, staging: Path) -> Path:
    from jgo.maven import MavenContext

    # jgo warns of a bad SHA-1 and carries on; the SHA-256 below is the check that counts.
    logging.getLogger("jgo").setLevel(logging.ERROR)
    mirror = os.environ.get("COTERIE_MAVEN_MIRROR")
    maven = MavenContext(
        repo_cache=staging,
        remote_repos={"mirror": mirror.rstrip("/")} if mirror else None,
        timeout=30,
    )
    release = maven.project(jar.group, jar.name).at_version(jar.version)
    try:
        path: Path = release.artifact(classifier=jar.classifier).resolve()
    except (OSError, RuntimeError) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        # The error's own text holds the mirror's address, which may hold a password.
        cause = (
            "the repository does not offer it"
            if isinstance(error, RuntimeError)
            else f"the connection failed ({type(error).__name__})"
        )
        raise DatabaseError(
            f"Cannot download {jar.filename}: {cause}. Check the network and run the "
            "command again: finished files are kept. COTERIE_MAVEN_MIRROR names another source."
        ) from None
    if not jar.matches(path):
        raise DatabaseError(
            f"The download of {jar.filename} does not match its checksum, and was discarded. "
            "Run the command again; if this repeats, a proxy or mirror is changing the file."
        )
    return path
