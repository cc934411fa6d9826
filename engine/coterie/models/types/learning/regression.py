"""Multinomial logistic regression with a ridge penalty, fitted for every fold at once.

Inside, arrays are (types, folds, rows or columns), so that sums over types run along memory.
"""

import numpy as np

from coterie.encoding.ties import Sparse
from coterie.models.types.learning.folds import Folds
from coterie.numerics.arrays import Floats, softmax

LOG_FLOOR = -40.0
"""No probability is less than e to this power, so that logs and ratios stay finite in float32."""

# A geometric path, from hardly any effect to hardly any shrinkage on rows of unit length.
_PENALTIES = (50.0, 12.0, 3.0, 0.7, 0.16, 0.04, 0.01, 0.0025)
# Set by hand: penalties whose held-out losses differ by less than this × √examples are averaged.
_LOSS_TOLERANCE = 0.2
# A standard normal prior on the coefficients.
_SELF_TRAINING_PENALTY = 1.0
# Budgets of work. Each fit starts from the one before, so few steps are needed.
_STEPS = 12
_SELF_TRAINING_STEPS = 5
# A trust region, in log odds, beyond which a Newton step overshoots.
_LONGEST_STEP = 4.0


def regress(rows: Sparse, folds: Folds) -> Floats:
    """(folds, columns, K): what each column adds to the log odds of each type.

    `rows` has a row for each example, of about unit length. The penalty is lowered for as
    long as that helps the hidden examples.
    """
    used = np.flatnonzero(np.bincount(rows.indices, minlength=rows.shape[1]))
    matrix = rows[:, used].astype(np.float32)
    truth = (np.arange(folds.n_types)[:, None] == folds.types).astype(np.float32)[:, None]
    shown = np.array([~folds.hidden(fold) for fold in folds.numbers], np.float32)
    coef: Floats = np.zeros((folds.n_types, len(shown), len(used)), np.float32)
    path, losses = [], []
    for penalty in _PENALTIES:
        coef, logits = _descend(matrix, truth * shown, penalty, coef, _STEPS)
        of_truth = (softmax(logits, axis=0, floor=LOG_FLOOR) * truth).sum(axis=0)
        path.append(coef)
        losses.append(-(np.log(of_truth) * (1 - shown)).sum())
        if losses[-1] > min(losses):
            break
    # A sum of m losses is uncertain by about √m, so penalties that are nearly as good share in it.
    shares = softmax(-np.array(losses) / (_LOSS_TOLERANCE * np.sqrt(len(folds.held_out))))
    best = sum(share * own for share, own in zip(shares, path, strict=True))
    full = np.zeros((len(shown), rows.shape[1], folds.n_types), np.float32)
    full[:, used] = np.transpose(best, (1, 2, 0))
    return full


def regress_on_beliefs(rows: Sparse, beliefs: Floats, start: Floats) -> Floats:
    """Coefficients like `start`, a few steps nearer to predicting `beliefs`, (folds, rows, K)."""
    targets, coef = (np.ascontiguousarray(a.transpose(2, 0, 1)) for a in (beliefs, start))
    coef, _ = _descend(rows, targets, _SELF_TRAINING_PENALTY, coef, _SELF_TRAINING_STEPS)
    return np.ascontiguousarray(coef.transpose(1, 2, 0))


def _times(matrix: Sparse, stack: Floats) -> Floats:
    types, folds, size = stack.shape
    product = matrix @ stack.reshape(types * folds, size).T
    return np.ascontiguousarray(product.T).reshape(types, folds, matrix.shape[0])


def _dot(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("kfi,kfi->f", first, second)[:, None]
    return products


def _descend(
    matrix: Sparse, targets: Floats, penalty: float, coef: Floats, steps: int
) -> tuple[Floats, Floats]:
    """Polak-Ribière conjugate gradients, with a Newton step along each direction."""
    counted = targets.sum(axis=0)
    logits = np.log(targets.sum(axis=2, keepdims=True) + 0.5) + _times(matrix, coef)
    direction, before = np.zeros_like(coef), np.ones_like(coef)
    for _ in range(steps):
        expected = softmax(logits, axis=0, floor=LOG_FLOOR) * counted
        gradient = _times(matrix.T, expected - targets) + penalty * coef
        # The objective is then within 0.025 of its least, as the penalty bounds its curvature.
        if _dot(gradient, gradient).max() < 0.05 * penalty:
            break
        memory = np.maximum(_dot(gradient, gradient - before) / (_dot(before, before) + 1e-20), 0)
        direction, before = memory * direction - gradient, gradient
        change = _times(matrix, direction)
        spread = change - (expected * change).sum(axis=0)
        curvature = _dot(expected * change, spread) + penalty * _dot(direction, direction)
        longest = _LONGEST_STEP / (np.abs(change).max(axis=(0, 2))[:, None] + 1e-20)
        step = np.clip(-_dot(gradient, direction) / (curvature + 1e-20), -longest, longest)
        coef, logits = coef + step * direction, logits + step * change
    return coef, logits
