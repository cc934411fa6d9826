"""Ending a job that its command left unfinished, and reading around one that cannot be ended."""

import logging
from collections.abc import Sequence

from coterie.core.dataset import Dataset
from coterie.core.tables import Kind
from coterie.store import erase, journal
from coterie.store.forgetting import erase_person
from coterie.store.in_place import InPlace
from coterie.store.ingested import Ingested
from coterie.store.layout import File
from coterie.store.manifest import Manifest
from coterie.store.population import Population
from coterie.store.writer import Writer, step, update

log = logging.getLogger("coterie")


def complete(writer: Writer, people: Population) -> None:
    """Carry the pending job through, or undo it if it was never decided or keeps being refused."""
    while pending := (state := writer.state()).pending:
        match pending:
            case "ingest":
                erase.sweep(writer)
            case "staging":
                journal.discard(writer)
            case "applying":
                try:
                    journal.resume(writer)
                except journal.GivenUpError as refusal:
                    log.warning(str(refusal))
            case "abandoning":
                _withdraw_half_written(writer, people)
            case "forget":
                erase_person(writer, people, state.study["forgetting"])
            case _:
                if isinstance(people, InPlace):
                    people.remove_results(writer, people.marked())
                erase.delete_study(writer)


def _withdraw_half_written(writer: Writer, people: Population) -> None:
    """A model's results are a mix of two runs' by now, so all of them go."""
    journal.delete_chunks(writer)
    runs, history = writer.state().runs, [row["run"] for row in writer.read("all-runs")]
    halted = [model for model, run in runs.items() if run["status"] == "writing"]
    for model in halted:
        finished = [run for run in history if (run["model"], run["status"]) == (model, "finished")]
        for run in (runs[model], *finished[-1:]):
            if "written" in run:
                erase.withdraw(writer, people, model, Manifest.parse(run["written"]))
    if isinstance(people, InPlace) and len(halted) == len(runs):
        people.remove_results(writer, people.marked())
    writer.commit(step("abandon-runs"), update(pending=None))


class Unswept(Ingested):
    """A study that still holds rows of files that are not ready, which are passed over."""

    def files(self) -> list[File]:
        return [file for file in super().files() if file["status"] == "ready"]

    def _dataset(self, kinds: Sequence[Kind], around: Sequence[str] | None) -> Dataset:
        data = Dataset.from_tables(self.tables(), kinds)
        return data if around is None else data.around(around)
