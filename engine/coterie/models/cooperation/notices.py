"""What the user should hear about a run of cooperation."""

from dataclasses import dataclass

from coterie.core.findings import Notice


@dataclass(frozen=True)
class NoPayoffs(Notice):
    """No game has all four. `wanted_alpha` says that the objective mind stood in for the fitted."""

    missing: list[str]
    wanted_alpha: bool


@dataclass(frozen=True)
class SomeWithoutPayoffs(Notice):
    lacking: int
    games: int


@dataclass(frozen=True)
class AlphaUnused(Notice):
    mind: str


@dataclass(frozen=True)
class AlphaBeaten(Notice):
    rival: str


@dataclass(frozen=True)
class NotConverged(Notice):
    pass


@dataclass(frozen=True)
class UnequalMatches(Notice):
    """The treatments with the shortest and longest matches, each with its mean length."""

    shortest: tuple[str, float]
    longest: tuple[str, float]


@dataclass(frozen=True)
class MovesLeftOut(Notice):
    """These moves lack a value in one of the columns of the contrasts."""

    moves: int
    columns: list[str]


@dataclass(frozen=True)
class NoClusters(Notice):
    """`column` is the one that was tried and holds a single value, if any was."""

    column: str | None


@dataclass(frozen=True)
class SingleCluster(Notice):
    """Each of these treatments has one cluster, or with no `column`, one person."""

    column: str | None
    treatments: list[str]


@dataclass(frozen=True)
class StrategiesUnused(Notice):
    mind: str


@dataclass(frozen=True)
class OneLongMatch(Notice):
    """No column says where a match ends, so no strategy ever starts anew."""


@dataclass(frozen=True)
class ErrorsByPerson(Notice):
    """There is no `column` of clusters, or these treatments have one cluster each."""

    column: str | None
    treatments: list[str]


@dataclass(frozen=True)
class StrategiesAlike(Notice):
    """Each treatment, with strategies that miss equally many of every person's moves there."""

    sets: list[tuple[str, list[str]]]
