"""Columns of yes and no that are the answers to one question, of which nobody gives two."""

import numpy as np

from coterie.encoding.answers import matching
from coterie.encoding.codebook import Encoded
from coterie.encoding.columns import Column, is_yes_or_no
from coterie.numerics.arrays import Floats, Integers

BLOCK = "dummies"

# Set by hand, to keep the table of pairs small.
_MOST_COLUMNS = 500
# Columns are one question if chance would have had them overlap in so many people: p < 0.0004.
_OVERLAPS_BY_CHANCE = 8


def candidates(source: Encoded) -> tuple[list[Column], Integers]:
    """The columns of yes and no, and their codes. A declared column stays as it is."""
    columns, codes = source.features.codes_of("categorical")
    declared = matching(source.settings.features.categorical, {c.name.lower() for c in columns})
    wanted = [is_yes_or_no(c) and c.name.lower() not in declared for c in columns]
    return [c for c, own in zip(columns, wanted, strict=True) if own], codes.compress(
        wanted, axis=1
    )


def overlaps(source: Encoded) -> dict[str, Floats]:
    """For each pair of candidates, who said yes in both, yes in the first, or anything."""
    columns, codes = candidates(source)
    if not 2 <= len(columns) <= _MOST_COLUMNS:
        return {}
    yes, known = (codes == 1).astype(np.float32), (codes >= 0).astype(np.float32)
    weights = source.features.weights.astype(np.float32)
    pairs = {"both": (yes, yes), "one": (yes, known), "known": (known, known)}
    return {name: ((a.T * weights) @ b).astype(np.float64) for name, (a, b) in pairs.items()}


def questions(source: Encoded) -> list[list[int]]:
    """The candidates of each question, by their places. A run that took no `overlaps` has none."""
    if (totals := source.codebook.totals.get(BLOCK)) is None:
        return []
    both, one, known = totals["both"], totals["one"], totals["known"]
    by_chance = one * one.T / np.maximum(known, 1)
    apart, found = (both == 0) & (by_chance > 0), []
    free = np.argsort(-both.diagonal(), kind="stable").tolist()
    while free:
        question = [free.pop(0)]
        for place in free:
            if apart[place, question].all():
                question.append(place)
        if np.triu(by_chance[np.ix_(question, question)], 1).sum() >= _OVERLAPS_BY_CHANCE:
            found.append(sorted(question))
            free = [place for place in free if place not in question]
    return sorted(found)


def complete(source: Encoded, question: list[int]) -> bool:
    """Whether everyone who answered has a yes in one of its columns."""
    totals = source.codebook.totals[BLOCK]
    return bool(
        totals["both"].diagonal()[question].sum() >= totals["known"].diagonal()[question].min()
    )
