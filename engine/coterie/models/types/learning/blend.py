"""Weights for the terms of log evidence, fitted to labels that the terms have not seen."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from coterie.models.types.learning.examples import Examples
from coterie.numerics.arrays import Reals, normalised

WORTHWHILE = 3.0
"""A smaller gain, in nats, may well be chance."""

SORTS = ("silent", "alike", "patterned")
"""Sorts of network: ties say nothing; alike people link; ties follow a block model."""

_SORT_SHARES = np.array([0.15, 0.6, 0.25])

_STRENGTH_DEVIATION = 0.4

# The mean and standard deviation of each term's weight in each sort, before any label is seen.
# They are rounded from fits to real networks (alike) and to planted ones (patterned).
_NONE = (0.0, 0.02)
_EXPECTED = {
    "prior": ((1.0, 0.2), (1.0, 0.2), (1.0, 0.2)),
    "bias": ((0.0, 0.15), (0.0, 0.15), (0.0, 0.15)),
    "features": ((0.7, 0.3), (0.3, 0.2), (0.1, 0.3)),
    "imitation": ((0.0, 0.2), (0.1, 0.2), (0.0, 0.2)),
    "activity": ((0.3, 0.4), (0.3, 0.2), (0.0, 0.3)),
    "blocks": (_NONE, (0.0, 0.07), (0.8, 0.2)),
    "votes": (_NONE, (0.1, 0.12), (0.0, 0.1)),
    "share": (_NONE, (0.2, 0.15), (0.0, 0.1)),
    "table": (_NONE, (0.1, 0.1), (0.1, 0.25)),
    "known votes": (_NONE, (-0.12, 0.08), (0.0, 0.1)),
    "close share": (_NONE, (0.2, 0.25), (0.0, 0.1)),
    "spread": (_NONE, (0.2, 0.15), (0.0, 0.1)),
    "identity": (_NONE, (0.15, 0.15), (0.0, 0.15)),
    "circle": (_NONE, (0.4, 0.18), (0.0, 0.15)),
    "channel": (_NONE, (0.0, 0.25), (0.0, 0.2)),
}


@dataclass(frozen=True)
class Blend:
    """`sorts` is the probability of each sort of network.

    `gain` is how much likelier the hidden labels are than under the prior alone, in nats. It
    integrates over the weights, so fitting them does not flatter it. `held_out`, of shape
    (held examples, K), is the blended log evidence.
    """

    weights: dict[str, float]
    sorts: Reals
    gain: float
    held_out: Reals


def blend(terms: Mapping[str, Reals], examples: Examples) -> Blend:
    """The weight of each term, (held examples, K), averaged over the sorts of network."""
    stack = np.array(list(terms.values()), np.float64)
    expected = np.array([_EXPECTED[name.partition(":")[0]] for name in terms])
    sorts = len(SORTS) if "blocks" in terms else 1
    # Besides each weight on its own, all the evidence may be stronger or weaker than expected.
    together = _STRENGTH_DEVIATION * np.array([name != "prior" for name in terms])
    fits = [
        _fit(stack, examples, mean, np.column_stack([np.diag(deviation), together * mean]))
        for mean, deviation in expected.transpose(1, 2, 0)[:sorts]
    ]
    log_fits = np.array([log_fit for _, log_fit in fits])
    log_fits += np.log(_SORT_SHARES[:sorts] / _SORT_SHARES[:sorts].sum())
    chances = normalised(log_fits)
    weights = chances @ np.array([weights for weights, _ in fits])
    own, anyone = (
        logsumexp(terms["prior"] + logs, axis=1).sum()
        for logs in (examples.log_possible(), examples.log_sampling())
    )
    held_out = np.tensordot(weights, stack, 1)
    gain = float(logsumexp(log_fits) - (own - anyone))
    return Blend(dict(zip(terms, weights.tolist(), strict=True)), chances, gain, held_out)


def _fit(terms: Reals, examples: Examples, mean: Reals, spread: Reals) -> tuple[Reals, float]:
    """The likeliest weights, and Laplace's approximation of the log marginal likelihood.

    Before the labels, the weights are `mean + spread @ u`, with u standard normal.
    Types may be examples at different rates, so the likelihood is that of a case-control study.
    """
    base = np.tensordot(mean, terms, 1)
    anyone, own = base + examples.log_sampling(), base + examples.log_possible()
    # Types come before examples, so that sums over types run along memory.
    both = np.array([anyone.T, own.T])
    terms = np.tensordot(spread.T, terms.transpose(0, 2, 1), 1)
    flat = terms.reshape(len(terms), -1)

    def posteriors(u: Reals) -> tuple[Reals, Reals]:
        logits = both + (u @ flat).reshape(terms.shape[1:])
        top = logits.max(axis=1, keepdims=True)
        weights = np.exp(logits - top)
        total = weights.sum(axis=1, keepdims=True)
        return weights / total, (top + np.log(total)).sum(axis=(1, 2))

    def loss(u: Reals) -> tuple[float, Reals]:
        chances, logs = posteriors(u)
        return logs[0] - logs[1] + u @ u / 2, flat @ (chances[0] - chances[1]).ravel() + u

    def covariance(chances: Reals) -> Reals:
        means, scaled = np.einsum("tki,ki->ti", terms, chances), flat * np.sqrt(chances).ravel()
        covariances: Reals = scaled @ scaled.T - means @ means.T
        return covariances

    def curvature(u: Reals) -> Reals:
        chances, _ = posteriors(u)
        unsure = 0 if examples.background is None else covariance(chances[1])
        return covariance(chances[0]) - unsure + np.eye(len(u))

    options = {"gtol": 0.05, "maxiter": 30, "initial_trust_radius": 3.0}
    start = np.zeros(len(terms))
    found = minimize(loss, start, jac=True, hess=curvature, method="trust-exact", options=options)
    occam = np.log(np.maximum(np.linalg.eigvalsh(found.hess), 1)).sum() / 2
    return mean + spread @ found.x, float(-found.fun - occam)
