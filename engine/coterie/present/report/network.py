"""People drawn by type or group, with the links between them."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from coterie.core.findings import Record
from coterie.core.tables import Kind
from coterie.numerics.arrays import Floats
from coterie.present import words
from coterie.present.report import layout
from coterie.present.report.chapter import Figure
from coterie.present.report.charts import Axis, Cell, Label, Line, Matrix, Plot, segments
from coterie.present.report.classes import MOST_COLUMNS, MOST_ROWS, Classes
from coterie.present.report.marks import GREY, REST

_MOST_PEOPLE, _MOST_LINES, _MOST_CAPTIONED, _FEW = 900, 5000, 40, 16
_MOST_DISCS, _MOST_IN_A_DISC = 20, 200
_HOW_TO_READ = "The fuller a mark, the surer the run is"


@dataclass(frozen=True)
class Sociogram:
    """`linked` is over the people of `classes`. `links` says what a line stands for."""

    classes: Classes
    linked: sparse.csr_array
    links: str

    @classmethod
    def of(cls, classes: Classes, record: Record, kinds: tuple[Kind, ...]) -> "Sociogram":
        """The run's links between the people of `classes`."""
        data = record.data(kinds)
        places = classes.ids.to_frame("id").with_row_index()
        places = data.ids.to_frame("id").join(places, on="id", how="left", maintain_order="left")
        in_run = places["index"].cast(pl.Int64).fill_null(-1).to_numpy()
        frames = {kind: getattr(data, kind).select("source", "target") for kind in kinds}
        pairs = in_run[pl.concat(frames.values()).to_numpy()]
        usable = (pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])
        linked = layout.adjacency(pairs[usable], len(classes))
        meanings = {"ties": "a tie", "relations": "a stated relation"}
        return cls(classes, linked, " or ".join(meanings[k] for k in kinds if len(frames[k])))

    @property
    def pairs(self) -> int:
        return int(self.linked.nnz // 2)

    def figures(self) -> list[Figure]:
        """The network, or with no links and more than a few people, a disc for each class."""
        if self.pairs:
            return [self._drawing()]
        return [_discs(self.classes)] if len(self.classes) > MOST_ROWS else []

    def _drawing(self) -> Figure:
        classes, people = self.classes, np.arange(len(self.classes))
        if len(people) > _MOST_PEOPLE:
            people = np.flatnonzero(np.diff(self.linked.indptr))
        if len(people) > _MOST_PEOPLE:
            people = layout.excerpt(self.linked, classes.likeliest, _MOST_PEOPLE)
        linked = self.linked[people][:, people]
        few, captioned = len(people) <= _FEW, len(people) <= _MOST_CAPTIONED
        places = layout.arranged(linked, aspect=1.7, room=0.85 if captioned else 0.5)
        pairs = np.column_stack(sparse.triu(linked).nonzero())
        drawn = pairs[np.random.default_rng(0).permutation(len(pairs))[:_MOST_LINES]]
        radius = float(np.clip(120 / np.sqrt(len(people)), 5, 14))
        x, y = (segments(along[drawn]) for along in places.T)
        opacity = float(np.clip(16 / np.sqrt(len(drawn) + 1), 0.22, 0.7))
        plot = Plot(
            _spanning(places[:, 0]),
            _spanning(places[:, 1]),
            [Line(x, y, GREY, width=1.5 if few else 1, opacity=opacity)],
            [
                classes.dot(person, place, radius, captioned=captioned)
                for person, place in zip(people.tolist(), places, strict=True)
            ],
            style="few" if few else "many",
        )
        says = (
            f"Each mark is a person, drawn as their likeliest {classes.noun}, and each line is "
            f"{self.links}. {_legend(classes)}"
        )
        if len(people) < len(classes):
            says += (
                f" Of {words.people(len(classes))}, {len(people):,} are drawn. They are chosen for "
                "being close-knit, not at random."
            )
        if len(drawn) < len(pairs):
            says += f" To keep it legible, {len(drawn):,} of {len(pairs):,} lines are shown."
        used = {dot.mark for dot in plot.dots}
        key = [label for label in classes.labels if label.mark in used - {REST}]
        rest = "a tie for likeliest" + f", or a smaller {classes.noun}" * (REST in classes.marks)
        key += [Label(rest, REST)] * (REST in used)
        return Figure("The network", says, [plot], key, wide=True)

    def mixing(self) -> Figure:
        classes = self.classes
        kept = classes.largest(MOST_COLUMNS)
        ratios = mixing_ratios(self.linked, classes.chances[:, kept])
        labels = [classes.labels[own] for own in kept]
        says = (
            f"How many times as often two {classes.noun}s are linked as they would be by chance, "
            f"over all {self.pairs:,} linked pairs. Blue is more often, and orange less. Doubt "
            f"about people's {classes.noun}s pulls the figures towards 1."
        ) + classes.only(MOST_COLUMNS)
        matrix = Matrix(labels, labels, [[factor_cell(ratio) for ratio in row] for row in ratios])
        return Figure("Who links to whom", says, [matrix], wide=len(kept) > 7)


def mixing_ratios(linked: sparse.csr_array, chances: Floats) -> Floats:
    """Expected links between classes, over what their members' degrees alone would give."""
    ends = np.diff(linked.indptr) @ chances
    with np.errstate(invalid="ignore"):
        return np.asarray(chances.T @ (linked @ chances) * linked.nnz / np.outer(ends, ends))


def factor_cell(factor: float | None) -> Cell | None:
    """Eight times as much, or an eighth, has the full colour."""
    if factor is None or np.isnan(factor):
        return None
    return Cell(words.factor(factor), float(np.log2(np.clip(factor, 1 / 8, 8)) / 3), value=factor)


def _legend(classes: Classes) -> str:
    return _HOW_TO_READ + (
        f"; a dark ring is a known {classes.noun}." if classes.known.any() else "."
    )


def _spanning(values: Floats) -> Axis:
    return Axis(values.min() - 0.01, values.max() + 0.01)


def _discs(classes: Classes) -> Figure:
    labels = [*classes.labels, Label("a tie for likeliest", REST)]
    disc = np.where(classes.tied, len(classes.names), classes.likeliest)
    sizes = np.bincount(disc, minlength=len(labels))
    shown = [own for own in (*classes.largest(_MOST_DISCS), len(classes.names)) if sizes[own]]
    each = int(np.ceil(sizes.max() / _MOST_IN_A_DISC))
    fullest = max(np.ceil(sizes.max() / each), 40)
    plots, box = [], Axis(-1, 1)
    for own in shown:
        members = np.flatnonzero(disc == own)
        members = members[np.argsort(-classes.sureness[members], kind="stable")]
        members = members[min(each, len(members)) // 2 :: each]
        places = layout.sunflower(len(members)) * np.sqrt(len(members) / fullest)
        dots = [
            classes.dot(person, place, 78 / np.sqrt(fullest))
            for person, place in zip(members.tolist(), places, strict=True)
        ]
        title = replace(labels[own], note=words.people(sizes[own]))
        plots.append(Plot(box, box, dots=dots, title=title, style="disc"))
    says = (
        f"Each mark is {'a person' if each == 1 else f'one person in {each:,}'}, placed in their "
        f"likeliest {classes.noun} with the surest in the middle. {_legend(classes)}"
        f"{classes.only(_MOST_DISCS)}"
    )
    return Figure(f"People by {classes.noun}", says, plots, wide=True)
