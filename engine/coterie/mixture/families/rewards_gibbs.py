"""Gibbs kernels of `Rewards`: Metropolis steps, with Laplace proposals for a group's log-odds."""

from math import exp, log, pi, sqrt

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.mcmc.kernels import (
    CENTRE,
    DRAW,
    KEEP,
    FamilyState,
    GibbsSpec,
    Random,
    cells_of,
    draw_near,
    log_density_near,
)
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import inlined, inner

_HITS, _TRIALS = range(2)
_OFFSET_SUM, _OFFSET = range(2)
_CENTRE, _SLOPE, _CURVE, _BEFORE, _GAIN, _KEPT = range(6)
# The prior holds each option's base, and then these two.
_GROUP, _PERSON = -2, -1


def spec(
    hits: csr_array, losses: csr_array, base: Floats, group_sd: float, offset_sd: float
) -> GibbsSpec:
    trials = hits + losses
    people, options = trials.shape
    person = np.repeat(np.arange(people), np.diff(trials.indptr))
    return GibbsSpec(
        _score,
        _propose,
        _update,
        {"log_odds": (options,)},
        trials,
        cells=[hits[person, trials.indices], trials.data],
        personal=[np.zeros(people)] * 2,
        prior=np.r_[base, group_sd**-2, offset_sd**-2],
        work_rows=6,
        running_sums=_running_sums,
        summarise=_summarise,
    )


def _running_sums(cells: Floats, personal: Floats) -> Floats:
    return np.asarray(personal[_OFFSET_SUM])


def _summarise(means: Floats, people: int) -> dict[str, Floats]:
    return {"offset": means}


@inlined
def _of_cell(family: FamilyState, cell: int, log_odds: float) -> float:
    return float(
        family.cells[_HITS, cell] * log_odds - family.cells[_TRIALS, cell] * log(1 + exp(log_odds))
    )


@inner
def _of_person(family: FamilyState, person: int, group: int, offset: float) -> float:
    total = 0.0
    for cell in cells_of(family, person):
        total += _of_cell(family, cell, family.groups[group, family.columns[cell]] + offset)
    return total


@inner
def _score(family: FamilyState, first: int, last: int, people: Integers, scores: Floats) -> float:
    for group in range(first, last):
        for place in range(len(people)):
            person = people[place]
            scores[group, place] += _of_person(
                family, person, group, family.personal[_OFFSET, person]
            )
    return 0.0


@inner
def _approximate(family: FamilyState, members: Integers) -> None:
    """Newton's method from the prior's mean, for each option's mode and curvature."""
    centre, slope, curve = family.work[_CENTRE], family.work[_SLOPE], family.work[_CURVE]
    for option in range(family.groups.shape[1]):
        centre[option] = family.prior[option]
    for _ in range(12):
        for option in range(family.groups.shape[1]):
            slope[option] = family.prior[_GROUP] * (family.prior[option] - centre[option])
            curve[option] = family.prior[_GROUP]
        for person in members:
            for cell in cells_of(family, person):
                option, trials = family.columns[cell], family.cells[_TRIALS, cell]
                probability = 1 / (1 + exp(-centre[option] - family.personal[_OFFSET, person]))
                slope[option] += family.cells[_HITS, cell] - trials * probability
                curve[option] += trials * probability * (1 - probability)
        gain = 0.0
        for option in range(family.groups.shape[1]):
            move = slope[option] / curve[option]
            centre[option] += min(max(move, -1.5), 1.5)
            gain = max(gain, move * slope[option])
        if gain < 4:
            return


@inner
def _weigh(family: FamilyState, members: Integers, values: Floats, weights: Floats) -> float:
    """Set log(prior × likelihood / proposal) for each option, and return their sum."""
    for option in range(family.groups.shape[1]):
        gap, width = values[option] - family.prior[option], 1 / sqrt(family.work[_CURVE, option])
        weights[option] = (
            log(family.prior[_GROUP] / (2 * pi)) - family.prior[_GROUP] * gap * gap
        ) / 2
        weights[option] -= log_density_near(values[option], family.work[_CENTRE, option], width)
    for person in members:
        for cell in cells_of(family, person):
            option = family.columns[cell]
            weights[option] += _of_cell(
                family, cell, values[option] + family.personal[_OFFSET, person]
            )
    total = 0.0
    for option in range(family.groups.shape[1]):
        total += weights[option]
    return total


@inner
def _propose(family: FamilyState, rng: Random, group: int, members: Integers, mode: int) -> float:
    _approximate(family, members)
    values = family.groups[group]
    if mode != KEEP:
        for option in range(len(values)):
            centre, width = family.work[_CENTRE, option], 1 / sqrt(family.work[_CURVE, option])
            values[option] = centre if mode == CENTRE else draw_near(rng, centre, width)
    return 0.0 if mode == CENTRE else _weigh(family, members, values, family.work[_GAIN])


@inner
def _update(family: FamilyState, rng: Random, group: int, members: Integers, mode: int) -> float:
    values, before = family.groups[group], family.work[_BEFORE]
    if not len(members):
        for option in range(len(values)):
            values[option] = family.prior[option] + rng.standard_normal() / sqrt(
                family.prior[_GROUP]
            )
        return 0.0
    for person in members:
        precision = family.prior[_PERSON]
        for cell in cells_of(family, person):
            precision += family.cells[_TRIALS, cell] / 5
        # 2.4 standard deviations is the best random walk in one dimension (Gelman et al., 1996).
        old = family.personal[_OFFSET, person]
        new = old + 2.4 * rng.standard_normal() / sqrt(precision)
        gain = _of_person(family, person, group, new) - _of_person(family, person, group, old)
        if gain + family.prior[_PERSON] * (old * old - new * new) / 2 > -rng.standard_exponential():
            family.personal[_OFFSET, person] = new
        family.personal[_OFFSET_SUM, person] += family.personal[_OFFSET, person]

    # Options are independent, so each takes or leaves its own part of a proposal.
    for option in range(len(values)):
        before[option] = values[option]
    _propose(family, rng, group, members, DRAW)
    _weigh(family, members, before, family.work[_KEPT])
    for option in range(len(values)):
        if family.work[_GAIN, option] - family.work[_KEPT, option] < -rng.standard_exponential():
            values[option] = before[option]
    return 0.0
