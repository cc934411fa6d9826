"""Reading a stored run as a `Record`."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, TypeVar

import polars as pl
from numpy.typing import NDArray

from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.errors import DatabaseError
from coterie.core.findings import Findings, Links, OutdatedError, rows_of
from coterie.core.tables import Kind
from coterie.settings import Settings
from coterie.store import freshness
from coterie.store.in_place import InPlace
from coterie.store.population import Population
from coterie.store.state import State
from coterie.store.values import plain
from coterie.store.written import Written

Answer = TypeVar("Answer")
Consistently = Callable[[Callable[[State], Any]], Any]

_BOOKKEEPING = ("written", "fingerprint", "input", "studySettings")


class StoredRecord:
    """A model's current run. It reads only what is asked, and only while it is still current.

    Without `check`, the user's own graph is never read just to see whether the run is stale.
    """

    def __init__(
        self,
        population: Population,
        state: State,
        model: str,
        consistently: Consistently,
        *,
        check: bool = True,
    ) -> None:
        self._stored = state.runs[model]
        self._consistently, self._may_reread, self._is_strict = consistently, check, False
        self._check = (
            freshness.Check(population, self._stored) if isinstance(population, InPlace) else None
        )
        self.written = Written(population, model, state.manifests[model])

    def strict(self) -> Self:
        """The same record, whose `data` are those that the run saw or else an `OutdatedError`."""
        strict = copy(self)
        strict._is_strict = True
        return strict

    @cached_property
    def run(self) -> Mapping[str, Any]:
        stored = {k: v for k, v in self._stored.items() if not k.startswith(_BOOKKEEPING)}
        fresh = self._is_fresh()
        run = dict.fromkeys(self.written.manifest.unset) | plain(stored)
        return {**run, "stale": not fresh, "checked": fresh is not None}

    def _is_fresh(self) -> bool | None:
        if self._stored["stale"]:
            return False
        if self._check is None or self._check.is_sealed():
            return True
        return self._check.matches() if self._may_reread and self._check.is_quick else None

    def settings_today(self, state: State) -> Settings:
        """The run's own settings, unless the study's have changed since."""
        now = settings_digest(state.settings)
        return self.settings if self._stored.get("studySettings", now) == now else state.settings

    @cached_property
    def settings(self) -> Settings:
        return Settings.from_toml(self._stored["settings"], "the run's settings")

    def people(
        self, ids: Sequence[str] | None = None, properties: Sequence[str] | None = None
    ) -> pl.DataFrame:
        written = self.written
        wanted = list(written.manifest.people if properties is None else properties)
        # Whoever came after the run has none of its properties; the first tells them apart.
        telling = list(written.manifest.people)[:1] if self._may_have_newcomers() else []
        read = list(dict.fromkeys([*wanted, *telling]))
        people = self._read(
            lambda: (
                written.everyone(read)
                if ids is None
                else written.people(written.population.require(ids), read)
            )
        )
        people = people.drop_nulls(telling).select("id", *wanted) if telling else people
        return people if ids is None else rows_of(people, ids)

    def knows(self, ids: pl.Series) -> pl.Series:
        written, telling = self.written, list(self.written.manifest.people)[:1]
        found = self._read(lambda: written.people(written.population.roster(ids), telling))
        return ids.is_in(found.drop_nulls()["id"].implode())

    def having(self, property: str) -> Self:
        part, people = copy(self), self._read(lambda: self.written.population.having(property))
        part.written = replace(self.written, population=people)
        return part

    def _may_have_newcomers(self) -> bool:
        if self._check is not None:
            return True
        state = self._read_state()
        return bool(state.is_stuck or state.runs[self.written.model]["stale"])

    def names(self) -> pl.DataFrame:
        return self._read(self.written.population.names)

    def nodes(self, label: str) -> pl.DataFrame:
        return self._read(lambda: self.written.nodes(label))

    def links(self, type: str, ids: Sequence[str] | None = None) -> pl.DataFrame:
        def read() -> pl.DataFrame:
            people = None if ids is None else pl.Series(ids, dtype=pl.String)
            roster = None if people is None else self.written.population.roster(people)
            return self.written.links(type, roster)

        return self._read(read).sort("start", "end", "link").drop("link")

    def array(self, name: str) -> NDArray[Any]:
        return self._read(lambda: self.written.array(name))

    def findings(self) -> Findings:
        """All that the run wrote."""
        manifest = self.written.manifest
        return Findings(
            self.run,
            self.people(),
            {label: self.nodes(label) for label in manifest.nodes},
            {type_: Links(a, b, self.links(type_)) for type_, (a, b) in manifest.ends.items()},
            {name: self.array(name) for name in set(self.written.array_parts())},
        )

    def data(
        self, kinds: Sequence[Kind] = ROW_KINDS, around: Sequence[str] | None = None
    ) -> Dataset:
        people, check = self.written.population, self._check
        if not self._is_strict:
            return self._read(lambda: people.dataset(kinds, around))

        def read() -> Dataset:
            if not self._read_state().runs[self.written.model]["stale"]:
                if check is None:
                    return people.dataset(kinds, around)
                if check.data is None and check.is_sealed():
                    data = people.dataset(kinds, around)
                    if check.is_sealed():
                        return data
                if check.matches() and check.data is not None:
                    return check.data if around is None else check.data.around(around)
            raise OutdatedError("The run's inputs have changed. Infer again, then ask.")

        return self._read(read)

    def _read_state(self) -> State:
        state: State = self._consistently(self._if_current)
        return state

    def _if_current(self, state: State) -> State:
        if state.runs.get(self.written.model, {}).get("number") != self._stored["number"]:
            raise DatabaseError("A newer run has replaced this one. Ask again.")
        return state

    def _read(self, read: Callable[[], Answer]) -> Answer:
        def if_current(state: State) -> Answer:
            self._if_current(state)
            return read()

        answer: Answer = self._consistently(if_current)
        return answer


def settings_digest(settings: Settings) -> str:
    return hashlib.sha256(settings.to_toml().encode()).hexdigest()
