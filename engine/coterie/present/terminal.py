"""Answers as text for a terminal. Whatever users wrote is shown as text, never acted on."""

import io
import re
import shlex
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import polars as pl
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from coterie.core.printable import printable
from coterie.present.sections import Section

_BAR_WIDTH = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"
_WIDEST = 100
_MOST_HINTS = 4


def print_sections(sections: Sequence[Section]) -> None:
    console = Console(highlight=False)
    if console.is_terminal:
        console.width = min(console.width, _WIDEST)
        _draw(console, sections, console.options.ascii_only)
    else:
        console.out(as_text(sections, ascii_only=console.options.ascii_only), end="\n\n")


def print_commands(commands: Sequence[Sequence[str]]) -> None:
    console = Console(highlight=False)
    lines = list(dict.fromkeys(shlex.join(["coterie", *words]) for words in commands))
    if lines:
        console.print(Text("Try next", "bold"))
    for line in lines[-_MOST_HINTS:]:
        console.print(Text(f"  {printable(line)}", "cyan"), soft_wrap=True)


def print_frame(frame: pl.DataFrame) -> None:
    console = Console(highlight=False)
    console.width = console.width if console.is_terminal else 2 * _WIDEST
    console.print(_table(Section(""), frame, plain=True))


def as_text(sections: Sequence[Section], *, ascii_only: bool = False) -> str:
    text = io.StringIO()
    console = Console(file=text, width=_WIDEST, force_jupyter=False, color_system=None)
    _draw(console, sections, ascii_only)
    return re.sub(r" +$", "", text.getvalue(), flags=re.MULTILINE).rstrip()


def _draw(console: Console, sections: Sequence[Section], plain: bool) -> None:
    for section in sections:
        if section.title:
            console.print(Text(printable(section.title), "bold"))
        parts: list[RenderableType] = [Text(printable(line)) for line in section.text]
        if section.rows is not None and len(section.rows):
            parts += [*([Text()] if parts else []), _table(section, section.rows, plain)]
        for part in parts:
            console.print(Padding(part, (0, 0, 0, 2), expand=False))
        console.print()


def _table(section: Section, rows: pl.DataFrame, plain: bool) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    columns = []
    for column in rows.iter_columns():
        numeric = column.dtype.is_numeric()
        heading = Text(printable(column.name))
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
        signed = column.name == section.signed_bars
        columns.append([Text(cell_text(value, signed=signed)) for value in column])
        if column.name == section.bars:
            table.add_column(no_wrap=True)
            columns.append([_on_track(_bar(p or 0, _BAR_WIDTH, plain), plain) for p in column])
        elif signed:
            table.add_column(no_wrap=True)
            columns.append(_signed_bars(column, plain))
    for cells in zip(*columns, strict=True):
        table.add_row(*cells)
    return table


def cell_text(value: Any, *, signed: bool = False) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return format(value, "+" * signed + ("z,.1f" if abs(value) >= 1e3 else "z.3f"))
        case int():
            return f"{value:,}" if abs(value) >= 10_000 else str(value)
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M}"
        case pl.Series():
            return ", ".join(cell_text(item, signed=signed) for item in value)
    return printable(str(value))


def _bar(share: float, width: int, plain: bool) -> str:
    whole, eighths = divmod(round(min(max(share, 0), 1) * width * 8), 8)
    return "#" * whole if plain else ("█" * whole + _EIGHTHS[eighths]).rstrip()


def _on_track(bar: str, plain: bool) -> Text:
    """The rest of the way to 1 is dotted, which shows the scale."""
    return Text.assemble((bar, "blue"), (("." if plain else "·") * (_BAR_WIDTH - len(bar)), "dim"))


def _signed_bars(effects: pl.Series, plain: bool) -> list[Text]:
    """Against the largest finite effect; a certainty fills the bar."""
    half, values = _BAR_WIDTH // 2, effects.cast(pl.Float64).fill_nan(0).fill_null(0)
    largest = max((abs(v) for v in values.filter(values.is_finite())), default=0) or 1
    bars = []
    for effect in values:
        share = min(abs(effect) / largest, 1)
        left = _bar(round(share * half) / half, half, plain) if effect < 0 else ""
        right = _bar(share, half, plain) if effect > 0 else ""
        axis = ("|" if plain else "│", "dim")
        bars.append(Text.assemble((left.rjust(half), "yellow"), axis, (right, "blue")))
    return bars
