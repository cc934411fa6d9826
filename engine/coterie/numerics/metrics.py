"""How good predicted probabilities turned out to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.numerics.arrays import Floats, Integers, Mask

# The number that is customary for the expected calibration error.
_BINS = 15
_DIAGRAM_BINS = 10


def log_loss(probability_of_truth: Floats) -> float:
    return float(-np.log(np.maximum(probability_of_truth, 1e-12)).mean())


def _bins(confidence: Floats, count: int) -> Integers:
    return np.minimum((confidence * count).astype(np.int64), count - 1)


def calibration_error(confidence: Floats, right: Mask) -> float:
    """The gap between confidence and accuracy, averaged over equal bins of confidence."""
    gaps = np.bincount(_bins(confidence, _BINS), right - confidence)
    return float(np.abs(gaps).sum() / len(right))


@dataclass(frozen=True)
class Reliability:
    """A reliability diagram: for each bin of confidence that has cases, how many came true."""

    counts: Sequence[int]
    confidence: Sequence[float]
    accuracy: Sequence[float]

    @classmethod
    def of(cls, confidence: Floats, right: Mask) -> "Reliability":
        bins = _bins(confidence, _DIAGRAM_BINS)
        counts = np.bincount(bins)
        used = counts > 0
        means = (np.bincount(bins, values)[used] / counts[used] for values in (confidence, right))
        return cls(counts[used].tolist(), *(values.tolist() for values in means))

    @property
    def cases(self) -> int:
        return sum(self.counts)

    @property
    def right(self) -> int:
        return round(float(np.dot(self.counts, self.accuracy)))


def measures(probabilities: Floats, truth: NDArray[Any]) -> dict[str, float]:
    """Scores of `probabilities`, shape (cases, outcomes), against the outcomes that came true."""
    right = probabilities.argmax(axis=1) == truth
    return {
        "log_loss": log_loss(probabilities[np.arange(len(truth)), truth.astype(np.int64)]),
        "accuracy": float(right.mean()),
        "calibration_error": calibration_error(probabilities.max(axis=1), right),
    }


def _ranked(scores: Floats, wanted: Mask) -> tuple[Floats, Floats]:
    """The wanted cases and all the cases at each distinct score, from the highest down."""
    _, level = np.unique(-scores, return_inverse=True)
    return np.bincount(level, wanted).astype(np.float64), np.bincount(level).astype(np.float64)


def auc(scores: Floats, wanted: Mask) -> float:
    """The chance that a wanted case scores higher than another. Equal scores count as a half."""
    hits, cases = _ranked(scores, wanted)
    others = cases - hits
    return float(others @ (hits.cumsum() - hits / 2) / (hits.sum() * others.sum()))


def average_precision(scores: Floats, wanted: Mask) -> float:
    """Over the wanted cases, the mean share that is wanted of all that score at least as high."""
    hits, cases = _ranked(scores, wanted)
    return float(hits @ (hits.cumsum() / cases.cumsum()) / hits.sum())


def recall_in_top(scores: Floats, wanted: Mask, places: int) -> float:
    """The share of the wanted cases that are among the best. Equal scores share their places."""
    hits, cases = _ranked(scores, wanted)
    return float(np.interp(places, [0, *cases.cumsum()], [0, *hits.cumsum()]) / hits.sum())


def score_table(target: str, by_method: Mapping[str, Mapping[str, float]]) -> pl.DataFrame:
    """The rows of an evaluation. `target` is what was hidden, such as labels or moves."""
    rows = [
        (target, method, measure, float(value))
        for method, scores in by_method.items()
        for measure, value in scores.items()
    ]
    return pl.DataFrame(rows, schema=["target", "method", "measure", "value"], orient="row")
