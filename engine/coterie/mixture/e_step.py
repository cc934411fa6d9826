"""The E step for people who are independent given the parameters, for many draws at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from coterie.mixture.e_step_kernel import fused_e_step
from coterie.mixture.family import Family, LinearFamily
from coterie.mixture.model import Mixture
from coterie.mixture.params import Params, Stats, combine, members_of, shares_of
from coterie.numerics.arrays import Floats, Integers


class Expectation(NamedTuple):
    """For each draw: the log-likelihood, the summed entropy of memberships, the statistics.

    EM does not stop while an E step says that it is not `settled`.
    """

    log_likelihood: Floats
    entropy: Floats
    statistics: Stats
    settled: bool = True

    @classmethod
    def total(cls, parts: Sequence["Expectation"]) -> "Expectation":
        """Over blocks or shards of people."""
        scores, entropies, statistics, _ = zip(*parts, strict=True)
        summed = combine(lambda arrays: np.sum(arrays, axis=0), statistics)
        return cls(np.sum(scores, axis=0), np.sum(entropies, axis=0), summed)


EStep = Callable[[Params, Integers], Expectation]
"""From the parameters of the draws that are still moving, and those draws' numbers."""


@dataclass(frozen=True, eq=False)
class Patterns:
    """The distinct rows of a mixture's data, and how many people have each.

    design: the rows of all `linear` families side by side; `cells` says where each one's are.
    others: the remaining families, which add a dense term.
    weights: (patterns, 1), or (patterns, draws) to give each draw a data set of its own.
    """

    design: csr_array
    linear: Mapping[str, LinearFamily]
    cells: Mapping[str, slice]
    others: Mapping[str, Family]
    weights: Floats

    @classmethod
    def of(cls, mixture: Mixture) -> "Patterns":
        linear = {b: f for b, f in mixture.families.items() if isinstance(f, LinearFamily)}
        others = {b: f for b, f in mixture.families.items() if b not in linear}
        designs = [csr_array((len(mixture), 0)), *(family.design for family in linear.values())]
        ends = np.cumsum([design.shape[1] for design in designs]).tolist()
        cells = {block: slice(*ends[n : n + 2]) for n, block in enumerate(linear)}
        design, weights = hstack(designs, format="csr"), mixture.weights
        if not others:
            # A random projection tells rows apart, and is far quicker to sort than they are.
            keys = design @ np.random.default_rng(0).normal(size=design.shape[1])
            _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
            design, weights = design[first], np.bincount(pattern, weights).astype(np.float64)
        return cls(design, linear, cells, others, weights[:, None])

    def __len__(self) -> int:
        return len(self.weights)

    def work(self, groups: int) -> int:
        """Roughly the multiplications in one draw's E step."""
        dense = sum(family.work(groups) for family in self.others.values())
        return max(int(self.design.nnz * groups + len(self) * dense), 1)

    def take(self, rows: slice) -> "Patterns":
        others = {block: family.take(rows) for block, family in self.others.items()}
        return replace(self, design=self.design[rows], others=others, weights=self.weights[rows])

    def e_step(self, params: Params, active: Integers | None = None) -> Expectation:
        draws, groups = shares_of(params).shape
        table = np.empty((self.design.shape[1], draws, groups))
        for block, family in self.linear.items():
            table[self.cells[block]] = family.natural_parameters(params[block]).transpose(2, 0, 1)
        dense = np.zeros((len(self) if self.others else 0, draws, groups))
        statistics_of = {}
        for block, other in self.others.items():
            log_likelihood, statistics_of[block] = other.expectation(params[block])
            dense += log_likelihood.transpose(2, 0, 1)
        own_weights = self.weights.shape[1] > 1 and active is not None
        sums, scores = np.zeros_like(table), np.zeros((2, draws))
        fused_e_step(
            self.design.indptr.astype(np.int64, copy=False),
            self.design.indices.astype(np.int64, copy=False),
            self.design.data,
            np.ascontiguousarray(self.weights[:, active] if own_weights else self.weights),
            table.reshape(-1, draws * groups),
            dense.reshape(-1, draws * groups),
            sums.reshape(-1, draws * groups),
            scores,
        )
        statistics = self._linear_statistics(params, sums.transpose(1, 2, 0))
        statistics |= {block: of(dense.transpose(1, 2, 0)) for block, of in statistics_of.items()}
        return Expectation(scores[0], scores[1], statistics)

    def members(self, params: Params) -> Floats:
        """For how many people each group is the likeliest, under the first draw."""
        logs = np.zeros((len(self), shares_of(params).shape[1]))
        for block, family in self.linear.items():
            logs += (
                self.design[:, self.cells[block]] @ family.natural_parameters(params[block])[0].T
            )
        for block, other in self.others.items():
            logs += other.log_likelihood(params[block])[0].T
        return members_of(logs, self.weights[:, 0])

    def statistics(self, params: Params, resp: Floats) -> Stats:
        """From weighted responsibilities, shape (draws, groups, patterns)."""
        sums = resp.reshape(-1, len(self)) @ self.design
        others = {b: family.statistics(params[b], resp) for b, family in self.others.items()}
        return self._linear_statistics(params, sums.reshape(*resp.shape[:2], -1)) | others

    def _linear_statistics(self, params: Params, sums: Floats) -> Stats:
        return {
            block: family.statistics_from(params[block], sums[..., self.cells[block]])
            for block, family in self.linear.items()
        }
