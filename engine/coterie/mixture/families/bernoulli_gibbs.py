"""Gibbs kernels of `Bernoulli`. The prior is conjugate, so proposals are exact."""

from math import log

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.mcmc.kernels import (
    KEEP,
    FamilyState,
    GibbsSpec,
    Random,
    add_products,
    add_up,
    dirichlet,
)
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import inner


def spec(held: csr_array) -> GibbsSpec:
    kernels = _score, _propose, _propose
    return GibbsSpec(*kernels, {"probability": held.shape[1:]}, held, [held.data], prior=np.ones(2))


@inner
def _score(family: FamilyState, first: int, last: int, people: Integers, scores: Floats) -> float:
    log_odds = family.work[0]
    for group in range(first, last):
        lacking_all = 0.0
        for tag in range(family.groups.shape[1]):
            lacking = log(max(1 - family.groups[group, tag], 1e-30))
            log_odds[tag] = log(family.groups[group, tag]) - lacking
            lacking_all += lacking
        add_products(family, people, family.cells[0], log_odds, lacking_all, scores[group])
    return 0.0


@inner
def _propose(family: FamilyState, rng: Random, group: int, members: Integers, mode: int) -> float:
    held, counts, probabilities = family.work[0], family.work[1, :2], family.work[2, :2]
    add_up(family, members, family.cells[0], held)
    weight = 0.0
    for tag in range(family.groups.shape[1]):
        counts[0], counts[1] = held[tag], len(members) - held[tag]
        weight += dirichlet(rng, counts, family.prior, probabilities, mode)
        if mode != KEEP:
            family.groups[group, tag] = probabilities[0]
    return weight
