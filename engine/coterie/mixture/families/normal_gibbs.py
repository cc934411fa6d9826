"""Gibbs kernels of `Normal`. The prior is conjugate, so proposals are exact."""

from math import lgamma, log, sqrt

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.mcmc.kernels import (
    CENTRE,
    KEEP,
    FamilyState,
    GibbsSpec,
    Random,
    add_up,
    cells_of,
)
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import inner


def spec(numbers: Floats, shape: float, scale: float, strength: float) -> GibbsSpec:
    """The planes are 1, x and x²."""
    known = ~np.isnan(numbers)
    shapes = dict.fromkeys(("mean", "sd"), numbers.shape[1:])
    planes = [numbers[known] ** power for power in range(3)]
    prior = np.array([shape, scale, strength])
    return GibbsSpec(_score, _propose, _propose, shapes, csr_array(known), planes, prior=prior)


@inner
def _score(family: FamilyState, first: int, last: int, people: Integers, scores: Floats) -> float:
    columns = family.groups.shape[1] // 2
    log_deviation, precision = family.work[0], family.work[1]
    for group in range(first, last):
        for column in range(columns):
            deviation = family.groups[group, columns + column]
            log_deviation[column], precision[column] = log(deviation), 1 / (deviation * deviation)
        for place in range(len(people)):
            for cell in cells_of(family, people[place]):
                column = family.columns[cell]
                gap = family.cells[1, cell] - family.groups[group, column]
                scores[group, place] -= log_deviation[column] + precision[column] * gap * gap / 2
    return 0.0


@inner
def _propose(family: FamilyState, rng: Random, group: int, members: Integers, mode: int) -> float:
    prior_shape, prior_scale, prior_strength = family.prior[0], family.prior[1], family.prior[2]
    for power in range(3):
        add_up(family, members, family.cells[power], family.work[power])
    columns, weight = family.groups.shape[1] // 2, 0.0
    for column in range(columns):
        count, total, squares = (
            family.work[0, column],
            family.work[1, column],
            family.work[2, column],
        )
        strength, shape = prior_strength + count, prior_shape + count / 2
        centre = total / strength
        scale = prior_scale + max(squares - centre * total, 0.0) / 2
        weight += lgamma(shape) - shape * log(scale) + log(prior_strength / strength) / 2
        weight -= lgamma(prior_shape) - prior_shape * log(prior_scale)
        if mode != KEEP:
            deviation = sqrt(scale / (shape if mode == CENTRE else rng.standard_gamma(shape)))
            if mode != CENTRE:
                centre += rng.standard_normal() * deviation / sqrt(strength)
            family.groups[group, column], family.groups[group, columns + column] = centre, deviation
    return weight
