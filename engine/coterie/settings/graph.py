"""The [graph] section of model.toml: where a study's data are in the user's own graph."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from coterie.settings.section import Section

Name = Annotated[str, Field(min_length=1)]


def _from_type_alone(value: Any) -> Any:
    return {"type": value} if isinstance(value, str) else value


class TieSource(Section):
    """Relationships between two people or, with `through`, from each to a node that they share.

    With `to` as well, that node is a transaction, and `to` leads from it to its receiver.
    """

    type: Name
    kind: Name | None = None
    weight: Name | None = None
    time: Name | None = None
    through: Name | None = None
    to: Name | None = None
    cap: int = Field(default=50, ge=2)
    popular: Literal["choices", "ignore"] = "choices"
    option: Name = "name"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.to and not self.through:
            raise ValueError("`to` needs `through`, the label of the nodes between two people")
        return self

    @property
    def tie_kind(self) -> str:
        return self.kind or self.through or self.type

    @property
    def shared(self) -> str | None:
        """The label of the nodes that people share, if that is what ties them."""
        return None if self.to else self.through


class ChoiceSource(Section):
    """Relationships from a person to what they chose, which its property `option` names.

    With `through` and `to`, a transaction lies between the two.
    """

    type: Name
    through: Name | None = None
    to: Name | None = None
    option: Name = "name"
    reward: Name | None = None
    count: Name | None = None
    time: Name | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.to) != bool(self.through):
            raise ValueError("a choice needs both `through` and `to`, or neither")
        return self


class GraphSettings(Section):
    label: Name
    key: Name
    type: Name | None = None
    type_time: Name | None = None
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

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.type_time and not self.type:
            raise ValueError("`type_time` needs `type`, the property that holds a known type")
        return self

    @property
    def popular(self) -> list[TieSource]:
        """The sources whose popular nodes become choices, unless `choices` reads them already."""
        chosen = {source.type for source in self.choices}
        return [
            s for s in self.ties if s.shared and s.popular == "choices" and s.type not in chosen
        ]
