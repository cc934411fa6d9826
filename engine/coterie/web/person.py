"""What a person's page shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from coterie.api.asking import ask_each
from coterie.api.result import Result
from coterie.api.snapshot import Snapshot
from coterie.core.errors import InputError, ModelError
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import Label
from coterie.present.report.names import Names
from coterie.present.sections import Section
from coterie.web import figures, lists
from coterie.web.figures import Circle


@dataclass
class Card:
    """What is believed of a person, and why.

    verdicts: the type and the group in a few words. `group` is the likeliest one's name.
    panels: for each run, its answers and beside them its reasons.
    neighbours: the names of some, by id.
    refusal: why the supposed facts were not used.
    """

    person: str
    name: str
    verdicts: dict[str, Label] = field(default_factory=dict)
    group: str | None = None
    panels: list[tuple[list[Figure], list[Figure]]] = field(default_factory=list)
    neighbours: dict[str, str] = field(default_factory=dict)
    refusal: str | None = None


def card(snapshot: Snapshot, person: str, given: Sequence[str] = (), of: str | None = None) -> Card:
    names = lists.names(snapshot)
    results = [result for result in snapshot.results(of) if lists.knows(result, person)]
    made, supposed = Card(person, names[person]), {}
    try:
        if given:
            supposed = ask_each(results, lambda r: r.show(person, None, given), lambda _: None)
    except (InputError, ModelError) as refusal:
        made.refusal = str(refusal)
    telling: list[str] = []
    for result in results:
        shown = supposed.get(result.model) or _or_why_not(result, result.show, person)
        why = _or_why_not(result, result.explain, person)
        answers, reasons = (
            [figures.of_section(snapshot, result.model, _by_name(s, person, names)) for s in parts]
            for parts in (shown, why)
        )
        made.panels.append((answers, [*_belief_path(snapshot, result, person), *reasons]))
        for part in why:
            telling += (
                one.person for one in figures.reasons_in(snapshot, part) or () if one.person
            )
        if result.fitted.variable:
            classes = lists.classes(snapshot, result.model)
            own = int(classes.ids.search_sorted(person))
            likeliest = classes.labels[classes.likeliest[own]]
            made.verdicts[result.fitted.variable] = Label(classes.verdict(own), likeliest.mark)
            made.group = likeliest.text if result.model == "groups" else made.group
    if circle := Circle.around(snapshot, person, telling):
        made.panels[0][0].insert(1, circle.figure())
        made.neighbours = {id: names[id] for id in circle.classes.ids.gather(circle.others[:20])}
    return made


def _by_name(section: Section, person: str, names: Names) -> Section:
    """The terminal's sentences, with names for the ids of the person and of a chain's end."""
    text = [
        names.within(line, person) if line.startswith(f"{person} ") else line
        for line in section.text
    ]
    if section.rows is not None and "strength" in section.rows.columns:
        text = [names.within(line, section.rows["person"][-1]) for line in text]
    return replace(section, title=names.within(section.title, person), text=text)


def _or_why_not(result: Result, ask: Callable[[str], list[Section]], person: str) -> list[Section]:
    """One run's refusal leaves the rest of the page standing."""
    try:
        return ask(person)
    except InputError as refusal:
        return [Section(result.model.capitalize(), [str(refusal)])]


def _belief_path(snapshot: Snapshot, result: Result, person: str) -> list[Figure]:
    if result.model != "cooperation":
        return []
    from coterie.present.report.cooperation import belief_paths

    players = result.query([person]).people.remove(games=0)
    fitted: Any = result.fitted
    if players.is_empty():
        return []
    says = "How likely they thought a partner was to cooperate, game by game, within 90% bands."
    drawn = belief_paths(fitted, players, lists.names(snapshot))
    return [replace(drawn, title="Belief path", says=says)]
