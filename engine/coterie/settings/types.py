"""The [types] section of model.toml."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, StringConstraints, model_validator

from coterie.settings.section import Section


def _spelled(value: object) -> object:
    """TOML users write `names = [0, 1]` and `guilty = [false, true]`; files hold those as text."""
    return str(value).lower() if isinstance(value, int) else value


def _dated(value: object) -> object:
    """TOML and Python have dates of their own."""
    return value.isoformat() if isinstance(value, date) else value


Time = Annotated[float | str | None, Field(union_mode="left_to_right"), BeforeValidator(_dated)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_spelled)
]
Method = Literal["auto", "exact", "propagation", "sampling", "pgmpy"]


class TypesSettings(Section):
    bundled: Literal["socionics"] | None = Field(default=None, alias="schema")
    names: list[Name] | None = Field(default=None, min_length=1)
    prior: list[NonNegativeFloat] | None = None
    background: Name | None = None
    relations: list[list[Name]] | None = None
    directed: list[Name] = Field(default_factory=list)
    attributes: dict[Name, list[Name]] = Field(default_factory=dict)
    ties: dict[Name, list[list[NonNegativeFloat]]] = Field(default_factory=dict)
    labels: Name | None = None
    unknown: list[Name] = Field(default_factory=list)
    as_of: Time = None
    horizon: Time = None
    backtest: bool | None = None
    method: Method = "auto"
    joint: bool = False
    reuse: bool = False
    tolerance: float = Field(default=1e-4, ge=1e-6, lt=1)
    effort: float = Field(default=1, ge=0.01, le=1000)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.bundled and (self.names or self.relations):
            raise ValueError("`schema` brings its own names and relations; keep one or the other")
        if self.names and len(set(self.names)) < len(self.names):
            raise ValueError("`names` holds a name twice")
        if self.background and self.prior is None:
            raise ValueError("`background` needs `prior`, the expected share of each type")
        if self.prior is not None and not any(self.prior):
            raise ValueError("`prior` needs a share above 0")
        if any(name.casefold() == "type" for name in self.attributes):
            raise ValueError("an attribute cannot be called 'type'")
        return self
