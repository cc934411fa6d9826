"""Making a run the current one, and changing it afterwards."""

from typing import Any

import numpy as np
import polars as pl

from coterie.core.errors import InputError
from coterie.core.findings import MemoryRecord
from coterie.models import MODELS
from coterie.settings import Settings
from coterie.store import erase, freshness, journal
from coterie.store.batches import Step
from coterie.store.commits import Commit, last_commit
from coterie.store.in_place import InPlace
from coterie.store.manifest import Manifest
from coterie.store.population import Population
from coterie.store.runs import StoredRecord, settings_digest
from coterie.store.state import State
from coterie.store.statements import statement
from coterie.store.writeback import Rewrite, set_people
from coterie.store.writer import Writer, step, update
from coterie.store.written import Written


def write_run(
    writer: Writer,
    people: Population,
    record: MemoryRecord,
    previous: StoredRecord | None,
    adopted: Settings | None = None,
    read_at: Commit | None = None,
) -> None:
    """Make this the model's current run, and `adopted` the study's settings, all or nothing.

    `read_at` is the database's last commit before the user's own graph was read.
    """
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
        "studySettings": settings_digest(adopted or state.settings),
    }
    decision = [step("make-current", model=model, number=number)]
    if adopted is not None and adopted.to_toml() != state.study.get("settings"):
        decision[:0] = [update(settings=adopted.to_toml(), inPlace=True), step("data-changed")]
    if people.superseded:
        decision.append(step("supersede-verdicts", people=sorted(people.superseded)))
    if isinstance(people, InPlace):
        run |= freshness.provenance(record.dataset, MODELS[model].reads)
        read_at = read_at if last_commit(writer.database) == read_at else None
        people.clear_leavers(writer)
    old = previous.written if previous else Written(people, model, Manifest())
    phases = Rewrite(old, findings, people.roster()).phases()
    commits = journal.apply(
        writer,
        [*phases, [step("finish-run", number=number)]],
        stage="Writing results",
        opening=[step("create-run", run={k: _storable(v) for k, v in run.items()})],
        decision=decision,
    )
    erase.delete_unused_names(writer, old.manifest.labels)
    if isinstance(people, InPlace):
        freshness.seal(writer, people, run, read_at and read_at.after(commits))


def rename_group(writer: Writer, record: StoredRecord, old: str, new: str) -> None:
    people, number = record.written.population, record.run["number"]
    members = record.people(properties=["group"]).filter(group=old).with_columns(group=pl.lit(new))
    journal.apply(
        writer,
        [
            set_people(people, members, people.roster(members["id"])),
            [Step(statement("rename-node", label="Group"), {"old": old, "new": new})],
            [step("set-run", number=number, run={"status": "finished"})],
        ],
        stage="Renaming",
        decision=[step("set-run", number=number, run={"status": "writing"})],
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
