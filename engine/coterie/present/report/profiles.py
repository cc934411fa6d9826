"""What each group is like, and what it likes."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from coterie.models.groups.fitted import FittedGroups
from coterie.present import words
from coterie.present.report import affinities
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import Axis, Bar, BarRow, Bars, Label, holding
from coterie.present.report.classes import MOST_COLUMNS, Classes, chance_matrix
from coterie.present.report.marks import Mark

_MOST_GROUPS, _MOST_FEATURES, _MOST_VALUES, _MOST_OPTIONS = 8, 12, 6, 16
_MOST_LISTS, _FAVOURITES = 12, 6
_TASTES = {
    "utility": "The probability that an option rewards {}.",
    "shares": "Each option's share of the choices of {}.",
}


def whiskers(bars: Iterable[Bar]) -> str:
    return " Whiskers are 95% intervals." * any(bar.has_interval for bar in bars)


def figures(result: FittedGroups, groups: Classes) -> list[Figure]:
    found = [_features(result, groups)] if result.info.columns else []
    if taste := result.info.taste:
        tastes = result.profiles.filter(variable="taste")
        tastes = tastes.select("mean", "low", "high", start="group", end="value")
        tastes = tastes.sort("end", maintain_order=True)
        every_option = len(tastes) == len(groups.names) * tastes["end"].n_unique()
        found.append((_tastes if every_option else _favourites)(taste, groups, tastes))
    return found + affinities.figures(result, groups)


def _bar(row: dict[str, Any], mark: Mark) -> Bar:
    text = (words.number if row.get("numeric") else words.percent)(row["mean"])
    return Bar(row["mean"], text, row["low"], row["high"], mark)


def _side_by_side(rows: pl.DataFrame, groups: Classes, axis: Axis) -> Bars:
    """From `start` (the group), `end`, `value`, `numeric`, `mean`, `low` and `high`."""
    shown, table = groups.largest(_MOST_GROUPS), []
    for (name, value, numeric), part in rows.group_by(
        "end", "value", "numeric", maintain_order=True
    ):
        by_group = {row["start"]: row for row in part.iter_rows(named=True)}
        bars = [_bar(by_group[groups.names[own]], groups.marks[own]) for own in shown]
        detail = Label(value) if value else None
        table.append(BarRow(Label(name), bars, holding(bars) if numeric else axis, detail))
    return Bars(table, [groups.labels[own] for own in shown])


def _figure(title: str, says: str, chart: Bars, groups: Classes) -> Figure:
    says += whiskers(bar for row in chart.rows for bar in row.bars) + groups.only(_MOST_GROUPS)
    return Figure(
        title, says, [chart], wide=len(chart.columns) > 2, command="export profiles --wide"
    )


def _feature_rows(result: FittedGroups, groups: Classes) -> pl.DataFrame:
    """With `gap`: how far the group is from everyone together, times its share."""
    columns = result.info.columns
    numeric = pl.col("variable").is_in([column.name for column in columns if column.numeric])
    rows = result.profiles.drop_nulls("value")
    rows = rows.filter(pl.col("variable").is_in([column.name for column in columns]))
    rows = rows.select(
        "value", "mean", "low", "high", start="group", end="variable", numeric=numeric
    )
    rows = rows.sort("end", "start", maintain_order=True)
    mean, share = (
        pl.col("mean"),
        pl.col("start").replace_strict(groups.names, groups.sizes / len(groups)),
    )
    deviation = mean.filter(pl.col("value") == "sd").first().over("start", "end")
    gap = share * (mean - (share * mean).sum().over("end", "value")).abs()
    # A gap of one standard deviation counts about as much as one of 40 points of probability.
    rows = rows.with_columns(gap=pl.when("numeric").then(0.4 * gap / deviation).otherwise(gap))
    return rows.filter(~pl.col("numeric") | (pl.col("value") == "mean"))


def _features(result: FittedGroups, groups: Classes) -> Figure:
    rows, each, gap = _feature_rows(result, groups), ("end", "value"), pl.col("gap")
    values = rows.group_by(each, maintain_order=True).agg(gap.sum())
    # Of two values, one says it all.
    values = values.filter((pl.len().over("end") != 2) | pl.col("end").is_last_distinct())
    kept = values.filter(gap.rank("ordinal", descending=True).over("end") <= _MOST_VALUES)
    kept = kept.sort(-gap.sum().over("end").round(9), "end", maintain_order=True)
    kept = kept.filter(pl.col("end").rle_id() < _MOST_FEATURES)
    rows = kept.select(each).join(rows, on=each, maintain_order="left")
    says = (
        "How often each group has each answer, or its mean for a number. The features that most "
        "set the groups apart come first."
    )
    if len(kept) < len(values):
        says += f" Shown are the most telling {len(kept)} of {len(values):,} rows."
    return _figure("Group profiles", says, _side_by_side(rows, groups, Axis.of_chances()), groups)


def _tastes(taste: str, groups: Classes, tastes: pl.DataFrame) -> Figure:
    mean = pl.col("mean")
    best = tastes.group_by("end").agg(mean.max()).sort("mean", "end", descending=[True, False])
    rows = best.head(_MOST_OPTIONS).select("end").join(tastes, on="end", maintain_order="left")
    axis = (
        Axis.of_chances() if taste == "utility" else Axis.around([0, *rows["mean"], *rows["high"]])
    )
    chart = _side_by_side(rows.with_columns(value=pl.lit(""), numeric=False), groups, axis)
    says = _TASTES[taste].format("a typical member")
    says += f" Shown are the top {_MOST_OPTIONS} of {len(best)}." * (len(best) > _MOST_OPTIONS)
    return _figure("Group tastes", says, chart, groups)


def _favourites(taste: str, groups: Classes, tastes: pl.DataFrame) -> Figure:
    """In a catalogue the groups share few options, so each has a list of its own."""
    tastes, lists = tastes.sort("mean", descending=True, maintain_order=True), []
    axis = Axis.around([0, tastes["mean"][0], *tastes["high"]])
    for own in groups.largest(_MOST_LISTS):
        rows = tastes.filter(start=groups.names[own]).head(_FAVOURITES).iter_rows(named=True)
        bars = [(Label(row["end"]), _bar(row, groups.marks[own])) for row in rows]
        lists.append(Bars.of(bars, axis, groups.labels[own]))
    says = _TASTES[taste].format("a typical member, for each group's favourites")
    says += whiskers(row.bars[0] for chart in lists for row in chart.rows) + groups.only(
        _MOST_LISTS
    )
    return Figure("Group tastes", says, lists, wide=True, command="export profiles")


def own_tastes(result: FittedGroups, groups: Classes) -> list[Figure]:
    """For a study small enough to list its people."""
    if not (taste := result.info.taste) or result.info.options > MOST_COLUMNS:
        return []
    tastes = result.tastes
    options = [Label(option) for option in tastes["option"].unique(maintain_order=True)]
    matrix = chance_matrix(
        groups.people(), options, tastes["mean"].to_numpy().reshape(len(groups), -1)
    )
    says = _TASTES[taste].format("each person")
    says += " It draws on their group as well as on their own choices."
    title, wide = "Each person's tastes", len(options) > 7
    return [Figure(title, says, [matrix], wide=wide, command="export tastes", rows=tastes)]
