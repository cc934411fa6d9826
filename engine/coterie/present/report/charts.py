"""The three kinds of chart. Each holds data in its own units, and has a template that draws it.

Positions become percentages, so a chart fits any width while its text keeps its size.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from coterie.present import words
from coterie.present.report.marks import BLUE, GREY, Mark, Reals


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    title: str = ""
    ticks: Sequence[float] = ()
    text: Callable[[float], str] = words.number

    @classmethod
    def around(cls, values: Iterable[float | None], title: str = "", finest: float = 0) -> "Axis":
        """From round number to round number, with ticks at least `finest` apart."""
        finite = [value for value in values if value is not None and math.isfinite(value)] or [0]
        low, high = min(finite), max(finite)
        rough = max((high - low) / 5, finest, abs(high) * 1e-6) or 1
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        ticks = [step * n for n in range(first, max(math.ceil(high / step), first + 1) + 1)]
        places = max(-math.floor(math.log10(step)), 0)
        return cls(
            ticks[0], ticks[-1], title, ticks, lambda v: f"{v:,.{places}f}".replace("-", "−")
        )

    @classmethod
    def up_to(cls, count: float, title: str) -> "Axis":
        ticks = cls.around([0, count], finest=1).ticks
        return cls(0, max(count, 1), title, [tick for tick in ticks if tick <= count])

    @classmethod
    def of_chances(cls, title: str = "") -> "Axis":
        return cls(0, 1, title, (0, 0.25, 0.5, 0.75, 1), words.percent)

    def at(self, value: float) -> float:
        """The percentage of the way along the axis."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)


@dataclass(frozen=True)
class Label:
    """The name of a row, a column or a key. A click on it looks `person` up."""

    text: str
    mark: Mark | None = None
    person: str | None = None
    note: str = ""


@dataclass(frozen=True)
class Bar:
    """A bar from zero to `value`, with a whisker from `low` to `high`."""

    value: float
    text: str
    low: float | None = None
    high: float | None = None
    mark: Mark = BLUE

    @property
    def has_interval(self) -> bool:
        return self.low != self.high


@dataclass(frozen=True)
class BarRow:
    """Rows that share a label are told apart by `detail`."""

    label: Label
    bars: Sequence[Bar]
    axis: Axis
    detail: Label | None = None


@dataclass(frozen=True)
class Bars:
    """Rows of bars, side by side under `columns` if there are several in a row."""

    template: ClassVar[str] = "bars.html"

    rows: Sequence[BarRow]
    columns: Sequence[Label] = ()
    title: Label | None = None

    @classmethod
    def of(
        cls,
        rows: Iterable[tuple[Label, Bar]],
        axis: Axis | None = None,
        title: Label | None = None,
    ) -> "Bars":
        """One bar a row, by default on an axis that just holds them all."""
        rows = list(rows)
        axis = axis or holding(bar for _, bar in rows)
        return cls([BarRow(label, [bar], axis) for label, bar in rows], title=title)


def holding(bars: Iterable[Bar]) -> Axis:
    return Axis.around([0, *(v for bar in bars for v in (bar.value, bar.low, bar.high))])


@dataclass(frozen=True)
class Cell:
    """`shade` runs from -1 (orange) through 0 (blank) to 1 (blue)."""

    text: str
    shade: float
    note: str = ""


@dataclass(frozen=True)
class Matrix:
    template: ClassVar[str] = "matrix.html"

    rows: Sequence[Label]
    columns: Sequence[Label]
    cells: Sequence[Sequence[Cell | None]]
    title: Label | None = None

    @property
    def crowded(self) -> bool:
        """Whether the columns' names must stand upright to fit, counting in characters."""
        return sum(len(label.text) + 4 for label in self.columns) > 130

    @classmethod
    def of_pairs(cls, ids: Sequence[str], cells: Mapping[tuple[str, str], Cell]) -> "Matrix":
        labels = [Label(who, person=who) for who in ids]
        return cls(labels, labels, [[cells.get((a, b)) for b in ids] for a in ids])


@dataclass(frozen=True)
class Line:
    """A line, perhaps within a band. NaN lifts the pen."""

    x: Reals
    y: Reals
    mark: Mark = BLUE
    band: tuple[Reals, Reals] | None = None
    width: float = 2
    opacity: float = 1
    dashed: bool = False

    @classmethod
    def guide(cls, x: Reals, y: Reals) -> "Line":
        return cls(x, y, GREY, width=1.2, dashed=True)


DIAGONAL = Line.guide(np.arange(2.0), np.arange(2.0))


def segments(ends: Reals) -> Reals:
    """One coordinate of separate strokes, from shape (strokes, 2), for a single `Line`."""
    return np.column_stack([ends, np.full(len(ends), np.nan)]).ravel()


@dataclass(frozen=True)
class Dot:
    """An outline of `radius` pixels, filled to the share `fill` of its width."""

    x: float
    y: float
    mark: Mark
    radius: float = 4
    fill: float = 1
    ringed: bool = False
    tip: str = ""
    person: str | None = None
    caption: Sequence[str] = ()


@dataclass(frozen=True)
class Plot:
    """`style` is a class of the style sheet, which sets the plot's proportions."""

    template: ClassVar[str] = "plot.html"

    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    dots: Sequence[Dot] = ()
    title: Label | None = None
    style: str = "axes"

    def path(self, x: Reals, y: Reals) -> str:
        """In a box of 100 by 100."""
        steps, pen = [], "M"
        for across, up in zip(x.tolist(), y.tolist(), strict=True):
            if math.isnan(across + up):
                pen = "M"
            else:
                steps.append(f"{pen}{self.x.at(across):g} {100 - self.y.at(up):.4g}")
                pen = "L"
        return "".join(steps)

    def outline(self, x: Reals, low: Reals, high: Reals) -> str:
        return self.path(np.r_[x, x[::-1]], np.r_[low, high[::-1]])


Chart = Bars | Matrix | Plot
