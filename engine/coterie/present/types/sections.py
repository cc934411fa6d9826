"""The answers of a run of types, as sections to be read."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from coterie.core.findings import Record
from coterie.models.types.properties import RELATES_TO
from coterie.models.types.questions.explaining import Explanation
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Reals, likeliest
from coterie.present.sections import Section

_MOST_PEOPLE, _MOST_TYPES, _MOST_VALUES, _MOST_REASONS = 12, 6, 3, 12
_HOW = {
    "exact": "exactly",
    "propagation": "by loopy propagation",
    "sampling": "by sampling",
    "pgmpy": "by pgmpy",
}


def _counted(count: int, one: str, several: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def _percent(chance: float) -> str:
    return (
        "over 99%"
        if 0.995 <= chance < 1
        else "under 1%"
        if 0 < chance <= 0.005
        else f"{chance:.0%}"
    )


def _ranked(chances: Reals, most: int) -> list[int]:
    return list(np.argsort(-chances.round(9), kind="stable")[:most])


def summary(record: Record, schema: Schema) -> list[Section]:
    run = record.run
    size = f"{_counted(run['people'], 'person', 'people')}, {_counted(len(schema), 'type')}"
    size += f", {run['knownPeople']:,} known" * bool(run["knownPeople"])
    size += f", {_counted(run['linkedPairs'], 'linked pair')}" * bool(run["linkedPairs"])
    text = [f"{size}.", *run.get("learnedSummary", ())]
    if run["linkedPairs"] or not run.get("learned"):
        text.append(_methods(run))
    if "assignmentExact" in run:
        best = (
            "the likeliest" if run["assignmentExact"] else "the best found; another may be likelier"
        )
        text.append(f"The joint assignment is {best}.")
    if run["people"] <= _MOST_PEOPLE:
        people = record.people(properties=["typeProbabilities", "typeProbability"])
        leads = [_best(schema.names, np.array(own)) for own in people["typeProbabilities"]]
        rows = people.select(person="id", likeliest=pl.Series(leads), probability="typeProbability")
        text.append(f"A blind guess is right {_percent(schema.prior.max())} of the time.")
        rows = rows.sort(-pl.col("probability").round(9), "person")
        return [Section("Types", text, rows, "probability", try_next=["show", rows["person"][0]])]
    types = record.nodes("Type")
    rows = types.select(
        type="name",
        known="knownPeople",
        **{"likeliest for": "likeliestFor"},
        share=pl.col("expectedPeople") / run["people"],
    )
    rows = rows.sort("share", descending=True, maintain_order=True)
    rarest = ["export", "ranking", "--type", rows["type"][-1], "--top", "10"]
    if len(rows) > 16:
        text.append("The 16 commonest types:")
    rows = rows if run["knownPeople"] else rows.drop("known")
    return [Section("Types", text, rows.head(16), "share", try_next=rarest)]


def _methods(run: Mapping[str, Any]) -> str:
    parts = []
    for method, people in zip(run["methods"], run["methodPeople"], strict=True):
        part = _HOW[method] + (f" for {people:,}" if len(run["methods"]) > 1 else "")
        if method == "propagation" and "sweeps" in run:
            part += f" ({_counted(run['sweeps'], 'sweep')})"
        if method == "sampling" and "draws" in run:
            part += f" (standard error at most {run['monteCarloError']:.3f})"
        parts.append(part)
    return f"Inferred {', and '.join(parts)}."


def _chances(
    label: str, names: Sequence[str], before: Reals, after: Reals, most: int, supposed: bool
) -> pl.DataFrame:
    """The likeliest values; under supposed facts also what they were before."""
    shown = [place for place in _ranked(after, most) if after[place] > 0]
    if supposed and int(likeliest(before)) not in shown:
        shown.append(int(likeliest(before)))
    columns = {
        label: [names[place] for place in shown],
        "before": before[shown],
        "probability": after[shown],
    }
    rows = pl.DataFrame(columns)
    return rows if supposed else rows.drop("before")


def _supposing(given: Sequence[str]) -> list[str]:
    return [f"Supposing {' and '.join(given)}. Nothing is stored."] if given else []


def _best(names: Sequence[str], chances: Reals) -> str:
    level = int((chances > chances.max() - 1e-9).sum()) - 1
    return names[int(likeliest(chances))] + f" or {_counted(level, 'other')}" * bool(level)


def _lead(names: Sequence[str], chances: Reals) -> str:
    best = int(likeliest(chances))
    level = [name for name, p in zip(names, chances, strict=True) if p > chances[best] - 1e-9]
    if len(level) == len(names):
        return "all are equally likely"
    if len(level) > 1:
        tied = " and ".join(level) if len(level) == 2 else f"{len(level)} of them"
        return f"{tied} are equally likely, at {_percent(chances[best])} each"
    return f"{names[best]}, " + ("for certain" if chances[best] == 1 else _percent(chances[best]))


def _rest(rows: pl.DataFrame, chances: Reals) -> list[str]:
    left = 1 - float(rows["probability"].to_numpy().sum())
    return (
        [f"Those not listed share {_percent(left)}."]
        if left > 1e-6 and len(rows) < len(chances)
        else []
    )


def person(
    schema: Schema, stored: Mapping[str, Any], before: Reals, after: Reals, given: Sequence[str]
) -> list[Section]:
    who = stored["id"]
    rows = _chances("type", schema.names, before, after, _MOST_TYPES, bool(given))
    how = "Known." if stored["typeKnown"] else f"Inferred {_HOW[stored['typeMethod']]}."
    told = [how] if stored["typeKnown"] or stored["typeNeighbours"] else []
    text = [*(_supposing(given) or told), *_rest(rows, after)]
    title = f"Type of {who}: {_lead(schema.names, after)}"
    sections = [Section(title, text, rows, "probability", try_next=["explain", who])]
    attributes = []
    for name in list(schema.variables)[1:]:
        was, now = (chances @ schema.holders(name) for chances in (before, after))
        values = _chances("value", schema.values(name), was, now, _MOST_VALUES, bool(given))
        attributes.append(values.select(pl.lit(name).alias("attribute"), pl.all()))
    if attributes:
        sections.append(Section(f"Attributes of {who}", (), pl.concat(attributes), "probability"))
    return sections


def links(record: Record, who: str) -> list[Section]:
    if not record.run["relations"] or (rows := record.links(RELATES_TO, [who])).is_empty():
        return []
    rows = rows.select(
        source="start", target="end", likeliest="relation", probability="probability"
    )
    rows = rows.sort(-pl.col("probability").round(9), "source", "target")
    text = [f"The surest {_MOST_PEOPLE} of {len(rows):,}."] * (len(rows) > _MOST_PEOPLE)
    pair = ["show", rows["source"][0], rows["target"][0]]
    return [
        Section(f"Relations of {who}", text, rows.head(_MOST_PEOPLE), "probability", try_next=pair)
    ]


def pair(
    schema: Schema, people: Sequence[str], before: Reals, after: Reals, given: Sequence[str]
) -> Section:
    rows = _chances("relation", schema.relation_names, before, after, _MOST_TYPES, bool(given))
    title = f"Relation of {people[0]} to {people[1]}: {_lead(schema.relation_names, after)}"
    return Section(title, [*_supposing(given), *_rest(rows, after)], rows, "probability")


def side_by_side(
    schema: Schema, people: Sequence[str], marginals: Reals, given: Sequence[str]
) -> Section:
    rows = [
        _chances("type", schema.names, own, own, _MOST_VALUES, False).select(
            pl.lit(who).alias("person"), pl.all()
        )
        for who, own in zip(people, marginals, strict=True)
    ]
    fact = f"{people[0]}:type={schema.names[likeliest(marginals[0])]}"
    return Section(
        f"Types of {people[0]} and {people[1]}",
        () if schema.relation_names else _supposing(given),
        pl.concat(rows),
        "probability",
        try_next=() if given else ["show", people[1], "--given", fact],
    )


def explanation(schema: Schema, who: str, why: Explanation) -> list[Section]:
    best, rival = (
        f"{schema.names[place]} ({_percent(why.marginal[place])})"
        for place in (why.best, why.rival)
    )
    rows = why.rows.sort(-pl.col("effect").abs().round(9), "source", "name", "detail")
    shown = min(int((rows["effect"].abs() >= 5e-4).sum()), _MOST_REASONS)
    rest, rows = rows[shown:], rows[:shown]
    if abs(float(rest["effect"].sum())) >= 5e-4:
        others = ("the rest", None, _counted(len(rest), "smaller effect"), rest["effect"].sum())
        rows = pl.concat([rows, pl.DataFrame([others], rows.schema, orient="row")])
    total = float(why.rows["effect"].sum())
    text = "Nothing that is known tells the two apart."
    if np.isinf(total):
        text = f"An infinite effect rules {schema.names[why.rival]} out."
    elif len(rows):
        text = (
            f"Effects are log odds, plus for {schema.names[why.best]}, and add up to {total:+.3f}"
        )
        text += f": {np.exp(total):,.3g} to 1." if total < 6.9 else "."
    title = f"Why {who} is {best} rather than {rival}"
    sections = [Section(title, [text], rows, signed_bars="effect", try_next=["suggest"])]
    if len(why.chain):
        known = why.chain.row(-1, named=True)
        lead = f"It ends at {known['person']}, who is known to be {known['type']}."
        lead += " Strength: how much of a certainty crosses the chain up to each person."
        sections.append(
            Section("The strongest chain to a known type", [lead], why.chain, "strength")
        )
    return sections
