"""Download Neo4j's jars, once for each user, and check them against the list in jars.txt."""

import hashlib
import logging
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from platformdirs import user_cache_path

from coterie.core.errors import DatabaseError
from coterie.core.job import Progress
from coterie.server.home import Home, exclusive

if TYPE_CHECKING:
    import requests

VERSION = "5.26.30"
DOWNLOADS_AT_ONCE = 8
_BACKOFF_SECONDS = 1.0
_BUSY = (429, 500, 502, 503, 504)
_STATUSES = {
    401: "the repository wants a login",
    403: "the repository or a firewall forbids it",
    404: "the repository does not offer it",
    407: "the proxy wants a login, which goes in HTTPS_PROXY",
}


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
    """The folder of checked jars: in the user's cache, or in the home if that is read-only."""
    folder = user_cache_path("coterie", appauthor=False) / f"neo4j-{VERSION}"
    if not os.access(next(filter(os.path.exists, [folder, *folder.parents])), os.W_OK):
        if all(jar.matches(folder / jar.filename) for jar in listed()):
            return folder
        folder = Home.default().path.with_name(folder.name)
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
        staging.mkdir()
        pool, session = ThreadPoolExecutor(DOWNLOADS_AT_ONCE), _session()
        try:
            progress("Downloading Neo4j", 0)
            downloads = {pool.submit(_download, jar, staging, session): jar for jar in missing}
            for download in as_completed(downloads):
                jar = downloads[download]
                download.result().replace(folder / jar.filename)
                done += jar.size
                progress("Downloading Neo4j", done / total)
        finally:
            pool.shutdown(cancel_futures=True)
            session.close()
            shutil.rmtree(staging, ignore_errors=True)


def _download(jar: Jar, staging: Path, session: "requests.Session") -> Path:
    import requests
    from jgo.constants import MAVEN_CENTRAL_URL

    repository = (os.environ.get("COTERIE_MAVEN_MIRROR") or MAVEN_CENTRAL_URL).rstrip("/")
    address = "/".join([repository, *jar.group.split("."), jar.name, jar.version, jar.filename])
    try:
        response = session.get(address, timeout=30)
        response.raise_for_status()
    except requests.RequestException as error:
        raise DatabaseError(
            f"Cannot download {jar.filename}: {_cause(error)}. Finished files are kept for the "
            "next try. COTERIE_MAVEN_MIRROR names another source."
        ) from None
    path = staging / jar.filename
    path.write_bytes(response.content)
    if not jar.matches(path):
        raise DatabaseError(
            f"The download of {jar.filename} does not match its checksum, and was discarded. "
            "Run the command again; if this repeats, a proxy or mirror is changing the file."
        )
    return path


def _session() -> "requests.Session":
    """Connections that are kept open, and that try again when the repository is busy."""
    import requests
    from urllib3 import Retry

    retry = Retry(
        total=4,
        status_forcelist=_BUSY,
        backoff_factor=_BACKOFF_SECONDS,
        retry_after_max=60,
        raise_on_status=False,
        other=0,
    )
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
    return session


def _cause(error: "requests.RequestException") -> str:
    """The error's own text is left out: it holds the mirror's address, and so any password."""
    from requests import exceptions

    if error.response is not None:
        status = error.response.status_code
        meaning = "the repository is busy" if status in _BUSY else "the request was refused"
        return f"{_STATUSES.get(status, meaning)} (HTTP {status})"
    if isinstance(error, exceptions.ProxyError):
        # For an HTTPS address, a proxy's status arrives only as text.
        return f"{_STATUSES[407]} (HTTP 407)" if ": 407" in str(error) else "the proxy failed"
    if isinstance(error, exceptions.SSLError):
        return "TLS failed; REQUESTS_CA_BUNDLE names the certificates to trust"
    return f"the connection failed ({type(error).__name__})"
