"""Options that several commands share, and the printing that goes with them."""

from __future__ import annotations

import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coterie.cli.display import display
from coterie.cli.economies import import_driver
from coterie.core.literals import literal
from coterie.models import MODELS

if TYPE_CHECKING:
    import polars as pl

    from coterie.present.sections import Section

Command = Callable[..., None]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def person_id(text: str) -> str:
    """An id as typed, in the form in which files are read."""
    return unicodedata.normalize("NFC", text).strip()


def assignments(context: click.Context, option: click.Parameter, given: Sequence[str]) -> Any:
    """The callback of a repeatable KEY=VALUE option."""
    pairs = [pair.partition("=") for pair in given]
    if not all(key and equals for key, equals, _ in pairs):
        raise click.BadParameter("write it as KEY=VALUE")
    return {key.strip(): value for key, _, value in pairs}


env_file_option = click.option(
    "--env-file", type=Path, metavar="FILE", help="Take NEO4J_URI and the login from this file."
)
study_choice = _together(
    click.option("--study", metavar="NAME", help="Which study.  [env: COTERIE_STUDY]"),
    env_file_option,
)
seed_option = click.option("--seed", type=int, help="The random seed.  [env: COTERIE_SEED]")
share_option = click.option(
    "--share", is_flag=True, help="Go ahead although others' nodes use Coterie's labels."
)
change_options = _together(
    click.option(
        "--replace", is_flag=True, help="Keep only what these files and folders give now."
    ),
    click.option("--append", is_flag=True, help="Add the new rows, and keep the old ones."),
    click.option(
        "--instead-of",
        multiple=True,
        metavar="PATH",
        help="As --replace, and this stored file or folder goes too. Repeatable.",
    ),
)
of_option = click.option("--of", type=click.Choice(list(MODELS)), help="Ask this model alone.")
format_option = click.option(
    "--format", type=click.Choice(["text", "json"]), default="text", help="json is for programs."
)
output_options = _together(
    click.option(
        "--format",
        type=click.Choice(
            ["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "markdown", "latex", "table"]
        ),
        help="By default, as the file's name says.",
    ),
    click.option("-o", "--output", type=Path, metavar="FILE", help="Write here."),
)


def chosen(name: str) -> Any:
    """An option of `study_choice`, given after the command's name or before it."""
    context = click.get_current_context()
    return context.params.get(name) or context.find_root().params.get(name)


def with_study(command: Command) -> Command:
    """Add --study and --env-file, and hand the command that `Study` as `study`."""

    @wraps(command)
    def run(study: str | None, env_file: Path | None, **arguments: Any) -> None:
        import_driver()
        from coterie.api.study import Study

        opened = Study(chosen("study"), env_file=chosen("env_file"), progress=display)
        if arguments.get("output"):
            opened._require_no_input(arguments["output"])
        command(opened, **arguments)

    return study_choice(run)


def with_settings(command: Command) -> Command:
    """Add the options of a model's run, and hand them over as the API's keywords, `run`."""

    @wraps(command)
    def gathered(*study: Any, changes: dict[str, str], **arguments: Any) -> None:
        named = {name: arguments.pop(name) for name in _RUN_OPTIONS}
        run = {key: literal(value) for key, value in changes.items()}
        run |= {name: value for name, value in named.items() if value is not None}
        command(*study, run=run, **arguments)

    changes = click.option(
        "--set",
        "changes",
        multiple=True,
        metavar="KEY=VALUE",
        callback=assignments,
        help="Any key of the model's section of model.toml, as in max=6. Repeatable.",
    )
    return _together(*_RUN_OPTIONS.values(), changes)(gathered)


_RUN_OPTIONS = {
    "settings": click.option(
        "--model", "settings", type=FILE, help="A model.toml to use in place of the study's."
    ),
    "method": click.option(
        "--method",
        metavar="NAME",
        help="types: exact, propagation, sampling or pgmpy. groups: sampling, em or variational.",
    ),
    "seed": seed_option,
    "scheduler": click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
}


def print_table(frame: pl.DataFrame, format: str | None = None, output: Path | None = None) -> None:
    """Aligned for a terminal, and CSV for a pipe, unless a format or a file is named."""
    display.close()
    if format == "table" and output:
        raise click.UsageError("--format table is for the screen; leave out -o.")
    if format == "table" or (format is None and output is None and sys.stdout.isatty()):
        from coterie.present.terminal import print_frame

        print_frame(frame)
    else:
        from coterie.files import write_table

        write_table(frame, output, format)


def print_paragraphs(paragraphs: Iterable[str], output: Path | None) -> None:
    from coterie.core.printable import printable
    from coterie.files import write_text

    display.close()
    text = "\n\n".join(map(printable, paragraphs))
    if output:
        write_text(text + "\n", output)
    else:
        click.echo(text)


def print_sections(sections: Sequence[Section]) -> None:
    from coterie.present import terminal

    display.close()
    terminal.print_sections(sections)


def print_json(data: dict[str, Any]) -> None:
    from coterie.present.data import as_json

    display.close()
    click.echo(as_json(data))


def print_hints(
    sections: Sequence[Section], *more: Sequence[str], study: str | None = None
) -> None:
    """The commands worth trying next, on the same study and server as this one."""
    from coterie.present import terminal

    where = {"--study": study or chosen("study"), "--env-file": chosen("env_file")}
    options = [str(word) for pair in where.items() if pair[1] for word in pair]
    commands = [*(section.try_next for section in sections if section.try_next), *more]
    terminal.print_commands([[*words, *options] for words in commands])


def print_answer(
    sections: Sequence[Section], *hints: Sequence[str], study: str | None = None
) -> None:
    print_sections(sections)
    print_hints(sections, *hints, study=study)
