"""Commands that manage the local Neo4j."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

import coterie
from coterie.cli import options as shared
from coterie.cli.display import display, notice
from coterie.cli.economies import import_driver
from coterie.core.printable import printable

if TYPE_CHECKING:
    from coterie.db import Status


@click.group()
def db() -> None:
    """Manage the local Neo4j, which other commands start when they need it.

    \b
    Example:
      coterie db status
    """
    if shared.chosen("env_file"):
        raise click.UsageError("`coterie db` manages the local Neo4j, and takes no --env-file.")


@db.command()
@click.option(
    "--accept-loss", is_flag=True, help="Go on without the writes that a damaged log has cost."
)
def start(accept_loss: bool) -> None:
    """Start the server, downloading it on first use.

    \b
    Example:
      coterie db start
    """
    _print_status(coterie.db.start(display, accept_loss=accept_loss))


@db.command()
def stop() -> None:
    """Stop the server. Its studies are kept.

    \b
    Example:
      coterie db stop
    """
    notice("Stopped the local Neo4j." if coterie.db.stop() else "The local Neo4j is not running.")


@db.command()
def status() -> None:
    """Tell whether the server is running, and where.

    \b
    Example:
      coterie db status
    """
    _print_status(coterie.db.status())


@db.command()
@click.option("--study", metavar="NAME", help="Which study.  [env: COTERIE_STUDY]")
@click.option("--no-open", is_flag=True, help="Only print the address.")
def browser(study: str | None, no_open: bool) -> None:
    """Open Neo4j Browser on a study, with the saved queries as favourites.

    \b
    Example:
      coterie db browser --study demo-socionics
    """
    import_driver()
    address = coterie.db.browser(shared.chosen("study"), launch=not no_open, progress=display)
    notice("Log in as neo4j, with the password that `coterie db password` prints.")
    click.echo(address)


@db.command()
def password() -> None:
    """Print the password of the user neo4j, for Browser and other clients.

    \b
    Example:
      coterie db password
    """
    click.echo(coterie.db.password())


@db.command()
@click.argument("file", type=Path, required=False)
@click.option("--replace", is_flag=True, help="Overwrite FILE if it exists.")
def dump(file: Path | None, replace: bool) -> None:
    """Save every study to one file. The server pauses meanwhile.

    \b
    Example:
      coterie db dump studies.dump
    """
    written = coterie.db.dump(file, replace=replace, progress=display)
    notice(f"Saved every study to {written}.")


@db.command()
@click.argument("file", type=Path)
@click.option("--replace", is_flag=True, help="Erase the present database, with all its studies.")
def load(file: Path, replace: bool) -> None:
    """Restore a dump. A damaged one changes nothing.

    \b
    Example:
      coterie db load studies.dump
    """
    coterie.db.load(file, replace=replace, progress=display)
    notice(f"Loaded {file}.")


def _print_status(status: Status) -> None:
    display.close()
    state = "running" if status.running else "stopped"
    click.echo(f"The local Neo4j {status.version} is {state}.")
    facts = {
        "Address": status.uri,
        "Browser": status.browser,
        "Process": status.pid,
        "Folder": status.folder,
    }
    for name, value in facts.items():
        if value:
            click.echo(printable(f"  {name:<8} {value}"))
