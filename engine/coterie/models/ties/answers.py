"""What a run of ties says, as records."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from coterie.core.findings import Notice


@dataclass(frozen=True)
class KindInfo:
    name: str
    directed: bool
    ties: int


@dataclass(frozen=True)
class RunInfo:
    """`missing` is the share of all true ties that is taken to be unrecorded.

    `examples` counts the ties that were hidden to learn from, over all `folds`. `scored` counts
    the pairs among which the likeliest were sought, which were all of them if `exhaustive`.
    `importance` has `source, name, effect`: the mean size of each one's effect on the likely ties.
    """

    people: int
    kinds: Sequence[KindInfo]
    features: Sequence[str]
    missing: float
    folds: int
    examples: int
    trees: int
    blocks: int
    scored: int
    exhaustive: bool
    importance: pl.DataFrame
    converged: bool = True

    @property
    def ties(self) -> int:
        return sum(kind.ties for kind in self.kinds)

    @property
    def expected(self) -> float:
        """How many ties are missing."""
        return self.ties * self.missing / (1 - self.missing)


@dataclass(frozen=True)
class Beliefs:
    """`ties` has `source, target, kind, probability, recorded`.

    For a pair it has every kind and direction, and for a person their likeliest missing ties.
    """

    people: Sequence[str]
    ties: pl.DataFrame


@dataclass(frozen=True)
class Explanation:
    """Why a tie is thought to be missing, or not.

    `effects` has `source, name, effect`. With `log_typical`, the log rate of a typical pair, the
    effects add up to the log of the rate r, and the probability is tanh(r). `degrees` counts
    the two people's neighbours, and `shared` names those that they have in common.
    """

    source: str
    target: str
    kind: str
    directed: bool
    probability: float
    log_typical: float
    effects: pl.DataFrame
    degrees: tuple[int, int]
    shared: Sequence[str]


@dataclass(frozen=True)
class FeaturesLeftOut(Notice):
    reasons: dict[str, str]


@dataclass(frozen=True)
class LooksDirected(Notice):
    kinds: Sequence[str]


@dataclass(frozen=True)
class FewTies(Notice):
    ties: int
