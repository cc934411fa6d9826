"""Chosen entries of products of sparse matrices, found without forming the products."""

import numpy as np
from scipy import sparse

from coterie.encoding.ties import Sparse
from coterie.models.ties.walks_kernel import Rows, keep_strongest, sum_paths
from coterie.numerics.arrays import Floats, Integers, grouped, starts_of_runs
from coterie.numerics.tiers import sized

# A budget of work. Of a longer row every second, third... entry is followed, so that a hub costs
# in proportion to its ties and not to their square.
_WIDEST = 512


def rows_of(matrix: Sparse) -> Rows:
    """In one pair of types, so that each loop is compiled once."""
    return matrix.indptr.astype(np.int32, copy=False), matrix.indices.astype(np.int32, copy=False)


def paths(
    first: Integers,
    second: Integers,
    matrices: tuple[Sparse, Sparse | None, Sparse],
    near: Floats,
    far: Floats,
) -> Floats:
    """(pairs, columns): the paths first → x → y ← second, each counted as near[x] × far[y].

    The matrices give the three steps. Without the middle one, x and y are the same.
    """
    left, middle, right = matrices
    size = right.shape[1]
    middle = sparse.eye_array(size, format="csr") if middle is None else middle
    order = grouped(first, left.shape[0])[0]
    first, second = first[order].astype(np.int32), second[order].astype(np.int32)
    near, far = (np.ascontiguousarray(weights, np.float32) for weights in (near, far))
    sums = np.zeros((len(first), near.shape[1]))
    scratch = np.full(size, -1, np.int32), np.empty((size, near.shape[1]), np.float32)
    steps = _steps(left, middle, first) + np.diff(right.indptr)[second].sum()
    rows = rows_of(left), rows_of(middle), rows_of(right)
    sized(sum_paths, 4 * steps)(first, second, *rows, near, far, _WIDEST, *scratch, sums)
    sums[order] = sums.copy()
    return sums


def paths_either_way(
    first: Integers, second: Integers, left: Sparse, right: Sparse, weights: Floats
) -> Floats:
    """The same for two steps, at the cost of whichever of a pair has the shorter row."""
    turned = np.diff(left.indptr)[first] < np.diff(right.indptr)[second]
    sums, ones = np.empty((len(first), weights.shape[1])), np.ones_like(weights)
    sums[~turned] = paths(first[~turned], second[~turned], (left, None, right), weights, ones)
    sums[turned] = paths(second[turned], first[turned], (right, None, left), weights, ones)
    return sums


def strongest(people: Integers, left: Sparse, middle: Sparse, barred: Sparse, count: int) -> Sparse:
    """So many of the largest entries in these rows of left × middle. `left` must be positive."""
    size = middle.shape[1]
    best, values = np.zeros((len(people), count), np.int32), np.zeros((len(people), count))
    sized(keep_strongest, 4 * _steps(left, middle, people))(
        people.astype(np.int32),
        rows_of(left),
        left.data.astype(np.float32, copy=False),
        rows_of(middle),
        rows_of(barred),
        _WIDEST,
        np.zeros(size),
        np.empty(size, np.int32),
        best,
        values,
    )
    row, place = np.nonzero(values)
    return sparse.csr_array((values[row, place], (people[row], best[row, place])), (size, size))


def _steps(left: Sparse, middle: Sparse, people: Integers) -> float:
    """A rough count of the paths that leave these people, who are sorted."""
    ties = np.diff(left.indptr)[people[starts_of_runs(people)]].sum()
    return float(ties * (1 + 2 * middle.nnz / max(middle.shape[0], 1)))
