"""Log-likelihoods, responsibilities and sufficient statistics in one pass over the people."""

import numpy as np

from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.jit import kernel


@kernel
def fused_e_step(
    starts: Integers,
    cells: Integers,
    values: Floats,
    weights: Floats,
    table: Floats,
    dense: Floats,
    sums: Floats,
    scores: Floats,
) -> None:
    """The first three are a sparse design. Other tables have a column for each draw and group.

    `dense`, unless it has no rows, comes in as a further log-likelihood of each person and goes
    out as their weighted responsibilities. `scores` gets each draw's log-likelihood and entropy.
    """
    draws, width = scores.shape[1], table.shape[1]
    groups = width // draws
    resp = np.empty(width)
    for person in range(len(starts) - 1):
        for column in range(width):
            resp[column] = dense[person, column] if len(dense) else 0.0
        for entry in range(starts[person], starts[person + 1]):
            cell, value = np.uint64(cells[entry]), values[entry]
            for column in range(width):
                resp[column] += value * table[cell, column]
        for draw in range(draws):
            first, last = np.uint64(draw * groups), np.uint64((draw + 1) * groups)
            best = resp[first]
            for column in range(first, last):
                best = max(best, resp[column])
            total, mean_gap = 0.0, 0.0
            for column in range(first, last):
                # The floor keeps out denormal numbers, on which arithmetic is slow.
                gap = max(resp[column] - best, -200.0)
                resp[column] = np.exp(gap)
                total += resp[column]
                mean_gap += gap * resp[column]
            weight = weights[person, min(draw, weights.shape[1] - 1)]
            log_total = np.log(total)
            scores[0, draw] += weight * (best + log_total)
            scores[1, draw] += weight * (log_total - mean_gap / total)
            for column in range(first, last):
                resp[column] *= weight / total
        for entry in range(starts[person], starts[person + 1]):
            cell, value = np.uint64(cells[entry]), values[entry]
            for column in range(width):
                sums[cell, column] += value * resp[column]
        for column in range(width if len(dense) else 0):
            dense[person, column] = resp[column]
