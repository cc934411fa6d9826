"""Neo4j Browser, with Coterie's style sheet, saved queries and a study's graph ready."""

import json
import re
from pathlib import Path
from zipfile import ZipFile

from coterie.server.home import Home, write_privately

_ADDITIONS = Path(__file__).with_name("site")
STYLE_SHEET = _ADDITIONS / "coterie.grass"


def install(home: Home, library: Path) -> None:
    """Unpack Browser where the server will find it before the jar's copy, and add to it."""
    with ZipFile(next(library.glob("neo4j-browser-*.jar"))) as jar:
        wanted = [name for name in jar.namelist() if not name.startswith("browser/preview/")]
        jar.extractall(home.site, wanted)
    page = home.site / "browser/index.html"
    page.write_bytes(
        page.read_bytes().replace(b"<script", b'<script src="coterie.js"></script><script', 1)
    )
    publish(home)
    # Neo4j serves no Browser unless this folder exists.
    (home.path / "web").mkdir(exist_ok=True)


def publish(home: Home, **study: object) -> None:
    """Write what coterie.js reads. It is served with no login, so it holds no person's data."""
    # The script too, since the server may have been started by an earlier release.
    write_privately(
        home.site / "browser/coterie.js", (_ADDITIONS / "coterie.js").read_text("utf-8")
    )
    rules = re.findall(r"^([\w.]+) \{(.*?)\}$", STYLE_SHEET.read_text(), re.DOTALL | re.MULTILINE)
    style = {selector: dict(re.findall(r'([\w-]+): "?(.*?)"?;', body)) for selector, body in rules}
    write_privately(home.site / "browser/coterie.json", json.dumps({"style": style, **study}))
