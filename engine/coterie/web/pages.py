"""The pages. Their templates are laid over the report's, which escape every value."""

import shlex
from functools import cache
from typing import Annotated, Any

import jinja2
import polars as pl
from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from coterie.api.snapshot import Snapshot
from coterie.core.errors import InputError
from coterie.present import words
from coterie.present.groups.sections import marks
from coterie.present.report import chapter_of, page
from coterie.present.report.charts import Axis, Bar
from coterie.web import figures, lists
from coterie.web.parameters import Given, Id, Live, ModelName, Order, Skip, Type
from coterie.web.person import card
from coterie.web.turns import IN_TURN

router = APIRouter()

_TEMPLATES = page.TEMPLATES.overlay(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader("coterie.web"), jinja2.PackageLoader("coterie.present.report")]
    ),
    auto_reload=False,
)
_ROWS, _QUEUED = 30, 50


def _page(
    request: Request, name: str, snapshot: Snapshot | None, status: int = 200, /, **values: Any
) -> Response:
    shared = {"live": request.app.state.live, "root": request.scope["root_path"], "options": None}
    shared |= {"runs": snapshot.runs if snapshot else {}, "here": name, "words": words}
    shared |= {"Bar": Bar, "chances": Axis.of_chances()}
    return HTMLResponse(_TEMPLATES.get_template(f"app-{name}.html").render(shared | values), status)


def error(request: Request, status: int, reason: str) -> Response:
    return _page(request, "error", None, status, reason=reason)


@cache
def _script() -> str:
    return _TEMPLATES.get_template("app.js").render()


@router.get("/app.js")
async def script() -> Response:
    return Response(_script(), media_type="text/javascript")


@router.get("/")
def overview(request: Request, live: Live) -> Response:
    snapshot = live.snapshot()

    def summaries() -> dict[str, Any]:
        return {
            result.model: [figures.of_section(snapshot, result.model, s) for s in result.summary()]
            for result in snapshot.results()
        }

    return _page(request, "overview", snapshot, summaries=snapshot.kept("summaries", summaries))


@router.get("/figures")
def chapter(request: Request, live: Live, of: ModelName) -> Response:
    snapshot = live.snapshot()
    made = snapshot.kept(("chapter", of), lambda: chapter_of(snapshot.result(of).fitted))
    options = f" --study {shlex.quote(live.name)}" * (live.name != "default")
    return _page(request, "figures", snapshot, chapter=made, options=options)


@router.get("/search")
def search(request: Request, live: Live, q: Annotated[str, Query(max_length=200)] = "") -> Response:
    snapshot = live.snapshot()
    found = lists.search(snapshot, q, _ROWS + 1)
    if len(found) == 1 or q.strip() in found["person"]:
        query = request.url.replace_query_params(id=found["person"][0]).query
        return RedirectResponse(f"person?{query}", 303)
    return _page(request, "search", snapshot, q=q, found=found.rows(), most=_ROWS)


@router.get("/person", dependencies=IN_TURN)
def person(
    request: Request, live: Live, id: Id, given: Given, who: str = "", fact: str = ""
) -> Response:
    snapshot = live.snapshot()
    lists.require_person(snapshot, id)
    facts = [*given, f"{who.strip() or id}:{fact.strip()}"] if fact.strip() else given
    made = card(snapshot, id, facts)
    choices = [
        f"{result.fitted.variable}={name}"
        for result in snapshot.results()
        for name in (result.fitted.names if result.fitted.variable else ())
    ]
    status, facts = (422, given) if made.refusal else (200, facts)
    values = {"card": made, "given": facts, "choices": choices, "types": _types(snapshot)}
    return _page(request, "person", snapshot, status, **values)


@router.get("/card", dependencies=IN_TURN)
def under_review(request: Request, live: Live, id: Id) -> Response:
    snapshot = live.snapshot()
    lists.require_person(snapshot, id)
    return _page(request, "card", snapshot, card=card(snapshot, id, of="types"))


def _types(snapshot: Snapshot) -> list[Any]:
    return lists.classes(snapshot, "types").labels if "types" in snapshot.runs else []


@router.get("/review")
def review(request: Request, live: Live, by: Order = "risk", type: Type = None) -> Response:
    snapshot = live.snapshot()
    type = lists.type_named(snapshot, type)
    rows = lists.queue(live, snapshot, by, type, _QUEUED).to_dicts()
    values = {"by": by, "type": type, "types": _types(snapshot), "names": lists.names(snapshot)}
    return _page(request, "review", snapshot, rows=rows, **values)


@router.get("/groups")
def groups(request: Request, live: Live, type: str = "") -> Response:
    snapshot = live.snapshot()
    type = type and lists.type_named(snapshot, type)
    values = {"rows": lists.groups(snapshot, type or None).to_dicts(), "apart": _apart(snapshot)}
    labels = lists.classes(snapshot, "groups").by_name
    return _page(
        request, "groups", snapshot, type=type, types=_types(snapshot), labels=labels, **values
    )


def _apart(snapshot: Snapshot) -> dict[str, str]:
    fitted: Any = snapshot.result("groups").fitted
    return snapshot.kept("apart", lambda: marks(fitted))


@router.get("/group")
def group(request: Request, live: Live, name: str, skip: Skip = 0) -> Response:
    snapshot = live.snapshot()
    own, members = lists.group_number(snapshot, name), lists.members(snapshot, name)
    shown, labels = members.slice(skip, _ROWS), {}
    if "types" in snapshot.runs:
        types = snapshot.result("types").fitted
        ids = shown["person"].filter(types.record.knows(shown["person"]))
        classes = lists.classes(snapshot, "types")
        verdicts = [classes.verdict(place) for place in classes.ids.search_sorted(ids)]
        labels = dict(zip(ids, verdicts, strict=True))
        shown = shown.insert_column(1, pl.Series("type", map(labels.get, shown["person"])))
    says = "The people for whom this is the likeliest group, with the surest first."
    made = [figures.chances("Members", says, shown, "probability", lists.names(snapshot))]
    return _page(
        request,
        "group",
        snapshot,
        group=lists.classes(snapshot, "groups").labels[own],
        apart=_apart(snapshot).get(name),
        figures=[*snapshot.kept(("profile", own), lambda: figures.profile(snapshot, own)), *made],
        members=len(members),
        skip=skip,
        step=_ROWS,
    )


@router.get("/changes")
def changes(request: Request, live: Live) -> Response:
    snapshot, made, notes = live.snapshot(), [], []
    for model in (result.model for result in snapshot.results() if result.fitted.names):
        try:
            rows = lists.moved(snapshot, model)
        except InputError as refusal:
            notes.append(str(refusal))
            continue
        if rows.is_empty():
            notes.append(f"Nobody moved between the last two runs of {model}.")
            continue
        made.append(figures.moves(snapshot, model, rows))
    return _page(request, "changes", snapshot, figures=made, notes=notes, options="")
