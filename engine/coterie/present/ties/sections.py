"""The summary of a run of ties, and its answers about a person or a pair."""

import math
from collections.abc import Sequence

import polars as pl

from coterie.core.words import counted, listed
from coterie.models.ties.answers import Explanation, RunInfo
from coterie.models.ties.fitted import FittedTies
from coterie.present import words
from coterie.present.sections import Section

SIZES = "How far each moves the log rate of the likely ties from a typical pair's, on average."

_ROWS = 10
_CAUSES = {
    "kind": "the kind of tie",
    "activity": "their own numbers of ties",
    "shared": "neighbours in common",
    "paths": "paths of three steps",
    "between": "other ties between them",
    "position": "places in the whole network",
    "blocks": "blocks that they belong to",
    "features": "likeness of features",
}


def summary(fitted: FittedTies) -> list[Section]:
    info, likely = fitted.info, fitted.likely_ties
    overview = [f"{words.people(info.people)} have {_ties(info)}.", meaning(info), search(info)]
    if likely.is_empty():
        return [Section("Missing ties", overview)]
    pair = likely.row(0)[:2]
    sizes = with_causes(info.importance).head(_ROWS)
    return [
        Section("Missing ties", overview, try_next=["evaluate", "ties"]),
        Section("What the evidence counts for", [SIZES], sizes, signed_bars="effect"),
        Section(
            "The likeliest",
            rows=_plain(likely.head(_ROWS), info),
            bars="probability",
            try_next=["explain", *pair],
        ),
    ]


def meaning(info: RunInfo) -> str:
    return (
        f"The probabilities suppose that {100 * info.missing:.3g}% of all true ties went "
        f"unrecorded, at random, which would be about {info.expected:,.0f} (`missing` in [ties])."
    )


def search(info: RunInfo) -> str:
    if info.exhaustive:
        return f"All {counted(info.scored, 'possible tie was', 'possible ties were')} scored."
    return f"The {info.scored:,} most promising of the possible ties were scored."


def with_causes(effects: pl.DataFrame) -> pl.DataFrame:
    """`evidence` in words, and `effect`."""
    named = pl.format("feature: {}", "name").fill_null(pl.col("source").replace(_CAUSES))
    return effects.select(named.alias("evidence"), "effect")


def show(fitted: FittedTies, people: Sequence[str], given: Sequence[str]) -> list[Section]:
    ties = fitted.query(people, given).ties
    if len(people) == 2:
        title, rows = f"Ties between {' and '.join(people)}", _plain(ties, fitted.info)
    else:
        title = f"Ties that {people[0]} may be missing"
        rows = _plain(ties.drop("recorded").head(_ROWS), fitted.info)
    missing = ties.filter(pl.col("probability") < 1)
    why = ["explain", *missing.row(0)[:2]] if len(missing) else []
    text = [] if len(rows) else ["The run found none."]
    return [Section(title, text, rows, bars="probability", try_next=why)]


def explain(fitted: FittedTies, person: str) -> list[Section]:
    return explained(fitted.explain(person), fitted.info)


def explained(found: Explanation, info: RunInfo) -> list[Section]:
    a, b, log_rate = found.source, found.target, found.log_typical + sum(found.effects["effect"])
    kind = f" ({found.kind})" if len(info.kinds) > 1 else ""
    ends = f"from {a} to {b}" if found.directed else f"between {a} and {b}"
    shared = f"{len(found.shared):,} in common: {listed(found.shared, 6)}"
    text = [
        f"{a} has {counted(found.degrees[0], 'neighbour')} and {b} has {found.degrees[1]:,}, with "
        f"{shared if found.shared else 'none in common'}.",
        f"A typical pair has a log rate of {words.signed(found.log_typical)}. The effects bring "
        f"this pair's to {words.signed(log_rate)}, a rate r of {words.number(math.exp(log_rate))}, "
        f"and the probability is tanh(r) = {words.number(found.probability)}.",
    ]
    title = f"Why a tie {ends}{kind} has a probability of {words.percent(found.probability)}"
    return [Section(title, text, with_causes(found.effects), signed_bars="effect")]


def _ties(info: RunInfo) -> str:
    if len(info.kinds) == 1:
        return counted(info.ties, "recorded tie") + ", with direction" * info.kinds[0].directed
    each = (f"{kind.ties:,} {kind.name}" + " (directed)" * kind.directed for kind in info.kinds)
    return f"{counted(info.ties, 'recorded tie')}: {listed(each, 6)}"


def _plain(ties: pl.DataFrame, info: RunInfo) -> pl.DataFrame:
    return ties.drop("kind") if len(info.kinds) == 1 else ties
