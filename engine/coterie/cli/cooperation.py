"""Commands for laboratory experiments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coterie.cli import options as shared
from coterie.cli.display import display, notice
from coterie.cli.reading import encoding_option, encodings

if TYPE_CHECKING:
    from coterie.api.study import Study


def _game(text: str) -> tuple[float, ...]:
    try:
        reward, sucker, temptation, punishment = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter(
            f"expected four numbers, reward,sucker,temptation,punishment; found {text!r}"
        ) from None
    return reward, sucker, temptation, punishment


def _games(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    return [_game(text) for text in given] or None


def _by_treatment(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    games = {name.strip(): _game(game) for name, _, game in (t.rpartition("=") for t in given)}
    if len(games) < len(given) or ("" in games and len(games) > 1):
        raise click.BadParameter("give one game for all, or one TREATMENT=GAME for each treatment")
    return games.get("", games or None)


@click.command()
@click.option(
    "--agents",
    type=(click.IntRange(1), str),
    multiple=True,
    metavar="N MIND",
    help="So many in each session: objective, theory-of-mind, quasi-magical, superrational, "
    "self-absorbed:0.3 (or a range, :0.2-0.6), tit-for-tat, always-cooperate, always-defect, "
    "random:0.5, a strategy such as GRIM, or fitted. Repeatable. By default, the study's fitted "
    "people.",
)
@click.option("--partners", type=click.Choice(["random", "ties"]), default="random")
@click.option("--rounds", type=int, help="In all.  [default: 100]")
@click.option(
    "--payoffs",
    multiple=True,
    metavar="R,S,T,P",
    callback=_games,
    help="If repeated, each match draws one.  [default: the study's, or 3,0,5,1]",
)
@click.option(
    "--match-length", type=int, help="Rounds with one partner.  [default: the study's, or 1]"
)
@click.option("--continuation", type=float, help="Or the chance that a match goes on.")
@click.option("--sessions", type=int, help="Separate groups of agents.  [default: 1]")
@click.option("--session-spread", type=float, help="The sd of a shift in α for each session.")
@click.option(
    "--sharpness",
    type=float,
    help="Log-odds of C for an advantage as large as the span of the payoffs; inf always plays "
    "the best move.  [default: 8]",
)
@click.option("--error", type=float, help="The chance that a move comes out as the other.")
@click.option("--treatment", metavar="NAME", help="Label the games, to compare arms in one study.")
@click.option("--into", metavar="STUDY", help="Store the games in this study.")
@click.option("--replace", is_flag=True, help="In place of those simulated there before.")
@click.option(
    "--table",
    type=click.Choice(["rates", "agents", "games"]),
    help="Print this table, not a summary.",
)
@shared.output_options
@shared.seed_option
@shared.with_study
def simulate(
    study: Study,
    agents: tuple[tuple[int, str], ...],
    into: str | None,
    table: str | None,
    format: str | None,
    output: Path | None,
    **plan: Any,
) -> None:
    """Let agents learn and play, to plan an experiment.

    \b
    Example:
      coterie simulate --agents 40 self-absorbed:0.5 --agents 10 objective
    """
    counts = sum((Counter({mind: count}) for count, mind in agents), Counter[str]())
    env_file = shared.chosen("env_file")
    target = type(study)(into, env_file=env_file, progress=display) if into else None
    simulation = study.simulate(counts, into=target, **plan)
    if into:
        notice(f"Stored the games in the study {into!r}.")
    if table or format or output:
        shared.print_table(getattr(simulation, table or "rates"), format, output)
    else:
        from coterie.present.cooperation.simulation import summary

        hints = [["infer", "cooperation"]] if into else []
        shared.print_answer(summary(simulation), *hints, study=into)


def _game_options(command: Callable[..., None]) -> Callable[..., None]:
    """What the commands that load an experiment share. `--encoding` arrives as `options`."""

    @click.argument("paths", nargs=-1, required=True, type=Path, metavar="FILE...")
    @click.option(
        "--decision", required=True, metavar="FIELD", help="The field that holds the move."
    )
    @click.option("--cooperate", required=True, metavar="VALUE", help="Its value for cooperating.")
    @click.option("--defect", metavar="VALUE", help="Its value for defecting, if it has a third.")
    @click.option("--treatment", metavar="FIELD", help="The field that names the treatment.")
    @click.option("--match", metavar="FIELD", help="The field that numbers matches, or supergames.")
    @click.option("--timeout", metavar="FIELD", help="The field that marks a page that timed out.")
    @click.option(
        "--payoffs",
        multiple=True,
        metavar="[TREATMENT=]R,S,T,P",
        callback=_by_treatment,
        help="Reward, sucker, temptation and punishment. Repeatable, for each treatment.",
    )
    @encoding_option
    @wraps(command)
    def gathered(*args: Any, encoding: tuple[str, ...], **given: Any) -> None:
        from coterie.files import ReadOptions

        command(*args, options=ReadOptions(**encodings(encoding)), **given)

    return gathered


@click.command("ingest-otree")
@_game_options
@click.option(
    "--app",
    "apps",
    multiple=True,
    metavar="NAME",
    help="Which app of a wide export. Repeatable, in the order of play.",
)
@shared.change_options
@shared.share_option
@shared.with_study
def ingest_otree(study: Study, paths: tuple[Path, ...], **choices: Any) -> None:
    """Load oTree exports, per app or wide, as games.

    \b
    Example:
      coterie ingest-otree prisoner.csv --decision cooperate --cooperate 1 --payoffs 3,0,5,1
    """
    shared.print_table(study.ingest_otree(*paths, **choices), "table")


@click.command("ingest-ztree")
@_game_options
@click.option(
    "--part",
    "parts",
    multiple=True,
    type=int,
    metavar="NUMBER",
    help="Only this one of a session's treatments, as z-Tree numbers them. Repeatable.",
)
@shared.change_options
@shared.share_option
@shared.with_study
def ingest_ztree(study: Study, paths: tuple[Path, ...], **choices: Any) -> None:
    """Load z-Tree's output as games.

    \b
    Example:
      coterie ingest-ztree 260314_0930.xls --decision Choice --cooperate 1 --payoffs 3,0,5,1
    """
    shared.print_table(study.ingest_ztree(*paths, **choices), "table")
