"""What the routes are given."""

import unicodedata
from enum import StrEnum
from typing import Annotated, Literal

from fastapi import Depends, Query, Request
from pydantic import AfterValidator, Field

from coterie.api.live import LiveStudy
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
