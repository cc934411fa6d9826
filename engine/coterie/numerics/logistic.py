"""Ridge logistic regression on dense rows of numbers. NaN is a missing value."""

from dataclasses import dataclass, replace

import numpy as np

from coterie.numerics.arrays import Floats, Mask

_STEPS, _SETTLED = 15, 0.1


def logistic(logits: Floats) -> Floats:
    """The probability of these log-odds. SciPy has one too, but is slow to import."""
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


@dataclass(frozen=True)
class Linear:
    """Each column is held within the range that training saw. A missing value adds nothing."""

    low: Floats
    high: Floats
    mean: Floats
    weights: Floats

    def centred(self, values: Floats) -> Floats:
        centred = np.clip(values, self.low, self.high) - self.mean
        centred[np.isnan(centred)] = 0
        return centred

    def logits(self, values: Floats) -> Floats:
        return np.asarray(np.einsum("pc,c->p", self.centred(values), self.weights, dtype=float))


def regress(
    values: Floats,
    happened: Mask,
    penalty: float,
    counts: Floats | float = 1.0,
    least_spread: float = 1e-3,
) -> tuple[Linear, float]:
    """The coefficients and the intercept, by Newton's method. Each row `counts` so many times.

    The `penalty` is on columns that are divided by their deviation plus the `least_spread`.
    """
    low, high = (np.nan_to_num(pick.reduce(values)) for pick in (np.fmin, np.fmax))
    mean = np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)
    linear = Linear(low, high, mean.astype(np.float32), np.zeros(len(mean), np.float32))
    rows = linear.centred(values)
    spread = rows.std(axis=0) + least_spread
    rows = np.column_stack([rows / spread, np.ones(len(rows), np.float32)])
    penalties, weights = np.append(np.full(len(spread), penalty), 1e-2), np.zeros(rows.shape[1])
    weights[-1] = np.log((happened.sum() + 1) / ((~happened).sum() + 1))
    each = np.asarray(counts, np.float32)

    def loss(weights: Floats) -> float:
        logits = rows @ weights.astype(np.float32)
        losses = each * np.logaddexp(0, np.where(happened, -logits, logits))
        return float(losses.sum(dtype=np.float64) + penalties @ weights**2 / 2)

    before = loss(weights)
    for _ in range(_STEPS):
        chance = logistic(rows @ weights.astype(np.float32))
        gradient = (each * (chance - happened)) @ rows + penalties * weights
        scaled = rows * np.sqrt(each * chance * (1 - chance))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalties), gradient)
        if gradient @ step < _SETTLED:
            break
        while (after := loss(weights - step)) > before:
            step /= 2
        weights, before = weights - step, after
    return replace(linear, weights=(weights[:-1] / spread).astype(np.float32)), float(weights[-1])
