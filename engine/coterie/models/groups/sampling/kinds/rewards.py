"""Rewards among shares: their log-odds are the group's for the option plus the person's offset."""

from math import exp, log, pi, sqrt

import numpy as np

from coterie.models.groups.evidence import Floats, Rewards
from coterie.models.groups.sampling.kinds.kind import (
    CENTRE,
    DRAW,
    KEEP,
    Description,
    Integers,
    Kind,
    Random,
    cells_of,
    draw_near,
    log_density_near,
)
from coterie.numerics.native import inlined, inner

_HITS, _TRIALS = range(2)
_OFFSET_SUM, _OFFSET = range(2)
_CENTRE, _SLOPE, _CURVE, _BEFORE, _GAIN, _KEPT = range(6)
_GROUP_PRECISION, _OFFSET_PRECISION = Rewards.GROUP_DEVIATION**-2, Rewards.OFFSET_DEVIATION**-2


def rewards(evidence: Rewards) -> Description:
    trials = evidence.hits + evidence.losses
    people, options = trials.shape
    person = np.repeat(np.arange(people), np.diff(trials.indptr))
    return Description(
        _score,
        _propose,
        _update,
        {"reward": options},
        trials,
        cells=[evidence.hits[person, trials.indices], trials.data],
        personal=[np.zeros(people)] * 2,
        prior=evidence.base,
        work_rows=6,
        tallies=_tallies,
    )


def _tallies(cells: Floats, personal: Floats) -> Floats:
    return np.asarray(personal[_OFFSET_SUM])


@inlined
def _of_cell(kind: Kind, cell: int, log_odds: float) -> float:
    return float(
        kind.cells[_HITS, cell] * log_odds - kind.cells[_TRIALS, cell] * log(1 + exp(log_odds))
    )


@inner
def _of_person(kind: Kind, person: int, group: int, offset: float) -> float:
    total = 0.0
    for cell in cells_of(kind, person):
        total += _of_cell(kind, cell, kind.groups[group, kind.columns[cell]] + offset)
    return total


@inner
def _score(kind: Kind, first: int, last: int, people: Integers, scores: Floats) -> float:
    for group in range(first, last):
        for place in range(len(people)):
            person = people[place]
            scores[group, place] += _of_person(kind, person, group, kind.personal[_OFFSET, person])
    return 0.0


@inner
def _approximate(kind: Kind, members: Integers) -> None:
    """Newton's method from the prior's mean, for each option's mode and curvature."""
    centre, slope, curve = kind.work[_CENTRE], kind.work[_SLOPE], kind.work[_CURVE]
    for option in range(len(kind.prior)):
        centre[option] = kind.prior[option]
    for _ in range(12):
        for option in range(len(kind.prior)):
            slope[option] = _GROUP_PRECISION * (kind.prior[option] - centre[option])
            curve[option] = _GROUP_PRECISION
        for person in members:
            for cell in cells_of(kind, person):
                option, trials = kind.columns[cell], kind.cells[_TRIALS, cell]
                chance = 1 / (1 + exp(-centre[option] - kind.personal[_OFFSET, person]))
                slope[option] += kind.cells[_HITS, cell] - trials * chance
                curve[option] += trials * chance * (1 - chance)
        gain = 0.0
        for option in range(len(kind.prior)):
            move = slope[option] / curve[option]
            centre[option] += min(max(move, -1.5), 1.5)
            gain = max(gain, move * slope[option])
        if gain < 4:
            return


@inner
def _weigh(kind: Kind, members: Integers, values: Floats, weights: Floats) -> float:
    """Set log(prior × likelihood / proposal) for each option, and return their sum."""
    for option in range(len(kind.prior)):
        gap, width = values[option] - kind.prior[option], 1 / sqrt(kind.work[_CURVE, option])
        weights[option] = (log(_GROUP_PRECISION / (2 * pi)) - _GROUP_PRECISION * gap * gap) / 2
        weights[option] -= log_density_near(values[option], kind.work[_CENTRE, option], width)
    for person in members:
        for cell in cells_of(kind, person):
            option = kind.columns[cell]
            weights[option] += _of_cell(kind, cell, values[option] + kind.personal[_OFFSET, person])
    total = 0.0
    for option in range(len(kind.prior)):
        total += weights[option]
    return total


@inner
def _propose(kind: Kind, rng: Random, group: int, members: Integers, mode: int) -> float:
    _approximate(kind, members)
    values = kind.groups[group]
    if mode != KEEP:
        for option in range(len(values)):
            centre, width = kind.work[_CENTRE, option], 1 / sqrt(kind.work[_CURVE, option])
            values[option] = centre if mode == CENTRE else draw_near(rng, centre, width)
    return 0.0 if mode == CENTRE else _weigh(kind, members, values, kind.work[_GAIN])


@inner
def _update(kind: Kind, rng: Random, group: int, members: Integers, mode: int) -> float:
    values, before = kind.groups[group], kind.work[_BEFORE]
    if not len(members):
        for option in range(len(values)):
            values[option] = kind.prior[option] + rng.standard_normal() / sqrt(_GROUP_PRECISION)
        return 0.0
    for person in members:
        precision = _OFFSET_PRECISION
        for cell in cells_of(kind, person):
            precision += kind.cells[_TRIALS, cell] / 5
        old = kind.personal[_OFFSET, person]
        new = old + 2.4 * rng.standard_normal() / sqrt(precision)
        gain = _of_person(kind, person, group, new) - _of_person(kind, person, group, old)
        if gain + _OFFSET_PRECISION * (old * old - new * new) / 2 > -rng.standard_exponential():
            kind.personal[_OFFSET, person] = new
        kind.personal[_OFFSET_SUM, person] += kind.personal[_OFFSET, person]

    # Options are independent, so each takes or leaves its own part of a proposal.
    for option in range(len(values)):
        before[option] = values[option]
    _propose(kind, rng, group, members, DRAW)
    _weigh(kind, members, before, kind.work[_KEPT])
    for option in range(len(values)):
        if kind.work[_GAIN, option] - kind.work[_KEPT, option] < -rng.standard_exponential():
            values[option] = before[option]
    return 0.0
