"""How good predicted probabilities turned out to be."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

_BINS = 15
_DIAGRAM_BINS = 10


def log_loss(chance_of_truth: NDArray[np.floating[Any]]) -> float:
    return float(-np.log(np.maximum(chance_of_truth, 1e-12)).mean())


def _bins(confidence: NDArray[np.floating[Any]], count: int) -> NDArray[np.int64]:
    return np.minimum((confidence * count).astype(np.int64), count - 1)


def calibration_error(confidence: NDArray[np.floating[Any]], right: NDArray[np.bool_]) -> float:
    """The gap between confidence and accuracy, averaged over equal bins of confidence."""
    gaps = np.bincount(_bins(confidence, _BINS), right - confidence)
    return float(np.abs(gaps).sum() / len(right))


def reliability(
    confidence: NDArray[np.floating[Any]], right: NDArray[np.bool_], of: str
) -> dict[str, Any]:
    """Properties for the Run node: how often held-out predictions came true, by confidence.

    `of` names the cases in the plural, as in "held-out labels". Empty bins are left out.
    """
    bins = _bins(confidence, _DIAGRAM_BINS)
    counts = np.bincount(bins)
    used = counts > 0
    return {
        "calibrationOf": of,
        "calibrationCount": counts[used].tolist(),
        "calibrationConfidence": (np.bincount(bins, confidence)[used] / counts[used]).tolist(),
        "calibrationAccuracy": (np.bincount(bins, right)[used] / counts[used]).tolist(),
    }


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
