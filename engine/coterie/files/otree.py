"""oTree's exports, per app or wide, as tables of games.

A per-app export has a row per participant and round, under `player.cooperate` and the like. A
wide one has a row per participant, under `prisoner.3.player.cooperate`. Neither names partners.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from coterie.core.errors import InputError, did_you_mean
from coterie.core.tables import PAYOFFS, Table
from coterie.core.words import counted, listed
from coterie.files.downloads import numbered_parts
from coterie.files.faults import Report, printable
from coterie.files.options import ReadOptions
from coterie.files.reading import read_cells
from coterie.files.sheet import Sheet
from coterie.files.sources import about

Game = Sequence[float]

_WIDE = re.compile(r"(\w+)\.(\d+)\.((?:player|group|subsession)\..+)")
_OWNERS = ("", "player.", "group.", "subsession.", "participant.", "session.config.", "session.")
_PAIR = ("session", "part", "number", "group")


@dataclass(frozen=True)
class Fields:
    """What the user says about their app; see `Study.ingest_otree`."""

    decision: str
    cooperate: str
    defect: str | None = None
    apps: Sequence[str] = ()
    treatment: str | None = None
    match: str | None = None
    timeout: str | None = None


@dataclass(frozen=True)
class Export:
    """A file's decisions, as `decisions` gives them, in a part for each app that was played."""

    path: Path
    parts: list[pl.DataFrame]
    notices: list[str]


def read_otree(
    paths: Sequence[Path],
    fields: Fields,
    payoffs: Game | Mapping[str, Game] | None,
    options: ReadOptions,
) -> tuple[list[Table], list[str]]:
    """A table for each file, and notices. Files and apps are in the order in which they ran."""
    options.require_files(paths)
    exports = []
    for path in paths:
        sheet = read_cells(path, options)
        with about(sheet.name):
            exports.append(Export(path, list(_apps(sheet, fields)), sheet.notices))
    tables, notices = games_of(exports, fields, payoffs)
    if not fields.timeout:
        notices.append(
            "No timeout field is named. oTree saves a timeout as False or 0, which cannot be "
            "told from a decision; if pages could time out, name the field with --timeout."
        )
    return tables, notices


def games_of(
    exports: Sequence[Export], fields: Fields, payoffs: Game | Mapping[str, Game] | None
) -> tuple[list[Table], list[str]]:
    """Pair the decisions up. Gives a table for each file, and notices."""
    paths = [export.path for export in exports]
    notices = [f"{export.path.name}: {notice}" for export in exports for notice in export.notices]
    parts = numbered_parts([(export.path, export.parts) for export in exports], notices)
    rows = _timed(parts, fields)
    games = _paired(rows, fields, [path.name for path in paths], notices)
    games = games.select(
        *("file", "line", "person", "move", "partner_move", "partner", "time", "match", "round"),
        *_payoff_columns(games["treatment"], payoffs),
        "session",
        *["treatment"] * bool(fields.treatment),
    )
    tables = [
        Table.of("games", path.name, games.filter(file=place).drop("file"), str(path.resolve()))
        for place, path in enumerate(paths)
    ]
    return tables, [printable(notice) for notice in notices]


def _apps(sheet: Sheet, fields: Fields) -> Iterator[pl.DataFrame]:
    """The rows of each app in which the game was played: one per participant and round."""
    common: dict[str, str] = {}
    apps: dict[str, dict[int, dict[str, str]]] = {}
    for column in sheet.header:
        common[column.casefold()] = column
        if wide := _WIDE.fullmatch(column.casefold()):
            apps.setdefault(wide[1], {}).setdefault(int(wide[2]), {})[wide[3]] = column
    if "participant.code" not in common:
        raise InputError("it has no column participant.code. Is it an export from oTree?")
    if not apps:
        yield decisions(sheet, common, fields)
        return

    playing = [app for app, rounds in apps.items() if _find(fields.decision, rounds[min(rounds)])]
    if not playing:
        known = [name for rounds in apps.values() for name in rounds[min(rounds)]]
        raise InputError(_no_field(fields.decision, known))
    if len(playing) > 1 and not fields.apps:
        raise InputError(
            f"the apps {listed(playing)} all have {fields.decision!r}. Name with --app each one "
            "that counts, in the order in which they were played."
        )
    for app in dict.fromkeys(name.casefold() for name in fields.apps or playing):
        if app not in playing:
            hint = did_you_mean(app, playing)
            raise InputError(f"it has no app {app!r} with a field {fields.decision!r}.{hint}")
        rounds = [decisions(sheet, common | columns, fields) for columns in apps[app].values()]
        # Sessions that did not run this app, or ran fewer rounds, have only empty cells here.
        yield pl.concat(rounds).filter(pl.any_horizontal(pl.col(_PAIR[2:]).is_not_null()))


def _find(field: str, columns: Mapping[str, str]) -> str | None:
    names = (owner + field.casefold() for owner in _OWNERS)
    return next((columns[name] for name in names if name in columns), None)


def _no_field(field: str, known: Sequence[str]) -> str:
    choices = known if "." in field else [name.rpartition(".")[2] for name in known]
    return f"it has no field {field!r}.{did_you_mean(field, choices)}"


def decisions(sheet: Sheet, columns: Mapping[str, str], fields: Fields) -> pl.DataFrame:
    """A row for each player and round. `columns` has the sheet's name for each of oTree's."""

    def named(field: str | None) -> pl.Expr:
        if field is None:
            return pl.lit(None, pl.String)
        if column := _find(field, columns):
            return pl.col(column)
        raise InputError(_no_field(field, list(columns)))

    def marked(field: str | None) -> pl.Expr:
        return ~_plain(named(field)).fill_null("0").is_in(["0", "no"])

    return sheet.cells.select(
        "line",
        person=named("participant.code"),
        session=named("session.code"),
        number=_plain(named("subsession.round_number")).cast(pl.Int64, strict=False),
        group=named("group.id_in_subsession"),
        decision=_plain(named(fields.decision)),
        treatment=named(fields.treatment),
        match=named(fields.match),
        timeout=marked(fields.timeout),
        bot=marked("participant._is_bot" if "participant._is_bot" in columns else None),
        demo=marked("session.is_demo" if "session.is_demo" in columns else None),
    )


def _plain(value: pl.Expr) -> pl.Expr:
    """One spelling for True, 1 and 1.0, which spreadsheets and versions of oTree exchange."""
    return value.str.to_lowercase().str.strip_suffix(".0").replace({"true": "1", "false": "0"})


def _timed(rows: pl.DataFrame, fields: Fields) -> pl.DataFrame:
    """Count rounds before any is left out, so that a gap stays a gap. Each app opens a match."""
    rows = rows.sort("part", "number", "line").with_columns(
        # Apps often record these only in the round in which they change.
        pl.col("treatment").forward_fill().backward_fill().over("person"),
        pl.col("match").forward_fill().over("person", "part"),
        time=pl.struct("part", "number").rank("dense").over("session"),
    )
    match = pl.struct("part", "match").rle_id().over("person") + 1
    rows = rows.with_columns(match=match)
    rows = rows.with_columns(round=pl.col("number") - pl.min("number").over("person", "match") + 1)
    if fields.match or (rows["match"] > 1).any():
        return rows
    return rows.with_columns(match=None, round="number")


def _paired(
    rows: pl.DataFrame, fields: Fields, files: Sequence[str], notices: list[str]
) -> pl.DataFrame:
    """The games in which both moves are real decisions. Adds a notice that counts the rest."""
    _require_pairs(rows.filter(~pl.col("demo"), pl.col("decision").is_not_null()), files)
    left_out: dict[str, int] = {}

    def without(rows: pl.DataFrame, unwanted: pl.Expr, why: str) -> pl.DataFrame:
        kept = rows.filter(~unwanted)
        left_out[why] = len(rows) - len(kept)
        return kept

    total = len(rows)
    rows = without(rows, pl.col("demo"), "in demo sessions")
    rows = without(rows, pl.col("bot"), "by bots")
    rows = without(rows, pl.col("timeout"), "timed out")
    rows = without(rows, pl.col("decision").is_null(), "blank")
    rows = rows.with_columns(move=_moves(rows["decision"], fields))
    rows = without(rows, pl.col("move").is_null(), "neither move")
    rows = without(rows, pl.len().over(_PAIR) < 2, "with no partner's move")
    counts = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    if rows.is_empty():
        raise InputError(f"No game is left of {counted(total, 'decision')}: {counts or 'none'}.")
    if counts:
        notices.insert(0, f"Left out {total - len(rows):,} of {total:,} decisions: {counts}.")
    return rows.with_columns(
        partner=pl.col("person").reverse().over(_PAIR),
        partner_move=pl.col("move").reverse().over(_PAIR),
    ).sort("line", "time")


def _require_pairs(decided: pl.DataFrame, files: Sequence[str]) -> None:
    problem = (
        pl.when(pl.any_horizontal(pl.col("person", *_PAIR).is_null()))
        .then(pl.lit("a decision lacks its participant, session, round or group"))
        .when(pl.len().over("person", "part", "number") > 1)
        .then(pl.format("{} has several rows for round {}", "person", "number"))
        .when(pl.len().over(_PAIR) > 2)
        .then(pl.format("group {} of round {} has more than two players", "group", "number"))
    )
    faults = decided.select("file", "line", problem=problem).drop_nulls()
    report = Report()
    for place, name in enumerate(files):
        report.bad_rows(name, faults.filter(file=place))
    report.raise_faults()


def _moves(decided: pl.Series, fields: Fields) -> pl.Series:
    """C, D, or null for a third value. Unless defection is named, it is the one other value."""
    given = pl.Series([fields.cooperate, fields.defect], dtype=pl.String)
    cooperate, defect = pl.select(_plain(pl.lit(given).str.strip_chars())).to_series()
    found = decided.unique().sort().to_list()
    others = [value for value in found if value != cooperate]
    if defect is None and found and (cooperate not in found or len(others) > 1):
        raise InputError(
            f"Expected {fields.decision!r} to hold {fields.cooperate!r} and one other value, but "
            f"found {listed([repr(value) for value in found])}. Check --cooperate, or name the "
            "other move with --defect to leave the remaining values out."
        )
    if defect == cooperate:
        raise InputError(f"{fields.cooperate!r} cannot mean both cooperate and defect.")
    meanings = dict.fromkeys(others if defect is None else [defect], "D") | {cooperate: "C"}
    return decided.replace_strict(meanings, default=None, return_dtype=pl.String)


def _payoff_columns(
    treatments: pl.Series, payoffs: Game | Mapping[str, Game] | None
) -> list[pl.Series]:
    if payoffs is None:
        return []
    found = treatments.unique().sort().to_list()
    games = payoffs if isinstance(payoffs, Mapping) else dict.fromkeys(found, payoffs)
    if lacking := [name for name in found if name not in games]:
        if lacking[0] is None:
            raise InputError("Payoffs are given per treatment, but some rows have no --treatment.")
        hint = f"They are given for {listed([repr(name) for name in games])}."
        raise InputError(f"The treatment {lacking[0]!r} has no payoffs. {hint}")
    for game in games.values():
        if len(game) != len(PAYOFFS) or not all(map(math.isfinite, game)):
            raise InputError(f"Expected four payoffs ({listed(PAYOFFS)}); found {game}.")
    return [
        treatments.replace_strict({t: float(games[t][place]) for t in found}).alias(name)
        for place, name in enumerate(PAYOFFS)
    ]
