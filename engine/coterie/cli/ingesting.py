"""Commands that put files into a study, list them and take them out."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coterie.cli import options as shared
from coterie.cli.display import notice
from coterie.cli.options import print_table, with_study
from coterie.cli.reading import reading_options

if TYPE_CHECKING:
    from coterie.api.study import Study


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@shared.change_options
@click.option("--dry-run", is_flag=True, help="Show how each column is understood; store nothing.")
@shared.share_option
@with_study
@reading_options
def ingest(study: Study, paths: tuple[Path, ...], **choices: Any) -> None:
    """Load files, or a folder with its model.toml, into the study.

    \b
    Example:
      coterie ingest survey/ --study school
    """
    done = study.ingest(*paths, **choices)
    if choices["dry_run"]:
        from coterie.present.sections import Section

        files = done.partition_by("file", "kind", as_dict=True, include_key=False)
        shared.print_answer([Section(f"{k[0]}: {k[1]}", rows=rows) for k, rows in files.items()])
        notice("Nothing was stored.")
    elif done.is_empty():
        notice(f"Stored the settings in the study {study.name!r}.")
    else:
        print_table(done, "table")


@click.command()
@shared.output_options
@with_study
def files(study: Study, **destination: Any) -> None:
    """List the study's files, and where each came from.

    \b
    Example:
      coterie files --study school
    """
    print_table(study.files(), **destination)


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="FILE...")
@with_study
def remove(study: Study, names: tuple[str, ...]) -> None:
    """Take a file's rows out of the study.

    FILE is a path, a folder, or a name or number that `coterie files` shows. The file itself
    stays on the disk.

    \b
    Example:
      coterie remove survey/ties-old.csv
    """
    print_table(study.remove(*names), "table")
