"""What types and groups have in common: each person's chance of each of a few names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.present import words
from coterie.present.report.chapter import Cards, Figure, require_somebody
from coterie.present.report.charts import Axis, Bar, Bars, Cell, Dot, Label, Matrix
from coterie.present.report.marks import BLUE, GREY, REST, Mark, Reals, marks_for

MOST_ROWS, MOST_COLUMNS, MOST_PAIRED = 24, 16, 12
_PEOPLE_PICKED, _CARD_BARS, _FEWEST_COLUMNS = 10, 4, 6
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

    @classmethod
    def of(cls, noun: str, names: Sequence[str], people: pl.DataFrame) -> "Classes":
        """From `id`, a column of lists of chances, and `known`."""
        ids, lists, known = require_somebody(people)
        chances = lists.cast(pl.Array(pl.Float64, len(names))).to_numpy()
        return cls(noun, names, ids, chances, known.fill_null(False).to_numpy())

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def likeliest(self) -> NDArray[np.int64]:
        return np.asarray(self.chances.round(9).argmax(axis=1))

    @cached_property
    def sureness(self) -> Reals:
        return np.asarray(self.chances.max(axis=1))

    @cached_property
    def undecided(self) -> NDArray[np.bool_]:
        """Those for whom every name is as likely as any other."""
        return np.asarray(self.sureness < min(1 / len(self.names) + 1e-6, 1))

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

    def largest(self, most: int) -> list[int]:
        """The places of the largest, in the order of the names."""
        return sorted(np.argsort(-self.sizes, kind="stable")[:most].tolist())

    def only(self, most: int) -> str:
        """A sentence to append if a chart has room for only so many."""
        count = len(self.names)
        return f" Shown are the {most} largest of {count} {self.noun}s." * (count > most)

    def dot(self, person: int, place: Reals, radius: float, *, captioned: bool = False) -> Dot:
        own, sure, who = self.likeliest[person], self.sureness[person], self.ids[person]
        known = bool(self.known[person])
        verdict = f"{self.names[own]}{', known' if known else ' ' + words.percent(sure)}"
        mark = self.marks[own]
        if self.undecided[person]:
            mark, verdict = REST, "no telling"
        caption = (who, verdict) if captioned else ()
        x, y = place.tolist()
        return Dot(x, y, mark, radius, sure, known, f"{who}: {verdict}", who, caption)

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


def marginals(classes: Classes, command: str) -> Figure:
    """Everyone in a small study; else a range of people from the surest to the least sure."""
    people, noun = np.arange(len(classes)), classes.noun
    says = f"The probability of each {noun} for each person. A row adds up to 100%."
    if len(people) > MOST_ROWS:
        order = np.lexsort((-classes.sureness, classes.known))[: (~classes.known).sum() or None]
        people = order[np.unique(np.linspace(0, len(order) - 1, _PEOPLE_PICKED).astype(np.int64))]
        says += f" These {len(people)} run from the surest to the least sure; search for any other."
    matrix = chance_matrix(classes.ids.gather(people), classes.labels, classes.chances[people])
    if len(matrix.columns) < len(classes.names):
        says += f" Only the {len(matrix.columns)} {noun}s likeliest for them are shown."
    wide = len(matrix.columns) > 7
    return Figure(f"Each person's {noun}", says, [matrix], wide=wide, command=command)


def chance_matrix(
    ids: pl.Series, columns: Sequence[Label], chances: Reals, title: Label | None = None
) -> Matrix:
    highest = chances.max(axis=0)
    count = np.clip((highest >= _FAINT).sum(), _FEWEST_COLUMNS, MOST_COLUMNS)
    kept = np.sort(np.argsort(-highest, kind="stable")[:count])
    cells = [
        [
            Cell(words.percent(chance) if chance >= _FAINT else "", shade)
            for chance, shade in zip(*row, strict=True)
        ]
        for row in zip(chances[:, kept], shades(chances[:, kept]), strict=True)
    ]
    return Matrix([Label(who, person=who) for who in ids], [columns[k] for k in kept], cells, title)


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


def cards(classes: Classes) -> Cards:
    ranks = np.argsort(-classes.chances.round(9), axis=1, kind="stable")[:, :_CARD_BARS]
    chances = np.take_along_axis(classes.chances, ranks, axis=1)
    bars = [
        pl.DataFrame({"label": label, "value": value}).select(
            pl.when(pl.col("value") >= (_FAINT if rank else 0)).then(pl.all())
        )
        for rank, (label, value) in enumerate(zip(ranks.T, chances.T, strict=True))
    ]
    notes = pl.Series(["", "Known for certain."]).gather(classes.known.astype(np.uint32))
    return Cards(pl.DataFrame({"id": classes.ids, "note": notes}), classes.labels, bars, True)
