"""A group's taste proposed from its members' totals, for splits and merges.

Choices give the ratios of the tastes and leave their scale open; trials give the tastes
themselves. So a scale is drawn first, and then each taste from a normal curve given the scale.
"""

from math import exp, log, pi, sqrt

from coterie.mixture.families.utility_gibbs_cells import (
    CHOSEN,
    HITS,
    LOSSES,
    gather,
    total_taste,
    weigh,
)
from coterie.mixture.mcmc.kernels import CENTRE, KEEP, FamilyState, Random, add_up
from coterie.numerics.arrays import Integers
from coterie.numerics.native import inlined, inner

_SLOPE, _INTERCEPT, _VARIANCE = range(3)


@inlined
def _log_normal(gap: float, variance: float) -> float:
    return -(gap * gap / variance + log(2 * pi * variance)) / 2


@inner
def _approximate(family: FamilyState, members: Integers, spread: float) -> tuple[float, float]:
    """Return the scale's mean and variance, and leave each taste's line in the work table."""
    options, work = family.groups.shape[1] - 1, family.work
    chosen, hits, losses = work[3], work[4], work[5]
    add_up(family, members, family.cells[CHOSEN], chosen)
    add_up(family, members, family.cells[HITS], hits)
    add_up(family, members, family.cells[LOSSES], losses)
    made, most = float(options), 1.0
    for option in range(options):
        made += chosen[option]
        most = max(most, chosen[option] + 1)
    # The scale is the largest taste. Its prior, given the ratios, is Beta(options, 1).
    guess = 0.5 + (options / (options + 1) - 0.5) * (1 - options / made)
    precision = (options + 1.0) ** 2
    pull, between = precision * guess, spread * spread / len(members)
    for option in range(options):
        ratio, trials = (chosen[option] + 1) / most, hits[option] + losses[option]
        from_choices = min(guess * guess * ratio / most, 0.1) + between
        rate = (hits[option] + 1) / (trials + 2)
        from_trials = rate * (1 - rate) / (trials + 1e-9) + between
        precision += ratio * ratio / (from_choices + from_trials)
        pull += ratio * rate / (from_choices + from_trials)
        trust = from_trials / (from_choices + from_trials)
        work[_SLOPE, option], work[_INTERCEPT, option] = trust * ratio, (1 - trust) * rate
        work[_VARIANCE, option] = trust * from_choices
    scale = pull / precision
    for option in range(options):
        # Clipping moves the mean utility inwards from a taste near 0 or 1.
        mean = work[_SLOPE, option] * scale + work[_INTERCEPT, option]
        low, high = exp(-1.5 * mean / spread), exp(-1.5 * max(1 - mean, 0.0) / spread)
        shift = 0.4 * spread * (high - low)
        work[_INTERCEPT, option] += shift
        work[_VARIANCE, option] += shift * shift
    return scale, 1 / precision


@inner
def propose(family: FamilyState, rng: Random, group: int, members: Integers, mode: int) -> float:
    """The spread comes from its prior, so that its terms cancel."""
    options, work, parameters = family.groups.shape[1] - 1, family.work, family.groups[group]
    if mode != KEEP:
        parameters[options] = family.prior[0] * (0.5 if mode == CENTRE else 1 - rng.random())
    spread, noise = parameters[options], 0.0 if mode == CENTRE else 1.0
    expected, variance = _approximate(family, members, spread)
    if mode != KEEP:
        scale = expected + noise * sqrt(variance) * rng.standard_normal()
        for option in range(options):
            taste = work[_SLOPE, option] * scale + work[_INTERCEPT, option]
            taste += noise * sqrt(work[_VARIANCE, option]) * rng.standard_normal()
            parameters[option] = min(max(taste, 0.01), 0.99) if mode == CENTRE else taste
    if mode == CENTRE:
        return 0.0

    # The proposal's density, with the scale integrated out about its likeliest value.
    precision, pull = 1 / variance, expected / variance
    for option in range(options):
        if not 0 < parameters[option] < 1:
            return -1e300
        weight = work[_SLOPE, option] / work[_VARIANCE, option]
        precision += weight * work[_SLOPE, option]
        pull += weight * (parameters[option] - work[_INTERCEPT, option])
    scale = pull / precision
    weight = _log_normal(0.0, 1 / precision) - _log_normal(scale - expected, variance)
    for option in range(options):
        gap = parameters[option] - work[_SLOPE, option] * scale - work[_INTERCEPT, option]
        weight -= _log_normal(gap, work[_VARIANCE, option])

    total = total_taste(parameters)
    weight -= gather(family, members) * log(total)
    for option in range(options):
        weight += weigh(work, len(members), option, parameters[option], spread, total)
    return weight
