"""The [cooperation] section of model.toml."""

from typing import Literal, Self

from pydantic import Field, model_validator

from coterie.settings.section import Section

Mind = Literal[
    "fitted", "objective", "theory-of-mind", "quasi-magical", "self-absorbed", "superrational"
]


class Payoffs(Section):
    reward: float
    sucker: float
    temptation: float
    punishment: float


class CooperationSettings(Section):
    mind: Mind = "fitted"
    alpha: float | None = Field(default=None, ge=0, le=1)
    payoffs: Payoffs | None = None
    u: float | None = None
    v: float | None = None
    by: str | None = None
    cluster: str | None = None

    @model_validator(mode="after")
    def _one_game(self) -> Self:
        if (self.u is None) != (self.v is None):
            raise ValueError("u and v describe a game together; give both")
        if self.payoffs and self.u is not None:
            raise ValueError("give either payoffs or u and v, not both")
        return self

    @property
    def game(self) -> tuple[float, float, float, float] | None:
        """Reward, sucker, temptation and punishment, for games that do not state their own."""
        if self.u is not None and self.v is not None:
            return (1.0, self.u, self.v, 0.0)
        if given := self.payoffs:
            return (given.reward, given.sucker, given.temptation, given.punishment)
        return None
