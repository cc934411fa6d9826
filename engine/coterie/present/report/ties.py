"""The chapter on missing ties."""

from functools import partial

import polars as pl

from coterie.encoding.ties import TieGraph
from coterie.models.ties import codec
from coterie.models.ties.fitted import FittedTies
from coterie.present import words
from coterie.present.report import checks, details
from coterie.present.report.chapter import Cards, Chapter, Details, Figure
from coterie.present.report.charts import Axis, Bar, BarRow, Bars, Label
from coterie.present.report.names import Names
from coterie.present.ties import sections

_MOST_ROWS, _BARS_ON_A_CARD = 15, 3


def chapter(result: FittedTies) -> Chapter:
    info, people = result.info, codec.degrees(result.record)
    how = (
        f"A logistic regression and {words.counted(info.trees, 'boosted tree')} learned from "
        f"{words.counted(info.examples, 'hidden tie')}, in {words.counted(info.folds, 'fold')}."
    )
    names = Names.of(result.record.names())
    figures = [
        *([_likeliest(result, names), _evidence(result)] if len(result.likely_ties) else []),
        checks.no_calibration("`coterie evaluate ties` hides ties, and measures it on those."),
        checks.convergence(result, how),
    ]
    facts = [
        (f"{info.people:,}", "people"),
        (f"{info.ties:,}", "recorded ties"),
        (f"{info.expected:,.0f}", "supposed missing"),
        (f"{(result.likely_ties['probability'] > 0.5).sum():,}", "likelier than not"),
    ]
    lead = ["Which pairs are probably tied, though no tie is recorded.", sections.meaning(info)]
    return Chapter(result, facts, lead, figures, _cards(result, people), partial(_details, result))


def _likeliest(result: FittedTies, names: Names) -> Figure:
    arrows, rows = _arrows(result), []
    for source, target, kind, chance in result.likely_ties.head(_MOST_ROWS).iter_rows():
        ends = names.label(source), Label(f"{arrows[kind][0]} {names[target]}", person=target)
        rows.append(
            BarRow(ends[0], [Bar(chance, words.percent(chance))], Axis.of_chances(), ends[1])
        )
    says = f"The pairs without a tie that most probably have one. {sections.search(result.info)}"
    return Figure("The likeliest missing ties", says, [Bars(rows)], command="export likely-ties")


def _evidence(result: FittedTies) -> Figure:
    sizes = sections.with_causes(result.info.importance).head(_MOST_ROWS)
    bars = Bars.of((Label(name), Bar(size, words.number(size))) for name, size in sizes.iter_rows())
    return Figure("What the evidence counts for", sections.SIZES, [bars], command="explain A B")


def _arrows(result: FittedTies) -> dict[str, tuple[str, str]]:
    """For each kind, how its source and its target see a tie."""
    kinds = result.info.kinds
    return {
        kind.name: (named + "to", named + "from") if kind.directed else (named + "with",) * 2
        for kind in kinds
        for named in [f"{kind.name} " * (len(kinds) > 1)]
    }


def _cards(result: FittedTies, people: pl.DataFrame) -> Cards:
    arrows, likely = _arrows(result), result.likely_ties
    seen = pl.concat(
        likely.select(
            id=own,
            text=pl.col("kind").replace({k: a[side] for k, a in arrows.items()})
            + " "
            + pl.col(other),
            value="probability",
        )
        for side, (own, other) in enumerate([("source", "target"), ("target", "source")])
    )
    seen = seen.sort(-pl.col("value"), "text").with_columns(place=pl.int_range(pl.len()).over("id"))
    seen = seen.filter(pl.col("place") < _BARS_ON_A_CARD)
    seen = seen.with_columns(label=pl.col("text").rank("dense").cast(pl.Int32) - 1)
    bars = [
        people.join(seen.filter(place=place), on="id", how="left", maintain_order="left")
        for place in range(_BARS_ON_A_CARD)
    ]
    note = pl.format("Neighbours: {}. Likeliest missing ties:", "degree")
    labels = [*map(Label, seen["text"].unique().sort())]
    return Cards(
        people.select("id", note=note),
        labels,
        [bar["label", "value"] for bar in bars],
        words.percent,
    )


def _details(result: FittedTies) -> Details:
    """The recorded ties. A card has no reasons, which belong to pairs."""
    data = result.record.data(("ties",))
    own, other = TieGraph.of(data).adjacency().nonzero()
    pairs = pl.DataFrame({"person": data.ids.gather(own), "other": data.ids.gather(other)})
    verdicts = pl.DataFrame({"person": data.ids}).with_columns(verdict=pl.lit(""))
    texts = dict.fromkeys(("person", "heading", "other", "text"), pl.String)
    reasons = pl.DataFrame(schema={**texts, "effect": pl.Float64})
    return Details(verdicts, "Recorded ties", details.first_neighbours(pairs), reasons)
