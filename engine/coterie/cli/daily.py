"""Commands for the work between runs."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coterie.cli import options as shared
from coterie.cli.display import notice
from coterie.cli.options import person_id, print_table, with_study
from coterie.cli.reading import reading_options

if TYPE_CHECKING:
    from coterie.api.study import Study
    from coterie.files import ReadOptions


@click.command()
@click.argument("paths", nargs=-1, type=Path, metavar="[PATH]...")
@click.option(
    "--person",
    type=person_id,
    multiple=True,
    metavar="ID",
    help="Someone who has come to the study, or to your own graph, since the run. Repeatable.",
)
@shared.of_option
@shared.output_options
@with_study
@reading_options
def score(
    study: Study,
    paths: tuple[Path, ...],
    person: tuple[str, ...],
    of: str | None,
    options: ReadOptions,
    **destination: Any,
) -> None:
    """Answers for new people under the current runs, with no refit.

    The files hold their rows, which may tie them to people of the run. Nothing is stored.

    \b
    Example:
      coterie score --person acct9041
    """
    print_table(study.score(*paths, person=person, of=of, options=options), **destination)


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Listen here.  [default: any free one]"
)
@with_study
def serve(study: Study, port: int) -> None:
    """Open the study as a web app on this machine.

    It has a page for each person and group, a review queue, and the same answers as JSON.

    \b
    Example:
      coterie serve --port 8750
    """
    from coterie import web

    def ready(address: str) -> None:
        notice("Open this address. Whoever has it can read and label the study. Ctrl-C ends it.")
        click.echo(address)

    web.serve(study, port=port, ready=ready)
