"""A run of cooperation, in words."""

from collections.abc import Sequence

from coterie.models.cooperation.fitted import FittedCooperation
from coterie.present.cooperation import explanation, sections, strategies
from coterie.present.cooperation.notices import sentence
from coterie.present.sections import Section

__all__ = ["explain", "sentence", "show", "summary"]


def summary(fitted: FittedCooperation) -> list[Section]:
    parts = [sections.overview(fitted.info, fitted.cooperation)]
    if played := fitted.info.strategies:
        parts.insert(0, strategies.shares(played, fitted.strategies))
        parts += strategies.rivals(fitted.rivals) if fitted.info.payoffs else []
    if fit := fitted.info.fit:
        parts.append(sections.rivals(fit, fitted.rivals))
        if fit.by:
            parts.append(sections.contrasts(fit, fitted.contrasts))
    return [*parts, sections.players(fitted.cooperation)]


def show(fitted: FittedCooperation, people: Sequence[str], given: Sequence[str]) -> list[Section]:
    beliefs = fitted.query(people, given)
    if len(people) > 1:
        return sections.pair(beliefs)
    person = beliefs.people.row(0, named=True)
    parts = [sections.expectations(person)]
    if person["games"]:
        if fitted.info.strategies and person["strategy"]:
            parts.insert(
                0, strategies.of_person(people[0], fitted.strategies_of(person), why=False)
            )
        if fitted.info.fit:
            parts.append(sections.motives(fitted.info.fit, person))
        parts.append(sections.path(fitted.belief_path(people[0], sections.PATH_ROWS)))
    return parts


def explain(fitted: FittedCooperation, person: str) -> list[Section]:
    found = fitted.explain(person)
    parts = [explanation.beliefs(found)]
    if found.strategies is not None:
        parts.insert(0, strategies.of_person(person, found.strategies, why=True))
    if found.alpha and fitted.info.fit:
        parts.append(explanation.alpha(person, found.alpha, fitted.info.fit))
    return parts
