"""Moves that follow a fixed rule but for trembles: strategy frequency estimation.

See Dal Bó and Fréchette, American Economic Review 101 (2011). Each group is one strategy, so the
groups cannot be relabelled, and their number is given.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from coterie.encoding.codebook import Encoded
from coterie.mixture.family import TINY, Contributions, LinearFamily
from coterie.mixture.params import Arrays, Param
from coterie.numerics.arrays import Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class Trembles(LinearFamily):
    """`misses`, (people, strategies), counts those of a person's `moves` that each would not make.

    All strategies share one tremble, the probability of a miss. It is at most a half, beyond which
    a strategy would stand for its opposite.
    """

    block = "trembles"
    params: ClassVar = {"tremble": Param("probability")}
    per_person = ("misses", "moves")

    misses: Floats
    moves: Floats

    @classmethod
    def encode(cls, source: Encoded) -> None:
        return None

    @cached_property
    def design(self) -> csr_array:
        return csr_array(np.column_stack([self.misses, self.moves]))

    def observed(self) -> Mask:
        return np.asarray(self.moves > 0)

    def n_free(self, groups: int) -> int:
        return 1

    def natural_parameters(self, p: Arrays) -> Floats:
        tremble = p["tremble"][..., None]
        each_miss = (np.log(tremble) - np.log1p(-tremble)) * np.eye(tremble.shape[1])
        return np.concatenate([each_miss, np.log1p(-tremble)], axis=-1)

    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        return {"misses": np.einsum("dgg->dg", sums[..., :-1]), "moves": sums[..., -1]}

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        misses, moves = (s[name].sum(axis=1, keepdims=True) for name in ("misses", "moves"))
        added = 1 if prior else TINY
        tremble = np.minimum((misses + added) / (moves + 2 * added), 0.5)
        return {"tremble": np.broadcast_to(tremble, s["moves"].shape).copy()}

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        return [Contributions("moves", [self.block], self.log_likelihood(p))]

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        raise NotImplementedError("Which moves each strategy makes depends on the partner's.")
