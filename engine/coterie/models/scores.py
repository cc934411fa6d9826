"""How good predicted probabilities turned out to be."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BINS = 15


def log_loss(chance_of_truth: NDArray[np.floating[Any]]) -> float:
    return float(-np.log(np.maximum(chance_of_truth, 1e-12)).mean())


def calibration_error(confidence: NDArray[np.floating[Any]], right: NDArray[np.bool_]) -> float:
    """The gap between confidence and accuracy, averaged over equal bins of confidence."""
    bins = np.minimum((confidence * _BINS).astype(np.int64), _BINS - 1)
    return float(np.abs(np.bincount(bins, right - confidence)).sum() / len(right))


def measures(chances: NDArray[np.floating[Any]], truth: NDArray[Any]) -> dict[str, float]:
    """Scores of `chances`, shape (cases, outcomes), against the outcomes that came true."""
    right = chances.argmax(axis=1) == truth
    return {
        "log_loss": log_loss(chances[np.arange(len(truth)), truth.astype(np.int64)]),
        "accuracy": float(right.mean()),
        "calibration_error": calibration_error(chances.max(axis=1), right),
    }


def score_table(target: str, by_method: Mapping[str, Mapping[str, float]]) -> pl.DataFrame:
    """The rows of an evaluation. `target` is what was hidden, such as labels or moves."""
    rows = [
        (target, method, measure, float(value))
        for method, scores in by_method.items()
        for measure, value in scores.items()
    ]
    return pl.DataFrame(rows, schema=["target", "method", "measure", "value"], orient="row")
