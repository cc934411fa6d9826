"""A study's own node and its current runs, as one read finds them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from coterie.core.errors import DatabaseError
from coterie.settings import Settings
from coterie.store.database import Database
from coterie.store.layout import FORMAT
from coterie.store.manifest import Manifest
from coterie.store.statements import statement


@dataclass(frozen=True)
class State:
    study: Mapping[str, Any]
    runs: Mapping[str, Mapping[str, Any]]

    @property
    def pending(self) -> str | None:
        """The change that a writer has begun: ingest, staging, applying or drop."""
        return self.study.get("pending")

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
