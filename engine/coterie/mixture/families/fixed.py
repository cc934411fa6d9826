"""Evidence whose likelihood is already known, such as known labels or what ties have said."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from coterie.encoding.codebook import Encoded
from coterie.mixture.family import Contributions, Family
from coterie.mixture.params import Arrays
from coterie.numerics.arrays import Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class Fixed(Family):
    """`log_field`, shape (people, groups), is added to each person's log-likelihood as it is."""

    block = "fixed"
    params: ClassVar = {}
    per_person = ("log_field",)

    log_field: Floats

    @classmethod
    def encode(cls, source: Encoded) -> None:
        return None

    def observed(self) -> Mask:
        return np.asarray((self.log_field != self.log_field[:, :1]).any(axis=1))

    def n_free(self, groups: int) -> int:
        return 0

    def log_likelihood(self, p: Arrays) -> Floats:
        return self.log_field.T[None]

    def statistics(self, p: Arrays, resp: Floats) -> Arrays:
        return {}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        return {}

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        return [Contributions(self.block, [self.block], self.log_likelihood(p))]

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        return self
