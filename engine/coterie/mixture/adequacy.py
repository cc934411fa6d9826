"""Whether a latent class model reproduces the table of answers, whole and in pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coterie.mixture.params import batches
from coterie.numerics.arrays import Floats, Integers, offsets


class Discrepancy(NamedTuple):
    """Between the counts of patterns of answers and the model's, among `n` people."""

    g_squared: float
    chi_squared: float
    n: float


def discrepancy(codes: Integers, weights: Floats, log_likelihood: Floats) -> Discrepancy:
    """Among the people who answered every item. `codes` has a row for each, with -1 for missing."""
    whole = (codes >= 0).all(axis=1) & (weights > 0)
    # A hash in whole numbers, since rounding could give equal rows different keys.
    keys = codes[whole] @ np.random.default_rng(0).integers(2**62, size=codes.shape[1])
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    observed = np.bincount(pattern, weights[whole])
    n = float(observed.sum())
    log_ratios = np.log(observed / n) - log_likelihood[whole][first]
    with np.errstate(over="ignore"):
        # The patterns that nobody gave add their expected counts, which is what the - n does.
        pearson = observed @ np.exp(log_ratios) - n
    return Discrepancy(float(2 * observed @ log_ratios), float(pearson), n)


def bivariate_residuals(
    codes: Integers, probabilities: Sequence[Floats], members: Floats
) -> tuple[Floats, Integers]:
    """Pearson's X² of each pair's two-way table, and its degrees of freedom: (items, items).

    `probabilities` has each item's, shape (groups, levels), and `members` the weighted memberships.
    A pair's table counts the people who answered both items.
    """
    levels = np.array([own.shape[1] for own in probabilities])
    first, item = offsets(levels), np.repeat(np.arange(len(levels)), levels)
    level = (np.arange(len(item)) - first[item]).astype(codes.dtype)
    observed = np.zeros((len(item), len(item)))
    for people in batches(len(codes), len(item)):
        given = (codes[people].take(item, axis=1) == level) * np.sqrt(members[people].sum(1))[
            :, None
        ]
        observed += given.T @ given
    whole = (codes >= 0).all(axis=1)
    answered, expected = codes[~whole] >= 0, np.zeros_like(observed)
    for weights, chances in zip(members.T, np.hstack(probabilities), strict=True):
        both = weights @ whole + (answered.T * weights[~whole]) @ answered
        expected += both[np.ix_(item, item)] * np.outer(chances, chances)
    cells = (observed - expected) ** 2 / np.maximum(expected, 1e-9)
    pearson = np.add.reduceat(np.add.reduceat(cells, first[:-1], axis=0), first[:-1], axis=1)
    return pearson, np.outer(levels - 1, levels - 1)
