"""Choices that follow a person's own shares, which are Dirichlet around their group's taste.

In the urn that gives such choices, each is either *fresh*, following the group, or a repeat of
an earlier one. Given the hidden number of fresh choices of each option, taste is conjugate.
"""

from math import exp, lgamma, log, sqrt

import numpy as np

from coterie.models.groups.evidence import Floats, Shares
from coterie.models.groups.sampling.kinds.features import dirichlet
from coterie.models.groups.sampling.kinds.kind import (
    DRAW,
    KEEP,
    UPDATE,
    Description,
    Integers,
    Kind,
    Random,
    add_products,
    add_up,
    cells_of,
    draw_near,
    log_density_near,
)
from coterie.numerics.native import inner

_COUNT, _FRESH = range(2)


def shares(evidence: Shares) -> Description:
    """The prior holds taste's prior, the mean concentration, and people's distinct totals.

    A person's one value is the place of their total among those.
    """
    counts = evidence.counts
    totals, which = np.unique(counts.sum(axis=1), return_inverse=True)
    return Description(
        _score,
        _propose,
        _update,
        {"taste": counts.shape[1], "concentration": None},
        counts,
        cells=[counts.data, np.minimum(counts.data, np.ceil(np.log1p(counts.data)))],
        personal=[which.astype(np.float64)],
        prior=np.concatenate([evidence.prior, [evidence.mean_concentration], totals]),
    )


@inner
def _score(kind: Kind, first: int, last: int, people: Integers, scores: Floats) -> float:
    options = kind.groups.shape[1] - 1
    table, by_total, totals = kind.work[0], kind.work[1], kind.prior[options + 1 :]
    for group in range(first, last):
        concentration = kind.groups[group, options]
        for option in range(options):
            table[option] = log(concentration * kind.groups[group, option])
        add_products(kind, people, kind.cells[_FRESH], table, lgamma(concentration), scores[group])
        for which in range(len(totals)):
            by_total[which] = lgamma(concentration + totals[which])
        for place in range(len(people)):
            scores[group, place] -= by_total[int(kind.personal[0, people[place]])]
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
def _propose(kind: Kind, rng: Random, group: int, members: Integers, mode: int) -> float:
    options = kind.groups.shape[1] - 1
    mean, totals = kind.prior[options], kind.prior[options + 1 :]
    counts, people = kind.work[0], kind.work[1]
    add_up(kind, members, kind.cells[_FRESH], counts)
    weight = dirichlet(rng, counts[:options], kind.prior, kind.groups[group, :options], mode)
    fresh = 0.0
    for option in range(options):
        fresh += counts[option]
    for which in range(len(totals)):
        people[which] = 0.0
    for person in members:
        people[int(kind.personal[0, person])] += 1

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
        old = log(kind.groups[group, options])
        kept = _log_density(old, fresh, mean, totals, people) - log_density_near(old, centre, width)
        if mode == KEEP or gain - kept < -rng.standard_exponential():
            return weight + kept
    kind.groups[group, options] = exp(level)
    return weight + gain


@inner
def _update(kind: Kind, rng: Random, group: int, members: Integers, mode: int) -> float:
    options = kind.groups.shape[1] - 1
    for person in members:
        for cell in cells_of(kind, person):
            pull = kind.groups[group, options] * kind.groups[group, kind.columns[cell]]
            fresh = min(kind.cells[_COUNT, cell], 1.0)
            for earlier in range(1, int(kind.cells[_COUNT, cell])):
                fresh += rng.random() * (pull + earlier) < pull
            kind.cells[_FRESH, cell] = fresh
    _propose(kind, rng, group, members, mode)
    if not len(members):
        kind.groups[group, options] = kind.prior[options] * rng.standard_exponential()
    return 0.0
