"""Browser colours by label alone, so in a small study each type or group gets one."""

import polars as pl

from coterie.core import palette
from coterie.core.findings import Findings, matrix
from coterie.numerics.arrays import leading
from coterie.store.batches import Step
from coterie.store.layout import SHADES
from coterie.store.schema import index_hint
from coterie.store.statements import statement

_MOST_PEOPLE = 5_000
_LEGENDS = {"type": "Type", "group": "Group"}


def shade(findings: Findings) -> list[Step]:
    """Steps that give people, and the Type or Group nodes that serve as a legend, their shade.

    It is their colour in the report. A person with a tie for likeliest has none.
    """
    column = next((name for name in _LEGENDS if f"{name}Probabilities" in findings.people), None)
    if len(findings.people) > _MOST_PEOPLE:
        return [unshade()]
    if column is None:
        return []
    names = findings.nodes[_LEGENDS[column]]["name"]
    chances = matrix(findings.people[f"{column}Probabilities"], len(names))
    places = palette.places(chances.sum(axis=0)).tolist()
    shades = [place % len(SHADES) if place < palette.MOST_COLOURED else None for place in places]
    own = [shades[row.argmax()] if row.sum() == 1 else None for row in leading(chances)]
    return [
        _shade("Person", "id", findings.people["id"], own),
        _shade(_LEGENDS[column], "name", names, shades),
    ]


def unshade() -> Step:
    return Step(statement("unshade", any="|".join(SHADES), shades=":".join(SHADES)))


def _shade(label: str, key: str, keys: pl.Series, shades: list[int | None]) -> Step:
    cases = (statement("shade-case", place=str(i), shade=shade) for i, shade in enumerate(SHADES))
    cypher = statement(
        "shade",
        label=label,
        key=key,
        hint=index_hint("n", label),
        shades=":".join(SHADES),
        cases="\n".join(cases),
    )
    return Step(cypher, {"keys": keys.to_list(), "shades": shades})
