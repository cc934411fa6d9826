"""A study's own node and its current runs, as one read finds them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from coterie.core.errors import DatabaseError, InputError
from coterie.settings import Settings
from coterie.store.database import Database
from coterie.store.layout import FORMAT
from coterie.store.manifest import Manifest
from coterie.store.statements import statement


@dataclass(frozen=True)
class State:
    study: Mapping[str, Any]
    runs: Mapping[str, Mapping[str, Any]]
    is_stuck: bool = False

    @property
    def pending(self) -> str | None:
        """The job that is under way: ingest, staging, applying, abandoning, forget or drop."""
        return self.study.get("pending") or ("forget" if "forgetting" in self.study else None)

    def stuck(self) -> "State":
        """What can be read while the pending job can be neither finished nor undone."""
        if self.pending == "drop":
            return State({**self.study, "dataVersion": 0}, {}, is_stuck=True)
        whole = {model: run for model, run in self.runs.items() if run["status"] == "finished"}
        return State(self.study, whole, is_stuck=True)

    @property
    def has_data(self) -> bool:
        return bool(self.study.get("dataVersion"))

    @cached_property
    def settings(self) -> Settings:
        return Settings.from_toml(self.study.get("settings", ""), "the study's model.toml")

    @cached_property
    def manifests(self) -> dict[str, Manifest]:
        return {model: Manifest.parse(run["written"]) for model, run in self.runs.items()}

    @property
    def link_types(self) -> list[str]:
        return [type_ for manifest in self.manifests.values() for type_ in manifest.links]


def refuse_moving(state: State, settings: Settings) -> None:
    """Results that stay behind on other nodes or under another prefix could never be removed."""
    old, new = (
        graph and (graph.label, graph.key, graph.prefix)
        for graph in (state.settings.graph, settings.graph)
    )
    if old != new and (state.runs or (state.has_data and old is None)):
        raise InputError(
            "These settings would move the study to other nodes or another prefix. "
            "Drop the study first, or use another with --study."
        )


def read_state(database: Database, study: str) -> State:
    """The state of a study, which is empty if there is no such study."""
    if not (rows := database.read(statement("state"), study=study)):
        return State({}, {})
    state = State(rows[0]["study"], {run["model"]: run for run in rows[0]["runs"]})
    if state.study["format"] > FORMAT:
        raise DatabaseError(
            f"The study {study!r} is stored in format {state.study['format']}, and this Coterie "
            f"reads up to format {FORMAT}. Upgrade Coterie to open it."
        )
    return state
