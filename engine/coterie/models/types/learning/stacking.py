"""Stacking: a weight for each column of logits, fitted to labels that the terms have not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coterie.models.types.learning.folds import Folds
from coterie.models.types.learning.weight_priors import FAINT_SHARE, REGIMES, Role, WeightPriors
from coterie.numerics.arrays import Floats, softmax_and_logsumexp

MIN_GAIN = 3.0
"""In nats. A Bayes factor of e³, about 20, is the customary threshold of strong evidence."""

_HOMOPHILY = REGIMES.index("homophily")


class Column(NamedTuple):
    """Logits, (people, K), that get one weight. The weight's prior is that of the `role`."""

    name: str
    role: Role
    logits: Floats


class WeightPosterior(NamedTuple):
    """Laplace's approximation, under the prior of one regime."""

    mean: Floats
    covariance: Floats
    log_marginal: float


@dataclass(frozen=True)
class Stacking:
    """`weights` are averaged over the regimes, and over the chance that all evidence is faint.

    `regimes` and `posteriors` suppose that it is not. The first has each regime's probability.

    `baseline_loss` is the hidden labels' total log-loss under the prior alone, and `gain` is how
    much of it the stack saves. That integrates over the weights, so fitting them does not flatter
    it. `held_out`, of shape (held-out examples, K), is the weighted sum of the `columns`.
    """

    columns: Sequence[Column]
    weights: dict[str, float]
    regimes: dict[str, float]
    posteriors: Sequence[WeightPosterior]
    baseline_loss: float
    gain: float
    held_out: Floats


def out_of_fold(by_fold: Sequence[Sequence[Column]]) -> list[Column]:
    """Join each fold's columns for the people whom it hides."""
    return [
        parts[0]._replace(logits=np.vstack([part.logits for part in parts]))
        for parts in zip(*by_fold, strict=True)
    ]


def fit_weights(
    columns: Sequence[Column], folds: Folds, priors: WeightPriors, *, ties: bool
) -> Stacking:
    """The first column is the log prior. Without `ties`, only the first regime is possible."""
    logits = np.array([column.logits for column in columns], np.float64)
    roles, count = [column.role for column in columns], len(REGIMES) if ties else 1
    posteriors = [_posterior(logits, folds, *priors.moments(roles, at)) for at in range(count)]
    shares = np.array(priors.shares[:count])
    regimes, log_marginal = softmax_and_logsumexp(
        np.log(shares / shares.sum()) + [posterior.log_marginal for posterior in posteriors]
    )
    faint = _posterior(logits, folds, *priors.faint_moments(roles, min(_HOMOPHILY, count - 1)))
    clear = regimes @ np.array([posterior.mean for posterior in posteriors])
    strengths, log_marginal = softmax_and_logsumexp(
        np.log([1 - FAINT_SHARE, FAINT_SHARE]) + np.array([log_marginal, faint.log_marginal])
    )
    weights = strengths @ np.array([clear, faint.mean])
    own, anyone = (
        softmax_and_logsumexp(logits[0] + logs)[1].sum()
        for logs in (folds.log_possible(), folds.log_sampling())
    )
    return Stacking(
        columns,
        {column.name: weight for column, weight in zip(columns, weights.tolist(), strict=True)},
        dict(zip(REGIMES, regimes.tolist(), strict=False)),
        posteriors,
        float(anyone - own - folds.log_sampling()[folds.types[folds.held_out]].sum()),
        float(log_marginal + anyone - own),
        np.tensordot(weights, logits, 1),
    )


def _posterior(logits: Floats, folds: Folds, mean: Floats, sd: Floats) -> WeightPosterior:
    """Before the labels, the weights are `mean + sd * u`, with u standard normal.

    Types may be examples at different rates, so the likelihood is that of a case-control study.
    """
    from scipy.optimize import minimize  # slow to import, and only fitting needs it

    base = np.tensordot(mean, logits, 1)
    anyone, own = base + folds.log_sampling(), base + folds.log_possible()
    # Types come before examples, so that sums over types run along memory.
    both = np.array([anyone.T, own.T])
    slopes = np.ascontiguousarray(sd[:, None, None] * logits.transpose(0, 2, 1))
    flat = slopes.reshape(len(slopes), -1)

    def predicted(u: Floats) -> tuple[Floats, Floats]:
        return softmax_and_logsumexp(both + (u @ flat).reshape(slopes.shape[1:]), axis=1)

    def loss(u: Floats) -> tuple[float, Floats]:
        (of_anyone, of_own), log_totals = predicted(u)
        value = log_totals[0].sum() - log_totals[1].sum() + u @ u / 2
        return value, flat @ (of_anyone - of_own).ravel() + u

    def covariance(probabilities: Floats) -> Floats:
        means = np.einsum("tki,ki->ti", slopes, probabilities)
        scaled = flat * np.sqrt(probabilities).ravel()
        covariances: Floats = scaled @ scaled.T - means @ means.T
        return covariances

    def hessian(u: Floats) -> Floats:
        (of_anyone, of_own), _ = predicted(u)
        missing = 0 if folds.background is None else covariance(of_own)
        return covariance(of_anyone) - missing + np.eye(len(u))

    # u is in prior standard deviations, so this stops within a twentieth of one from the mode.
    options = {"gtol": 0.05, "maxiter": 30, "initial_trust_radius": 3.0}
    start = np.zeros(len(slopes))
    found = minimize(loss, start, jac=True, hess=hessian, method="trust-exact", options=options)
    precisions, axes = np.linalg.eigh(found.hess)
    # With a background the loss is not convex, but labels cannot widen the prior.
    precisions = np.maximum(precisions, 1)
    root = sd[:, None] * axes / np.sqrt(precisions)
    log_marginal = -found.fun - np.log(precisions).sum() / 2
    return WeightPosterior(mean + sd * found.x, root @ root.T, float(log_marginal))
