"""People's own utilities, integrated out given their group's taste and spread.

A choice's probability u / U, with U the sum of utilities, ties the options together. But
U⁻ⁿ = ∫ tⁿ⁻¹ exp(−t U) dt / Γ(n), so given a person's *exposure* t, each option stands alone:
it contributes u^(chosen + hits) (1 − u)^losses exp(−t u). The sampler draws t; here it is
integrated by quadrature, as is each utility.
"""

from collections.abc import Iterator
from math import lgamma
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import NDArray

from coterie.numerics.arrays import Floats, softmax, softmax_and_logsumexp

Real = TypeVar("Real", float, Floats)

LOWEST, HIGHEST = 0.001, 0.999
"""Part of the model's definition: a utility outside (0, 1) counts as one of these."""

Counts = tuple[Floats, Floats, Floats]
"""Choices, rewarded trials and unrewarded ones, each of shape (people, options)."""

# Chosen by hand; the tests bound the error of the finest and of the coarsest.
# (most cells, nodes for the exposure, nodes for a utility): large jobs take coarser rules.
_RULES = ((3e4, 11, 24), (3e5, 5, 9), (np.inf, 3, 5))
_VALUES_AT_ONCE = 100_000
# A draw and group that is this much less probable than a person's likeliest is skipped.
_NEGLIGIBLE = 1e-4


def likely_utility(
    taste: Real, spread: Real, exposure: Real, chosen: Real, hits: Real, losses: Real
) -> tuple[Real, Real]:
    """The centre and width of a normal curve close to the posterior of an unclipped utility.

    Trials count as a normal observation. That is shallow if nearly all went one way, since
    clipping then leaves a plateau. With the choices' Poisson form, the mode solves a quadratic.
    """
    trials = hits + losses
    information = 4.5 * np.minimum(trials, 10.0 * np.minimum(hits, losses) + 10.0)
    prior = spread * spread
    scale = prior / ((1.0 + information * prior) * (trials + 1e-9))
    variance = scale * (trials + 1e-9)
    pulled = taste + scale * information * (hits - trials * taste) - variance * exposure
    centre = np.maximum(0.5 * (pulled + np.sqrt(pulled * pulled + 4.0 * chosen * variance)), 1e-12)
    return centre, centre * np.sqrt(variance / (centre * centre + chosen * variance))


class _Integrals(NamedTuple):
    """For each case: its log-likelihood, and by option the means of u, u² and u / U."""

    log_likelihood: Floats
    mean: Floats
    square: Floats
    choice: Floats


def log_likelihood(counts: Counts, draws: dict[str, Floats]) -> Floats:
    """Of each person's rows in each group of each draw, shape (draws, groups, people)."""
    answer = np.empty((*draws["spread"].shape, len(counts[0])))
    for cases, integrals in _in_batches(counts, draws, np.ones(answer.shape, bool)):
        answer[cases] = integrals.log_likelihood
    return answer


def utilities(counts: Counts, draws: dict[str, Floats], resp: Floats) -> dict[str, Floats]:
    """`resp`, shape (draws, groups, people), sums to 1 for each person."""
    wanted = resp >= _NEGLIGIBLE * resp.max(axis=(0, 1))
    weights = resp / (resp * wanted).sum(axis=(0, 1))
    sums = np.zeros((3, *counts[0].shape))
    for cases, integrals in _in_batches(counts, draws, wanted):
        for total, values in zip(sums, integrals[1:], strict=True):
            np.add.at(total, cases[2], weights[cases][:, None] * values)
    return from_moments(sums)


def from_moments(moments: Floats) -> dict[str, Floats]:
    """From the means of u, u² and u / U."""
    mean, square, choice = moments
    return {"mean": mean, "sd": np.sqrt(np.maximum(square - mean**2, 0)), "choice": choice}


def _in_batches(
    counts: Counts, draws: dict[str, Floats], wanted: NDArray[np.bool_]
) -> Iterator[tuple[tuple[NDArray[np.intp], ...], _Integrals]]:
    """A case is a draw, a group and a person."""
    cases, options = np.argwhere(wanted), counts[0].shape[1]
    outer, inner = next(rule[1:] for rule in _RULES if len(cases) * options <= rule[0])
    rules = _normal_rule(outer), _normal_rule(inner)
    step = max(1, _VALUES_AT_ONCE // (options * outer * inner))
    for first in range(0, len(cases), step):
        draw, group, person = cases[first : first + step].T
        taste = draws["taste"][draw, group].astype(np.float64)
        spread = np.maximum(draws["spread"][draw, group, None].astype(np.float64), 1e-6)
        chosen, hits, losses = (count[person] for count in counts)
        yield (draw, group, person), _integrate(taste, spread, chosen, hits, losses, *rules)


def _normal_rule(nodes: int) -> Floats:
    """Nodes, and log weights for integrating a function that is nearly a standard normal curve."""
    at, weights = hermegauss(nodes)
    return np.stack([at, np.log(weights) + at**2 / 2])


def _integrate(
    taste: Floats,
    spread: Floats,
    chosen: Floats,
    hits: Floats,
    losses: Floats,
    outer: Floats,
    inner: Floats,
) -> _Integrals:
    """Axes are (utility node, exposure node, case, option); arguments have the last two."""
    made = chosen.sum(axis=1, keepdims=True)
    total = taste.sum(axis=1, keepdims=True) + spread
    for _ in range(4):
        centre, _ = likely_utility(taste, spread, made / total, chosen, hits, losses)
        total = np.clip(centre, 0.3 * spread + LOWEST, 1).sum(axis=1, keepdims=True)
    shape = np.maximum(made, 1)
    stretch = np.sqrt(1 / shape + taste.shape[1] * (spread / total) ** 2)
    log_exposure = np.log(shape / total) + stretch * outer[0, :, None, None]
    log_step = outer[1, :, None, None] + np.log(stretch) + made * log_exposure
    # One more node, at no exposure, serves those who made no choice.
    exposure = np.concatenate([np.zeros((1, *made.shape)), np.exp(log_exposure)])

    centre, width = likely_utility(taste, spread, exposure, chosen, hits, losses)
    unclipped = centre + width * inner[0, :, None, None, None]
    value = np.where(unclipped >= 1, HIGHEST, unclipped)
    value[unclipped <= 0] = LOWEST
    terms = (chosen + hits) * np.log(value) + losses * np.log1p(-value) - exposure * value
    terms += inner[1, :, None, None, None] - ((unclipped - taste) / spread) ** 2 / 2
    within, of_cell = softmax_and_logsumexp(terms, axis=0)
    of_cell += np.log(width / (spread * np.sqrt(2 * np.pi)))
    mean, square = (within * value).sum(axis=0), (within * value**2).sum(axis=0)

    of_node = of_cell.sum(axis=-1, keepdims=True)
    of_node[1:] += log_step
    choice = (softmax(of_node[1:] + log_exposure, axis=0) * mean[1:]).sum(axis=0)
    of_node[0][made > 0] = of_node[1:][:, made == 0] = -np.inf
    between, of_case = softmax_and_logsumexp(of_node, axis=0)
    return _Integrals(
        of_case[:, 0] - [lgamma(count) for count in shape[:, 0]],
        (between * mean).sum(axis=0),
        (between * square).sum(axis=0),
        choice / choice.sum(axis=1, keepdims=True),
    )
