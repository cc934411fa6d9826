"""What a run found, in the shape in which it is kept: properties, nodes and relationships."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.dataset import ROW_KINDS, Dataset, places_in
from coterie.core.errors import CoterieError, InputError
from coterie.core.tables import Kind
from coterie.settings import Settings


@dataclass(frozen=True)
class Links:
    """Relationships of one type, from nodes labelled `start` to nodes labelled `end`.

    `rows` has the columns `start` and `end` (a person's id, or another node's name), then one
    for each property.
    """

    start: str
    end: str
    rows: pl.DataFrame


@dataclass(frozen=True)
class Notice:
    """Something that the user should hear of. A subclass holds the facts; `present` words it."""


@dataclass(frozen=True)
class Findings:
    """A model's whole answer. Property names are in camel case, as Cypher users expect.

    A property is text, a number, a truth value, bytes, or a list of one of those without nulls;
    a null leaves it unset. Whatever concerns one person belongs in `people` or `links`, never in
    `run` or `arrays`, so that erasing the person erases all of it. An answer or option that only
    they gave is then replaced by a stand-in, so do not count on such names being sorted.

    run: properties of the Run node. Always `method` and `converged`.
    people: `id`, then one column for each property; a row for everyone, in the dataset's order.
    nodes: by label; `name`, then one column for each property.
    links: by relationship type. Each type belongs to one model.
    arrays: draws and parameters that only later questions need.
    tolerance: a stored number this close to the new one need not be written again.
    working: the properties of people from which a later run starts. They are kept exactly whatever
        the tolerance, so that errors cannot add up, and a change in them alone rewrites no other.
    notices: become the run's `notices`, a list of sentences.
    """

    run: Mapping[str, Any]
    people: pl.DataFrame
    nodes: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    links: Mapping[str, Links] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    tolerance: float = 0.0
    notices: Sequence[Notice] = ()
    working: Sequence[str] = ()


class OutdatedError(CoterieError):
    """A question needs a run's inputs, which have changed. A model lets this pass."""


class Record(Protocol):
    """A finished run, in memory or in the store. Ask for no more than is needed."""

    @property
    def run(self) -> Mapping[str, Any]:
        """The findings' `run`, with `model`, `seed`, `stale` and `checked`.

        A run is stale if its inputs have changed since, or if that was not checked.
        """

    @property
    def settings(self) -> Settings: ...

    def people(
        self, ids: Sequence[str] | None = None, properties: Sequence[str] | None = None
    ) -> pl.DataFrame:
        """`id` and the properties, for these people in this order, or for everyone by id.

        Someone who is not in the run raises `InputError`. Lists come as `pl.List` or `pl.Array`.
        """

    def knows(self, ids: pl.Series) -> pl.Series:
        """For each id, whether that person is in the run. Nobody else is read."""

    def having(self, property: str) -> "Record":
        """The run as if only those who have this property were in it. `data` may hold others."""

    def names(self) -> pl.DataFrame:
        """`id` and `name` of the people who were given a name."""

    def nodes(self, label: str) -> pl.DataFrame:
        """The run's nodes with this label, in the order in which they were given."""

    def links(self, type: str, ids: Sequence[str] | None = None) -> pl.DataFrame:
        """All rows of a relationship type, or those with one of these people at either end."""

    def array(self, name: str) -> NDArray[Any]: ...

    def data(
        self, kinds: Sequence[Kind] = ROW_KINDS, around: Sequence[str] | None = None
    ) -> Dataset:
        """The study's rows, with at least these kinds; see `Dataset.around`.

        To a question these are always the rows that the run saw. If those are gone, this raises
        `OutdatedError`, and the question is put again to a run made from today's.
        """


def matrix(lists: pl.Series, width: int) -> NDArray[np.float64]:
    """(rows, width) from a column of equally long lists of numbers."""
    return np.array(lists.cast(pl.Array(pl.Float64, width)).to_numpy()).reshape(-1, width)


def rows_of(people: pl.DataFrame, ids: Sequence[str]) -> pl.DataFrame:
    """The rows of these people, in the order asked. `people` is sorted by id."""
    wanted = pl.Series(ids, dtype=pl.String)
    places, found = places_in(people["id"], wanted)
    if not found.all():
        raise InputError(f"Nobody in this run has the id {wanted.filter(~found)[0]!r}.")
    return people[places]


@dataclass(frozen=True)
class MemoryRecord:
    """The record of a run that has just been made."""

    model: str
    findings: Findings
    dataset: Dataset
    settings: Settings
    seed: int

    @property
    def run(self) -> Mapping[str, Any]:
        fresh = {"stale": False, "checked": True}
        return {**self.findings.run, "model": self.model, "seed": self.seed, **fresh}

    def people(
        self, ids: Sequence[str] | None = None, properties: Sequence[str] | None = None
    ) -> pl.DataFrame:
        people = self.findings.people
        people = people if properties is None else people.select("id", *properties)
        return people if ids is None else rows_of(people, ids)

    def knows(self, ids: pl.Series) -> pl.Series:
        return places_in(self.findings.people["id"], ids)[1]

    def having(self, property: str) -> "MemoryRecord":
        findings = replace(self.findings, people=self.findings.people.drop_nulls(property))
        return replace(self, findings=findings)

    def names(self) -> pl.DataFrame:
        rows = self.dataset.features.filter(pl.col("feature").str.to_lowercase() == "name")
        rows = rows.drop_nulls("value").unique("person", keep="last").sort("person")
        named = pl.DataFrame({"id": self.dataset.ids.gather(rows["person"]), "name": rows["value"]})
        return named.filter(pl.col("id") != pl.col("name"))

    def nodes(self, label: str) -> pl.DataFrame:
        return self.findings.nodes[label]

    def links(self, type: str, ids: Sequence[str] | None = None) -> pl.DataFrame:
        links = self.findings.links[type]
        if ids is None:
            return links.rows
        ends = [end for end in ("start", "end") if getattr(links, end) == "Person"]
        return links.rows.filter(pl.any_horizontal(pl.col(ends).is_in(list(ids))))

    def array(self, name: str) -> NDArray[Any]:
        return self.findings.arrays[name]

    def data(
        self, kinds: Sequence[Kind] = ROW_KINDS, around: Sequence[str] | None = None
    ) -> Dataset:
        return self.dataset if around is None else self.dataset.around(around)
