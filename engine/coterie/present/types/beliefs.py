"""What a run of types believes about a person or a pair."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coterie.models.types import codec
from coterie.models.types.fitted import FittedTypes, Marginal, PersonBeliefs
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Floats, likeliest
from coterie.present.sections import Section
from coterie.present.words import percent

METHOD_PHRASES = {
    "exact": "exactly",
    "propagation": "by loopy propagation",
    "sampling": "by sampling",
    "pgmpy": "by pgmpy",
}
_MOST_PAIRS, _MOST_TYPES, _MOST_VALUES = 12, 6, 3


def show(fitted: FittedTypes, people: Sequence[str], given: Sequence[str]) -> list[Section]:
    schema, beliefs = fitted.schema, fitted.query(people, given)
    if len(people) == 1:
        person = beliefs.people[0]
        sections = [_type(schema, person, given), *_attributes(schema, person, given)]
        return sections if given else [*sections, *_stated_relations(fitted, person.id)]
    both = _side_by_side(schema, beliefs.people, given)
    return (
        [_relation(schema, people, beliefs.relation, given), both] if beliefs.relation else [both]
    )


def standard_error(error: float) -> str:
    """To as many places as probabilities are shown, and never as 0."""
    return f"{max(error, 0.001):.3f}"


def leaders(names: Sequence[str], marginal: Floats) -> list[str]:
    """The likeliest value, with any that equal it but for rounding."""
    return [name for name, p in zip(names, marginal, strict=True) if p > marginal.max() - 1e-9]


def _type(schema: Schema, person: PersonBeliefs, given: Sequence[str]) -> Section:
    rows = _rows("type", schema.names, person.type, _MOST_TYPES, supposed=bool(given))
    text = _supposing(given)
    if not given and (person.known or person.neighbours):
        error = f", with a standard error of {standard_error(person.error)}" if person.error else ""
        text.append(
            "Known." if person.known else f"Inferred {METHOD_PHRASES[person.method]}{error}."
        )
    title = f"Type of {person.id}: {_headline(schema.names, person.type.probabilities)}"
    text += _unlisted(rows, len(schema))
    return Section(title, text, rows, "probability", try_next=["explain", person.id])


def _attributes(schema: Schema, person: PersonBeliefs, given: Sequence[str]) -> list[Section]:
    tables = []
    for name in schema.attributes:
        holders = schema.holders(name)
        marginal = Marginal(person.type.probabilities @ holders, person.type.before @ holders)
        rows = _rows("value", schema.values(name), marginal, _MOST_VALUES, supposed=bool(given))
        tables.append(rows.select(pl.lit(name).alias("attribute"), pl.all()))
    if not tables:
        return []
    return [Section(f"Attributes of {person.id}", (), pl.concat(tables), "probability")]


def _stated_relations(fitted: FittedTypes, person: str) -> list[Section]:
    if not fitted.info.relations or (rows := codec.relations(fitted.record, [person])).is_empty():
        return []
    rows = rows.select("source", "target", likeliest="relation", probability="probability")
    rows = rows.sort(-pl.col("probability").round(9), "source", "target")
    text = [f"The surest {_MOST_PAIRS} of {len(rows):,}."] if len(rows) > _MOST_PAIRS else []
    title, pair = f"Relations of {person}", ["show", rows["source"][0], rows["target"][0]]
    return [Section(title, text, rows.head(_MOST_PAIRS), "probability", try_next=pair)]


def _relation(
    schema: Schema, people: Sequence[str], relation: Marginal, given: Sequence[str]
) -> Section:
    names = schema.relation_names
    rows = _rows("relation", names, relation, _MOST_TYPES, supposed=bool(given))
    title = f"Relation of {people[0]} to {people[1]}: {_headline(names, relation.probabilities)}"
    return Section(title, [*_supposing(given), *_unlisted(rows, len(names))], rows, "probability")


def _side_by_side(schema: Schema, people: Sequence[PersonBeliefs], given: Sequence[str]) -> Section:
    first, second = people
    tables = [
        _rows("type", schema.names, person.type, _MOST_VALUES, supposed=False).select(
            pl.lit(person.id).alias("person"), pl.all()
        )
        for person in people
    ]
    fact = f"{first.id}:type={schema.names[likeliest(first.type.probabilities)]}"
    return Section(
        f"Types of {first.id} and {second.id}",
        () if schema.relation_names else _supposing(given),
        pl.concat(tables),
        "probability",
        try_next=() if given else ["show", second.id, "--given", fact],
    )


def _rows(
    label: str, names: Sequence[str], marginal: Marginal, most: int, *, supposed: bool
) -> pl.DataFrame:
    """The likeliest values; under supposed facts, also what they were before."""
    now, before = marginal.probabilities, marginal.before
    shown = [place for place in np.argsort(-now.round(9), kind="stable")[:most] if now[place] > 0]
    if supposed and likeliest(before) not in shown:
        shown.append(int(likeliest(before)))
    values = [names[place] for place in shown]
    rows = pl.DataFrame({label: values, "before": before[shown], "probability": now[shown]})
    return rows if supposed else rows.drop("before")


def _headline(names: Sequence[str], marginal: Floats) -> str:
    best, top = leaders(names, marginal), marginal.max()
    if len(best) == len(names):
        return "all are equally likely"
    if len(best) > 1:
        tied = " and ".join(best) if len(best) == 2 else f"{len(best)} of them"
        return f"{tied} are equally likely, at {percent(top)} each"
    return f"{best[0]}, {'for certain' if top == 1 else percent(top)}"


def _supposing(given: Sequence[str]) -> list[str]:
    return [f"Supposing {' and '.join(given)}. Nothing is stored."] if given else []


def _unlisted(rows: pl.DataFrame, values: int) -> list[str]:
    left = 1 - float(rows["probability"].to_numpy().sum())
    return (
        [f"Those not listed share {percent(left)}."] if left > 1e-6 and len(rows) < values else []
    )
