"""Erasing a person from a study."""

import logging
from typing import Any

import polars as pl

from coterie.store import erase, journal
from coterie.store.batches import Step
from coterie.store.forgotten import remembering
from coterie.store.in_place import InPlace
from coterie.store.population import Population
from coterie.store.redaction import Redaction, mention_of
from coterie.store.writer import Writer, step, update

log = logging.getLogger("coterie")

# What is left of an earlier run's text. The rest may quote an answer, as `featureValues` does.
_HISTORY = ("study", "name", "model", "method", "status")


def begin_forgetting(writer: Writer, people: Population, person: str) -> None:
    """Decide that the person goes, and take what only they said out of the current runs."""
    state, present = writer.state(), len(people.roster(pl.Series([person]))) > 0
    if not (present or writer.read("verdict-of", person=person)):
        if not people.may_have_lost_someone(state):
            people.require([person])
        log.warning(
            f"Nobody in the study has the id {person!r} now, so check its spelling. "
            "Whatever is left of someone who had it is erased."
        )
    redaction = Redaction.of(people, state, person)
    numbers = [run["number"] for run in state.runs.values()]

    def status(value: str) -> list[Step]:
        return [step("set-run", number=number, run={"status": value}) for number in numbers]

    journal.apply(
        writer,
        [redaction.steps(writer, state), status("finished")],
        stage="Erasing answers",
        decision=[
            update(forgetting=person, **remembering(person, state)),
            step("data-changed"),
            *status("writing"),
        ],
    )


def erase_person(writer: Writer, people: Population, person: str) -> None:
    """This can be run again after a kill."""
    nodes = people.roster(pl.Series([person]))["node"]
    if isinstance(people, InPlace):
        people.remove_results(writer, pl.concat([nodes, people.leavers()]))
    else:
        erase.until_done(writer, step("unname-partner", person=person))
        erase.delete_nodes(writer, nodes)
    erase.delete_unused_names(writer)
    for row in writer.read("all-runs"):
        run = row["run"]
        writer.commit(step("set-run", number=run["number"], run=_silenced(run, person)))
    writer.commit(step("delete-verdict", person=person), update(pending=None, forgetting=None))


def _silenced(run: dict[str, Any], person: str) -> dict[str, Any]:
    if run["current"]:
        mention = mention_of([person])
        return {"notices": [said for said in run.get("notices", ()) if not mention.search(said)]}
    return {
        name: None
        for name, value in run.items()
        if _is_text(value) and name not in _HISTORY and not name.startswith("setting")
    }


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and any(map(_is_text, value)))
