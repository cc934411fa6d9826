"""What several families need for their design matrices, their profiles and their costs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coterie.core.errors import InputError
from coterie.encoding.codebook import Encoded, Numbers
from coterie.encoding.columns import Column
from coterie.mixture.family import TINY, Contributions, LinearFamily, Profile
from coterie.mixture.params import Arrays, Estimate
from coterie.numerics.arrays import Floats, Integers, Mask, starts_of_runs
from coterie.settings.features import KINDS

_NANOSECONDS_A_PARAMETER = 25


def everyone(people: int) -> csr_array:
    """A design of one cell, which each person has once."""
    return csr_array(np.ones((people, 1)))


def distinct_cells(
    people: int, person: Integers, *keys: NDArray[Any], value: Floats | float = 1.0
) -> tuple[csr_array, list[Integers]]:
    """One cell for each combination of whole, non-negative keys that occurs, and the keys."""
    whole = tuple(key.astype(np.int64) for key in keys)
    sizes = [int(key.max(initial=0)) + 1 for key in whole]
    distinct, cell = np.unique(np.ravel_multi_index(whole, sizes), return_inverse=True)
    values = np.broadcast_to(value, cell.shape)
    design = csr_array((values, (person, cell)), shape=(people, len(distinct)))
    return design, list(np.unravel_index(distinct, sizes))


def sum_by(values: Floats, key: Integers, size: int) -> Floats:
    """Add up the last axis by its keys, which are sorted."""
    sums = np.zeros((*values.shape[:-1], size))
    if len(key):
        first = starts_of_runs(key)
        sums[..., key[first]] = np.add.reduceat(values, first, axis=-1)
    return sums


def sum_by_key(family: LinearFamily, p: Arrays, key: Integers) -> tuple[Integers, Integers, Floats]:
    """Each person and key that occur together, and the sum of their cells' terms.

    `key` is that of each of the first cells. Any later cells are left out.
    """
    entries, size = family.design.tocoo(), int(key.max(initial=0)) + 1
    keyed = np.flatnonzero(entries.col < len(key))
    pairs = entries.row[keyed].astype(np.int64) * size + key[entries.col[keyed]]
    pairs, place = np.unique(pairs, return_inverse=True)
    order = np.argsort(place, kind="stable")
    sums = sum_by(family.cell_terms(p)[..., keyed[order]], place[order], len(pairs))
    return pairs // size, pairs % size, sums


def shared_out(totals: Floats, terms: Floats, people: Integers, weights: Floats) -> Floats:
    """The terms, with what they lack of each person's total shared among them by weight."""
    count = totals.shape[-1]
    shares = weights / np.maximum(np.bincount(people, weights, count), TINY)[people]
    return np.asarray(terms + (totals - sum_by(terms, people, count))[..., people] * shares)


def number_contributions(family: LinearFamily, p: Arrays, values: Floats) -> list[Contributions]:
    """For a design of blocks, each with a cell a column. `values` are in the data's units."""
    key = np.arange(family.design.shape[1]) % values.shape[1]
    return named_numbers(family.columns, values, *sum_by_key(family, p, key))


def named_numbers(
    columns: Sequence[Column], values: Floats, people: Integers, places: Integers, terms: Floats
) -> list[Contributions]:
    """From a term for each of these people's cell in these columns."""
    rows = zip(places.tolist(), values[people, places].tolist(), strict=True)
    names = [f"{columns[place].name}={value:.6g}" for place, value in rows]
    return [Contributions("feature", names, terms, people)]


def require_numbers(
    source: Encoded, key: str, wanted: str, allowed: Callable[[Floats], Mask]
) -> Numbers:
    """The columns of a key of `KINDS`, all of whose values must be `allowed`."""
    found = columns, values, _, _ = source.numbers_of(KINDS[key].name)
    for person, place in np.argwhere(~(allowed(values) | np.isnan(values)))[:1].tolist():
        raise InputError(
            f"{columns[place].name!r} is in features.{key}, so it should hold {wanted}, but "
            f"{source.data.ids[person]!r} has {values[person, place]:g}. "
            "List a code for no answer in features.missing, or make the column numeric."
        )
    return found


def require_counts(source: Encoded, key: str) -> Numbers:
    return require_numbers(
        source, key, "whole numbers from 0 up", lambda x: (x >= 0) & (x % 1 == 0)
    )


def number_profile(columns: Sequence[Column], **values: Floats) -> Profile:
    """Rows for each column in turn. Each value has the shape (3, groups, columns)."""
    rows = [(column.name, value) for column in columns for value in values]
    table = np.stack(list(values.values()), axis=-1)
    return Profile(rows, Estimate(*table.reshape(*table.shape[:2], -1)))


def sparse_nanoseconds(
    rows: csr_array, weights: Floats, groups: float, each: float, each_group: float
) -> float:
    """The cost of a sweep, from that of a filled cell, and of a filled cell in each group."""
    cells = weights @ np.diff(rows.indptr)
    parameters = _NANOSECONDS_A_PARAMETER * rows.shape[1] * groups
    return float(cells * (each + each_group * groups) + parameters)


def dense_nanoseconds(
    columns: int, weights: Floats, groups: float, each: float, each_group: float
) -> float:
    """The same, where everyone has a cell in each column."""
    cells = weights.sum() * (each + each_group * groups)
    return float(columns * (cells + 2 * _NANOSECONDS_A_PARAMETER * groups))
