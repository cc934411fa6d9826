"""The chapter on groups."""

from functools import partial
from itertools import combinations

import numpy as np
import polars as pl

from coterie.models.groups.fitted import FittedGroups
from coterie.numerics.arrays import Floats
from coterie.present import words
from coterie.present.groups.sections import CRITERIA, listed_groups, marks, passed_over, summary
from coterie.present.report import analyses, checks, classes, details, profiles
from coterie.present.report.chapter import Chapter, Details, Figure
from coterie.present.report.charts import Axis, Bar, Bars, Cell, Dot, Label, Line, Matrix, Plot
from coterie.present.report.classes import MOST_PAIRED, MOST_ROWS, Classes
from coterie.present.report.marks import BLUE, ORANGE, marks_for
from coterie.present.report.names import Names, neighbour_and_tie
from coterie.present.report.network import Sociogram
from coterie.present.report.tables import table

_MOST_DRAWS = 200
_NO_CALIBRATION = (
    "Nobody's true group is ever seen, but `coterie evaluate groups` hides any answers and "
    "choices, and scores how well the groups predict them."
)


def chapter(result: FittedGroups) -> Chapter:
    people = result.stored.membership_lists().with_columns(known=False)
    groups = Classes.of(
        "group", result.groups["name"].to_list(), people, Names.of(result.record.names())
    )
    network = Sociogram.of(groups, result.record, ("ties",))
    described = [*_apart(result, groups), *profiles.figures(result, groups)]
    if len(groups) <= MOST_ROWS:
        described = profiles.own_tastes(result, groups) + described
    marginals, how_many = classes.marginals(groups, "export memberships"), _how_many(result)
    if len(groups.names) == 1:
        figures = [*described, how_many]
    elif len(groups) <= MOST_ROWS:
        figures = [*network.figures(), marginals, *_pairs(result, groups), *described]
        figures += [_sizes(result, groups), how_many]
    else:
        figures = [*network.figures(), _sizes(result, groups), classes.sureness(groups)]
        figures += [*described, how_many, *classes.most_in_doubt(groups), marginals]
        figures += [network.mixing()] if network.pairs else []
    figures += analyses.figures(result, groups)
    figures += [checks.no_calibration(_NO_CALIBRATION), _convergence(result)]

    empty, lead = int(result.groups["empty"].sum()), [*summary(result)[0].text]
    if empty:
        lead.append(f"The figures include {words.counted(empty, 'group')} with no likely member.")
    occupied, facts = len(listed_groups(result)), groups.facts()
    facts.insert(1, (str(occupied), "group" if occupied == 1 else "groups"))
    return Chapter(
        result, facts, lead, figures, classes.cards(groups), partial(_details, result, network)
    )


def _details(result: FittedGroups, network: Sociogram) -> Details:
    tied = pl.col("kind") == "neighbour"
    rows = result.reasons().with_columns(
        heading=pl.format("Why {}, in parts of its probability", "group"),
        other=pl.when(tied).then("evidence"),
        text=pl.when(tied)
        .then(pl.lit(""))
        .when(pl.col("kind").is_in(["choice", "reward"]))
        .then(pl.format("{}: {}", "kind", "evidence"))
        .otherwise("evidence"),
    )
    rows, ids = details.largest(rows), set(network.classes.ids)
    parts = [
        (None, text) if other is None else neighbour_and_tie(other, ids)
        for other, text in rows.select("other", "text").iter_rows()
    ]
    named = pl.DataFrame(parts, dict.fromkeys(("other", "text"), pl.String), orient="row")
    return details.of_classes(network, rows.with_columns(named))


def _pairs(result: FittedGroups, groups: Classes) -> list[Figure]:
    if not 1 < len(groups) <= MOST_PAIRED:
        return []
    ids, cells = groups.ids.to_list(), {}
    for first, second, chance in result.together([*combinations(ids, 2)]).iter_rows():
        cells[first, second] = cells[second, first] = Cell(
            words.percent(chance), chance, value=chance
        )
    matrix = Matrix.of_pairs(groups.people(), cells)
    says = "The probability that two people are in the same group, whichever group it is."
    return [
        Figure("Who is with whom", says, [matrix], wide=len(ids) > 7, command="show PERSON PERSON")
    ]


def _apart(result: FittedGroups, groups: Classes) -> list[Figure]:
    apart = marks(result)
    if len(groups.names) == 1 or not apart:
        return []
    names = [groups.names[own] for own in np.argsort(-groups.sizes, kind="stable")]
    told = [apart.get(name, "nothing stands out") for name in names]
    rows = pl.DataFrame({"group": names, "what sets it apart": told})
    says = "The answers and options in which each group differs most from everyone together."
    title, command = "What sets each group apart", "export profiles"
    return [table(title, says, rows, labels=groups.by_name, command=command)]


def _sizes(result: FittedGroups, groups: Classes) -> Figure:
    if result.record.settings.groups.sizes == "equal":
        return Figure("Group sizes", "The settings take each group to be equally common.")
    members = np.bincount(groups.likeliest[~groups.tied], minlength=len(groups.names))
    share, low, high = result.stored.shares
    rows = pl.DataFrame(
        {"group": groups.names, "members": members, "share": share, "low": low, "high": high}
    )
    rows = rows.fill_nan(None).sort("share", descending=True, maintain_order=True)
    says = (
        f"A group's members are those of the {words.people(len(groups))} for whom it is the "
        "likeliest. Its share is an estimate for the population that they come from, in which a "
        "person in doubt counts partly for each group, so the two need not agree."
    )
    says += " Whiskers are 95% intervals." * bool(rows["low"].count())
    return table(
        "Group sizes",
        says,
        rows,
        "share",
        text=words.percent,
        axis=Axis.of_chances() if len(rows) <= 4 else None,
        labels=groups.by_name,
        command="export profiles",
    )


def _how_many(result: FittedGroups) -> Figure:
    info, title = result.info, "How many groups"
    if info.min_groups == info.max_groups:
        says = f"The settings fixed the number of groups at {info.max_groups}."
        return Figure(title, says)
    if info.selection:
        name = CRITERIA[info.selection.criterion]
        counts, scores = result.fit.select("groups", info.selection.criterion).to_numpy().T
        best = info.selection.rows.index(info.selection.best)
        dots = [
            Dot(count, score, ORANGE if at == best else BLUE, 7 if at == best else 4)
            for at, (count, score) in enumerate(zip(counts, scores, strict=True))
        ]
        x, y = Axis.around(counts, "groups", finest=1), Axis.around(scores, name)
        says = (
            f"{name[0].upper()}{name[1:]} weighs how well each number of groups fits against how "
            "many parameters it takes. Lower is better, and the lowest is at "
            f"{info.selection.lowest.groups}."
        )
        says = " ".join([says, *passed_over(info.selection)])
        plot = Plot(x, y, [Line(counts, scores)], dots)
        return Figure(title, says, [plot], command="export fit", rows=result.fit)
    chances = result.group_count
    likely = chances.filter(pl.col("occupied") >= 0.005)["groups"].to_list()
    chances = chances.filter(pl.col("groups").is_between(likely[0] - 1, likely[-1] + 1))
    rows = [
        (Label(words.counted(count, "group")), Bar(chance, words.percent(chance)))
        for count, chance in chances.select("groups", "occupied").iter_rows()
    ]
    says = f"The probability that so many groups have a member, out of {info.max_groups} at most."
    if info.method != "sampling":
        says += " This method compares single fits, so it may overstate how sure the number is."
    return Figure(title, says, [Bars.of(rows, Axis.of_chances())], command="export group-count")


def _convergence(result: FittedGroups) -> Figure:
    info = result.info
    if chains := info.chains:
        how = (
            f"{words.counted(chains.chains, 'chain')} of {chains.sweeps:,} sweeps started apart. "
            f"Their lines should overlap and show no trend. The worst R-hat is {chains.r_hat:.3f} "
            f"(1 is ideal), the smallest effective sample is {chains.effective_size:,.0f}, "
            f"and sampling error is at most {chains.error:.3f}."
        )
        return checks.convergence(result, how, [_chains(result.stored.fit_trace())])
    how = "The fit went on until it stopped improving." if info.converged else "It was cut short."
    if info.selection:
        fit = info.selection.best
        how += (
            f" {fit.starts_at_best} of {fit.starts} starts reached the best fit; the more "
            "that do, the less likely it is that a better one was missed."
        )
    return checks.convergence(result, how)


def _chains(fits: Floats) -> Plot:
    """From shape (chains, draws)."""
    draws = np.arange(0, fits.shape[1], 1 + fits.shape[1] // _MOST_DRAWS)
    lines = [
        Line(draws + 1.0, fit[draws], mark, width=1, opacity=0.75)
        for fit, mark in zip(fits, marks_for(np.ones(len(fits))), strict=True)
    ]
    x = Axis.up_to(fits.shape[1], "draw")
    return Plot(x, Axis.around(fits[:, draws].ravel(), "log-likelihood"), lines, style="strip")
