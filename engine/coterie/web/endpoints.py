"""The answers as JSON. Docstrings here are the text of the OpenAPI description."""

from dataclasses import asdict
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from coterie.api.asking import ask_each
from coterie.api.scoring import score_tables
from coterie.api.snapshot import Snapshot
from coterie.core.errors import InputError
from coterie.core.picks import Picked
from coterie.core.tables import Kind
from coterie.present import data
from coterie.present.types.ranking import with_reasons
from coterie.web import lists
from coterie.web.parameters import (
    Given,
    Id,
    Live,
    ModelName,
    Of,
    Order,
    Skip,
    Top,
    Type,
)
from coterie.web.turns import FIRST, IN_TURN

router = APIRouter()

Row = dict[str, str | int | float | bool | None]
# Text with a limit is also checked to be whole Unicode, which JSON's need not be.
Text = Annotated[str, Field(max_length=10_000)]
GivenRow = Annotated[dict[Text, Text | bool | int | float | None], Field(min_length=1)]


class Reply(BaseModel):
    runs: dict[str, int] = Field(description="The number of each model's run that answered.")
    notices: list[str] = Field(description="What was not used, and which runs could not answer.")


class Answers(Reply):
    answers: dict[str, dict[str, Any]] = Field(description="By model, as from `--format json`.")


class Rows(Reply):
    rows: list[Row]


class Scores(Reply):
    scores: dict[str, list[Row]] = Field(description="By model, the rows of `coterie score`.")


class Group(Reply):
    profile: list[Row] = Field(description="The group's rows of the table `profiles`.")
    members: list[Row]


class Status(BaseModel):
    runs: dict[str, int]
    stale: list[str] = Field(description="The models whose stored run is older than the data.")
    rerun: Row = Field(description="`running`, `stage`, `done` from 0 to 1, and `error`.")


class Verdict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    person: Id
    type: str = Field(min_length=1)
    picked: Picked | None = Field(None, description="How the person came to be looked at.")


def _reply(snapshot: Snapshot, notices: list[str] | None = None, **parts: Any) -> data.Data:
    return {"runs": snapshot.numbers, "notices": notices or [], **data.plain(parts)}


@router.get("/runs", response_model=Answers)
def runs(live: Live) -> data.Data:
    """How each current run went."""
    snapshot = live.snapshot()
    return _reply(snapshot, answers={r.model: data.of_run(r.fitted) for r in snapshot.results()})


@router.get("/show", response_model=Answers, dependencies=IN_TURN)
def show(live: Live, person: Id, given: Given, other: Id | None = None, of: Of = None) -> data.Data:
    """All that is believed about a person or a pair, under the supposed facts."""
    snapshot, notices = live.snapshot(), list[str]()
    people = [person] if other is None else [person, other]
    for one in people:
        lists.require_person(snapshot, one)
    answers = ask_each(
        snapshot.results(of), lambda r: data.of_beliefs(r.fitted, people, given), notices.append
    )
    return _reply(snapshot, notices, answers=answers)


@router.get("/explain", response_model=Answers, dependencies=IN_TURN)
def explain(live: Live, person: Id, of: Of = None) -> data.Data:
    """How much each piece of evidence moved a person's answer."""
    snapshot, notices = live.snapshot(), list[str]()
    lists.require_person(snapshot, person)
    answers = ask_each(
        snapshot.results(of), lambda r: data.of_explanation(r.fitted, person), notices.append
    )
    return _reply(snapshot, notices, answers=answers)


@router.post("/score", response_model=Scores, dependencies=FIRST)
def score_rows(live: Live, tables: dict[Kind, list[GivenRow]], of: Of = None) -> data.Data:
    """Answers for new people, from rows with the columns of the input tables. Nothing is stored."""
    snapshot, notices = live.snapshot(), list[str]()
    frames: dict[str, Any] = {kind: _as_text(rows) for kind, rows in tables.items() if rows}
    if not frames:
        raise InputError('Give some rows, such as {"ties": [{"source": "new", "target": "Ann"}]}.')
    scores = score_tables(snapshot.results(of), (), frames, tell=notices.append)
    return _reply(snapshot, notices, scores=scores)


def _as_text(rows: list[GivenRow]) -> pl.DataFrame:
    """As a file would hold them, so that a column may mix 7 and "a7"."""
    columns = dict.fromkeys(column for row in rows for column in row)
    cells = {
        name: [None if row.get(name) is None else str(row[name]) for row in rows]
        for name in columns
    }
    return pl.DataFrame(cells, dict.fromkeys(columns, pl.String))


@router.get("/score", response_model=Scores)
def score_person(live: Live, person: Id, of: Of = None) -> data.Data:
    """Answers for someone who has come to the study, or to your own graph, since the run."""
    snapshot, notices = live.snapshot(), list[str]()
    scores = live.score(snapshot.results(of), [person], notices.append)
    return _reply(snapshot, notices, scores=scores)


@router.get("/people", response_model=Rows)
def search(live: Live, q: Annotated[str, Query(max_length=200)] = "", top: Top = 20) -> data.Data:
    """The people whose id and name hold these words, whatever their case and accents."""
    snapshot = live.snapshot()
    return _reply(snapshot, rows=lists.search(snapshot, q, top))


@router.get("/queue", response_model=Rows)
def queue(live: Live, by: Order = "risk", type: Type = None, top: Top = 20) -> data.Data:
    """Whom to review next, with their probability of the type and their top reasons."""
    snapshot = live.snapshot()
    type = lists.type_named(snapshot, type)
    rows = lists.queue(live, snapshot, by, type, top)
    fitted: Any = snapshot.result("types").fitted
    return _reply(snapshot, rows=with_reasons(fitted, rows, type))


@router.get("/groups", response_model=Rows)
def groups(live: Live, type: str | None = None) -> data.Data:
    """The groups and their sizes; with a type, ranked by their share of it."""
    snapshot = live.snapshot()
    type = lists.type_named(snapshot, type) if type else None
    return _reply(snapshot, rows=lists.groups(snapshot, type))


@router.get("/group", response_model=Group)
def group(live: Live, name: str, top: Top = 100, skip: Skip = 0) -> data.Data:
    """A group's profile, and its members from the surest down."""
    snapshot = live.snapshot()
    members = lists.members(snapshot, name).slice(skip, top)
    profile = snapshot.result("groups").profiles.filter(group=name)
    return _reply(snapshot, profile=profile, members=members)


@router.get("/changes", response_model=Rows)
def changes(live: Live, of: ModelName, top: Top = 100) -> data.Data:
    """Who moved between the model's last two runs, the largest move first, and why."""
    snapshot = live.snapshot()
    return _reply(snapshot, rows=lists.moved(snapshot, of).head(top))


@router.post("/verdicts", response_model=Status)
def label(live: Live, verdict: Verdict) -> data.Data:
    """Enter a person's type as certain. The next run takes it in."""
    lists.require_person(live.snapshot(), verdict.person)
    live.label(verdict.person, verdict.type, verdict.picked)
    return status(live)


@router.delete("/verdicts", response_model=Status)
def undo(live: Live, person: Id) -> data.Data:
    """Take back the last verdict on a person that this server entered."""
    live.undo(person)
    return status(live)


@router.post("/rerun", response_model=Status, status_code=202)
def rerun(live: Live, of: ModelName) -> data.Data:
    """Begin to infer again with the current run's settings, unless a rerun is under way."""
    live.rerun(of.value)
    return status(live)


@router.get("/status", response_model=Status)
def status(live: Live) -> data.Data:
    """The current runs, and how far a rerun has come."""
    rerun, runs = live.rerun_status, live.state.runs
    return {
        "runs": {model: run["number"] for model, run in runs.items()},
        "stale": [model for model, run in runs.items() if run["stale"]],
        "rerun": asdict(rerun),
    }
