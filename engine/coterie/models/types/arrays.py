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
