"""The likelihood of each unit's moves, on a grid of trait values that is the unit's own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coterie.models.cooperation.motives import Moves
from coterie.numerics.arrays import Floats

_BLOCK = 8192
# The search for a window was set by hand, and a test holds it to dense integration. It drops
# traits whose likelihood is under a millionth of the best, and zooms again if that is most of them.
_SEARCH = np.linspace(0, 1, 13)
_NEGLIGIBLE = 14.0
_ZOOM_AGAIN = 0.6
_MOST_ZOOMS = 8


@dataclass(frozen=True)
class LogLikelihood:
    """Log-likelihoods, shape (units, nodes), with derivatives by the weights on leading axes."""

    value: Floats
    gradient: Floats
    hessian: Floats


def windows(moves: Moves, weights: Floats) -> tuple[Floats, Floats]:
    """The start and width of the range of traits that each unit's moves leave possible.

    A log-likelihood is concave in the trait, so zooming in on its highest nodes loses nothing.
    """
    low, high = moves.bounds
    start, width = np.full(moves.units, low), np.full(moves.units, high - low)
    open_ = np.ones(moves.units, bool)
    for _ in range(_MOST_ZOOMS):
        value = np.zeros((moves.units, len(_SEARCH)))
        for rows, log_p in _log_probabilities(moves, weights, start, width, _SEARCH):
            _add_by_unit(value[None], moves.unit[rows], np.ones((1, len(log_p))), log_p)
        high_enough = value > value.max(axis=1, keepdims=True) - _NEGLIGIBLE
        before, after = (
            _SEARCH[np.maximum(side.argmax(axis=1) - 1, 0)]
            for side in (high_enough, high_enough[:, ::-1])
        )
        start, width = start + width * before, width * (1 - before - after)
        open_ &= before + after > _ZOOM_AGAIN
        if not open_.any():
            break
        moves = moves.regrouped(np.where(open_[moves.unit], moves.unit, -1), moves.units)
    return start, width


def log_likelihood(
    moves: Moves, weights: Floats, start: Floats, width: Floats, nodes: Floats
) -> LogLikelihood:
    """At the traits `start + width × nodes`."""
    size = moves.covariates.shape[1]
    left, right = np.triu_indices(size)
    value, first, pairs = (np.zeros((n, moves.units, len(nodes))) for n in (1, size, len(left)))
    for rows, log_p in _log_probabilities(moves, weights, start, width, nodes):
        unit, covariates = moves.unit[rows], moves.covariates[rows].T
        p = np.exp(np.clip(log_p, -30, 0))
        _add_by_unit(value, unit, np.ones((1, len(unit))), log_p)
        _add_by_unit(first, unit, covariates, 1 - p)
        _add_by_unit(pairs, unit, covariates[left] * covariates[right], p * (p - 1))
    second = np.empty((size, *first.shape))
    second[left, right] = second[right, left] = pairs
    # The sharpness also multiplies the personal covariate, by way of the trait.
    traits = start[:, None] + width[:, None] * nodes
    first[0] += traits * first[-1]
    second[0] += traits * second[-1]
    second[:, 0] += traits * second[:, -1]
    return LogLikelihood(value[0], first[:-1], second[:-1, :-1])


def _log_probabilities(
    moves: Moves, weights: Floats, start: Floats, width: Floats, nodes: Floats
) -> Iterator[tuple[slice, NDArray[np.float32]]]:
    """Blocks of shape (moves, nodes), in single precision and small enough to stay in cache."""
    line = np.array([np.ones(len(nodes)), nodes], np.float32)
    for first in range(0, len(moves.unit), _BLOCK):
        rows = slice(first, first + _BLOCK)
        covariates, unit = moves.covariates[rows], moves.unit[rows]
        slope = (weights[0] + moves.offset) * covariates[:, -1]
        base = covariates[:, :-1] @ weights + slope * start[unit]
        odds = np.array([base, slope * width[unit]], np.float32).T @ line
        rest = np.clip(-np.abs(odds), -30, 0)
        np.exp(rest, out=rest)
        rest += 1
        odds = np.clip(odds, -np.inf, 0, out=odds)
        odds -= np.log(rest, out=rest)
        yield rows, odds


def _add_by_unit(
    totals: Floats, unit: NDArray[Any], factors: Floats, values: NDArray[np.float32]
) -> None:
    """`totals[f, u] += factors[f, m] × values[m]` for each move m of unit u."""
    count, moves = factors.shape
    starts = np.flatnonzero(np.diff(unit, prepend=-1))
    bounds = np.append(starts + moves * np.arange(count)[:, None], count * moves)
    columns = np.tile(np.arange(moves), count)
    sums = csr_array((factors.astype(np.float32).ravel(), columns, bounds)) @ values
    totals[:, unit[starts]] += sums.reshape(count, len(starts), -1)
