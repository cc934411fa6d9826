"""Writing a run, and reading it again as a `Record`."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.errors import DatabaseError, InputError
from coterie.core.findings import MemoryRecord, rows_of
from coterie.core.tables import Kind
from coterie.settings import Settings
from coterie.store import journal
from coterie.store.manifest import Manifest
from coterie.store.population import Population
from coterie.store.state import State
from coterie.store.values import plain
from coterie.store.writeback import Rewrite, set_people
from coterie.store.writer import Writer, step
from coterie.store.written import Written

Answer = TypeVar("Answer")
Consistently = Callable[[Callable[[State], Any]], Any]


class StoredRecord:
    """A model's current run. It reads only what is asked, and only while it is still current."""

    def __init__(
        self, population: Population, state: State, model: str, consistently: Consistently
    ) -> None:
        self._stored = state.runs[model]
        self._consistently = consistently
        self.written = Written(population, model, state.manifests[model])

    @cached_property
    def run(self) -> Mapping[str, Any]:
        run = dict.fromkeys(self.written.manifest.unset) | plain(dict(self._stored))
        moved = run.pop("fingerprint", None) != self.written.population.fingerprint()
        del run["written"]
        return {**run, "stale": run["stale"] or moved}

    @cached_property
    def settings(self) -> Settings:
        return Settings.from_toml(self._stored["settings"], "the run's settings")

    def people(
        self, ids: Sequence[str] | None = None, properties: Sequence[str] | None = None
    ) -> pl.DataFrame:
        written, in_place = self.written, self.written.population.marks
        wanted = list(written.manifest.people if properties is None else properties)
        # Whoever came after the run has none of its properties; the first tells them apart.
        telling = list(written.manifest.people)[:1] if self.run["stale"] or in_place else []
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

    def data(
        self, kinds: Sequence[Kind] = ROW_KINDS, around: Sequence[str] | None = None
    ) -> Dataset:
        return self._read(lambda: self.written.population.dataset(kinds, around))

    def _read(self, read: Callable[[], Answer]) -> Answer:
        def if_current(state: State) -> Answer:
            if state.runs.get(self.written.model, {}).get("number") != self._stored["number"]:
                raise DatabaseError("A newer run has replaced this one. Ask again.")
            return read()

        answer: Answer = self._consistently(if_current)
        return answer


def write_run(
    writer: Writer,
    people: Population,
    record: MemoryRecord,
    previous: StoredRecord | None,
    fingerprint: str | None,
) -> None:
    """Make this the model's current run, all or nothing."""
    findings, model = record.findings, record.model
    manifest, state = Manifest.of(findings), writer.state()
    _refuse_taken_names(people, list(manifest.people), model, state)
    number = writer.read("last-run")[0]["number"] + 1
    run = {
        **record.run,
        **_flat_settings(record.settings, model),
        "name": f"{model} run {number}",
        "number": number,
        "settings": record.settings.to_toml(),
        "written": manifest.text(),
        "fingerprint": fingerprint,
    }
    old = previous.written if previous else Written(people, model, Manifest())
    phases = Rewrite(old, findings, people.roster()).phases()
    journal.apply(
        writer,
        [*phases, [step("finish-run", number=number)]],
        stage="Writing results",
        opening=[step("create-run", run={k: _storable(v) for k, v in run.items()})],
        decision=[step("make-current", model=model, number=number)],
    )


def rename_group(writer: Writer, record: StoredRecord, old: str, new: str) -> None:
    people, number = record.written.population, record.run["number"]
    members = record.people(properties=["group"]).filter(group=old).with_columns(group=pl.lit(new))
    journal.apply(
        writer,
        [
            set_people(people, members, people.roster(members["id"])),
            [step("rename-group", old=old, new=new)],
            [step("set-status", number=number, status="finished")],
        ],
        stage="Renaming",
        decision=[step("set-status", number=number, status="writing")],
    )


def _refuse_taken_names(people: Population, names: list[str], model: str, state: State) -> None:
    others = {p for name, other in state.manifests.items() if name != model for p in other.people}
    if taken := [*people.taken(names), *sorted(others.intersection(names))]:
        remedy = "Choose another prefix in [graph]" if people.marks else "Rename that attribute"
        raise InputError(
            f"People already have a property {people.property_for(taken[0])!r} that no run of "
            f"{model} wrote, so nothing was written. {remedy}."
        )


def _flat_settings(settings: Settings, model: str) -> dict[str, Any]:
    """The model's simple settings, as properties that Cypher can filter on."""
    return {
        "setting" + key.title().replace("_", ""): value
        for key, value in settings.declared().get(model, {}).items()
        if isinstance(value, str | int | float)
    }


def _storable(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_storable(item) for item in value] if isinstance(value, list | tuple) else value
