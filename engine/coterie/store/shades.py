"""Browser colours by label alone, so in a small study the commonest types or groups get one."""

import polars as pl

from coterie.core.findings import Findings
from coterie.store.batches import Step
from coterie.store.layout import SHADES
from coterie.store.schema import index_hint
from coterie.store.statements import statement

_MOST_PEOPLE = 5_000
_LEGENDS = {"type": "Type", "group": "Group"}


def shade(findings: Findings) -> list[Step]:
    """Steps that give people, and the Type or Group nodes that serve as a legend, their shade."""
    column = next((name for name in _LEGENDS if name in findings.people.columns), None)
    if len(findings.people) > _MOST_PEOPLE:
        return [unshade()]
    if column is None:
        return []
    people = findings.people.select("id", value=pl.col(column).cast(pl.String))
    ranked = people["value"].drop_nulls().value_counts()
    ranked = ranked.sort("count", "value", descending=[True, False])
    shades = {value: i for i, value in enumerate(ranked["value"].head(len(SHADES)).sort())}
    names = findings.nodes[_LEGENDS[column]]["name"]
    return [
        _shade("Person", "id", people["id"], [shades.get(value) for value in people["value"]]),
        _shade(_LEGENDS[column], "name", names, [shades.get(name) for name in names]),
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
