"""Gibbs updates of `Utility`: people's residuals and exposures, then their group's parameters."""

from math import exp, log, sqrt

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.families.utility_gibbs_cells import (
    CHOICE_SUM,
    CHOSEN,
    EXPOSURE,
    HITS,
    LEVEL,
    LOSSES,
    MADE,
    MEAN_SUM,
    NEW_LEVEL,
    OTHER,
    RESIDUAL,
    SHARED_ROWS,
    SPARE,
    SQUARE_SUM,
    WEIGHT,
    clipped,
    curve,
    gather,
    row,
    score,
    total_taste,
    weigh,
)
from coterie.mixture.families.utility_gibbs_proposal import propose
from coterie.mixture.families.utility_integrals import from_moments
from coterie.mixture.mcmc.kernels import FamilyState, GibbsSpec, Random
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import inlined, inner

# A slice that has been halved this often is narrower than rounding.
_MOST_SHRINKS = 50


def spec(chosen: Floats, hits: Floats, losses: Floats, max_spread: float) -> GibbsSpec:
    people, options = chosen.shape
    zeros, made = np.zeros(people * options), chosen.sum(axis=1)
    counts = [count.ravel() for count in (chosen, hits, losses)]
    return GibbsSpec(
        score,
        propose,
        _update,
        {"taste": (options,), "spread": ()},
        csr_array(np.ones((people, options))),
        cells=[zeros, zeros, zeros, *counts, zeros],
        personal=[made, made],
        prior=np.array([max_spread]),
        work_rows=SHARED_ROWS + options * (SPARE + 1 - CHOSEN),
        running_sums=_running_sums,
        summarise=_summarise,
    )


def _running_sums(cells: Floats, personal: Floats) -> Floats:
    return cells[MEAN_SUM : CHOICE_SUM + 1]


def _summarise(means: Floats, people: int) -> dict[str, Floats]:
    return from_moments(means.reshape(3, people, -1))


@inlined
def _redraw_exposures(
    family: FamilyState, rng: Random, members: Integers, parameters: Floats
) -> None:
    """Given the utilities, which are tallied meanwhile. Residuals change so as to keep them."""
    options, work, total = len(parameters) - 1, family.work, total_taste(parameters)
    spread, sums = parameters[options], work[OTHER]
    for place in range(len(members)):
        sums[place] = 0.0
    for option in range(options):
        taste, unclipped = parameters[option], work[row(option, SPARE)]
        for place in range(len(members)):
            centre, width = curve(work, option, place, taste, spread, work[EXPOSURE, place] / total)
            unclipped[place] = centre + width * work[row(option, RESIDUAL), place]
            sums[place] += clipped(unclipped[place])
    for place in range(len(members)):
        work[EXPOSURE, place] = rng.standard_gamma(work[MADE, place]) * total / sums[place]
        for option in range(options):
            cell = family.starts[members[place]] + option
            value = clipped(work[row(option, SPARE), place])
            family.cells[MEAN_SUM, cell] += value
            family.cells[SQUARE_SUM, cell] += value * value
            family.cells[CHOICE_SUM, cell] += value / sums[place]
    for option in range(options):
        taste, unclipped = parameters[option], work[row(option, SPARE)]
        for place in range(len(members)):
            centre, width = curve(work, option, place, taste, spread, work[EXPOSURE, place] / total)
            work[row(option, RESIDUAL), place] = (unclipped[place] - centre) / width


@inlined
def _redraw_residuals(work: Floats, rng: Random, people: int, parameters: Floats) -> None:
    """Propose each afresh, now and then from far out. Leave each option's log density in LEVEL."""
    options, total = len(parameters) - 1, total_taste(parameters)
    reach = exp(rng.standard_exponential()) if rng.random() < 0.2 else 1.0
    for option in range(options):
        residuals, before = work[row(option, RESIDUAL)], work[row(option, SPARE)]
        weigh(work, people, option, parameters[option], parameters[options], total)
        for place in range(people):
            work[OTHER, place], before[place] = work[WEIGHT, place], residuals[place]
            residuals[place] = reach * rng.standard_normal()
        level = weigh(work, people, option, parameters[option], parameters[options], total)
        for place in range(people):
            old, new = before[place], residuals[place]
            gain = work[WEIGHT, place] - work[OTHER, place]
            odds = gain + (new * new - old * old) / (2 * reach * reach)
            if odds < 0 and odds < -rng.standard_exponential():
                residuals[place] = old
                level -= gain
        work[LEVEL, option] = level


@inlined
def _slice_taste(
    work: Floats, rng: Random, people: int, option: int, parameters: Floats, total: float
) -> None:
    """The bracket is a few standard errors wide, judging by what this move holds fixed."""
    chosen, trials, exposure = 1.0, 1.0, 0.0
    for place in range(people):
        chosen += work[row(option, CHOSEN), place]
        trials += work[row(option, HITS), place] + work[row(option, LOSSES), place]
        exposure += work[EXPOSURE, place] / total
    spread, old = parameters[len(parameters) - 1], parameters[option]
    width = 8 * sqrt(1 / (exposure * exposure / chosen + 4 * trials) + spread * spread / people)
    low = old - width * rng.random()
    low, high = max(low, 0.0), min(low + width, 1.0)
    floor = work[LEVEL, option] - rng.standard_exponential()
    for _ in range(_MOST_SHRINKS):
        new = low + (high - low) * rng.random()
        level = weigh(work, people, option, new, spread, total)
        if level > floor:
            parameters[option], work[LEVEL, option] = new, level
            return
        low, high = (new, high) if new < old else (low, new)


@inlined
def _slice_whole(
    family: FamilyState, rng: Random, people: int, parameters: Floats, total: float, made: float
) -> float:
    """Move the spread or, given how many choices were `made`, the scale of all the parameters.

    Choices ignore that scale, so no move of one parameter follows it. Either way the prior is
    uniform on (0, 1) in what is sliced. Return the factor by which the scale changed.
    """
    options, work = len(parameters) - 1, family.work
    top = parameters[options] / family.prior[0]
    floor = -rng.standard_exponential()
    for option in range(options):
        floor += work[LEVEL, option]
        if made:
            top = max(top, parameters[option])
    old, low, high = top ** (options + 1.0) if made else top, 0.0, 1.0
    for _ in range(_MOST_SHRINKS):
        new = high - (high - low) * rng.random()
        scale = exp(log(new) / (options + 1)) / top if made else 1.0
        spread = scale * parameters[options] if made else new * family.prior[0]
        level = -made * log(scale) if made else 0.0
        for option in range(options):
            taste = scale * parameters[option]
            work[NEW_LEVEL, option] = weigh(work, people, option, taste, spread, scale * total)
            level += work[NEW_LEVEL, option]
        if level > floor:
            for option in range(options):
                parameters[option] *= scale
                work[LEVEL, option] = work[NEW_LEVEL, option]
            parameters[options] = spread
            return scale
        low, high = (new, high) if new < old else (low, new)
    return 1.0


@inner
def _update(family: FamilyState, rng: Random, group: int, members: Integers, mode: int) -> float:
    parameters, work, people = family.groups[group], family.work, len(members)
    options = len(parameters) - 1
    if not people:
        for option in range(options):
            parameters[option] = rng.random()
        parameters[options] = family.prior[0] * (1 - rng.random())
        return 0.0
    made = gather(family, members)
    _redraw_exposures(family, rng, members, parameters)
    _redraw_residuals(work, rng, people, parameters)
    # Exposures keep their values while tastes move, so they stay multiples of the old total.
    total = total_taste(parameters)
    for option in range(options):
        _slice_taste(work, rng, people, option, parameters, total)
    for move in range(2 if made else 1):
        total *= _slice_whole(family, rng, people, parameters, total, move * made)
    growth = total_taste(parameters) / total
    for place in range(people):
        person = members[place]
        family.personal[EXPOSURE, person] = growth * work[EXPOSURE, place]
        for option in range(options):
            family.cells[RESIDUAL, family.starts[person] + option] = work[
                row(option, RESIDUAL), place
            ]
    return 0.0
