"""What a run of types learned from the people whose type is known."""

import numpy as np
import polars as pl

from coterie.present import words
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import Axis, Bar, Bars, Label, Matrix
from coterie.present.report.classes import MOST_COLUMNS, Classes
from coterie.present.report.network import factor_cell

_MOST_KINDS, _MOST_LISTS, _FEATURES_EACH = 6, 9, 5
_LEAST_FACTOR = 1.05


def ties(table: pl.DataFrame, types: Classes) -> list[Figure]:
    rows = table.filter(evidence="tie")
    labels = [types.labels[own] for own in types.largest(MOST_COLUMNS)]
    matrices = []
    for (kind,), part in rows.group_by("name", maintain_order=True):
        factors = {(a, b): times for a, b, times in part.select("type", "value", "factor").rows()}
        cells = [[factor_cell(factors.get((a.text, b.text))) for b in labels] for a in labels]
        directed = any(not np.isclose(times, factors[b, a]) for (a, b), times in factors.items())
        title = Label(f"Ties of kind “{kind}”", note="from row to column" * directed)
        matrices.append(Matrix(labels, labels, cells, title))
    says = (
        "How many times as often a tie runs between two types as it would by chance. Blue is more "
        f"often, and orange less.{types.only(MOST_COLUMNS)}"
    )
    says += f" These are {_MOST_KINDS} of {len(matrices)} kinds." * (len(matrices) > _MOST_KINDS)
    wide = len(labels) > 7 or len(matrices) > 1
    shown = matrices[:_MOST_KINDS]
    return (
        [Figure("What was learned about ties", says, shown, wide=wide, command="export learned")]
        if shown
        else []
    )


def features(table: pl.DataFrame, types: Classes) -> list[Figure]:
    rows = table.filter(pl.col("factor") >= _LEAST_FACTOR, evidence="feature")
    rows = rows.sort("factor", descending=True, maintain_order=True)
    axis, lists = Axis(1, rows["factor"].to_numpy().max(initial=2), logarithmic=True), []
    for own in types.largest(_MOST_LISTS):
        strongest = rows.filter(type=types.names[own]).head(_FEATURES_EACH)
        bars = [
            (
                Label(name if value is None else f"{name} = {value}"),
                Bar(times, words.factor(times), mark=types.marks[own]),
            )
            for name, value, times in strongest.select("name", "value", "factor").rows()
        ]
        lists += [Bars.of(bars, axis, types.labels[own])] if bars else []
    says = (
        "The features that point most strongly to each type, and how many times likelier each "
        f"makes it when all else is equal.{types.only(_MOST_LISTS)}"
    )
    title, wide = "What was learned about features", len(lists) > 2
    return [Figure(title, says, lists, wide=wide, command="export learned")] if lists else []
