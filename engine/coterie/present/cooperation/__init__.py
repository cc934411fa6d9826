"""A run of cooperation, in words."""

from collections.abc import Sequence

from coterie.core.errors import InputError
from coterie.core.findings import Notice
from coterie.models.cooperation.fitted import FittedCooperation
from coterie.present.cooperation import sections
from coterie.present.sections import Section


def summary(fitted: FittedCooperation) -> list[Section]:
    parts = [sections.overview(fitted.run, fitted.cooperation)]
    if fitted.hierarchical:
        parts.append(sections.rivals(fitted.run, fitted.rivals))
    if fitted.run.get("by"):
        parts.append(sections.contrasts(fitted.run, fitted.contrasts))
    return [*parts, sections.players(fitted.cooperation)]


def show(fitted: FittedCooperation, people: Sequence[str], given: Sequence[str]) -> list[Section]:
    person, other = people[0], people[1] if len(people) > 1 else None
    if given:
        raise InputError("A run of cooperation takes no supposed facts; try `simulate`.")
    if other is not None:
        both = fitted._people([person, other])
        return sections.pair(both, fitted._games(person), fitted._games(other))
    row = fitted._people([person]).row(0, named=True)
    parts = [sections.expectations(row)]
    if fitted.hierarchical and row["games"]:
        parts.append(sections.motives(fitted.run, row))
    if row["games"]:
        parts.append(sections.path(fitted._path(row, fitted._games(person), sections.PATH_ROWS)))
    return parts


def explain(fitted: FittedCooperation, person: str) -> list[Section]:
    return list(fitted.explain(person))


def sentence(notice: Notice) -> str:
    raise TypeError(notice)
