"""The likelihood of choices and trials under `utility`, laid out so that loops vectorise.

What is hidden about a person is their exposure (see `utility_integrals`), as a multiple of one
over their group's total taste, and for each option a *residual*: how many widths their utility
lies from the centre that `likely_utility` gives. Both are then nearly independent of the group's
parameters. So holding them fixed while a parameter or a membership changes is nearly as good as
integrating them out, whether a person has one row or thousands.
"""

from math import log

import numpy as np

from coterie.mixture.families.utility_integrals import HIGHEST, LOWEST, likely_utility
from coterie.mixture.mcmc.kernels import FamilyState
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import inlined, inner

MEAN_SUM, SQUARE_SUM, CHOICE_SUM, CHOSEN, HITS, LOSSES, RESIDUAL = range(7)
"""The planes of the cells. From CHOSEN on, they are gathered into rows of the work table."""
SPARE = RESIDUAL + 1
MADE, EXPOSURE, WEIGHT, OTHER, LEVEL, NEW_LEVEL, SHARED_ROWS = range(7)
"""Rows of the work table that come before the options'. The first two are personal planes."""

_ROOT_HALF, _ONE = (int(np.float64(value).view(np.int64)) for value in (0.5**0.5, 1))

likely = inlined(likely_utility)


@inlined
def vector_log(value: float) -> float:
    """The log of a positive number to 1e-10. A call to the C library would not vectorise."""
    bits = np.float64(value).view(np.int64) + (_ONE - _ROOT_HALF)
    # Read as the fraction of a number between 1 and 2, the exponent needs no integer conversion.
    exponent = 2048 * np.int64((bits >> 52 << 41) | _ONE).view(np.float64) - (2048 + 1023)
    fraction = np.int64((bits & (2**52 - 1)) + _ROOT_HALF).view(np.float64)
    x = (fraction - 1) / (fraction + 1)
    y = x * x
    series = 2 + y * (2 / 3 + y * (2 / 5 + y * (2 / 7 + y * (2 / 9 + y * (2 / 11)))))
    return float(exponent * log(2.0) + x * series)


@inlined
def clipped(utility: float) -> float:
    return LOWEST if utility <= 0 else HIGHEST if utility >= 1 else utility


@inlined
def row(option: int, plane: int) -> int:
    """Where the work table holds a plane of an option, for the people gathered."""
    return SHARED_ROWS + option * (SPARE + 1 - CHOSEN) + plane - CHOSEN


@inlined
def total_taste(parameters: Floats) -> float:
    """With the spread added, since clipping keeps utilities up where every taste is near 0."""
    total = 0.0
    for column in range(len(parameters)):
        total += parameters[column]
    return total


@inner
def gather(family: FamilyState, people: Integers) -> float:
    """Copy people's rows into the work table, and return how many choices they made."""
    made = 0.0
    for place in range(len(people)):
        person = people[place]
        made += family.personal[MADE, person]
        family.work[MADE, place] = family.personal[MADE, person]
        family.work[EXPOSURE, place] = family.personal[EXPOSURE, person]
    for option in range(family.groups.shape[1] - 1):
        for plane in range(CHOSEN, SPARE):
            source, target = family.cells[plane], family.work[row(option, plane)]
            for place in range(len(people)):
                target[place] = source[np.uint64(family.starts[np.uint64(people[place])] + option)]
    return made


@inlined
def curve(
    work: Floats, option: int, place: int, taste: float, spread: float, exposure: float
) -> tuple[float, float]:
    chosen, hits = work[row(option, CHOSEN), place], work[row(option, HITS), place]
    return likely(taste, spread, exposure, chosen, hits, work[row(option, LOSSES), place])


@inner
def weigh(
    work: Floats, people: int, option: int, taste: float, spread: float, total: float
) -> float:
    """Set the WEIGHT row to the log density of each cell's data and residual; return its sum."""
    chosen, hits = work[row(option, CHOSEN)], work[row(option, HITS)]
    losses, residuals = work[row(option, LOSSES)], work[row(option, RESIDUAL)]
    exposures, weights = work[EXPOSURE], work[WEIGHT]
    per_spread, per_total, answer = 1 / spread, 1 / total, 0.0
    for place in range(people):
        exposure = exposures[place] * per_total
        centre, width = likely(taste, spread, exposure, chosen[place], hits[place], losses[place])
        unclipped = centre + width * residuals[place]
        utility, gap = clipped(unclipped), (unclipped - taste) * per_spread
        weight = (chosen[place] + hits[place]) * vector_log(utility) - exposure * utility
        weight += losses[place] * vector_log(1 - utility)
        weight += vector_log(width * per_spread) - 0.5 * gap * gap
        weights[place] = weight
        answer += weight
    return answer


@inner
def score(family: FamilyState, first: int, last: int, people: Integers, scores: Floats) -> float:
    gather(family, people)
    options, work = family.groups.shape[1] - 1, family.work
    for group in range(first, last):
        parameters = family.groups[group]
        total = total_taste(parameters)
        log_total = log(total)
        for place in range(len(people)):
            scores[group, place] -= work[MADE, place] * log_total
        for option in range(options):
            weigh(work, len(people), option, parameters[option], parameters[options], total)
            for place in range(len(people)):
                scores[group, place] += work[WEIGHT, place]
    return 0.0
