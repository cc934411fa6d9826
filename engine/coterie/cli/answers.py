"""Commands that ask about finished runs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coterie.cli import options as shared
from coterie.cli.display import notice
from coterie.cli.options import (
    person_id,
    print_answer,
    print_json,
    print_paragraphs,
    print_table,
    with_study,
)
from coterie.cli.reading import reading_options
from coterie.core.literals import literal
from coterie.models import MODELS

if TYPE_CHECKING:
    from coterie.api.study import Study
    from coterie.files import ReadOptions

_PRINTERS: dict[str, Callable[[Any], None]] = {"text": print_answer, "json": print_json}
_TABLES = [name for model in MODELS.values() for name in model.tables]
_PROSE = (".txt", ".md")
_EXPORTS = [*_TABLES, "changes", "methods", "inputs", "graph"]


@click.command()
@click.argument("person", type=person_id)
@click.argument("other", type=person_id, required=False, metavar="[PERSON]")
@click.option(
    "--given", multiple=True, metavar="FACT", help="Suppose PERSON:VARIABLE=VALUE. Repeatable."
)
@shared.of_option
@shared.format_option
@with_study
def show(study: Study, **question: Any) -> None:
    """All that is believed about a person, or about a pair.

    \b
    Example:
      coterie show Itu --given Lev:type=SiFe
    """
    _PRINTERS[question["format"]](study.show(**question))


@click.command()
@click.argument("person", type=person_id)
@click.argument("other", type=person_id, required=False, metavar="[PERSON]")
@shared.of_option
@shared.format_option
@with_study
def explain(study: Study, **question: Any) -> None:
    """How much each piece of evidence moved a person's answer.

    With two people, why a tie between them may be missing.

    \b
    Example:
      coterie explain Itu
    """
    _PRINTERS[question["format"]](study.explain(**question))


@click.command()
@click.option("--top", type=click.IntRange(min=1), default=10, show_default=True, help="How many.")
@shared.output_options
@with_study
def suggest(study: Study, top: int, **destination: Any) -> None:
    """Whose type, or which relation, to find out next.

    \b
    Example:
      coterie suggest --top 5
    """
    print_table(study.suggest(top), **destination)
    notice(
        "`information` is how much an answer is expected to tell about everyone. "
        "Enter one with `coterie label PERSON TYPE`, then infer again."
    )


@click.command()
@click.argument("what", type=click.Choice([what for m in MODELS.values() for what in m.predicts]))
@click.argument("file", type=Path)
@click.option("--new", is_flag=True, help="Among the options that a person has not chosen yet.")
@shared.output_options
@with_study
@reading_options
def predict(
    study: Study, what: str, file: Path, new: bool, options: ReadOptions, **destination: Any
) -> None:
    """A file's rows again, each with its probability.

    \b
    Example:
      coterie predict choices candidates.csv --new
    """
    print_table(study.predict(what, file, new=new, options=options), **destination)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@shared.output_options
@with_study
@reading_options
def place(study: Study, paths: tuple[Path, ...], options: ReadOptions, **destination: Any) -> None:
    """Place newcomers in the current groups, without refitting.

    \b
    Example:
      coterie place newcomers/people.csv newcomers/choices.csv
    """
    print_table(study.place(*paths, options=options), **destination)


@click.command(epilog=f"Tables: {', '.join(_EXPORTS)}.")
@click.argument("table", type=click.Choice(_EXPORTS), metavar="TABLE")
@click.option(
    "--pair",
    "pairs",
    type=(person_id, person_id),
    multiple=True,
    metavar="A B",
    help="relations, together: this pair. Repeatable.",
)
@click.option("--type", metavar="TYPE", help="ranking, changes: by the probability of this type.")
@click.option(
    "--top", type=click.IntRange(min=1), help="ranking, changes, likely-ties: only so many."
)
@click.option(
    "--no-reasons",
    "reasons",
    flag_value=False,
    default=True,
    help="ranking: leave out the reasons that --top adds.",
)
@click.option(
    "--of",
    type=click.Choice(list(MODELS)),
    help="changes: of this model. By default, of the latest run.",
)
@click.option("--wide", is_flag=True, help="profiles: a column for each group.")
@shared.output_options
@with_study
def export(
    study: Study, table: str, format: str | None, output: Path | None, **selection: Any
) -> None:
    """A result table as CSV, read from Neo4j.

    `inputs` writes the study's own tables into the folder -o, and `graph` writes GraphML.
    `methods` writes a paragraph for a paper about each run, as plain text.

    \b
    Example:
      coterie export ranking --type fraudster --top 50 -o morning.xlsx
    """
    if table == "methods" and format is None and (output is None or output.suffix in _PROSE):
        print_paragraphs(study.export(table, **selection)["paragraph"], output)
    elif table not in ("inputs", "graph"):
        print_table(study.export(table, **selection), format or (None if output else "csv"), output)
    elif output is None:
        raise click.UsageError(f"Say where to write the {table}, with -o.")
    else:
        (study.export_inputs if table == "inputs" else study.export_graph)(output)


@click.command()
@click.argument("query", required=False, metavar="[NAME|CYPHER]")
@click.option(
    "--param",
    "parameters",
    multiple=True,
    metavar="KEY=VALUE",
    callback=shared.assignments,
    help="A value for $KEY. Repeatable.",
)
@click.option("--write", is_flag=True, help="Let the query change the database.")
@shared.output_options
@with_study
def query(
    study: Study, query: str | None, parameters: dict[str, str], write: bool, **destination: Any
) -> None:
    """Run a saved query or your own Cypher; with neither, list them.

    $study is the study's name. In your own Cypher a value that reads as a number is one, so put
    an id such as 7 in quotes: --param id='"7"'.

    \b
    Example:
      coterie query 'MATCH (p:Person {study: $study}) RETURN p.id, p.type'
    """
    from coterie.api.stored import queries

    if query is None:
        print_table(queries(), **destination)
        return
    values = (
        parameters
        if query in queries()["query"]
        else {k: literal(v) for k, v in parameters.items()}
    )
    print_table(study.query(query, values, write=write), **destination)


@click.command()
@click.option(
    "-o", "--output", type=Path, metavar="FILE", help="Write here.  [default: report.html]"
)
@with_study
def report(study: Study, output: Path | None) -> None:
    """Write the study's results as one offline HTML file.

    \b
    Example:
      coterie report -o school.html
    """
    notice(f"Wrote {study.report(output)}. Open it in a browser.")
