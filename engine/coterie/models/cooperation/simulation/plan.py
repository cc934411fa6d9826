"""The design of a simulated experiment."""

import math
from typing import Any

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from coterie.numerics.arrays import Mask
from coterie.settings.section import Section

Game = tuple[float, float, float, float]


class Plan(Section):
    """See `coterie.simulate`."""

    rounds: int = Field(default=100, ge=1)
    payoffs: list[Game] = Field(default=[(3, 0, 5, 1)], min_length=1)
    match_length: int | None = Field(default=None, ge=1)
    continuation: float | None = Field(default=None, ge=0, lt=1)
    sessions: int = Field(default=1, ge=1)
    session_spread: float = Field(default=0, ge=0)
    sharpness: float = Field(default=8, ge=0, le=math.inf, allow_inf_nan=True)
    error: float = Field(default=0, ge=0, le=0.5)
    treatment: str | None = Field(default=None, min_length=1)

    @field_validator("payoffs", mode="before")
    @classmethod
    def _one_game_or_several(cls, payoffs: Any) -> Any:
        return [payoffs] if np.shape(np.array(payoffs, object)) == (4,) else payoffs

    @field_validator("continuation")
    @classmethod
    def _one_rule_for_matches(cls, chance: float | None, others: ValidationInfo) -> float | None:
        if others.data.get("match_length") is not None:
            raise ValueError("give either this or match_length, not both")
        return chance

    def openings(self, usual_length: int, rng: np.random.Generator) -> Mask:
        """The rounds in which a new match begins."""
        number = np.arange(self.rounds)
        if self.continuation is None:
            return np.asarray(number % (self.match_length or usual_length) == 0)
        return np.asarray((number == 0) | (rng.random(self.rounds) >= self.continuation))
