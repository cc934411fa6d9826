"""One run of a model on a stored study: extract, infer, write back."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from coterie.api.changes import with_changes
from coterie.api.cluster import Cluster
from coterie.api.jobs import Stopwatch, require_room
from coterie.api.labels import require_labels
from coterie.api.unused import naming_unused
from coterie.core.dataset import Dataset
from coterie.core.errors import CoterieError, InputError, ModelError
from coterie.core.findings import Findings, MemoryRecord, Record
from coterie.core.job import Job
from coterie.core.overruling import in_force
from coterie.models import model_named
from coterie.models.groups.analyses import analysed
from coterie.settings import Settings
from coterie.store.commits import last_commit
from coterie.store.ingested import Ingested
from coterie.store.population import Population
from coterie.store.run_writing import write_run
from coterie.store.runs import StoredRecord
from coterie.store.shards import Shard, shards_of
from coterie.store.state import State, refuse_moving
from coterie.store.store import Store
from coterie.store.writer import Writer

log = logging.getLogger("coterie")


@dataclass(frozen=True)
class Run:
    """`given` stands in for the study's settings, and `overrides` for keys of the model's."""

    store: Store
    model: str
    given: Settings | None
    overrides: Mapping[str, Any]
    job: Job

    @classmethod
    def again(cls, store: Store, model: str) -> "Run":
        """With the seed of the current run, and its settings unless the study's have changed."""
        state = store.existing()
        if (stored := store.record(state, model, check=False)) is None:
            raise InputError(f"The study {store.study!r} has no run of {model}.")
        settings, job = (
            stored.settings_today(state),
            Job(stored.run["seed"], progress=store.progress),
        )
        # Settings with a [graph] would become the study's, with what was meant for one run.
        given = None if settings.graph else settings
        return cls(store, model, given, settings.declared().get(model, {}), job)

    def dry(self) -> Record:
        """Only read. With a [graph] in the given settings, the study need not exist."""
        if not (self.given and self.given.graph):
            self.store.existing()

        def run(state: State) -> Record:
            people = self.store.population(state, self.given)
            previous = self.store.record(state, self.model, check=False)
            return self._infer(people, self._settings(state), previous, Stopwatch(), tell_size=True)

        return self.store.consistently(run)

    def renewed(self, stored: StoredRecord) -> MemoryRecord:
        """What the stored run would be if it were made today. Nothing is written."""
        log.warning(
            "That needs the run's inputs, so the answer comes from a new run on today's data. "
            f"It is not stored; `coterie infer {self.model}` stores one."
        )

        def run(state: State) -> MemoryRecord:
            people, settings = self.store.population(state), stored.settings_today(state)
            previous = self.store.record(state, self.model, check=False)
            return self._infer(people, settings, previous, Stopwatch())

        record = self.store.consistently(run)
        findings = replace(record.findings, run={**record.findings.run, "renewed": True})
        return replace(record, findings=findings)

    def written(self, *, share: bool = False) -> Record:
        """Given settings with a [graph] become the study's, but only along with the results."""
        if not (self.given and self.given.graph):
            with self.store.writing() as writer:
                return self._write(writer, None)
        try:
            with self.store.creating(share=share, in_place=True) as writer:
                refuse_moving(writer.state(), self.given)
                return self._write(writer, self.given)
        except CoterieError:
            self.store.drop_if_empty()
            raise

    def _write(self, writer: Writer, adopted: Settings | None) -> Record:
        state = writer.state()
        people, watch = self.store.population(state, adopted), Stopwatch()
        read_at = last_commit(writer.database) if people.marks else None
        settings, people = self._settings(state), people.fixed()
        previous = self.store.record(state, self.model, people, check=False)
        if previous:
            previous.written.expect_all()
        if shards := self._shards(people, settings):
            record = self._infer_sharded(people, shards, settings, previous)
        else:
            record = self._infer(people, settings, previous, watch)
        record = with_changes(record, previous)
        write_run(writer, people, record, previous, adopted, read_at)
        # After a sharded run the rows are in Neo4j alone, so questions must go there.
        return (self.store.record(writer.state(), self.model) if shards else None) or record

    def _settings(self, state: State) -> Settings:
        return (self.given or state.settings).overridden(self.model, self.overrides)

    def _infer(
        self,
        people: Population,
        settings: Settings,
        previous: Record | None,
        watch: Stopwatch,
        *,
        tell_size: bool = False,
    ) -> MemoryRecord:
        model = model_named(self.model)
        data = people.dataset(model.reads)
        require_labels(self.model, data, settings)
        needed = require_room(self.model, data, settings)
        if tell_size:
            counts = "".join(f", {len(getattr(data, kind)):,} {kind}" for kind in model.reads)
            log.info(
                f"Read {len(data):,} people{counts}. Inference needs about "
                f"{needed / 2**30:.1f} GB of memory. Nothing will be written."
            )
        if self.model == "types" and settings.graph and settings.graph.type:
            _require_someone_unknown(data, settings.graph.type)
        watch.lap("read")
        findings = model.estimator.fit(data, settings, self.job, previous)
        watch.lap("infer")
        return self._record(watch.stamped(self.model, findings), people, data, settings)

    def _record(
        self, findings: Findings, people: Population, data: Dataset, settings: Settings
    ) -> MemoryRecord:
        findings = naming_unused(findings, self.model, people.held(), data, settings)
        return MemoryRecord(self.model, findings, data, settings, self.job.seed)

    def _shards(self, people: Population, settings: Settings) -> list[Shard]:
        """EM on a cluster goes by shards of people, unless ties join them."""
        cluster, groups = self.job.cluster, settings.groups
        if not (isinstance(cluster, Cluster) and isinstance(people, Ingested)):
            return []
        if self.model != "groups" or groups.method != "em" or analysed(settings):
            return []
        if groups.attributes or people.has_waves():
            return []
        if "ties" in (groups.use or ["ties"]) and people.has("ties"):
            return []
        login = cluster.login(people.database.connection)
        return shards_of(people, people.roster()["id"], len(cluster.workers), login)

    def _infer_sharded(
        self, people: Population, shards: list[Shard], settings: Settings, previous: Record | None
    ) -> MemoryRecord:
        from coterie.models.groups import infer_sharded

        watch = Stopwatch()
        findings = infer_sharded(shards, settings, self.job, previous)
        watch.lap("infer")
        no_rows = Dataset.of(findings.people["id"], {})
        return self._record(watch.stamped(self.model, findings), people, no_rows, settings)


def _require_someone_unknown(data: Dataset, label: str) -> None:
    known = in_force(data.beliefs).filter(pl.col("weight").is_null(), variable="type")
    if known["person"].n_unique() == len(data):
        commonest = known["value"].mode().sort()[0]
        raise ModelError(
            f"Everyone has a {label!r}, so there is nothing to infer. If {commonest!r} only means "
            f'that nobody has checked, add unknown = ["{commonest}"] to [graph]; if that leaves '
            "examples of one type, also give names, background and prior in [types]."
        )
