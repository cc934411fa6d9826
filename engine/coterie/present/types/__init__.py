"""A run of types, in words."""

from collections.abc import Sequence

from coterie.core.findings import Notice, matrix
from coterie.models.types.fitted import FittedTypes
from coterie.present.sections import Section
from coterie.present.types import sections


def summary(fitted: FittedTypes) -> list[Section]:
    return sections.summary(fitted.record, fitted.schema)


def show(fitted: FittedTypes, people: Sequence[str], given: Sequence[str]) -> list[Section]:
    person, other = people[0], people[1] if len(people) > 1 else None
    stored = fitted.record.people(
        people, ["typeProbabilities", "typeKnown", "typeMethod", "typeNeighbours"]
    )
    before = matrix(stored["typeProbabilities"], len(fitted.schema))
    after = fitted.query(people, given) if given else before
    if other is None:
        parts = sections.person(
            fitted.schema, stored.row(0, named=True), before[0], after[0], given
        )
        return parts if given else [*parts, *sections.links(fitted.record, person)]
    parts = [sections.side_by_side(fitted.schema, people, after, given)]
    if fitted.schema.relation_names:
        was = fitted.relation(person, other)
        now = fitted.relation(person, other, given) if given else was
        parts.insert(0, sections.pair(fitted.schema, people, was, now, given))
    return parts


def explain(fitted: FittedTypes, person: str) -> list[Section]:
    return sections.explanation(fitted.schema, person, fitted.explain(person))


def sentence(notice: Notice) -> str:
    raise TypeError(notice)
