"""The chapter on cooperation."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from coterie.encoding.games import OUTCOMES
from coterie.models.cooperation.answers import FitInfo, StrategyInfo
from coterie.models.cooperation.fitted import FittedCooperation
from coterie.present import words
from coterie.present.cooperation import sections, strategies
from coterie.present.report import checks, details, tables
from coterie.present.report.chapter import Cards, Chapter, Details, Figure
from coterie.present.report.charts import (
    DIAGONAL,
    Axis,
    Bar,
    Bars,
    Dot,
    Label,
    Line,
    Plot,
    holding,
    segments,
)
from coterie.present.report.marks import BLUE, GREEN, GREY, ORANGE, SHAPES, Mark
from coterie.present.report.names import Names

_MOST_DOTS, _MOST_INTERVALS, _MOST_CONTRASTS = 1500, 80, 15
_PATHS, _PATH_POINTS, _MOST_CAPTIONED, _LARGEST_DOT = 6, 120, 6, 12
_BELIEFS = {"p": Label("p, after cooperating", BLUE), "q": Label("q, after defecting", ORANGE)}
_MOVES = {
    "C": Label("cooperating pays", GREEN),
    "D": Label("defecting pays", Mark("#882255", SHAPES[1])),
    None: Label("payoffs unknown", GREY),
}
_MOTIVES = {"alpha": "α", "liking": "liking for cooperation", "reciprocity": "reciprocity"}


def chapter(result: FittedCooperation) -> Chapter:
    info = result.info
    players = result.cooperation.filter(pl.col("games") > 0)
    names = Names.of(result.record.names())
    figures = [_expectations(players, names)]
    if info.fit:
        figures += [_alphas(players, names), _rivals(result, info.fit)]
    if info.fit and info.fit.by:
        figures.append(_contrasts(result, info.fit))
    how = "The beliefs follow from a formula, so there was nothing to converge."
    if info.strategies:
        figures = [*_strategies(result, info.strategies), *figures]
        how = "The shares of the strategies were fitted by EM." + " It converged." * info.converged
    if info.fit:
        how = "Each person's α was integrated out on a grid, and Newton's method fitted the rest."
        how += " It converged." * info.converged
    figures += [
        belief_paths(result, players, names),
        checks.no_calibration("`coterie evaluate cooperation` scores predictions of hidden moves."),
        checks.convergence(result, how),
    ]
    facts = [
        (f"{info.players:,}", "players"),
        (f"{info.games:,}", "moves"),
        (words.percent(info.cooperation_rate), "of moves cooperative"),
    ]
    if info.fit:
        facts.append((f"{players['alpha'].to_numpy().mean():.2f}", "average α"))
    mind = (
        "an α of their own"
        if info.fit
        else f"the {'objective' if info.strategies else info.mind} mind"
    )
    lead = [f"What people expect of a partner, if each learns from their games with {mind}."]
    return Chapter(result, facts, lead, figures, _cards(result), partial(_details, result))


def _strategies(result: FittedCooperation, info: StrategyInfo) -> list[Figure]:
    told, rows = strategies.shares(info, result.strategies), strategies.in_use(result.strategies)
    figures = [
        tables.table(
            told.title, told.text[0], rows, "share", text=words.percent, command="export strategies"
        )
    ]
    for beside in strategies.rivals(result.rivals) if result.info.payoffs else ():
        assert beside.rows is not None
        figures.append(tables.table(beside.title, beside.text[0], beside.rows, "log-loss"))
    return figures


def _details(result: FittedCooperation) -> Details:
    histories = result.histories()
    worded = dict(zip(OUTCOMES, sections.outcomes("they", "the partner"), strict=True))
    reasons = pl.concat(
        histories.outcomes.filter(pl.col(belief) != 0).select(
            "person",
            heading=pl.lit(f"Games that moved {belief} from 0.50"),
            other=pl.lit(None, pl.String),
            text=pl.format("{} ({})", pl.col("outcome").replace(worded), "games"),
            effect=belief,
        )
        for belief in _BELIEFS
    )
    verdicts = result.cooperation.select("person", verdict=_cooperated(result.cooperation))
    partners = details.first_neighbours(histories.partners.rename({"partner": "other"}))
    return Details(verdicts, "Partners", partners, reasons, histories.paths)


def _cooperated(people: pl.DataFrame) -> pl.Series:
    rates = [None if rate is None else words.percent(rate) for rate in people["rate"].to_list()]
    return "cooperated in " + pl.Series(rates, dtype=pl.String)


def _spread(people: pl.DataFrame, by: str, most: int) -> pl.DataFrame:
    """People evenly spaced from the lowest to the highest."""
    places = np.unique(np.linspace(0, len(people) - 1, most).round().astype(np.int64))
    return people.sort(by, "games", "person")[places]


def _shown(some: pl.DataFrame, everyone: pl.DataFrame) -> str:
    return f" Drawn are {len(some):,} of {len(everyone):,}, evenly spaced." * (
        len(some) < len(everyone)
    )


def _expectations(players: pl.DataFrame, names: Names) -> Figure:
    some = _spread(players, "p", _MOST_DOTS)
    radius = float(np.clip(32 / np.sqrt(len(some)), 1.5, 6))
    # Short histories give many people the very same beliefs.
    alike = some.group_by("p", "q", "move", maintain_order=True).agg(pl.first("person"), pl.len())
    dots = [
        Dot(
            q,
            p,
            _MOVES[move].mark or GREY,
            min(radius * count**0.5, _LARGEST_DOT),
            tip=f"{names[who]}{f' and {count - 1} more' * (count > 1)}: p {p:.2f}, q {q:.2f}",
            person=who,
            caption=[names[who]] * (len(some) <= _MOST_CAPTIONED and count == 1),
        )
        for p, q, move, who, count in alike.sort("len", descending=True, maintain_order=True).rows()
    ]
    plot = Plot(
        Axis.of_chances("q: expects cooperation after defecting"),
        Axis.of_chances("p: expects cooperation after cooperating"),
        [DIAGONAL],
        dots,
    )
    says = (
        "Each mark is a person after their last game. Those above the dashed line expect more "
        f"cooperation from a partner when they cooperate themselves.{_shown(some, players)}"
    )
    says += " A larger mark is several people." * (len(alike) < len(some))
    key = [label for move, label in _MOVES.items() if move in set(some["move"])]
    rows = some.select("person", "^[pq](_low|_high)?$", "move")
    return Figure("What people expect", says, [plot], key, command="export cooperation", rows=rows)


def _alphas(players: pl.DataFrame, names: Names) -> Figure:
    some = _spread(players, "alpha", _MOST_INTERVALS)
    places = np.arange(len(some)) + 0.5
    ends = some.select("alpha_low", "alpha_high").to_numpy()
    dots = [
        Dot(place, alpha, BLUE, 2.2, tip=f"{names[who]}: α {alpha:.2f}", person=who)
        for place, who, alpha in zip(places, some["person"], some["alpha"], strict=True)
    ]
    plot = Plot(
        Axis(0, len(some), "people, from the lowest α to the highest"),
        Axis.around([0, 1], "α"),
        [Line(segments(np.c_[places, places]), segments(ends), opacity=0.35)],
        dots,
    )
    says = (
        "α is how far a person takes their own move as a sign of their partner's: 0 is not at "
        f"all, and 1 is entirely. Lines are 90% intervals.{_shown(some, players)}"
    )
    rows = some.select("person", "alpha", "alpha_low", "alpha_high")
    return Figure("Each person's α", says, [plot], command="export cooperation", rows=rows)


def _rivals(result: FittedCooperation, fit: FitInfo) -> Figure:
    rivals = result.rivals.rows(named=True)
    shares = [
        (Label(_MOTIVES[row["motive"]]), Bar(row["share"], words.percent(row["share"])))
        for row in rivals
    ]
    charts = [Bars.of(shares, Axis.of_chances(), Label("Share of people whom it describes"))]
    if fit.held_out_moves:
        excess = [
            (
                Label(_MOTIVES[row["motive"]]),
                Bar(
                    row["excess"],
                    words.signed(row["excess"], 3),
                    row["excess_low"],
                    row["excess_high"],
                ),
            )
            for row in rivals
            if row["motive"] != "alpha"
        ]
        title = Label("α's lead over each rival", note="in log-loss on held-out moves")
        charts.append(Bars.of(excess, title=title))
    told = sections.rivals(fit, result.rivals)
    return Figure(told.title, told.text[0], charts, command="export rivals")


def _contrasts(result: FittedCooperation, fit: FitInfo) -> Figure:
    def bar(row: dict[str, Any]) -> Bar:
        clear = row["low"] is not None and row["low"] * row["high"] > 0
        text = words.signed(row["difference"])
        return Bar(row["difference"], text, row["low"], row["high"], BLUE if clear else GREY)

    charts, most = [], 0
    for (motive,), rows in result.contrasts.group_by("parameter", maintain_order=True):
        most, shown = len(rows), rows.head(_MOST_CONTRASTS).rows(named=True)
        bars = [(Label(f"{row['second']} − {row['first']}"), bar(row)) for row in shown]
        span = holding(each for _, each in bars)
        reach = max(-span.low, span.high)
        title = Label(_MOTIVES[motive], note="" if motive == "alpha" else "log-odds")
        charts.append(Bars.of(bars, Axis(-reach, reach), title))
    cluster = fit.cluster
    says = (
        "One treatment's average less another's, with a 90% interval"
        + f" that allows for each {cluster} to differ" * bool(cluster)
        + ". A bar is blue if its interval leaves out zero."
        + f" Shown are {_MOST_CONTRASTS} of {most:,} pairs." * (most > _MOST_CONTRASTS)
    )
    title_text = f"Differences by {fit.by}"
    return Figure(title_text, says, charts, wide=most > 3, command="export contrasts")


def belief_paths(result: FittedCooperation, players: pl.DataFrame, names: Names) -> Figure:
    """Of a few of these rows of the table `cooperation`."""
    some, plots, paths = _spread(players, "rate", _PATHS).reverse(), [], []
    for who, rate in some.select("person", "rate").iter_rows():
        path = result.belief_path(who, _PATH_POINTS).select(pl.col("game", "^[pq](_low|_high)?$"))
        paths.append(path.select(pl.lit(who).alias("person"), pl.all()))
        at = {column.name: column.cast(pl.Float64).to_numpy() for column in path}
        lines = [
            Line(at["game"], at[n], label.mark or GREY, (at[f"{n}_low"], at[f"{n}_high"]))
            for n, label in _BELIEFS.items()
        ]
        x = Axis.up_to(at["game"][-1], "games played")
        y = Axis(0, 1, "", (0, 0.5, 1), words.percent)
        title = names.label(who, f"cooperated in {words.percent(rate)}")
        plots.append(Plot(x, y, lines, title=title, style="strip"))
    says = (
        "How likely each person thought a partner was to cooperate, game by game, within 90% "
        f"bands. They run from the most cooperative to the least.{_shown(some, players)}"
    )
    return Figure(
        "Belief paths", says, plots, [*_BELIEFS.values()], True, "show PERSON", pl.concat(paths)
    )


def _cards(result: FittedCooperation) -> Cards:
    people = result.cooperation
    measures = _BELIEFS | ({"alpha": Label("α", GREY)} if result.info.fit else {})
    played = pl.format("Games: {}; {}.", "games", _cooperated(people))
    best = pl.col("move").replace({"C": " Best move: cooperate.", "D": " Best move: defect."})
    note = played.fill_null("No games.") + best.fill_null("")
    bars = [
        people.select(label=pl.lit(place), value=name, low=f"{name}_low", high=f"{name}_high")
        for place, name in enumerate(measures)
    ]
    return Cards(people.select(id="person", note=note), [*measures.values()], bars, "{:.2f}".format)
