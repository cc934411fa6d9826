"""Tags, which a person holds or lacks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from coterie.encoding.codebook import Encoded
from coterie.mixture.families import cells
from coterie.mixture.family import HALF_COUNT, TINY, Contributions, LinearFamily, Profile, Sampled
from coterie.mixture.params import Arrays, Estimate, Param
from coterie.numerics.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    from coterie.mixture.mcmc.kernels import GibbsSpec


@dataclass(frozen=True, eq=False)
class Bernoulli(LinearFamily, Sampled):
    """Each tag's probability is Beta(1, 1). `held`, shape (people, tags), has a 1 for each."""

    block = "tags"
    params: ClassVar = {"probability": Param("probability")}
    per_person = ("held",)
    evaluated = False  # A hidden tag would read as one that the person lacks.

    held: csr_array

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        features = source.features
        if not (tags := len(features.tags)):
            return None
        entries = np.ones(len(features.tag_indices)), features.tag_indices, features.tag_indptr
        columns = [column for column in features.columns if column.kind == "tag"]
        return cls(columns, csr_array(entries, (len(source.data), tags)))

    @cached_property
    def design(self) -> csr_array:
        """The last cell is the lack of every tag, so that absent tags need no entries."""
        return hstack([self.held, cells.everyone(self.held.shape[0])], format="csr")

    def observed(self) -> Mask:
        return np.ones(self.held.shape[0], bool)

    def n_free(self, groups: int) -> int:
        return groups * int(self.held.shape[1])

    def n_shrunk(self, groups: int) -> int:
        return self.n_free(groups)

    def natural_parameters(self, p: Arrays) -> Floats:
        held, lacked = _log_probabilities(p)
        return np.concatenate([held - lacked, lacked.sum(axis=-1, keepdims=True)], axis=-1)

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        held = sums[..., :-1]
        return {"held": held, "lacked": np.maximum(sums[..., -1:] - held, 0)}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        held, lacked = (s[name] + (HALF_COUNT if prior else TINY) for name in ("held", "lacked"))
        return {"probability": held / (held + lacked)}

    def trials(self, s: Arrays) -> Arrays:
        return {"probability": s["held"] + s["lacked"]}

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        names = [
            f"{column.name}={value}" if value else column.name
            for column in self.columns
            for value in column.values or [""]
        ]
        has, (held, lacked) = self.held.tocoo(), _log_probabilities(p)
        lacking = lacked.sum(axis=-1, keepdims=True)
        lacking = lacking - cells.sum_by(lacked[..., has.col], has.row, has.shape[0])
        some = np.flatnonzero(np.diff(self.held.indptr) < len(names))
        return [
            Contributions("feature", [names[tag] for tag in has.col], held[..., has.col], has.row),
            Contributions("feature", ["the tags they lack"] * len(some), lacking[..., some], some),
        ]

    def profile(self, estimates: Mapping[str, Estimate]) -> Profile:
        rows = [(c.name, value) for c in self.columns for value in c.values or ["true"]]
        return Profile(rows, estimates["probability"])

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        held = rng.random(self.held.shape) < p["probability"][0, labels]
        return replace(self, held=csr_array(held, dtype=np.float64))

    def gibbs(self) -> GibbsSpec:
        from coterie.mixture.families.bernoulli_gibbs import spec

        return spec(self.held)

    def sweep_nanoseconds(self, weights: Floats, groups: float) -> float:
        return cells.sparse_nanoseconds(self.held, weights, groups, 2, 1)


def _log_probabilities(p: Arrays) -> tuple[Floats, Floats]:
    """Of holding each tag, and of lacking it."""
    probability = np.clip(p["probability"], TINY, 1 - TINY)
    return np.log(probability), np.log1p(-probability)
