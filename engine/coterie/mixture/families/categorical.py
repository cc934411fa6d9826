"""Categorical answers: the classic latent class model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from coterie.encoding import dummies
from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.family import HALF_COUNT, TINY, Contributions, LinearFamily, Profile, Sampled
from coterie.mixture.params import Arrays, Estimate, Param
from coterie.numerics.arrays import Floats, Integers, Mask, offsets

if TYPE_CHECKING:
    from coterie.mixture.mcmc.kernels import GibbsSpec


@dataclass(frozen=True, eq=False)
class Levels(LinearFamily):
    """Features of which a person has one level each, with a probability for each group.

    `given`, shape (people, levels), has a 1 for each answer and nothing for a missing one.
    Feature f has the levels `first[f]:first[f + 1]`.
    """

    params: ClassVar = {"probability": Param("probability")}
    per_person = ("given",)

    given: csr_array
    first: Integers

    @property
    def design(self) -> csr_array:
        return self.given

    def observed(self) -> Mask:
        return np.asarray(np.diff(self.given.indptr) > 0)

    def n_free(self, groups: int) -> int:
        return groups * int((self._levels - 1).sum())

    def natural_parameters(self, p: Arrays) -> Floats:
        return np.log(np.maximum(p["probability"], TINY**2))

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        levels, given = ["=".join(row) for row in self._rows()], self.given.tocoo()
        names, terms = [levels[at] for at in given.col], self.natural_parameters(p)[..., given.col]
        return [Contributions("feature", names, terms, given.row)]

    def profile(self, estimates: Mapping[str, Estimate]) -> Profile:
        return Profile(self._rows(), estimates["probability"])

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        entries, levels = self.given.tocoo(), self.given.indices.copy()
        for first, end in zip(self.first[:-1], self.first[1:], strict=True):
            asked = (first <= entries.col) & (entries.col < end)
            below = p["probability"][0, :, first : end - 1].cumsum(axis=1)
            draws = rng.random((asked.sum(), 1))
            levels[asked] = first + (below[labels[entries.row[asked]]] < draws).sum(axis=1)
        given = csr_array((self.given.data, levels, self.given.indptr), self.given.shape)
        return replace(self, given=given)

    @cached_property
    def _levels(self) -> Integers:
        return np.diff(self.first)

    def _feature_totals(self, counts: Floats) -> Floats:
        return np.repeat(np.add.reduceat(counts, self.first[:-1], axis=-1), self._levels, axis=-1)

    def _rows(self) -> list[tuple[str, str]]:
        return [(column.name, value) for column in self.columns for value in column.values]


@dataclass(frozen=True, eq=False)
class Categorical(Levels, Sampled):
    """Each feature's probabilities are Dirichlet(1, ..., 1) over its levels."""

    block = "answers"

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        columns, codes = source.features.codes_of("categorical")
        if questions := dummies.questions(source):
            candidates = dummies.candidates(source)[0]
            joined = {candidates[place] for question in questions for place in question}
            codes = codes.compress([column not in joined for column in columns], axis=1)
            columns = [column for column in columns if column not in joined]
        return cls(columns, *one_hot(codes, [len(c.values) for c in columns])) if columns else None

    def n_shrunk(self, groups: int) -> int:
        return self.n_free(groups)

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        return {"counts": sums}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        counts = s["counts"] + (HALF_COUNT if prior else TINY)
        return {"probability": counts / self._feature_totals(counts)}

    def trials(self, s: Arrays) -> Arrays:
        return {"probability": self._feature_totals(s["counts"])}

    def gibbs(self) -> GibbsSpec:
        from coterie.mixture.families.categorical_gibbs import spec

        return spec(self.given, self.first)

    def sweep_nanoseconds(self, weights: Floats, groups: float) -> float:
        return cells.sparse_nanoseconds(self.given, weights, groups, 2, 1)


def one_hot(codes: Integers, levels: Sequence[int]) -> tuple[csr_array, Integers]:
    """`given` and `first`, from codes with -1 for a missing answer."""
    first, answered = offsets(np.array(levels)), codes >= 0
    cell = (codes + first[:-1].astype(np.int32))[answered]
    entries = np.ones(len(cell)), cell, offsets(answered.sum(axis=1))
    return csr_array(entries, (len(codes), first[-1])), first
