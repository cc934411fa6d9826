"""Commands that run a model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coterie.cli import options as shared
from coterie.cli.display import display, notice
from coterie.cli.economies import import_driver
from coterie.cli.options import print_hints, print_sections, print_table, with_settings, with_study
from coterie.models import DEFAULT_HIDDEN_SHARE, MODELS

if TYPE_CHECKING:
    from coterie.api.result import Result
    from coterie.api.study import Study
    from coterie.present.sections import Section

_labels_option = click.option(
    "--labels", metavar="COLUMN", help="types: this column of people holds the known types."
)
_as_of_option = click.option(
    "--as-of", metavar="DATE", help="types: use only what was known at this time."
)
_model_argument = click.argument("model", type=click.Choice(list(MODELS)))


def _print_run(
    sections: Sequence[Section], result: Result, stored_in: str | None, *, name_study: bool = False
) -> None:
    """The answer, then what the user should know about it, then what to try next."""
    print_sections(sections)
    for sentence in result.run.get("notices") or ():
        notice(f"Note: {sentence}", warning=not result.run["converged"])
    if stored_in:
        notice(f"The results are in Neo4j, in the study {stored_in!r}.\n")
        print_hints(sections, ["report"], study=stored_in if name_study else None)


@click.command()
@click.argument("name", required=False)
@click.option("--list", "listing", is_flag=True, help="List the examples.")
@shared.seed_option
@shared.share_option
@shared.env_file_option
def demo(name: str | None, listing: bool, env_file: Path | None, **choices: Any) -> None:
    """Ingest, infer and show a bundled example.

    Without a NAME, one example for each model. Each goes into the study demo-NAME.

    \b
    Example:
      coterie demo socionics
    """
    import_driver()
    from coterie.demos import examples

    if listing:
        print_table(examples.demos())
        return
    for each in [name] if name else examples.ONE_PER_MODEL:
        done = examples.demo(each, env_file=shared.chosen("env_file"), progress=display, **choices)
        _print_run(done.sections, done.result, done.study.name, name_study=True)
        click.echo()


@click.command()
@_model_argument
@_labels_option
@_as_of_option
@click.option("--joint", is_flag=True, default=None, help="types: add the likeliest assignment.")
@click.option("--mind", metavar="NAME", help="cooperation: how people form their beliefs.")
@click.option("--by", metavar="COLUMN", help="cooperation: compare this column's treatments.")
@click.option(
    "--cluster", metavar="COLUMN", help="cooperation: sessions that may differ as a whole."
)
@click.option("--dry-run", is_flag=True, help="Only read: estimate memory, and write nothing.")
@shared.share_option
@shared.format_option
@with_study
@with_settings
def infer(study: Study, model: str, run: dict[str, Any], format: str, **choices: Any) -> None:
    """Extract, infer, write back, and print a summary.

    \b
    Example:
      coterie infer groups --set max=6
    """
    result = study.infer(model, **run | {k: v for k, v in choices.items() if v is not None})
    if format == "json":
        shared.print_json(result.as_json())
    else:
        _print_run(result.summary(), result, None if choices["dry_run"] else study.name)


@click.command()
@_model_argument
@_labels_option
@_as_of_option
@click.option(
    "--backtest/--no-backtest",
    default=None,
    help="types: score later labels from earlier rows. The default where times allow.",
)
@click.option("--hide", default=DEFAULT_HIDDEN_SHARE, show_default=True, help="The share to hide.")
@shared.output_options
@with_study
@with_settings
def evaluate(
    study: Study,
    model: str,
    hide: float,
    labels: str | None,
    as_of: str | None,
    backtest: bool | None,
    run: dict[str, Any],
    **destination: Any,
) -> None:
    """Score a model on hidden data, beside simple baselines.

    The stored results are left alone.

    \b
    Example:
      coterie evaluate types --hide 0.3
    """
    given = {"labels": labels, "as_of": as_of, "backtest": backtest}
    run |= {key: value for key, value in given.items() if value is not None}
    print_table(study.evaluate(model, hide=hide, **run), **destination)
