"""The names of array types, and the small array functions that several models share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def log(weights: Floats) -> Floats:
    """The logarithm, with minus infinity for a weight of 0."""
    with np.errstate(divide="ignore"):
        return np.log(weights)


def softmax(log_weights: Floats, axis: int = -1, *, floor: float | None = None) -> Floats:
    """Probabilities along an axis, from log weights of which at least one is finite.

    With a `floor`, no weight counts for less than `exp(floor)` times the largest, so that the
    logarithms of the probabilities are finite.
    """
    return _softmax(log_weights, axis, floor)[0]


def softmax_and_logsumexp(log_weights: Floats, axis: int = -1) -> tuple[Floats, Floats]:
    """The softmax along an axis, and the log of the weights' total, which lacks that axis."""
    probabilities, top, total = _softmax(log_weights, axis, None)
    return probabilities, (top + np.log(total)).squeeze(axis)


def _softmax(log_weights: Floats, axis: int, floor: float | None) -> tuple[Floats, Floats, Floats]:
    # SciPy has these too, but importing scipy.special would slow every command that reads a run.
    top = log_weights.max(axis=axis, keepdims=True)
    shifted = log_weights - top
    weights = np.exp(shifted if floor is None else np.maximum(shifted, floor))
    total = weights.sum(axis=axis, keepdims=True)
    weights /= total
    return weights, top, total


def starts_of_runs(keys: NDArray[Any]) -> Integers:
    """Where each run of equal keys begins."""
    first = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return np.flatnonzero(first)


def offsets(lengths: Integers) -> Integers:
    """Where runs of these lengths begin when laid end to end, and lastly where they end."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """`start, start + 1, ...` for each start and length, end to end."""
    places = offsets(lengths)
    return np.arange(places[-1]) + np.repeat(starts - places[:-1], lengths)


def grouped(labels: Integers, count: int) -> tuple[Integers, Integers]:
    """The places of the items in order of their labels, and where each label's run begins."""
    narrow = labels.astype(np.uint16) if count < 2**16 else labels  # NumPy radix-sorts those
    return np.argsort(narrow, kind="stable"), offsets(np.bincount(labels, minlength=count))


def pair_keys(first: Integers, second: Integers) -> Integers:
    """One number for each ordered pair, which sorts as the pairs do."""
    keys = first.astype(np.int64)
    keys <<= 31
    keys |= second
    return keys


def pair_of(keys: Integers) -> tuple[Integers, Integers]:
    """The pairs that `pair_keys` numbered."""
    return (keys >> 31).astype(np.int32), keys.astype(np.int32) & (2**31 - 1)


def leading(probabilities: Floats) -> Mask:
    """Each row's largest value, with any that equal it but for rounding."""
    return np.asarray(probabilities >= probabilities.max(axis=-1, keepdims=True) - 1e-9)


def likeliest(probabilities: Floats) -> Integers:
    """The place of each row's largest value; of several equal but for rounding, the first."""
    best: Integers = leading(probabilities).argmax(axis=-1)
    return best
