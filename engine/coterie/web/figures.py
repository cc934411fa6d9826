"""The figures of the app's pages, made of the report's charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coterie.api.result import Result
from coterie.api.snapshot import Snapshot
from coterie.core.tables import Kind
from coterie.numerics.arrays import Integers
from coterie.present import words
from coterie.present.changes import NEIGHBOUR
from coterie.present.report import profiles
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import Axis, Label, Line, Plot, segments
from coterie.present.report.classes import Classes
from coterie.present.report.marks import GREY
from coterie.present.report.names import Names, neighbour_and_tie
from coterie.present.report.tables import table
from coterie.present.sections import Section
from coterie.web import lists

_MOST_DRAWN, _MOST_LISTED = 12, 48
_LINKS: tuple[Kind, ...] = ("ties", "relations")


def marks(snapshot: Snapshot, model: str) -> Mapping[str, Label]:
    has_classes = snapshot.result(model).fitted.variable
    return lists.classes(snapshot, model).by_name if has_classes else {}


def reasons_in(snapshot: Snapshot, section: Section) -> list[Label] | None:
    """A label for each row of an explanation that says what kind of evidence it is."""
    if not section.signed_bars or section.rows is None:
        return None
    if section.rows.columns[:2] not in (["source", "name"], ["kind", "evidence"]):
        return None
    names, labels = lists.names(snapshot), []
    for kind, name, *details in section.rows.drop(section.signed_bars).iter_rows():
        detail = "".join(filter(None, details))
        if kind == "neighbour":
            person, tie = neighbour_and_tie(name, lists.ids(snapshot))
            labels.append(names.label(person, detail or tie))
        else:
            plain = not name or kind in ("prior", "feature", "ties", "choices")
            labels.append(Label(name or kind if plain else f"{kind}: {name}", note=detail))
    return labels


def of_section(snapshot: Snapshot, model: str, section: Section) -> Figure:
    title, says, rows = section.title, " ".join(section.text), section.rows
    if rows is None or rows.is_empty():
        return Figure(title, says)
    if reasons := reasons_in(snapshot, section):
        keys = [str(place) for place in range(len(rows))]
        rows = pl.DataFrame({"evidence": keys, "effect": rows[section.signed_bars or ""]})
        labels = dict(zip(keys, reasons, strict=True))
        return table(title, says, rows, "effect", text=words.signed, labels=labels)
    if "target" not in rows.columns:
        rows = rows.rename({"source": "kind"}, strict=False)
    shown = marks(snapshot, model)
    if section.signed_bars:
        found = table(title, says, rows, section.signed_bars, text=words.signed, labels=shown)
    else:
        rows = in_percent(rows.drop("sd", strict=False), *({"before", "p", "q"} - {section.bars}))
        found = chances(title, says, rows, section.bars, lists.names(snapshot), shown)
    return replace(found, wide=rows.width > 5)


def in_percent(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """With those of these columns that it has worded as the bars beside them are."""
    for column in (column for column in columns if column in rows.columns):
        worded = [None if value is None else words.percent(value) for value in rows[column]]
        rows = rows.with_columns(pl.Series(column, worded, pl.String))
    return rows


def moves(snapshot: Snapshot, model: str, rows: pl.DataFrame) -> Figure:
    """The table of changes. Each reason stands by its person, so that a phone has room for it."""
    names = lists.names(snapshot)
    shown = rows.drop("why").with_columns(pl.col("before", "after").round(3))
    drawn = table(
        model.capitalize(),
        "The largest move first.",
        in_percent(shown, "before", "after") if marks(snapshot, model) else shown,
        "change",
        text=words.signed,
        names=names,
        labels=marks(snapshot, model),
        notes=[NEIGHBOUR.sub(lambda id: names[id[0]], why) for why in rows["why"]],
    )
    return replace(drawn, rows=rows)


def chances(
    title: str,
    says: str,
    rows: pl.DataFrame,
    column: str | None,
    names: Names,
    labels: Mapping[str, Label] | None = None,
) -> Figure:
    axis = Axis.of_chances()
    return table(
        title, says, rows, column, text=words.percent, axis=axis, names=names, labels=labels
    )


@dataclass(frozen=True)
class Circle:
    """A person, and those linked to them, as places among the people of `classes`.

    Those who matter most come first, and `pairs` are the links among the first.
    """

    classes: Classes
    person: int
    others: list[int]
    pairs: Sequence[tuple[int, int]]

    @classmethod
    def around(cls, snapshot: Snapshot, person: str, telling: Sequence[str]) -> "Circle | None":
        """By the first run that has both classes and links, if the person has any."""
        for result in snapshot.results():
            if result.fitted.variable and lists.knows(result, person):
                classes = lists.classes(snapshot, result.model)
                own = int(classes.ids.search_sorted(person))
                if len(others := np.setdiff1d(_links(result, classes, [own]), own)):
                    break
        else:
            return None
        named = classes.ids.search_sorted(pl.Series(telling[:_MOST_DRAWN], dtype=pl.String))
        others = others[np.lexsort((-classes.sureness[others], ~np.isin(others, named)))].tolist()
        drawn = [own, *others[:_MOST_DRAWN]]
        pairs = _links(result, classes, drawn)
        pairs = np.unique(np.sort(pairs[np.isin(pairs, drawn).all(axis=1)]), axis=0)
        return cls(classes, own, others, pairs.tolist())

    @property
    def drawn(self) -> list[int]:
        return sorted(self.others[:_MOST_DRAWN], key=lambda other: self.classes.likeliest[other])

    def figure(self) -> Figure:
        classes, drawn = self.classes, self.drawn
        turns = 2 * np.pi * (np.arange(len(drawn)) + 0.5 * (len(drawn) < 3)) / len(drawn)
        places = dict(zip(drawn, np.column_stack([np.sin(turns), np.cos(turns)]), strict=True))
        places[self.person] = np.zeros(2)
        lines = []
        for is_own, width, opacity in ((False, 1, 0.35), (True, 1.8, 0.8)):
            pairs = [pair for pair in self.pairs if (self.person in pair) == is_own]
            ends = np.array([[places[a], places[b]] for a, b in pairs]).reshape(-1, 2, 2)
            x, y = segments(ends[..., 0]), segments(ends[..., 1])
            lines.append(Line(x, y, GREY, width=width, opacity=opacity))
        dots = [
            classes.dot(who, place, 17 if who == self.person else 12, captioned=True)
            for who, place in places.items()
        ]
        says = (
            f"{words.counted(len(self.others), 'neighbour')}, by likeliest {classes.noun}. "
            "The fuller a mark, the surer the run is. Click anyone to open their page."
        )
        listed = self.others[_MOST_DRAWN:][:_MOST_LISTED]
        if listed:
            says += f" The {_MOST_DRAWN} who tell most are drawn, and {len(listed)} more listed."
        key = [
            replace(classes.called.label(classes.ids[who]), mark=classes.marks[own])
            for who, own in zip(listed, classes.likeliest[listed], strict=True)
        ]
        plot = Plot(Axis(-1, 1), Axis(-1, 1), lines, dots, style="few")
        return Figure("Neighbourhood", says, [plot], key)


def _links(result: Result, classes: Classes, people: list[int]) -> Integers:
    """(links, 2): the places of both ends of each of these people's ties and relations."""
    data = result.record.data(_LINKS, classes.ids.gather(people).to_list())
    ends = [
        np.concatenate([getattr(data, kind)[end].to_numpy() for kind in _LINKS])
        for end in ("source", "target")
    ]
    return np.asarray(classes.ids.search_sorted(data.ids).to_numpy()[np.column_stack(ends)])


def profile(snapshot: Snapshot, own: int) -> list[Figure]:
    """The report's figures of the groups, for this one beside the largest other."""
    groups = lists.classes(snapshot, "groups")
    others = [int(other) for other in np.argsort(-groups.sizes, kind="stable") if other != own]

    class Compared(Classes):
        def largest(self, most: int) -> list[int]:
            return [own, *others[:1]]

        def only(self, most: int) -> str:
            return " The largest other group is there for comparison." * bool(others)

    compared = Compared(groups.noun, groups.names, groups.ids, groups.chances, groups.known)
    return profiles.figures(snapshot.result("groups").fitted, compared)  # type: ignore[arg-type]
