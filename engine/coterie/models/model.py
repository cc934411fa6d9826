"""The face that every finished run shows, whichever model made it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Record
from coterie.core.tables import Table

Info = TypeVar("Info")
Beliefs = TypeVar("Beliefs")
Explanation = TypeVar("Explanation")


@dataclass(frozen=True)
class Selection:
    """Which part of a result table is wanted."""

    pairs: Sequence[tuple[str, str]] = ()
    type: str | None = None
    top: int | None = None
    wide: bool = False


@dataclass(frozen=True)
class Status:
    """What is known of any run. If it was not `checked`, `stale` only says that it may be."""

    stale: bool
    checked: bool
    seed: int
    notices: Sequence[str]


class Fitted(ABC, Generic[Info, Beliefs, Explanation]):
    """A finished run. It reads from its record only what is asked, and answers with data."""

    model: ClassVar[str]

    variable: ClassVar[str | None] = None
    """What each person has exactly one of, if `names` are its values: a type, or a group."""

    def __init__(self, record: Record) -> None:
        self.record = record

    @property
    def run(self) -> Mapping[str, Any]:
        """The properties of the Run node, under their stored names."""
        return self.record.run

    @property
    def status(self) -> Status:
        run = self.run
        return Status(run["stale"], run["checked"], run["seed"], run.get("notices") or ())

    @property
    def unlearned(self) -> Sequence[str]:
        """Kinds of row that the model reads, but of which this run can make nothing."""
        return ()

    @property
    def features_seen(self) -> Sequence[str] | None:
        """Those that the run used or left out on purpose. None if it keeps no such list."""
        run = self.record.run
        if "featureNames" not in run:
            return None
        return [*run["featureNames"], *run.get("featuresLeft", ()), *run.get("derivedNames", ())]

    @property
    @abstractmethod
    def info(self) -> Info:
        """The model's typed record of how the run went."""

    @property
    def names(self) -> Sequence[str]:
        """What the numbers of a person's answer are of. A model of pairs has none."""
        return ()

    def standings(self, ids: Sequence[str] | None = None) -> pl.DataFrame:
        """`id, values, known`: a number for each of `names`, and whether the answer was given."""
        raise InputError(f"A run of {self.model} has no answer for one person alone.")

    def table(self, name: str, selection: Selection) -> pl.DataFrame:
        """One of the model's tables. Each that needs no selection is also an attribute."""
        table: pl.DataFrame = getattr(self, name.replace("-", "_"))
        return table

    @abstractmethod
    def score(self, newcomers: Dataset) -> pl.DataFrame:
        """The model's answers for people outside the run, without refitting."""

    @abstractmethod
    def query(self, people: Sequence[str], given: Sequence[str] = ()) -> Beliefs:
        """What is believed about a person or a pair, under the supposed facts."""

    @abstractmethod
    def explain(self, person: str) -> Explanation:
        """How much each piece of evidence moved the answer for a person."""

    def predict(self, what: str, rows: Table, *, new: bool = False) -> pl.Series:
        """The probability of each row."""
        raise InputError(f"A run of {self.model} does not predict {what}.")

    def suggest(self, top: int = 10) -> pl.DataFrame:
        """What to find out next, by expected information about everyone."""
        raise InputError(f"A run of {self.model} has no suggestions.")


AnyFitted = Fitted[Any, Any, Any]
