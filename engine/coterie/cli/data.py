"""Commands that change or list what is stored."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from coterie.cli import options as shared
from coterie.cli.display import display, notice
from coterie.cli.economies import import_driver
from coterie.cli.options import person_id, print_table, with_study
from coterie.core.picks import PICKS, Picked

if TYPE_CHECKING:
    from coterie.api.study import Study


@click.command()
@click.argument("person", type=person_id)
@click.argument("value", required=False)
@click.option("--clear", is_flag=True, help="Make the person's type unknown again.")
@click.option("--picked", type=click.Choice(PICKS), help="How they came to be looked at.")
@with_study
def label(study: Study, person: str, value: str | None, clear: bool, picked: Picked | None) -> None:
    """Enter or correct a person's known type.

    \b
    Example:
      coterie label acct7 fraudster
    """
    if (value is None) != clear:
        raise click.UsageError("Give either a type or --clear.")
    study.label(person, value, picked=picked)
    notice(f"{person} is now {value or 'unknown'}. `coterie infer types` takes that in.")


@click.command()
@click.argument("group")
@click.argument("name")
@with_study
def rename(study: Study, group: str, name: str) -> None:
    """Give a group a name that later runs keep.

    \b
    Example:
      coterie rename A "Night owls"
    """
    study.rename(group, name)
    notice(f"{group} is now {name}.")


@click.command()
@click.argument("person", type=person_id)
@with_study
def forget(study: Study, person: str) -> None:
    """Erase a person from the study and its runs, for good.

    \b
    Example:
      coterie forget r017
    """
    study.forget(person)


@click.command()
@shared.output_options
@shared.env_file_option
def studies(format: str | None, output: Path | None, env_file: Path | None) -> None:
    """List the studies in the database.

    \b
    Example:
      coterie studies
    """
    import_driver()
    from coterie.api import stored
    from coterie.api.study import Study

    if output:
        Study(env_file=shared.chosen("env_file"), progress=display)._require_no_input(output)
    found = stored.studies(env_file=shared.chosen("env_file"), progress=display)
    print_table(found, format, output)


@click.command()
@shared.output_options
@with_study
def runs(study: Study, format: str | None, output: Path | None) -> None:
    """List the study's runs.

    \b
    Example:
      coterie runs --study school
    """
    print_table(study.runs(), format, output)


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@with_study
def drop(study: Study, yes: bool) -> None:
    """Delete the study and all that Coterie wrote for it.

    On your own graph, this removes Coterie's properties and nodes, and nothing else.

    \b
    Example:
      coterie drop --study school --yes
    """
    if not yes:
        click.confirm(f"Delete the study {study.name!r} and its results?", err=True, abort=True)
    if not study.drop():
        raise click.ClickException(f"There is no study {study.name!r}.")
    notice(f"Dropped the study {study.name!r}.")
