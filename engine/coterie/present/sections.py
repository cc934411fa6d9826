"""The parts of an answer, and the presenter that makes them for each model."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, cast

import polars as pl

from coterie.core.findings import Notice


@dataclass(frozen=True)
class Section:
    """A part of an answer: a heading, plain sentences, and perhaps a short table.

    `bars` names a column of probabilities to draw as bars, and `signed_bars` one of effects on
    either side of zero. `try_next` holds the arguments of a command worth running next.
    """

    title: str
    text: Sequence[str] = ()
    rows: pl.DataFrame | None = None
    bars: str | None = None
    signed_bars: str | None = None
    try_next: Sequence[str] = ()


class Presenter(Protocol):
    """What the package `present.MODEL` offers. `fitted` is that model's own `Fitted`."""

    def summary(self, fitted: Any) -> list[Section]:
        """The few things about the run that matter most, apart from its notices."""

    def show(self, fitted: Any, people: Sequence[str], given: Sequence[str]) -> list[Section]: ...

    def explain(self, fitted: Any, person: str) -> list[Section]: ...

    def sentence(self, notice: Notice) -> str: ...


def presenter(model: str) -> Presenter:
    return cast("Presenter", import_module(f"coterie.present.{model}"))
