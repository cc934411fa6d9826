"""Categorical answers, tags and numbers. Their priors are conjugate, so proposals are exact."""

from math import lgamma, log, sqrt

import numpy as np
from scipy.sparse import csr_array

from coterie.models.groups.evidence import Answers, Floats, Numbers, Tags
from coterie.models.groups.sampling.kinds.kind import (
    CENTRE,
    DRAW,
    KEEP,
    Description,
    Integers,
    Kind,
    Random,
    add_products,
    add_up,
    cells_of,
)
from coterie.numerics.native import inner

_SHAPE, _SCALE, _STRENGTH = Numbers.SHAPE, Numbers.SCALE, Numbers.STRENGTH


@inner
def dirichlet(rng: Random, counts: Floats, prior: Floats, chances: Floats, mode: int) -> float:
    """Set `chances` as `mode` says. For DRAW and KEEP, return the log marginal likelihood."""
    seen, mass, total, weight = 0.0, 0.0, 0.0, 0.0
    for level in range(len(counts)):
        shape = prior[level] + counts[level]
        seen += counts[level]
        mass += prior[level]
        if mode != KEEP:
            chances[level] = shape if mode == CENTRE else max(rng.standard_gamma(shape), 1e-30)
            total += chances[level]
        if mode in (DRAW, KEEP) and counts[level]:
            weight += lgamma(shape) - lgamma(prior[level])
    if mode != KEEP:
        for level in range(len(counts)):
            chances[level] /= total
    return weight + lgamma(mass) - lgamma(mass + seen) if mode in (DRAW, KEEP) else 0.0


def answers(evidence: Answers) -> Description:
    """The prior holds a 1 for each level, and then where each feature ends."""
    given = evidence.given
    prior = np.concatenate([np.ones(given.shape[1]), evidence.first[1:]])
    kernels = _score_answers, _propose_answers, _propose_answers
    return Description(*kernels, {"answers": given.shape[1]}, given, [given.data], prior=prior)


@inner
def _score_answers(kind: Kind, first: int, last: int, people: Integers, scores: Floats) -> float:
    table = kind.work[0]
    for group in range(first, last):
        for level in range(kind.groups.shape[1]):
            table[level] = log(kind.groups[group, level])
        add_products(kind, people, kind.cells[0], table, 0.0, scores[group])
    return 0.0


@inner
def _propose_answers(kind: Kind, rng: Random, group: int, members: Integers, mode: int) -> float:
    counts, chances = kind.work[0], kind.groups[group]
    add_up(kind, members, kind.cells[0], counts)
    weight, first = 0.0, 0
    for feature in range(len(chances), len(kind.prior)):
        end = int(kind.prior[feature])
        weight += dirichlet(rng, counts[first:end], kind.prior, chances[first:end], mode)
        first = end
    return weight


def tags(evidence: Tags) -> Description:
    held = evidence.held
    kernels = _score_tags, _propose_tags, _propose_tags
    return Description(*kernels, {"tags": held.shape[1]}, held, [held.data], prior=np.ones(2))


@inner
def _score_tags(kind: Kind, first: int, last: int, people: Integers, scores: Floats) -> float:
    log_odds = kind.work[0]
    for group in range(first, last):
        lacking_all = 0.0
        for tag in range(kind.groups.shape[1]):
            lacking = log(max(1 - kind.groups[group, tag], 1e-30))
            log_odds[tag] = log(kind.groups[group, tag]) - lacking
            lacking_all += lacking
        add_products(kind, people, kind.cells[0], log_odds, lacking_all, scores[group])
    return 0.0


@inner
def _propose_tags(kind: Kind, rng: Random, group: int, members: Integers, mode: int) -> float:
    held, counts, chances = kind.work[0], kind.work[1, :2], kind.work[2, :2]
    add_up(kind, members, kind.cells[0], held)
    weight = 0.0
    for tag in range(kind.groups.shape[1]):
        counts[0], counts[1] = held[tag], len(members) - held[tag]
        weight += dirichlet(rng, counts, kind.prior, chances, mode)
        if mode != KEEP:
            kind.groups[group, tag] = chances[0]
    return weight


def numbers(evidence: Numbers) -> Description:
    """The planes are 1, x and x²."""
    known = ~np.isnan(evidence.values)
    values, columns = evidence.values[known], known.shape[1]
    kernels = _score_numbers, _propose_numbers, _propose_numbers
    planes = [values**power for power in range(3)]
    return Description(
        *kernels, {"centre": columns, "deviation": columns}, csr_array(known), planes
    )


@inner
def _score_numbers(kind: Kind, first: int, last: int, people: Integers, scores: Floats) -> float:
    columns = kind.groups.shape[1] // 2
    log_deviation, precision = kind.work[0], kind.work[1]
    for group in range(first, last):
        for column in range(columns):
            deviation = kind.groups[group, columns + column]
            log_deviation[column], precision[column] = log(deviation), 1 / (deviation * deviation)
        for place in range(len(people)):
            for cell in cells_of(kind, people[place]):
                column = kind.columns[cell]
                gap = kind.cells[1, cell] - kind.groups[group, column]
                scores[group, place] -= log_deviation[column] + precision[column] * gap * gap / 2
    return 0.0


@inner
def _propose_numbers(kind: Kind, rng: Random, group: int, members: Integers, mode: int) -> float:
    for power in range(3):
        add_up(kind, members, kind.cells[power], kind.work[power])
    columns, weight = kind.groups.shape[1] // 2, 0.0
    for column in range(columns):
        count, total, squares = kind.work[0, column], kind.work[1, column], kind.work[2, column]
        strength, shape = _STRENGTH + count, _SHAPE + count / 2
        centre = total / strength
        scale = _SCALE + max(squares - centre * total, 0.0) / 2
        weight += lgamma(shape) - shape * log(scale) + log(_STRENGTH / strength) / 2
        weight -= lgamma(_SHAPE) - _SHAPE * log(_SCALE)
        if mode != KEEP:
            deviation = sqrt(scale / (shape if mode == CENTRE else rng.standard_gamma(shape)))
            if mode != CENTRE:
                centre += rng.standard_normal() * deviation / sqrt(strength)
            kind.groups[group, column], kind.groups[group, columns + column] = centre, deviation
    return weight
