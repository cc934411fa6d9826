"""What a person's page shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from coterie.api.asking import ask_each
from coterie.api.result import Result
from coterie.api.snapshot import Snapshot
from coterie.core.errors import InputError, ModelError
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import Label
from coterie.present.sections import Section
from coterie.web import figures, lists
from coterie.web.figures import Circle


@dataclass
class Card:
    """`verdicts` has a short answer by model, and `group` is the likeliest. `refusal` says why
    the supposed facts were not used.
    """

    person: str
    name: str
    verdicts: dict[str, Label] = field(default_factory=dict)
    group: str | None = None
    figures: list[Figure] = field(default_factory=list)
    neighbours: list[str] = field(default_factory=list)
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
    reasons: list[Section] = []
    for result in results:
        why, labels = result.explain(person), figures.marks(snapshot, result.model)
        reasons += why
        for section in [*(supposed.get(result.model) or result.show(person)), *why]:
            made.figures.append(figures.of_section(section, names, labels))
        made.figures += _belief_path(snapshot, result, person)
        if result.fitted.variable:
            classes = lists.classes(snapshot, result.model)
            own = int(classes.ids.search_sorted(person))
            likeliest = classes.labels[classes.likeliest[own]]
            made.verdicts[result.fitted.variable] = Label(classes.verdict(own), likeliest.mark)
            made.group = likeliest.text if result.model == "groups" else made.group
    if circle := Circle.around(snapshot, person, figures.neighbours_in(reasons)):
        made.figures.insert(1, circle.figure())
        made.neighbours = circle.classes.ids.gather(circle.others[:20]).to_list()
    return made


def _belief_path(snapshot: Snapshot, result: Result, person: str) -> list[Figure]:
    if result.model != "cooperation":
        return []
    from coterie.present.report.cooperation import belief_paths

    players = result.query([person]).people.remove(games=0)
    fitted: Any = result.fitted
    return [belief_paths(fitted, players, lists.names(snapshot))] if len(players) else []
