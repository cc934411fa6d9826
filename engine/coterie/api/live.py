"""A study that is kept open: a snapshot that follows the database, with verdicts and reruns."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from threading import Event, RLock, Thread
from typing import Any

from coterie.api.result import Result
from coterie.api.running import Run
from coterie.api.scoring import Scores, score_people
from coterie.api.snapshot import HeldRun, Snapshot
from coterie.api.study import Study
from coterie.core.errors import CoterieError, InputError
from coterie.models import MODELS
from coterie.store.state import State, read_state
from coterie.store.store import Store
from coterie.store.verdicts import Verdicts

log = logging.getLogger("coterie")

_WATCH_SECONDS = 0.25


@dataclass(frozen=True)
class Rerun:
    """The last rerun. `done` is the share of its `stage` that is done, where that is known."""

    running: bool = False
    stage: str = ""
    done: float | None = None
    error: str | None = None


class LiveStudy:
    """`verdicts` has the type of each person who was given one, and `state` is the last seen."""

    def __init__(self, study: Study) -> None:
        self.name, self._study, self.rerun_status = study.name, study, Rerun()
        self.verdicts: Mapping[str, str] = {}
        self._snapshot: Snapshot | None = None
        self._versions: dict[str, Any] = {}
        self._replaced: dict[str, list[Mapping[str, Any] | None]] = {}
        # Held while reading runs, since each verdict would make that start again.
        self._lock = RLock()
        self._store = self._connected()
        self.state = self._store.existing()
        self.refresh()

    def snapshot(self) -> Snapshot:
        """Ask for it once, and answer the whole question from it."""
        if snapshot := self._snapshot:
            return snapshot
        with self._lock:
            self._store = self._connected()
            return self.refresh()

    def _connected(self) -> Store:
        return Store(self._study._store().database.connection, self.name, self._tell)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Follow what other commands do to the study."""
        ended = Event()

        def watch() -> None:
            while not ended.wait(_WATCH_SECONDS):
                self.look()

        Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def look(self) -> None:
        """Take in any change. If there is no telling who has been erased, hold on to nobody."""
        if self._snapshot is None:
            return
        try:
            state = read_state(self._store.database, self.name)
            if _membership(state) != _membership(self.state):
                self._snapshot, self._replaced = None, {}
            changed = state.study.get("revision") != self.state.study.get("revision")
            if changed and not state.pending and self._lock.acquire(blocking=False):
                try:
                    self.refresh()
                finally:
                    self._lock.release()
        except Exception as error:
            log.warning(f"The study could not be read, so the next request reads it anew. {error}")
            self._snapshot = None

    def refresh(self) -> Snapshot:
        """Read the runs that are new. One whose inputs have changed is kept, with the old ones."""
        store = self._store

        def read(state: State) -> tuple[State, dict[str, Any], Snapshot, Verdicts]:
            if not state.runs:
                raise InputError(f"The study {self.name!r} has no results. Run `coterie infer`.")
            held, models = self._snapshot, [model for model in MODELS if model in state.runs]
            versions = {model: self._version(state, model) for model in models}
            if held is None or versions != self._versions:
                runs = {
                    model: held.runs[model]
                    if held and version == self._versions.get(model)
                    else HeldRun.read(store, state, model)
                    for model, version in versions.items()
                }
                held = Snapshot(runs)
            return state, versions, held, Verdicts.read(store.database, self.name)

        with self._lock:
            self.state, self._versions, snapshot, verdicts = store.consistently(read)
            self.verdicts = dict(verdicts.rows.select("person", "value").drop_nulls().iter_rows())
            self._snapshot = snapshot
        return snapshot

    def _version(self, state: State, model: str) -> tuple[Any, ...]:
        """A run changes when it is replaced, when someone is erased, and when a group is named."""
        record = self._store.record(state, model, check=False)
        assert record is not None
        names = [record.nodes(label)["name"].to_list() for label in state.manifests[model].nodes]
        return state.runs[model]["number"], _membership(state), names

    def label(self, person: str, value: str, picked: str | None = None) -> None:
        schema = self.snapshot().result("types").schema
        with self._lock:
            before = self._store.set_verdict(person, schema.names[schema.number(value)], picked)
            self._replaced.setdefault(person, []).append(before)
            self.refresh()

    def undo(self, person: str) -> None:
        """Take back the last verdict on this person that was entered here."""
        with self._lock:
            if not self._replaced.get(person):
                raise InputError(f"No verdict on {person!r} was entered here, so none is undone.")
            self._store.restore_verdict(person, self._replaced[person][-1])
            self._replaced[person].pop()
            self.refresh()

    def rerun(self, model: str) -> None:
        """Begin to infer again, with the settings and the seed of the current run."""
        self.snapshot().result(model)
        if not self.rerun_status.running:
            self.rerun_status = Rerun(running=True, stage="Starting")
            Thread(target=self._rerun, args=[model], daemon=True).start()

    def _rerun(self, model: str) -> None:
        error: str | None = "The run failed. The terminal of `coterie serve` says why."
        try:
            with self._lock:
                Run.again(self._store, model).written()
                self.refresh()
            error = None
        except CoterieError as refusal:
            error = str(refusal)
        finally:
            self.rerun_status = Rerun(error=error)

    def _tell(self, stage: str, done: float | None) -> None:
        if self.rerun_status.running:
            self.rerun_status = replace(self.rerun_status, stage=stage, done=done)
        elif self._snapshot is None:
            self._study._progress(stage, done)

    def score(
        self, results: Sequence[Result], people: Sequence[str], tell: Callable[[str], None]
    ) -> Scores:
        """Only the newcomers' own rows are read from the database."""
        return score_people(results, self._store, people, tell)


def _membership(state: State) -> tuple[Any, Any]:
    """This changes when someone is erased, and when the study is dropped."""
    return state.study.get("createdAt"), state.study.get("forgotten")
