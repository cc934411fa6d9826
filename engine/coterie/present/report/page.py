"""Chapters as HTML. Templates escape every value, so users' text stays text."""

import base64
import hashlib
import shlex
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from coterie.core.printable import printable
from coterie.present import words
from coterie.present.report.chapter import Chapter
from coterie.present.report.saving import csv_address


def _shown(value: Any) -> Any:
    return printable(value) if type(value) is str else value


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("coterie.present.report"),
    autoescape=True,
    finalize=_shown,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals["csv_address"] = csv_address
_SCRIPTS = ("cards.js", "search.js", "save.js")


def whole_page(study: str, chapters: Sequence[Chapter], directory: str) -> str:
    templates = files("coterie.present.report") / "templates"
    script = "\n".join((templates / name).read_text("utf-8") for name in _SCRIPTS)
    return TEMPLATES.get_template("page.html").render(
        study=study,
        chapters=chapters,
        options=f" --study {shlex.quote(study)}" * (study != "default"),
        people=words.people(max(len(chapter.cards.people) for chapter in chapters)),
        directory=Markup(directory),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def fragment(chapter: Chapter) -> str:
    """Without the commands, since a result in a notebook may have no study."""
    return TEMPLATES.get_template("notebook.html").render(chapter=chapter, options=None)
