"""Counts, such as visits or purchases, with a rate for each group and column."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.family import TINY, Contributions, LinearFamily, Profile
from coterie.mixture.params import Arrays, Estimate, Param
from coterie.numerics.arrays import Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class Poisson(LinearFamily):
    """A rate is exponential, with the column's overall mean as its mean: one event's worth.

    `counts` has the shape (people, columns), with NaN where one is missing.
    """

    block = "counts"
    params: ClassVar = {"rate": Param("positive")}
    per_person = ("counts",)

    counts: Floats
    overall: Floats

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        columns, counts, overall, _ = cells.require_counts(source, "counts")
        return cls(columns, counts, overall) if columns else None

    @cached_property
    def design(self) -> csr_array:
        """Each column's 1 (where there is a count), then its x, then its log x!."""
        counts = np.nan_to_num(self.counts)
        return csr_array(np.hstack([~np.isnan(self.counts), counts, gammaln(counts + 1)]))

    def observed(self) -> Mask:
        return np.asarray(~np.isnan(self.counts).all(axis=1))

    def n_free(self, groups: int) -> int:
        return groups * len(self.columns)

    def natural_parameters(self, p: Arrays) -> Floats:
        rate = p["rate"]
        return np.concatenate([-rate, np.log(rate), np.full_like(rate, -1)], axis=-1)

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        people, events, _ = np.split(sums, 3, axis=-1)
        return {"people": people, "events": events}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        weight = 1 if prior else TINY
        return {"rate": (s["events"] + weight) / (s["people"] + weight / (self.overall + TINY))}

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        return cells.number_contributions(self, p, self.counts)

    def profile(self, estimates: Mapping[str, Estimate]) -> Profile:
        rate = np.array(estimates["rate"])
        return cells.number_profile(self.columns, mean=rate, sd=np.sqrt(rate))

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        counts = rng.poisson(p["rate"][0, labels])
        return replace(self, counts=np.where(np.isnan(self.counts), np.nan, counts))
