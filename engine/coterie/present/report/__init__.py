"""Results as pictures: one offline HTML file for a study, or a view in a notebook."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from coterie.core.job import Progress, silent
from coterie.files import write_text
from coterie.files.writing import require_html_name
from coterie.models.model import AnyFitted
from coterie.present.report import directory, page
from coterie.present.report.chapter import Chapter

__all__ = ["chapter_of", "notebook_view", "write_report"]


def write_report(
    study_name: str, results: Sequence[AnyFitted], target: Path, progress: Progress = silent
) -> None:
    """Write a chapter for each result. The file appears whole or not at all."""
    require_html_name(target)
    chapters = []
    for result in results:
        progress(f"Drawing {result.model}", None)
        chapters.append(chapter_of(result))
    progress("Writing the report", None)
    people = directory.packed(chapters, results[0].record.names())
    write_text(page.whole_page(study_name, chapters, people), target)


def notebook_view(result: AnyFitted) -> str:
    """The result's chapter, with no script, and with styles that reach nothing outside it."""
    return page.fragment(chapter_of(result))


def chapter_of(result: AnyFitted) -> Chapter:
    chapter: Chapter = import_module(f"coterie.present.report.{result.model}").chapter(result)
    return chapter
