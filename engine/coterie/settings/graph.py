"""The [graph] section of model.toml: where a study's data are in the user's own graph."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from coterie.settings.section import Section

Name = Annotated[str, Field(min_length=1)]


def _from_type_alone(value: Any) -> Any:
    return {"type": value} if isinstance(value, str) else value


class TieSource(Section):
    """Relationships between two people or, with `through`, from each to a node that they share."""

    type: Name
    kind: Name | None = None
    weight: Name | None = None
    through: Name | None = None
    cap: int = Field(default=50, ge=2)

    @property
    def tie_kind(self) -> str:
        return self.kind or self.through or self.type


class ChoiceSource(Section):
    """Relationships from a person to what they chose, which its property `option` names."""

    type: Name
    option: Name = "name"
    reward: Name | None = None
    count: Name | None = None
    time: Name | None = None


class GraphSettings(Section):
    label: Name
    key: Name
    type: Name | None = None
    unknown: list[str | int | float | bool] = Field(default_factory=list)
    features: list[Name] = Field(default_factory=list)
    ties: list[Annotated[TieSource, BeforeValidator(_from_type_alone)]] = Field(
        default_factory=list
    )
    choices: list[Annotated[ChoiceSource, BeforeValidator(_from_type_alone)]] = Field(
        default_factory=list
    )
    cypher: dict[
        Literal["people", "features", "beliefs", "relations", "ties", "choices", "games"], str
    ] = Field(default_factory=dict)
    prefix: str = Field(default="coterie", pattern=r"^[A-Za-z]\w*$")
