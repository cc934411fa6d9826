"""Multinomial logistic regression with a ridge penalty, fitted for every view at once.

Inside, arrays are (types, views, rows or columns), so that sums over types run along memory.
"""

import numpy as np

from coterie.models.types.learning.examples import Examples
from coterie.models.types.learning.network import Sparse
from coterie.numerics.arrays import Reals

_PENALTIES = (3.0, 0.7, 0.16, 0.04, 0.01, 0.0025)
_DOUBT = 0.2
_STEPS = 12
_IMITATING_PENALTY = 1.0
_IMITATING_STEPS = 5
_LONGEST_STEP = 4.0


def regress(rows: Sparse, examples: Examples) -> Reals:
    """(views, columns, K): what each column adds to the log odds of each type.

    `rows` has a row for each example, of about unit length. The penalty is lowered for as
    long as that helps the hidden examples.
    """
    used = np.flatnonzero(np.bincount(rows.indices, minlength=rows.shape[1]))
    matrix = rows[:, used].astype(np.float32)
    truth = (np.arange(examples.count)[:, None] == examples.types).astype(np.float32)[:, None]
    shown = np.array([~examples.hidden(view) for view in examples.views], np.float32)
    weights: Reals = np.zeros((examples.count, len(shown), len(used)), np.float32)
    path, losses = [], []
    for penalty in _PENALTIES:
        weights, logits = _descend(matrix, truth * shown, penalty, weights, _STEPS)
        loss = -(np.log((chances(logits) * truth).sum(axis=0)) * (1 - shown)).sum()
        path.append(weights)
        losses.append(loss)
        if loss > min(losses):
            break
    # A sum of m losses is uncertain by about √m, so penalties that are nearly as good share in it.
    shares = chances(-np.array(losses) / (_DOUBT * np.sqrt(len(examples.held))))
    best = sum(share * own for share, own in zip(shares, path, strict=True))
    full = np.zeros((len(shown), rows.shape[1], examples.count), np.float32)
    full[:, used] = np.transpose(best, (1, 2, 0))
    return full


def imitate(rows: Sparse, beliefs: Reals, start: Reals) -> Reals:
    """Weights like `start`, a few steps nearer to predicting `beliefs`, (views, rows, K).

    The ties tell the types of many more people than the labels do, and features learn from them.
    """
    targets, weights = (np.ascontiguousarray(a.transpose(2, 0, 1)) for a in (beliefs, start))
    weights, _ = _descend(rows, targets, _IMITATING_PENALTY, weights, _IMITATING_STEPS)
    return np.ascontiguousarray(weights.transpose(1, 2, 0))


def chances(logs: Reals) -> Reals:
    """Probabilities along the first axis. None is 0, so that logs and ratios stay finite."""
    weights: Reals = np.exp(np.maximum(logs - logs.max(axis=0), -40))
    weights /= weights.sum(axis=0)
    return weights


def _times(matrix: Sparse, stack: Reals) -> Reals:
    types, views, size = stack.shape
    product = matrix @ stack.reshape(types * views, size).T
    return np.ascontiguousarray(product.T).reshape(types, views, matrix.shape[0])


def _dot(first: Reals, second: Reals) -> Reals:
    products: Reals = np.einsum("kvi,kvi->v", first, second)[:, None]
    return products


def _descend(
    matrix: Sparse, targets: Reals, penalty: float, weights: Reals, steps: int
) -> tuple[Reals, Reals]:
    """Polak-Ribière conjugate gradients, with a Newton step along each direction."""
    counted = targets.sum(axis=0)
    logits = np.log(targets.sum(axis=2, keepdims=True) + 0.5) + _times(matrix, weights)
    direction, before = np.zeros_like(weights), np.ones_like(weights)
    for _ in range(steps):
        expected = chances(logits) * counted
        slope = _times(matrix.T, expected - targets) + penalty * weights
        # The objective is then within 0.025 of its least, as the penalty bounds its curvature.
        if _dot(slope, slope).max() < 0.05 * penalty:
            break
        memory = np.maximum(_dot(slope, slope - before) / (_dot(before, before) + 1e-20), 0)
        direction, before = memory * direction - slope, slope
        change = _times(matrix, direction)
        spread = change - (expected * change).sum(axis=0)
        curve = _dot(expected * change, spread) + penalty * _dot(direction, direction)
        longest = _LONGEST_STEP / (np.abs(change).max(axis=(0, 2))[:, None] + 1e-20)
        step = np.clip(-_dot(slope, direction) / (curve + 1e-20), -longest, longest)
        weights, logits = weights + step * direction, logits + step * change
    return weights, logits
