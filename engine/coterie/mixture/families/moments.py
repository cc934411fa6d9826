"""Quadratic forms and second moments of rows of numbers, in which cells may be missing.

A row x is written z = (1, x), so that a group's squared distance is z'Az for one matrix A, and its
weight, sums and products are the one matrix Σ zz'. A missing cell takes the value that is likeliest
in each group, at which z'Az is the distance of the other cells alone (Ghahramani and Jordan, 1994).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coterie.numerics.arrays import Floats, Integers

# Set by hand. For rows that are passed over many times, one product with a table of all pairs of
# cells is several times as quick as one for each group.
_MOST_ROWS_PAIRED, _MOST_PAIRS = 5_000, 16_000_000
# Set by hand. Skipped questions leave many people with the same gaps, and so many share one table.
_RUN = 16


class _Gaps(NamedTuple):
    """The `people` who lack m cells, in runs of one length. All in a run lack the same cells.

    Each run has a `pattern`, which is a row of `places` in z. `pull` takes a flat A to the part of
    Az at each missing cell. `spread` takes each run's m × m table to its places in a flat A.
    """

    people: Integers
    pattern: Integers
    places: Integers
    pull: csr_array
    spread: csr_array


class Distances(NamedTuple):
    """`squared` and `log_det` are (groups, people). The second is of A at the missing cells.

    `filled` has those cells' expected values and covariances, for each `_Gaps`.
    """

    squared: Floats
    log_det: Floats | float
    filled: list[tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Rows:
    """`values` has NaN where one is missing. A row that has none at all counts for nothing."""

    values: Floats

    @cached_property
    def widths(self) -> Integers:
        """How many cells each row has."""
        return np.asarray((~np.isnan(self.values)).sum(axis=1))

    def distances(self, forms: Floats) -> Distances:
        """`forms` has the shape (groups, 1 + columns, 1 + columns)."""
        groups = len(forms)
        if self._pairs is None:
            squared = np.array([np.einsum("ij,ij->i", self._z @ own, self._z) for own in forms])
        else:
            first, second = self._upper
            squared = (forms[:, first, second] * (2 - (first == second))) @ self._pairs.T
        log_det, filled = np.zeros_like(squared) if self._gaps else np.zeros(()), []
        for gaps in self._gaps:
            precision = forms[:, gaps.places[:, :, None], gaps.places[:, None]]
            covariance = np.linalg.inv(precision)[:, gaps.pattern]
            pull = (gaps.pull @ forms.reshape(groups, -1).T).T
            pull = np.ascontiguousarray(pull).reshape(groups, *gaps.people.shape, -1)
            expected = pull @ -covariance
            squared[:, gaps.people] += np.einsum("grpi,grpi->grp", pull, expected)
            log_det[:, gaps.people] = np.linalg.slogdet(precision)[1][:, gaps.pattern, None]
            filled.append((expected, covariance))
        return Distances(np.maximum(squared, 0, out=squared), log_det, filled)

    def completed(self, distances: Distances) -> Floats:
        """Each row's z in each group, with its missing cells filled in."""
        z = np.tile(self._z, (len(distances.squared), 1, 1))
        for gaps, (expected, _) in zip(self._gaps, distances.filled, strict=True):
            z[:, gaps.people[..., None], gaps.places[gaps.pattern, None]] = expected
        return z

    def moments(self, distances: Distances, weights: Floats, resp: Floats) -> Floats:
        """Each group's Σ zz' by `weights`, with the doubt about missing cells by `resp`."""
        groups, size = len(weights), self._z.shape[1]
        if self._pairs is None:
            moments = np.array([(self._z.T * own) @ self._z for own in weights])
        else:
            moments, (first, second) = np.empty((groups, size, size)), self._upper
            moments[:, first, second] = moments[:, second, first] = weights @ self._pairs
        for gaps, (expected, covariance) in zip(self._gaps, distances.filled, strict=True):
            weighted = weights[:, gaps.people, None] * expected
            across = (gaps.pull.T @ weighted.reshape(groups, -1).T).T.reshape(moments.shape)
            among = weighted.mT @ expected
            among += resp[:, gaps.people].sum(axis=-1)[..., None, None] * covariance
            moments += across + across.mT
            moments += (gaps.spread @ among.reshape(groups, -1).T).T.reshape(moments.shape)
        return moments

    @cached_property
    def _z(self) -> Floats:
        return np.column_stack([self.widths > 0, np.nan_to_num(self.values)])

    @cached_property
    def _upper(self) -> tuple[Integers, ...]:
        return np.triu_indices(self._z.shape[1])

    @cached_property
    def _pairs(self) -> Floats | None:
        (first, second), rows = self._upper, len(self.values)
        if rows > _MOST_ROWS_PAIRED or rows * len(first) > _MOST_PAIRS:
            return None
        return np.asarray(self._z[:, first] * self._z[:, second])

    @cached_property
    def _gaps(self) -> list[_Gaps]:
        found = []
        for width in np.setdiff1d(self.widths, [0, self.values.shape[1]]):
            people = np.flatnonzero(self.widths == width)
            _, pattern, counts = np.unique(
                np.isnan(self.values[people]), axis=0, return_inverse=True, return_counts=True
            )
            people = people[np.argsort(pattern.ravel(), kind="stable")]
            # The last few of each pattern do not fill a run.
            from_end = np.repeat(counts.cumsum(), counts) - np.arange(len(people))
            alone = from_end <= np.repeat(counts % _RUN, counts)
            runs = people[~alone].reshape(-1, _RUN), people[alone, None]
            found += [self._gaps_of(own) for own in runs if len(own)]
        return found

    def _gaps_of(self, runs: Integers) -> _Gaps:
        size = self._z.shape[1]
        own = 1 + np.nonzero(np.isnan(self.values[runs[:, 0]]))[1].reshape(len(runs), -1)
        places, pattern = np.unique(own, axis=0, return_inverse=True)
        z = np.repeat(self._z[runs.ravel()], own.shape[1], axis=0)
        cells = np.repeat(own, runs.shape[1], axis=0).reshape(-1, 1)
        pull = _scattered(z, size * cells + np.arange(size), size**2)
        pairs = (size * own[:, :, None] + own[:, None]).reshape(-1, 1)
        spread = _scattered(np.ones(pairs.shape), pairs, size**2).T.tocsr()
        return _Gaps(runs, pattern.ravel(), places, pull, spread)


def _scattered(values: Floats, columns: Integers, width: int) -> csr_array:
    """A sparse matrix with each row's values in these columns."""
    starts = np.arange(0, values.size + 1, values.shape[1])
    return csr_array((values.ravel(), columns.ravel(), starts), (len(values), width))
