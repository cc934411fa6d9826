"""The `coterie` command. Its modules import little but click until a command runs."""

import io
import os
import sys
from typing import Any

import click

from coterie.cli import answers, cooperation, daily, data, db, inference, ingesting
from coterie.cli.display import display, write_notices
from coterie.cli.economies import spare_the_interpreter
from coterie.cli.options import study_choice
from coterie.core.errors import CoterieError
from coterie.core.printable import printable

_CHAPTERS: dict[str, list[click.Command]] = {
    "Start": [
        inference.demo,
        ingesting.ingest,
        cooperation.ingest_otree,
        cooperation.ingest_ztree,
        inference.infer,
    ],
    "Ask": [
        answers.show,
        answers.explain,
        answers.suggest,
        answers.predict,
        daily.score,
        answers.place,
        answers.export,
        answers.query,
        answers.report,
        daily.serve,
        inference.evaluate,
        cooperation.simulate,
    ],
    "Keep": [
        ingesting.files,
        ingesting.remove,
        data.label,
        data.rename,
        data.forget,
        data.studies,
        data.runs,
        data.drop,
        db.db,
    ],
}


class _Coterie(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _CHAPTERS.items():
            with formatter.section(title):
                formatter.write_dl([(str(c.name), c.get_short_help_str(62)) for c in commands])

    def main(self, *arguments: Any, **options: Any) -> Any:
        # Windows would write its legacy code page to a file or a pipe, and that has no Greek.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> None:
        """The one place where an error becomes a message and an exit status."""
        write_notices()
        try:
            super().invoke(ctx)
        except CoterieError as error:
            raise click.ClickException(printable(str(error))) from None
        except MemoryError:
            raise click.ClickException("This machine ran out of memory.") from None
        except OverflowError as error:
            raise click.ClickException(f"A number is too large: {error}.") from None
        except BrokenPipeError:
            # The reader has all that it wanted. Python would complain on flushing at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(printable(f"{place}{error.strerror or error}")) from None
        finally:
            display.close()


@click.group(
    "coterie",
    cls=_Coterie,
    commands=[command for commands in _CHAPTERS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@study_choice
@click.version_option(package_name="coterie")
def main(study: str | None, env_file: str | None) -> None:
    """Infer people's types, groups and expectations, and keep the answers in Neo4j.

    \b
    Example:
      coterie demo socionics
    """
    spare_the_interpreter()
