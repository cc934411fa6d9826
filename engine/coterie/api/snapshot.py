"""A study's current runs, each with the rows that it saw, whole in memory.

Questions to it read nothing from Neo4j. So they are quick, never wait for a run that is being
written, and cannot mix two runs.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from coterie.api.changes import with_changes
from coterie.api.result import Result
from coterie.api.running import Run
from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.errors import InputError
from coterie.core.findings import MemoryRecord, OutdatedError
from coterie.core.job import Job
from coterie.core.tables import PERSON_COLUMNS, Kind
from coterie.models import MODELS
from coterie.numerics.arrays import Integers, ranges
from coterie.store.state import State
from coterie.store.store import Store

Value = TypeVar("Value")


class RowIndex:
    """Finds the rows of a table that name some people, without a pass over the table."""

    def __init__(self, columns: Sequence[pl.Series], people: int) -> None:
        rows = np.concatenate([column.is_not_null().arg_true() for column in columns])
        named = np.concatenate([column.drop_nulls() for column in columns])
        entries = np.ones(len(rows), np.bool_), (named, rows)
        self._matrix = sparse.csr_array(entries, (people, len(columns[0])))

    def rows_of(self, people: Integers) -> Integers:
        starts, ends = self._matrix.indptr[people], self._matrix.indptr[people + 1]
        return np.unique(self._matrix.indices[ranges(starts, ends - starts)])


def _gathered(columns: Iterable[pl.Series], rows: Integers) -> pl.DataFrame:
    """Column by column, as a frame would wake Polars' threads, which costs more than a few rows."""
    return pl.DataFrame([column[rows] for column in columns])


class IndexedRecord(MemoryRecord):
    @cached_property
    def _number(self) -> dict[str, int]:
        return {id: number for number, id in enumerate(self.dataset.ids)}

    def _numbers(self, ids: Sequence[str]) -> NDArray[np.int32]:
        try:
            return np.array([self._number[id] for id in ids], np.int32)
        except KeyError as unknown:
            raise InputError(f"Nobody in this run has the id {unknown.args[0]!r}.") from None

    def knows(self, ids: pl.Series) -> pl.Series:
        return pl.Series([id in self._number for id in ids.to_list()], dtype=pl.Boolean)

    def people(
        self, ids: Sequence[str] | None = None, properties: Sequence[str] | None = None
    ) -> pl.DataFrame:
        if ids is None:
            return super().people(ids, properties)
        people = self.findings.people
        names = people.columns if properties is None else ["id", *properties]
        return _gathered(map(people.get_column, names), self._numbers(ids))

    @cached_property
    def _rows(self) -> dict[Kind, RowIndex]:
        data = self.dataset
        return {
            kind: RowIndex(rows.select(PERSON_COLUMNS[kind]).get_columns(), len(data))
            for kind, rows in data.frames.items()
        }

    @cached_property
    def _links(self) -> dict[str, RowIndex]:
        ids, indexes = self.dataset.ids, {}
        for type_, links in self.findings.links.items():
            ends = [end for end in ("start", "end") if getattr(links, end) == "Person"]
            if ends and len(links.rows):
                numbers = [ids.search_sorted(links.rows[end]) for end in ends]
                indexes[type_] = RowIndex(numbers, len(ids))
        return indexes

    def links(self, type: str, ids: Sequence[str] | None = None) -> pl.DataFrame:
        if ids is None or type not in self._links:
            return super().links(type, ids)
        people = self._numbers([id for id in ids if id in self._number])
        return self.findings.links[type].rows[self._links[type].rows_of(people)]

    def data(
        self, kinds: Sequence[Kind] = ROW_KINDS, around: Sequence[str] | None = None
    ) -> Dataset:
        data = self.dataset
        if around is None:
            return data
        centre = self._numbers(around)
        wanted = [kind for kind in kinds if kind in self._rows]
        rows = {kind: self._rows[kind].rows_of(centre) for kind in wanted}
        return data.part(centre, {k: _gathered(getattr(data, k), at) for k, at in rows.items()})


@dataclass(frozen=True)
class HeldRun:
    """With `renewed`, the stored run's inputs were gone, and `result` is a new run on today's."""

    result: Result
    number: int
    finished: datetime
    renewed: bool

    @classmethod
    def read(cls, store: Store, state: State, model: str) -> Self:
        stored = store.record(state, model)
        assert stored is not None
        seed, renewed = stored.run["seed"], False
        try:
            data = stored.strict().data(MODELS[model].reads)
            record = MemoryRecord(model, stored.findings(), data, stored.settings, seed)
        except OutdatedError:
            run = Run(store, model, None, {}, Job(seed, progress=store.progress))
            record, renewed = with_changes(run.renewed(stored), stored), True
        result = Result(IndexedRecord(**vars(record)))
        return cls(result, stored.run["number"], stored.run["finishedAt"], renewed)


@dataclass(frozen=True)
class Snapshot:
    runs: Mapping[str, HeldRun]
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    def results(self, model: str | None = None) -> list[Result]:
        return [self.result(model)] if model else [run.result for run in self.runs.values()]

    def result(self, model: str) -> Result:
        if model not in self.runs:
            raise InputError(f"The study has no run of {model}. Run `coterie infer {model}` first.")
        return self.runs[model].result

    @property
    def numbers(self) -> dict[str, int]:
        return {model: run.number for model, run in self.runs.items()}

    @cached_property
    def people(self) -> pl.DataFrame:
        """`id` and `name` of everyone in any run, sorted by id. Most names may be null."""
        records = [result.record for result in self.results()]
        ids = pl.concat(record.people(properties=[]) for record in records).unique()
        names = pl.concat(record.names() for record in records).unique("id", keep="first")
        return ids.join(names, on="id", how="left").sort("id").rechunk()

    def kept(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Work out something about everyone just once."""
        if key not in self._kept:
            self._kept[key] = make()
        value: Value = self._kept[key]
        return value
