"""What types and groups have in common: each person's chance of each of a few names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.numerics.arrays import leading, likeliest
from coterie.present import words
from coterie.present.report.chapter import Cards, Figure
from coterie.present.report.charts import Axis, Bar, Bars, Cell, Dot, Label, Matrix
from coterie.present.report.marks import BLUE, GREY, REST, Mark, Reals, marks_for
from coterie.present.report.names import Names
from coterie.present.report.tables import table

MOST_ROWS, MOST_COLUMNS, MOST_PAIRED = 24, 16, 12
_PEOPLE_PICKED, _CARD_BARS, _FEWEST_COLUMNS = 10, 4, 6
_MOST_IN_DOUBT = 10
_FAINT = 0.005
_SURENESS = {"99% or more": 0.99, "90% to 99%": 0.9, "75% to 90%": 0.75, "50% to 75%": 0.5}


@dataclass(frozen=True)
class Classes:
    """`noun` is "type" or "group". `chances` has shape (people, names)."""

    noun: str
    names: Sequence[str]
    ids: pl.Series
    chances: Reals
    known: NDArray[np.bool_]
    called: Names = field(default_factory=Names)

    @classmethod
    def of(
        cls, noun: str, names: Sequence[str], people: pl.DataFrame, called: Names | None = None
    ) -> "Classes":
        """From `id`, a column of lists of chances, and `known`."""
        ids, lists, known = people
        chances = lists.cast(pl.Array(pl.Float64, len(names))).to_numpy()
        return cls(noun, names, ids, chances, known.fill_null(False).to_numpy(), called or Names())

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def likeliest(self) -> NDArray[np.int64]:
        return np.asarray(likeliest(self.chances))

    @cached_property
    def sureness(self) -> Reals:
        return np.asarray(self.chances.max(axis=1))

    @cached_property
    def leading(self) -> NDArray[np.bool_]:
        return leading(self.chances)

    @cached_property
    def tied(self) -> NDArray[np.bool_]:
        """Those who have no one likeliest name."""
        return np.asarray(self.leading.sum(axis=1) > 1)

    @cached_property
    def sizes(self) -> Reals:
        """The expected number of people in each."""
        return np.asarray(self.chances.sum(axis=0))

    @cached_property
    def marks(self) -> list[Mark]:
        return marks_for(self.sizes)

    @cached_property
    def labels(self) -> list[Label]:
        return [Label(name, mark) for name, mark in zip(self.names, self.marks, strict=True)]

    @cached_property
    def by_name(self) -> dict[str, Label]:
        return dict(zip(self.names, self.labels, strict=True))

    def people(self, places: NDArray[np.int64] | slice = slice(None)) -> list[Label]:
        return [self.called.label(who) for who in self.ids[places]]

    def verdict(self, person: int) -> str:
        """Such as "x 67%", "x, known" or "x or y, 50% each"."""
        level = [self.names[own] for own in np.flatnonzero(self.leading[person]).tolist()]
        sure = words.percent(self.sureness[person])
        if len(level) > 1:
            return f"{any_of(level)}, {sure} each"
        return f"{level[0]}, known" if self.known[person] else f"{level[0]} {sure}"

    def largest(self, most: int) -> list[int]:
        """The places of the largest, in the order of the names."""
        return sorted(np.argsort(-self.sizes, kind="stable")[:most].tolist())

    def only(self, most: int) -> str:
        """A sentence to append if a chart has room for only so many."""
        count = len(self.names)
        return f" Shown are the {most} largest of {count} {self.noun}s." * (count > most)

    def dot(self, person: int, place: Reals, radius: float, *, captioned: bool = False) -> Dot:
        who, verdict = self.ids[person], self.verdict(person)
        name, sure = self.called[who], self.sureness[person]
        mark = REST if self.tied[person] else self.marks[self.likeliest[person]]
        caption = (name, verdict) if captioned else ()
        x, y = place.tolist()
        known = bool(self.known[person])
        return Dot(x, y, mark, radius, sure, known, f"{name}: {verdict}", who, caption)

    def facts(self) -> list[tuple[str, str]]:
        facts = [(f"{len(self):,}", "person" if len(self) == 1 else "people")]
        if self.known.any():
            facts.append((f"{self.known.sum():,}", f"of known {self.noun}"))
        if not self.known.all() and len(self.names) > 1:
            typical = float(np.median(self.sureness[~self.known]))
            facts.append(
                (words.percent(typical), f"median probability of the likeliest {self.noun}")
            )
        return facts


def any_of(level: Sequence[str]) -> str:
    """Names that are equally likely."""
    return " or ".join(level) if len(level) <= 2 else f"any of {len(level)}"


def marginals(classes: Classes, command: str) -> Figure:
    """Everyone in a small study; else a range of people from the surest to the least sure."""
    people, noun = np.arange(len(classes)), classes.noun
    says = f"The probability of each {noun} for each person. A row adds up to 100%."
    if len(people) > MOST_ROWS:
        order = np.lexsort((-classes.sureness, classes.known))[: (~classes.known).sum() or None]
        people = order[np.unique(np.linspace(0, len(order) - 1, _PEOPLE_PICKED).astype(np.int64))]
        says += f" These {len(people)} run from the surest to the least sure; search for any other."
    matrix = chance_matrix(classes.people(people), classes.labels, classes.chances[people])
    if len(matrix.columns) < len(classes.names):
        says += f" Only the {len(matrix.columns)} {noun}s likeliest for them are shown."
    wide = len(matrix.columns) > 7
    return Figure(f"Each person's {noun}", says, [matrix], wide=wide, command=command)


def chance_matrix(
    rows: Sequence[Label], columns: Sequence[Label], chances: Reals, title: Label | None = None
) -> Matrix:
    highest = chances.max(axis=0)
    count = np.clip((highest >= _FAINT).sum(), _FEWEST_COLUMNS, MOST_COLUMNS)
    kept = np.sort(np.argsort(-highest, kind="stable")[:count])
    cells = [
        [
            Cell(words.percent(chance) if chance >= _FAINT else "", shade, value=chance)
            for chance, shade in zip(*row, strict=True)
        ]
        for row in zip(chances[:, kept], shades(chances[:, kept]), strict=True)
    ]
    return Matrix(rows, [columns[k] for k in kept], cells, title)


def shades(chances: Reals) -> Reals:
    """Stretched where all are low, so that the higher ones still stand out."""
    low, high = chances.min(), chances.max()
    return chances if high > 0.5 else 0.5 * (chances - low) / max(high - low, 0.05)


def sureness(classes: Classes) -> Figure:
    inferred = classes.sureness[~classes.known]
    counts = np.histogram(inferred, [0, *reversed(_SURENESS.values()), 2])[0][::-1].tolist()
    rows = [
        (Label(band), Bar(count, f"{count:,}", mark=BLUE))
        for band, count in zip([*_SURENESS, "under 50%"], counts, strict=True)
    ]
    if known := int(classes.known.sum()):
        rows.insert(0, (Label("known"), Bar(known, f"{known:,}", mark=GREY)))
    says = f"How many people there are, by the probability of their likeliest {classes.noun}."
    return Figure("How sure", says, [Bars.of(rows, Axis(0, max(*counts, known)))])


def most_in_doubt(classes: Classes, command: str = "") -> list[Figure]:
    """The people whose likeliest name is the least likely, if anyone is in doubt at all."""
    order = np.argsort(classes.sureness.round(9), kind="stable")[:_MOST_IN_DOUBT]
    people = order[classes.sureness[order] < 1 - _FAINT]
    if not len(people):
        return []
    chances, noun = classes.chances[people], classes.noun
    first, second = np.argsort(-chances.round(9), axis=1, kind="stable")[:, :2].T
    rows = pl.DataFrame(
        {
            "person": classes.ids.gather(people),
            noun: pl.Series(classes.names).gather(first),
            "or": pl.Series(classes.names).gather(second),
            "probability": classes.sureness[people],
        }
    )
    says = (
        f"The people whose {noun} is least certain, with their two likeliest {noun}s and the "
        "probability of the first."
    )
    return [
        table(
            "Most in doubt",
            says,
            rows,
            "probability",
            text=words.percent,
            axis=Axis.of_chances(),
            names=classes.called,
            labels=classes.by_name,
            command=command,
        )
    ]


def cards(classes: Classes) -> Cards:
    ranks = np.argsort(-classes.chances.round(9), axis=1, kind="stable")[:, :_CARD_BARS]
    chances = np.take_along_axis(classes.chances, ranks, axis=1)
    bars = [
        pl.DataFrame({"label": label, "value": value}).select(
            pl.when(pl.col("value") >= (_FAINT if rank else 0)).then(pl.all())
        )
        for rank, (label, value) in enumerate(zip(ranks.T, chances.T, strict=True))
    ]
    level = pl.lit(pl.Series(classes.leading.sum(axis=1)))
    note = (
        pl.when(pl.Series(classes.known))
        .then(pl.lit("Known for certain."))
        .when(level > 1)
        .then(pl.format(f"{{}} {classes.noun}s tie for likeliest.", level))
        .otherwise(pl.lit(""))
    )
    return Cards(pl.select(id=classes.ids, note=note), classes.labels, bars, words.percent)
