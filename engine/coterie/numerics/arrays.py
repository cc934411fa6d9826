"""Short names for the arrays that the types model passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]
Wholes = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def log(weights: Reals) -> Reals:
    """The logarithm, with minus infinity for a weight of 0."""
    with np.errstate(divide="ignore"):
        return np.log(weights)


def normalised(logs: Reals) -> Reals:
    """Probabilities along the last axis, from log weights of which one at least is finite."""
    weights: Reals = np.exp(logs - logs.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def starts_of_runs(keys: NDArray[Any]) -> Wholes:
    """Where each run of equal keys begins."""
    first = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return np.flatnonzero(first)


def offsets(lengths: Wholes) -> Wholes:
    """Where runs of these lengths begin when laid end to end, and lastly where they end."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def ranges(starts: Wholes, lengths: Wholes) -> Wholes:
    """`start, start + 1, ...` for each start and length, end to end."""
    places = offsets(lengths)
    return np.arange(places[-1]) + np.repeat(starts - places[:-1], lengths)


def grouped(labels: Wholes, count: int) -> tuple[Wholes, Wholes]:
    """The places of the items in order of their labels, and where each label's run begins."""
    narrow = labels.astype(np.uint16) if count < 2**16 else labels  # NumPy radix-sorts those
    return np.argsort(narrow, kind="stable"), offsets(np.bincount(labels, minlength=count))


def likeliest(chances: Reals) -> Wholes:
    """The place of each row's largest chance; of several equal but for rounding, the first."""
    best: Wholes = (chances >= chances.max(axis=-1, keepdims=True) - 1e-9).argmax(axis=-1)
    return best
