"""Evidence whose likelihood is already known, such as known labels or what ties have said."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack
from scipy.special import digamma, expit, gammaln, log_expit, logsumexp

from coterie.core import limits
from coterie.core.errors import InputError
from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.family import TINY, Contributions, Family, LinearFamily, Profile, Sampled
from coterie.mixture.params import SIZES, Arrays, Estimate, Param
from coterie.numerics.arrays import Floats, Integers, Mask, log, offsets, softmax

if TYPE_CHECKING:
    from coterie.mixture.mcmc.kernels import GibbsSpec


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
