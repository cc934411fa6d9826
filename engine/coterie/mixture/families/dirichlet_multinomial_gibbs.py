"""Gibbs kernels of `DirichletMultinomial`.

In the Pólya urn that gives such choices, each is either *fresh*, following the group, or a
repeat of an earlier one. Given the hidden number of fresh choices, taste is conjugate.
"""

from math import exp, lgamma, log, sqrt

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.mcmc.kernels import (
    DRAW,
    KEEP,
    UPDATE,
    FamilyState,
    GibbsSpec,
    Random,
    add_products,
    add_up,
    cells_of,
    dirichlet,
    draw_near,
    log_density_near,
)
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import inner

_COUNT, _FRESH = range(2)


def spec(counts: csr_array, prior: Floats, mean_concentration: float) -> GibbsSpec:
    """The prior holds taste's prior, the mean concentration, and people's distinct totals.

    A person's one value is the place of their total among those.
    """
    totals, which = np.unique(counts.sum(axis=1), return_inverse=True)
    return GibbsSpec(
        _score,
        _propose,
        _update,
        {"taste": counts.shape[1:], "concentration": ()},
        counts,
        cells=[counts.data, np.minimum(counts.data, np.ceil(np.log1p(counts.data)))],
        personal=[which.astype(np.float64)],
        prior=np.concatenate([prior, [mean_concentration], totals]),
    )


@inner
def _score(family: FamilyState, first: int, last: int, people: Integers, scores: Floats) -> float:
    options = family.groups.shape[1] - 1
    table, by_total, totals = family.work[0], family.work[1], family.prior[options + 1 :]
    for group in range(first, last):
        concentration = family.groups[group, options]
        for option in range(options):
            table[option] = log(concentration * family.groups[group, option])
        add_products(
            family, people, family.cells[_FRESH], table, lgamma(concentration), scores[group]
        )
        for which in range(len(totals)):
            by_total[which] = lgamma(concentration + totals[which])
        for place in range(len(people)):
            scores[group, place] -= by_total[int(family.personal[0, people[place]])]
    return 0.0


@inner
def _log_density(level: float, fresh: float, mean: float, totals: Floats, people: Floats) -> float:
    """Prior times likelihood of the log of the concentration; `people` have each of `totals`."""
    concentration = exp(level)
    density = (fresh + 1) * level - concentration / mean - log(mean)
    empty = lgamma(concentration)
    for which in range(len(totals)):
        if people[which]:
            density += people[which] * (empty - lgamma(concentration + totals[which]))
    return density


@inner
def _propose(family: FamilyState, rng: Random, group: int, members: Integers, mode: int) -> float:
    options = family.groups.shape[1] - 1
    mean, totals = family.prior[options], family.prior[options + 1 :]
    counts, people = family.work[0], family.work[1]
    add_up(family, members, family.cells[_FRESH], counts)
    weight = dirichlet(rng, counts[:options], family.prior, family.groups[group, :options], mode)
    fresh = 0.0
    for option in range(options):
        fresh += counts[option]
    for which in range(len(totals)):
        people[which] = 0.0
    for person in members:
        people[int(family.personal[0, person])] += 1

    centre, width, step = log(mean), 1.0, 0.02
    for _ in range(12):
        here = _log_density(centre, fresh, mean, totals, people)
        above = _log_density(centre + step, fresh, mean, totals, people)
        below = _log_density(centre - step, fresh, mean, totals, people)
        width = step / sqrt(max(2 * here - above - below, 0.25 * step * step))
        move = width * width * (above - below) / (2 * step)
        centre += min(max(move, -1.5), 1.5)
        if abs(move) < width:
            break

    level = draw_near(rng, centre, width) if mode in (DRAW, UPDATE) else centre
    gain = _log_density(level, fresh, mean, totals, people) - log_density_near(level, centre, width)
    if mode in (KEEP, UPDATE):
        old = log(family.groups[group, options])
        kept = _log_density(old, fresh, mean, totals, people) - log_density_near(old, centre, width)
        if mode == KEEP or gain - kept < -rng.standard_exponential():
            return weight + kept
    family.groups[group, options] = exp(level)
    return weight + gain


@inner
def _update(family: FamilyState, rng: Random, group: int, members: Integers, mode: int) -> float:
    options = family.groups.shape[1] - 1
    for person in members:
        for cell in cells_of(family, person):
            pull = family.groups[group, options] * family.groups[group, family.columns[cell]]
            fresh = min(family.cells[_COUNT, cell], 1.0)
            for earlier in range(1, int(family.cells[_COUNT, cell])):
                fresh += rng.random() * (pull + earlier) < pull
            family.cells[_FRESH, cell] = fresh
    _propose(family, rng, group, members, mode)
    if not len(members):
        family.groups[group, options] = family.prior[options] * rng.standard_exponential()
    return 0.0
