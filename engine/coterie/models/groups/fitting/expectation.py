"""The E step, for many starts at once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coterie.models.groups.evidence import Floats, Parameters
from coterie.models.groups.kinds import Mixture
from coterie.models.groups.kinds.kind import Statistics
from coterie.numerics.jit import kernel


class Expectation(NamedTuple):
    """For each draw: the log-likelihood, the summed entropy of memberships, the statistics."""

    log_likelihood: Floats
    entropy: Floats
    statistics: Statistics

    @classmethod
    def total(cls, parts: Iterable["Expectation"]) -> "Expectation":
        scores, entropies, statistics = zip(*parts, strict=True)
        summed = {
            name: np.sum([part[name] for part in statistics], axis=0) for name in statistics[0]
        }
        return cls(np.sum(scores, axis=0), np.sum(entropies, axis=0), summed)


@dataclass(frozen=True)
class Patterns:
    """Rows of a mixture's cells, and how many people have each."""

    mixture: Mixture
    cells: csr_array
    weights: Floats

    @classmethod
    def of(cls, mixture: Mixture) -> "Patterns":
        """People with equal rows are merged, by a random projection that tells rows apart."""
        cells = mixture.cells
        keys = cells @ np.random.default_rng(0).normal(size=cells.shape[1])
        _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
        return cls(mixture, cells[first], np.bincount(pattern, mixture.weights).astype(np.float64))

    def blocks(self, size: int) -> list["Patterns"]:
        cuts = [slice(start, start + size) for start in range(0, len(self.weights), size)]
        return [replace(self, cells=self.cells[cut], weights=self.weights[cut]) for cut in cuts]

    def expect(self, parameters: Parameters, weights: Floats | None = None) -> Expectation:
        """`weights`, shape (patterns, draws), gives each draw a data set of its own."""
        table = self.mixture.table(parameters)
        draws, groups, cells = table.shape
        by_cell = np.ascontiguousarray(table.reshape(-1, cells).T)
        tallies, scores = np.zeros_like(by_cell), np.zeros((2, draws))
        _expect(
            self.cells.indptr.astype(np.int64, copy=False),
            self.cells.indices.astype(np.int64, copy=False),
            self.cells.data,
            self.weights[:, None] if weights is None else np.ascontiguousarray(weights),
            by_cell,
            tallies,
            scores,
        )
        statistics = self.mixture.statistics(parameters, tallies.T.reshape(draws, groups, cells))
        return Expectation(scores[0], scores[1], statistics)


@kernel
def _expect(
    starts: NDArray[np.int64],
    cells: NDArray[np.int64],
    values: Floats,
    weights: Floats,
    table: Floats,
    tallies: Floats,
    scores: Floats,
) -> None:
    draws, width = scores.shape[1], table.shape[1]
    groups = width // draws
    own = np.empty(width)
    for person in range(len(starts) - 1):
        for column in range(width):
            own[column] = 0
        for entry in range(starts[person], starts[person + 1]):
            cell, value = np.uint64(cells[entry]), values[entry]
            for column in range(width):
                own[column] += value * table[cell, column]
        for draw in range(draws):
            first, last = np.uint64(draw * groups), np.uint64((draw + 1) * groups)
            best = own[first]
            for column in range(first, last):
                best = max(best, own[column])
            total, mean_gap = 0.0, 0.0
            for column in range(first, last):
                gap = max(own[column] - best, -200.0)
                own[column] = np.exp(gap)
                total += own[column]
                mean_gap += gap * own[column]
            weight = weights[person, min(draw, weights.shape[1] - 1)]
            log_total = np.log(total)
            scores[0, draw] += weight * (best + log_total)
            scores[1, draw] += weight * (log_total - mean_gap / total)
            for column in range(first, last):
                own[column] *= weight / total
        for entry in range(starts[person], starts[person + 1]):
            cell, value = np.uint64(cells[entry]), values[entry]
            for column in range(width):
                tallies[cell, column] += value * own[column]
