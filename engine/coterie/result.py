"""The questions that a finished run of any model answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from coterie.dataset import Dataset
from coterie.errors import InputError, did_you_mean
from coterie.findings import Record
from coterie.tables import Table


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


class Answer(list[Section]):
    """Sections that print themselves readably, in a terminal or a notebook."""

    def __repr__(self) -> str:
        from coterie.terminal import as_text

        return as_text(self)


@dataclass(frozen=True)
class Selection:
    """Which part of a result table is wanted."""

    pairs: Sequence[tuple[str, str]] = ()
    type: str | None = None
    top: int | None = None
    wide: bool = False


class Result:
    """A finished run. Each table that needs no options is also an attribute."""

    model: ClassVar[str]

    def __init__(self, record: Record) -> None:
        self.record = record

    @property
    def run(self) -> Mapping[str, Any]:
        """The method, its convergence, and the other properties of the Run node."""
        return self.record.run

    def table(
        self,
        name: str,
        *,
        pairs: Sequence[tuple[str, str]] = (),
        type: str | None = None,
        top: int | None = None,
        wide: bool = False,
    ) -> pl.DataFrame:
        """A result table by the name under which `coterie export` knows it."""
        from coterie.models import TABLES

        if name not in TABLES[self.model]:
            hint = did_you_mean(name, TABLES[self.model])
            raise InputError(f"A run of {self.model} has no table {name!r}.{hint}")
        return self._select(name, Selection(pairs, type, top, wide))

    def _select(self, name: str, selection: Selection) -> pl.DataFrame:
        table: pl.DataFrame = getattr(self, name.replace("-", "_"))
        return table

    def summary(self) -> list[Section]:
        """The few things about the run that matter most, apart from its notices."""
        raise NotImplementedError

    def show(
        self, person: str, other: str | None = None, given: Sequence[str] = ()
    ) -> list[Section]:
        """All that the run believes about a person or a pair, under the supposed facts."""
        raise NotImplementedError

    def explain(self, person: str) -> list[Section]:
        """How much each piece of evidence moved the answer for a person."""
        raise InputError(f"A run of {self.model} has no explanations; try `coterie show`.")

    def probabilities(self, what: str, rows: Table, *, new: bool = False) -> pl.Series:
        """The probability of each row, for `predict`."""
        raise InputError(f"A run of {self.model} does not predict {what}.")

    def suggest(self, top: int = 10) -> pl.DataFrame:
        """What to find out next, by expected information about everyone."""
        raise InputError(f"A run of {self.model} has no suggestions.")

    def place(self, newcomers: Dataset) -> pl.DataFrame:
        """Newcomers' memberships, without refitting."""
        raise InputError(f"A run of {self.model} does not place newcomers.")

    def __repr__(self) -> str:
        return repr(Answer(self.summary()))

    def _repr_html_(self) -> str:
        from coterie.report import notebook_view

        return notebook_view(self)
