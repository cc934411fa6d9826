"""Gibbs kernels of `Categorical`. The prior is conjugate, so proposals are exact."""

from math import log

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.mcmc.kernels import (
    FamilyState,
    GibbsSpec,
    Random,
    add_products,
    add_up,
    dirichlet,
)
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import inner


def spec(given: csr_array, first: Integers) -> GibbsSpec:
    """The prior holds a 1 for each level, and then where each feature ends."""
    prior = np.concatenate([np.ones(given.shape[1]), first[1:]])
    kernels = _score, _propose, _propose
    return GibbsSpec(*kernels, {"probability": given.shape[1:]}, given, [given.data], prior=prior)


@inner
def _score(family: FamilyState, first: int, last: int, people: Integers, scores: Floats) -> float:
    table = family.work[0]
    for group in range(first, last):
        for level in range(family.groups.shape[1]):
            table[level] = log(family.groups[group, level])
        add_products(family, people, family.cells[0], table, 0.0, scores[group])
    return 0.0


@inner
def _propose(family: FamilyState, rng: Random, group: int, members: Integers, mode: int) -> float:
    counts, probabilities = family.work[0], family.groups[group]
    add_up(family, members, family.cells[0], counts)
    weight, first = 0.0, 0
    for feature in range(len(probabilities), len(family.prior)):
        end = int(family.prior[feature])
        weight += dirichlet(rng, counts[first:end], family.prior, probabilities[first:end], mode)
        first = end
    return weight
