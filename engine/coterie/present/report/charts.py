"""The kinds of chart. Each holds data in its own units, and has a template that draws it.

Positions become percentages, so a chart fits any width while its text keeps its size.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from coterie.present import words
from coterie.present.report.captions import Box, least_widths
from coterie.present.report.marks import BLUE, GREY, Mark, Reals

# In pixels, as chapter.css has them: the inner height of a plot with captions, by its style, and
# a generous width for a letter of the first line of a caption and of a later one.
_HEIGHTS = {"axes": 242, "strip": 132, "few": 420, "many": 556}
_LETTER_WIDTHS, _LINE_HEIGHT, _LONGEST_CAPTION = (7.6, 6.2), 14, 22


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    title: str = ""
    ticks: Sequence[float] = ()
    text: Callable[[float], str] = words.number
    logarithmic: bool = False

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
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return round(100 * math.log(value / self.low, self.high / self.low), 2)
        return round(100 * (value - self.low) / (self.high - self.low), 2)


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

    @property
    def numbers(self) -> tuple[float | None, ...]:
        return self.value, self.low, self.high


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

    @property
    def crowded(self) -> bool:
        """Whether each label needs a line to itself, counting in characters."""
        longest = max((len(row.label.text) for row in self.rows), default=0)
        return bool(self.columns) and longest + 12 * len(self.columns) > 100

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
class TableRow:
    cells: Sequence[Label]
    bar: Bar | None = None


@dataclass(frozen=True)
class Table:
    """With an `axis`, the last heading is that of the rows' bars, whose intervals `text` words."""

    template: ClassVar[str] = "table.html"

    headings: Sequence[str]
    rows: Sequence[TableRow]
    axis: Axis | None = None
    text: Callable[[float], str] = words.number
    title: Label | None = None


@dataclass(frozen=True)
class Cell:
    """`shade` runs from -1 (orange) through 0 (blank) to 1 (blue).

    `value` is the number that is saved, and `detail` what it is the number of, if that varies.
    """

    text: str
    shade: float
    note: str = ""
    value: float | None = None
    detail: str | None = None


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
    def of_pairs(cls, people: Sequence[Label], cells: Mapping[tuple[str, str], Cell]) -> "Matrix":
        ids = [label.person or label.text for label in people]
        return cls(people, people, [[cells.get((a, b)) for b in ids] for a in ids])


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
class Caption:
    """A line `below` the middle of a dot, shown once the plot is `least_width` pixels wide."""

    text: str
    below: float
    least_width: float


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

    def captions(self) -> list[list[Caption]]:
        """Those of each dot. Where room is short, second lines give way before any first one."""
        found: list[list[Caption]] = [[] for _ in self.dots]
        if not any(dot.caption for dot in self.dots):
            return found
        marks, lines = [], []
        for at, dot in enumerate(self.dots):
            x, y = self.x.at(dot.x) / 100, (1 - self.y.at(dot.y) / 100) * _HEIGHTS[self.style]
            marks.append(Box(at, x, 2 * dot.radius, y - dot.radius, y + dot.radius))
            for line, text in enumerate(dot.caption):
                if len(text) > _LONGEST_CAPTION:
                    text = text[: _LONGEST_CAPTION - 1] + "…"
                below = 1.2 * dot.radius + 1 + _LINE_HEIGHT * (line + 1)
                width = _LETTER_WIDTHS[line > 0] * len(text) + 4
                lines.append((line, Box(at, x, width, y + below - 13, y + below + 4), text, below))
        lines.sort()
        widths = least_widths(marks, [box for _, box, _, _ in lines])
        for (_, box, text, below), width in zip(lines, widths, strict=True):
            found[box.owner].append(Caption(text, round(below, 1), round(width)))
        return found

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


Chart = Bars | Table | Matrix | Plot
