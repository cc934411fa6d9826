"""The [cooperation] section of model.toml."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from coterie.core.limits import MOST_GROUPS
from coterie.settings.section import Section

Mind = Literal[
    "fitted",
    "strategies",
    "objective",
    "theory-of-mind",
    "quasi-magical",
    "self-absorbed",
    "superrational",
]


class Payoffs(Section):
    reward: float
    sucker: float
    temptation: float
    punishment: float


class AutomatonState(Section):
    """Each outcome, with one's own move first, names the next state. By default it is this one."""

    name: str = Field(min_length=1)
    play: Literal["C", "D"]
    CC: str | None = None
    CD: str | None = None
    DC: str | None = None
    DD: str | None = None

    def after(self, outcome: str) -> str:
        following: str | None = getattr(self, outcome)
        return following or self.name


class DeclaredAutomaton(Section):
    """Each match starts in the first state."""

    name: str = Field(min_length=1)
    states: list[AutomatonState] = Field(min_length=1, max_length=1000)

    @model_validator(mode="after")
    def _states_are_known(self) -> Self:
        names = [state.name for state in self.states]
        if len(set(names)) < len(names):
            raise ValueError(f"two states of {self.name!r} have one name")
        for state in self.states:
            for following in (state.CC, state.CD, state.DC, state.DD):
                if following is not None and following not in names:
                    raise ValueError(f"{self.name!r} has no state {following!r}")
        return self


Strategy = Annotated[
    Annotated[str, Tag("name")] | Annotated[DeclaredAutomaton, Tag("automaton")],
    Discriminator(lambda given: "name" if isinstance(given, str) else "automaton"),
]


class CooperationSettings(Section):
    mind: Mind = "fitted"
    alpha: float | None = Field(default=None, ge=0, le=1)
    payoffs: Payoffs | None = None
    u: float | None = None
    v: float | None = None
    by: str | None = None
    cluster: str | None = None
    strategies: list[Strategy] | None = Field(default=None, min_length=2, max_length=MOST_GROUPS)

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
