"""The groups' sizes: the mixing proportions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.family import TINY, Contributions, LinearFamily
from coterie.mixture.params import SIZES, Arrays, Param
from coterie.numerics.arrays import Floats, Integers, Mask, log


@dataclass(frozen=True, eq=False)
class Sizes(LinearFamily):
    """The shares are Dirichlet(1, ..., 1), or all equal. `ones` has a 1 for each person."""

    block = SIZES
    params: ClassVar = {"share": Param("probability")}
    per_person = ("ones",)

    ones: csr_array
    equal: bool

    @classmethod
    def of(cls, people: int, *, equal: bool = False) -> Self:
        return cls((), cells.everyone(people), equal)

    @classmethod
    def encode(cls, source: Encoded) -> Self:
        return cls.of(len(source.data), equal=source.settings.groups.sizes == "equal")

    @property
    def design(self) -> csr_array:
        return self.ones

    def observed(self) -> Mask:
        return np.zeros(self.ones.shape[0], bool)

    def n_free(self, groups: int) -> int:
        return 0 if self.equal else groups - 1

    def natural_parameters(self, p: Arrays) -> Floats:
        return log(p["share"])[..., None]

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        return {"members": sums[..., 0]}

    def statistics(self, p: Arrays, resp: Floats) -> Arrays:
        """Without the sparse product, which a fit with ties alone would feel."""
        return {"members": resp @ self.ones.data}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        members = s["members"] * (not self.equal) + (1 if prior else TINY)
        return {"share": members / members.sum(axis=1, keepdims=True)}

    def trials(self, s: Arrays) -> Arrays:
        return {} if self.equal else {"share": s["members"].sum(axis=1, keepdims=True)}

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        """An explanation starts from the shares, so only what departs from them goes here."""
        return []

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        return self
