"""What the routes are given."""

import unicodedata
from enum import StrEnum
from typing import Annotated, Literal

import polars as pl
from fastapi import Depends, HTTPException, Query, Request
from pydantic import AfterValidator, Field

from coterie.api.live import LiveStudy
from coterie.api.snapshot import Snapshot
from coterie.core.dataset import places_in
from coterie.models import MODELS


async def _live(request: Request) -> LiveStudy:
    live: LiveStudy = request.app.state.live
    return live


def _as_read(id: str) -> str:
    return unicodedata.normalize("NFC", id).strip()


Live = Annotated[LiveStudy, Depends(_live)]
Id = Annotated[str, Field(min_length=1, description="A person's id."), AfterValidator(_as_read)]
ModelName = StrEnum("ModelName", list(MODELS))  # type: ignore[misc]
Of = Annotated[ModelName | None, Query(description="Ask this model alone.")]
Given = Annotated[
    list[str],
    Query(default_factory=list, max_length=20, description="Suppose PERSON:VARIABLE=VALUE."),
]
Top = Annotated[int, Query(ge=1, le=1_000, description="How many rows.")]
Skip = Annotated[int, Query(ge=0, le=10**9, description="How many rows to pass over first.")]
Type = Annotated[str | None, Query(description="By default, the rarest.")]
Order = Literal["risk", "suggest"]


def require_person(snapshot: Snapshot, person: str) -> None:
    if not places_in(snapshot.people["id"], pl.Series([person]))[1][0]:
        raise HTTPException(404, f"Nobody in the current runs has the id {person!r}.")
