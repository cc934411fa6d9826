"""Neo4j Browser, dressed for Coterie."""

import shutil
from pathlib import Path
from zipfile import ZipFile

from coterie.server.home import Home

_ADDITIONS = Path(__file__).with_name("site")


def install(home: Home, library: Path) -> None:
    """Unpack Browser where the server will find it before the jar's copy, and add to it."""
    with ZipFile(next(library.glob("neo4j-browser-*.jar"))) as jar:
        wanted = [name for name in jar.namelist() if not name.startswith("browser/preview/")]
        jar.extractall(home.site, wanted)
    shutil.copytree(_ADDITIONS, home.site / "browser", dirs_exist_ok=True)
    # Neo4j serves no Browser unless this folder exists.
    (home.path / "web").mkdir(exist_ok=True)
