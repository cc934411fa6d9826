"""The [ties] section of model.toml."""

from pydantic import Field

from coterie.settings.section import Section
from coterie.settings.types import Name


class TiesSettings(Section):
    directed: list[Name] | None = None
    missing: float = Field(default=0.1, gt=0, le=0.9)
    top: int = Field(default=3, ge=1, le=100)
