"""A run of groups, in words."""

from collections.abc import Sequence

from coterie.core.findings import Notice
from coterie.models.groups.fitted import FittedGroups
from coterie.present.groups import sections
from coterie.present.sections import Section


def summary(fitted: FittedGroups) -> list[Section]:
    return sections.summary(fitted)


def show(fitted: FittedGroups, people: Sequence[str], given: Sequence[str]) -> list[Section]:
    ids = people
    person, other = people[0], people[1] if len(people) > 1 else None
    if given:
        return sections.people(fitted, fitted.query(ids, given), given)
    tastes = (
        fitted.record.links("HAS_TASTE", ids) if fitted.run.get("taste") and not other else None
    )
    together = None if other is None else fitted.together([(person, other)])["probability"][0]
    return sections.people(
        fitted, sections.Seen(ids, fitted.stored.memberships(ids), together, tastes)
    )


def explain(fitted: FittedGroups, person: str) -> list[Section]:
    return sections.explanation(fitted, person)


def sentence(notice: Notice) -> str:
    raise TypeError(notice)
