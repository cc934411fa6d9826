"""The options of every command that reads a user's tables."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def _columns(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    pairs = [pair.partition("=") for pair in given]
    if not all(ours and theirs for ours, _, theirs in pairs):
        raise click.BadParameter("write it as NAME=COLUMN, such as person=customer_id")
    return {ours.strip().lower(): theirs.strip() for ours, _, theirs in pairs}


def _separator(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    return "\t" if given in ("tab", r"\t") else given


def _nominations(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    return () if given == ("none",) else given or None


def encodings(given: tuple[str, ...]) -> dict[str, Any]:
    """The fields of `ReadOptions` that the values of --encoding stand for."""
    by_file = {file: name for file, _, name in (each.rpartition("=") for each in given)}
    return {"encoding": by_file.pop("", "utf-8"), "encodings": by_file}


encoding_option = click.option(
    "--encoding",
    multiple=True,
    metavar="[FILE=]NAME",
    help="Of text that is not UTF-8, as in people.csv=cp1252; without FILE, of all. Repeatable.",
)
_KINDS = ("people", "features", "beliefs", "relations", "ties", "choices", "games")
_OPTIONS = {
    "kind": click.option(
        "--as",
        "kind",
        type=click.Choice(_KINDS, case_sensitive=False),
        metavar="KIND",
        help=f"The kind of table, if the file does not show it: {', '.join(_KINDS)}.",
    ),
    "columns": click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=COLUMN",
        callback=_columns,
        help="Take NAME from the file's COLUMN, as in person=customer_id. Repeatable.",
    ),
    "no_header": click.option(
        "--no-header",
        is_flag=True,
        help="The first line is data: source, target and weight, or as --column NAME=NUMBER says.",
    ),
    "liked": click.option(
        "--liked", type=float, metavar="N", help="A rating of N or more is a reward of 1, else 0."
    ),
    "encoding": encoding_option,
    "separator": click.option(
        "--separator",
        metavar="CHARACTER",
        callback=_separator,
        help="Between cells, if not a comma, semicolon, tab or bar.",
    ),
    "decimal": click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, where 1,234 is in doubt.",
    ),
    "date_order": click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="The order of day, month and year, where 01/02/2026 is in doubt.",
    ),
    "both_sides": click.option(
        "--both-sides", is_flag=True, help="Credit each game to the partner as well."
    ),
    "nominations": click.option(
        "--nominations",
        multiple=True,
        metavar="[KIND=]COLUMNS",
        callback=_nominations,
        help="Columns that name other people, as in advice='Q7_*'; or none. Repeatable.",
    ),
    "match_by": click.option(
        "--match-by", metavar="COLUMN", help="The column that nominations refer to, if not the id."
    ),
}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand them to the command as one argument, `options`."""

    @wraps(command)
    def gathered(*args: Any, **given: Any) -> Any:
        from coterie.files.options import ReadOptions

        stated = {name: given.pop(name) for name in _OPTIONS}
        options = ReadOptions(**stated | encodings(stated["encoding"]))
        return command(*args, options=options, **given)

    for option in reversed(_OPTIONS.values()):
        option(gathered)
    return gathered
