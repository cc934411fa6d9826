"""The chapter on types."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl

from coterie.models.types import codec
from coterie.models.types.fitted import FittedTypes
from coterie.numerics.arrays import Floats
from coterie.present import words
from coterie.present.report import checks, classes, details, layout, learned
from coterie.present.report.chapter import Chapter, Details, Figure
from coterie.present.report.charts import Axis, Bar, Bars, Cell, Label, Line, Matrix, Plot
from coterie.present.report.classes import MOST_COLUMNS, MOST_PAIRED, MOST_ROWS, Classes
from coterie.present.report.names import Names
from coterie.present.report.network import Sociogram
from coterie.present.types import learned as learned_words
from coterie.present.types.beliefs import leaders
from coterie.present.types.overview import errors

_MOST_ATTRIBUTES, _MOST_RANKINGS, _RANKED = 4, 6, 10
_SMALLEST_CHANGE, _LARGEST_TABLE = 1e-9, 100_000
_DECLARED = "What the beliefs, relations and ties say of each person's type."
_NO_CALIBRATION = "It has them when it learns from examples of two or more types."
_HOW = {
    "exact": "solved exactly, with nothing to converge",
    "pgmpy": "solved exactly, by pgmpy",
    "propagation": "approximated by passing beliefs along links until they settle",
    "sampling": "sampled",
}


def chapter(result: FittedTypes) -> Chapter:
    info = result.info
    people = codec.people(result.record, ["marginals", "known"])
    types = Classes.of("type", info.types, people, Names.of(result.record.names()))
    network = Sociogram.of(types, result.record, ("ties", "relations"))
    figures = network.figures()
    if len(types) <= MOST_ROWS:
        figures += [classes.marginals(types, "export types"), *_attributes(result, types)]
    else:
        figures += [_sizes(types), classes.sureness(types), *_rankings(result, types)]
        figures += classes.most_in_doubt(types, "suggest")
        figures.append(classes.marginals(types, "export types"))
        if network.pairs and not (info.learning and info.learning.kinds):
            figures.append(network.mixing())
    figures += _relations(result, network)
    figures += learned.ties(result.learned, types) + learned.features(result.learned, types)
    figures += [_calibration(result), _convergence(result)]
    facts = types.facts()
    facts.insert(1, (str(len(types.names)), "types"))
    lead = learned_words.summary(info.learning) if info.learning else [_DECLARED]
    return Chapter(
        result, facts, lead, figures, classes.cards(types), partial(_details, result, network)
    )


def _details(result: FittedTypes, network: Sociogram) -> Details:
    source, name, detail = pl.col("source"), pl.col("name"), pl.col("detail")
    rows = result.reasons().with_columns(
        heading=pl.format("Why {} rather than {}, in log odds", "type", "rival"),
        other=pl.when(source == "neighbour").then(name),
        text=pl.when(source == "neighbour")
        .then(detail.fill_null(""))
        .when(source == "belief")
        .then(pl.format("belief about {} {}", name, detail))
        .when(source == "loops")
        .then(pl.lit("neighbours together"))
        .otherwise(pl.coalesce(pl.format("{}: {}", name, detail), name, source)),
    )
    return details.of_classes(network, details.largest(rows))


def _sizes(types: Classes) -> Figure:
    rows = [
        (
            types.labels[own],
            Bar(types.sizes[own], f"{types.sizes[own]:,.0f}", mark=types.marks[own]),
        )
        for own in np.argsort(-types.sizes, kind="stable")[:MOST_COLUMNS]
    ]
    says = f"The expected number of people of each type.{types.only(MOST_COLUMNS)}"
    return Figure("How many of each type", says, [Bars.of(rows)])


def _attributes(result: FittedTypes, types: Classes) -> list[Figure]:
    schema = result.schema
    matrices = [
        classes.chance_matrix(
            types.people(),
            [Label(value) for value in schema.values(name)],
            types.chances @ schema.holders(name),
            Label(name),
        )
        for name in schema.attributes[:_MOST_ATTRIBUTES]
    ]
    says = "An attribute follows from the type, so it can be surer than the type is."
    figure = Figure("Attributes", says, matrices, wide=len(matrices) > 1, command="export types")
    return [figure] if matrices else []


def _rankings(result: FittedTypes, types: Classes) -> list[Figure]:
    """A study with a background type is a search for the others."""
    background, lists = result.schema.background, []
    if background is None:
        return []
    for own in [own for own in types.largest(_MOST_RANKINGS + 1) if own != background]:
        rows = [
            (types.called.label(who), Bar(chance, words.percent(chance), mark=types.marks[own]))
            for who, chance in result.ranking(types.names[own], _RANKED).iter_rows()
        ]
        lists.append(Bars.of(rows, Axis.of_chances(), types.labels[own]))
    says = "Of the people whose type is not known, those likeliest to be of a type that is sought."
    command = "export ranking --type TYPE"
    return [Figure("Whom to look at first", says, lists, wide=len(lists) > 1, command=command)]


def _relations(result: FittedTypes, network: Sociogram) -> list[Figure]:
    names, ids = result.info.relations, network.classes.ids
    if not names or len(ids) < 2:
        return []
    says = "The likeliest relation of the person in the row to the person in the column."
    if _every_pair_is_quick(result):
        chances = _every_pair(result, ids.to_list())
        says += " Every pair has one, whether or not anything was stated about it."
    else:
        stated = codec.relations(result.record)
        if stated.is_empty():
            return []
        ends = np.column_stack([ids.search_sorted(stated[end]) for end in ("source", "target")])
        linked = layout.adjacency(ends, len(ids))
        ids = ids.gather(layout.excerpt(linked, np.zeros(len(ids), np.int64), MOST_PAIRED))
        among = stated.filter(pl.all_horizontal(pl.col("source", "target").is_in(ids.implode())))
        chances = {
            (a, b): np.array(c) for a, b, c in among.select("source", "target", "marginals").rows()
        }
        says += f" Shown are {len(among):,} of the {len(stated):,} pairs with a stated belief."
    shades = classes.shades(np.array([own.max() for own in chances.values()]))
    cells = {
        pair: _relation_cell(names, own, shade)
        for (pair, own), shade in zip(chances.items(), shades, strict=True)
    }
    matrix = Matrix.of_pairs([network.classes.called.label(who) for who in ids], cells)
    return [Figure("Relations", says, [matrix], wide=len(ids) > 4, command="show PERSON PERSON")]


def _every_pair_is_quick(result: FittedTypes) -> bool:
    """A pair without a belief is inferred anew."""
    info = result.info
    if info.people > MOST_PAIRED or list(info.methods) != ["exact"]:
        return False
    # Each further loop may add a person to the largest table of exact inference.
    in_a_table = min(info.people, 3 + max(info.linked_pairs - info.people, 0))
    return bool(len(info.types) ** in_a_table <= _LARGEST_TABLE)


def _every_pair(result: FittedTypes, ids: list[str]) -> dict[tuple[str, str], Floats]:
    inverses, chances = result.schema.inverse_relations(), {}
    for first, second in combinations(ids, 2):
        forward = chances[first, second] = result.relation(first, second)
        backward = result.relation(second, first) if inverses is None else forward[inverses]
        chances[second, first] = backward
    return chances


def _relation_cell(names: Sequence[str], chances: Floats, shade: float) -> Cell:
    level = leaders(names, chances)
    note = words.percent(chances.max()) + " each" * (len(level) > 1)
    return Cell(classes.any_of(level), shade, note, chances.max(), " or ".join(level))


def _calibration(result: FittedTypes) -> Figure:
    if (found := result.info.learning) and found.calibration:
        return checks.calibration(found.calibration, "held-out labels", "evaluate types")
    return checks.no_calibration(_NO_CALIBRATION)


def _convergence(result: FittedTypes) -> Figure:
    info, plots = result.info, []
    how = " ".join(
        f"For {words.people(people)}, the declared model was {_HOW[method]}."
        for method, people in info.methods.items()
    )
    if info.learning:
        how = (
            "Learning runs for a fixed number of rounds, so it has no test of convergence. "
            + how * bool(info.linked_pairs)
        )
    if info.errors and info.errors.worst:
        how += f" {errors(info.errors)}"
    elif info.sampling:
        how += f" Sampling error is at most {info.sampling.standard_error:.3f}."
    if info.propagation and len(changes := info.propagation.residuals) > 1:
        how += " The changes should fall to about the dashed line, which is the tolerance."
        sweeps = np.arange(1.0, len(changes) + 1)
        powers = np.log10(np.maximum(changes, _SMALLEST_CHANGE))
        enough = np.log10(np.full(len(sweeps), info.propagation.tolerance))
        span = Axis.around([*powers, enough[0]], finest=1)
        y = Axis(
            span.low, span.high, "largest change in a probability", span.ticks, words.power_of_ten
        )
        lines = [Line.guide(sweeps, enough), Line(sweeps, powers)]
        plots.append(Plot(Axis.up_to(len(sweeps), "sweep"), y, lines))
    return checks.convergence(result, how, plots)
