"""What the mixture needs from a kind of evidence."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coterie.models.groups.evidence import Floats, Parameters

Statistics = dict[str, Floats]
"""Sums over people, each of shape (draws, groups, ...). Those of two shards add."""

TINY = 1e-10


class Kind(ABC):
    """Evidence whose log-likelihood is `cells @ table`: linear in a sparse row for each person.

    cells: (people, cells).
    free: how many free parameters each group has.
    """

    cells: csr_array
    free: int

    @abstractmethod
    def table(self, parameters: Parameters) -> Floats:
        """Each cell's log-likelihood, shape (draws, groups, cells)."""

    @abstractmethod
    def statistics(self, parameters: Parameters, tallies: Floats) -> Statistics:
        """From the cells' sums over each group's members, shaped like the table."""

    @abstractmethod
    def parameters(self, statistics: Statistics, smooth: bool) -> Parameters:
        """The next estimate: with the prior's counts if `smooth`, else the likeliest."""

    def neutral(self) -> Parameters:
        """Where to begin, shape (1, 1, ...), if `statistics` reads the parameters."""
        return {}

    def trials(self, statistics: Statistics) -> Statistics:
        """For parameters that are probabilities, how many observations lie behind each."""
        return {}


def distinct_cells(
    people: int, person: NDArray[np.integer], *keys: NDArray[Any], value: Floats | float = 1.0
) -> tuple[csr_array, list[NDArray[np.int64]]]:
    """One cell for each combination of whole, non-negative keys that occurs, and the keys."""
    whole = tuple(key.astype(np.int64) for key in keys)
    sizes = [int(key.max(initial=0)) + 1 for key in whole]
    distinct, cell = np.unique(np.ravel_multi_index(whole, sizes), return_inverse=True)
    values = np.broadcast_to(value, cell.shape)
    cells = csr_array((values, (person, cell)), shape=(people, len(distinct)))
    return cells, list(np.unravel_index(distinct, sizes))


def sum_by(values: Floats, key: NDArray[np.int64], size: int) -> Floats:
    """Add up the last axis by its keys, which are sorted."""
    sums = np.zeros((*values.shape[:-1], size))
    if len(key):
        first = np.flatnonzero(np.diff(key, prepend=-1))
        sums[..., key[first]] = np.add.reduceat(values, first, axis=-1)
    return sums
