"""A finished run of any model, as the user holds it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.findings import Record
from coterie.core.tables import Table
from coterie.models import MODELS
from coterie.models.model import Selection
from coterie.present import data
from coterie.present.sections import Section, presenter

Reply = TypeVar("Reply")


class Answer(list[Section]):
    """Sections that print themselves readably, in a terminal or a notebook."""

    def __repr__(self) -> str:
        from coterie.present.terminal import as_text

        return as_text(self)


class Result:
    """A finished run. Each table that needs no options is also an attribute.

    It prints as its summary, and draws itself in a notebook. `info` says how the run went, as a
    typed record. `fitted.query` and `fitted.explain` give as data what `show` and `explain` word.
    """

    def __init__(self, record: Record) -> None:
        self.record = record
        self.model: str = record.run["model"]
        self.fitted = MODELS[self.model].estimator.load(record)

    def __getattr__(self, name: str) -> Any:
        # Unpickling asks for attributes before `fitted` is there.
        if name == "fitted":
            raise AttributeError(name)
        return getattr(self.fitted, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self.fitted)})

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
        if name not in (tables := MODELS[self.model].tables):
            hint = did_you_mean(name, tables)
            raise InputError(f"A run of {self.model} has no table {name!r}.{hint}")
        pairs = [(str(one), str(other)) for one, other in pairs]
        return self.fitted.table(name, Selection(pairs, type, top, wide))

    def summary(self) -> list[Section]:
        """The few things about the run that matter most, apart from its notices."""
        return presenter(self.model).summary(self.fitted)

    def methods(self) -> str:
        """A paragraph for a paper: the model, how it was fitted, the data, the seed and version."""
        from coterie.present.methods import paragraph

        return paragraph(self.fitted)

    def as_json(self) -> data.Data:
        """`info` and the notices as plain dicts and lists, under the name of the model."""
        return {self.model: data.of_run(self.fitted)}

    def ask(self, question: Callable[["Result"], Reply]) -> Reply:
        """Call a function with this result. All that it is told comes from one and the same run."""
        return question(self)

    def show(
        self, person: str | int, other: str | int | None = None, given: Sequence[str] = ()
    ) -> list[Section]:
        """All that the run believes about a person or a pair, under the supposed facts."""
        people = [str(person)] if other is None else [str(person), str(other)]
        return presenter(self.model).show(self.fitted, people, given)

    def explain(self, person: str | int, other: str | int | None = None) -> list[Section]:
        """How much each piece of evidence moved the answer for a person, or for a missing tie."""
        if other is None:
            return presenter(self.model).explain(self.fitted, str(person))
        if self.model != "ties":
            raise InputError(f"A run of {self.model} explains one person, and not a pair.")
        from coterie.present.ties import explained

        return explained(self.explain_pair(str(person), str(other)), self.fitted.info)

    def contributions(self, person: str | int) -> pl.DataFrame:
        """For a run of types, every row of `explain`: `source, name, detail, effect`."""
        if self.model != "types":
            raise InputError(f"A run of {self.model} has no contributions. Use `explain`.")
        from coterie.present.types import contributions

        return contributions(self.fitted.explain(str(person)))

    def probabilities(self, what: str, rows: Table, *, new: bool = False) -> pl.Series:
        """The probability of each row of a checked table. `Study.predict` takes files too."""
        return self.fitted.predict(what, rows, new=new)

    def place(self, newcomers: Dataset) -> pl.DataFrame:
        """The answers for a dataset of people outside the run. `coterie.place` takes files too."""
        return self.fitted.score(newcomers)

    def __repr__(self) -> str:
        return repr(Answer(self.summary()))

    def _repr_html_(self) -> str:
        from coterie.present.report import notebook_view

        return notebook_view(self.fitted)
