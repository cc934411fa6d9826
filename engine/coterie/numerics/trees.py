"""Gradient-boosted trees that classify rows of numbers. NaN is a missing value."""

import zlib
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coterie.numerics import lightgbm_api as api
from coterie.numerics.arrays import Floats, Integers, Mask


class Examples(NamedTuple):
    """`offset`, (rows, classes), has logits to which the trees add. Without it, they start anew."""

    rows: Floats
    classes: Integers
    offset: Floats | None = None
    weights: Floats | None = None

    def among(self, wanted: Mask) -> "Examples":
        return Examples._make(None if part is None else part[wanted] for part in self)


@dataclass(frozen=True)
class Growth:
    """LightGBM's parameters, with its own defaults. Its manual describes each."""

    learning_rate: float = 0.1
    num_iterations: int = 100
    early_stopping_round: int = 20
    num_leaves: int = 31
    min_data_in_leaf: int = 20
    lambda_l2: float = 0.0
    max_delta_step: float = 0.0
    feature_fraction: float = 1.0
    extra_trees: bool = False
    max_bin: int = 255
    bin_construct_sample_cnt: int = 200_000


@dataclass(frozen=True)
class Trees:
    """`text` is the model in LightGBM's own format. With no text there are no trees."""

    text: bytes
    n_classes: int

    @cached_property
    def _booster(self) -> api.Booster:
        return api.Booster.read(self.text)

    def __len__(self) -> int:
        return self.text.count(b"\nTree=")

    def logits(self, rows: Floats) -> Floats:
        """(rows, classes), without any offset. Of two classes, the first has logits of 0."""
        logits = np.zeros((len(rows), self.n_classes))
        if self.text and len(rows):
            found = self._booster.predict(rows, api.PREDICT_RAW_SCORE)
            logits[:, -found.shape[1] :] = found
        return logits

    def contributions(self, rows: Floats) -> Floats:
        """(rows, columns + 1, classes): Shapley values and then a constant, which sum to logits."""
        parts = np.zeros((len(rows), rows.shape[1] + 1, self.n_classes))
        if self.text and len(rows):
            found = self._booster.predict(rows, api.PREDICT_CONTRIB)
            found = found.reshape(len(rows), -1, parts.shape[1]).swapaxes(1, 2)
            parts[:, :, -found.shape[2] :] = found
        return parts

    def gains(self, columns: int) -> Floats:
        """(columns,): how much the splits on each column lowered the training loss."""
        return self._booster.gains(columns) if self.text else np.zeros(columns)

    def to_array(self) -> NDArray[np.uint8]:
        """The text, compressed with zlib."""
        return np.frombuffer(zlib.compress(self.text, 1), np.uint8)

    @classmethod
    def from_array(cls, array: NDArray[np.uint8], n_classes: int) -> "Trees":
        return _unpacked(array.tobytes(), n_classes)


# A server asks many questions of one run, and should not parse its trees for each.
@lru_cache(maxsize=32)
def _unpacked(packed: bytes, n_classes: int) -> Trees:
    return Trees(zlib.decompress(packed), n_classes)


def unavailable() -> str | None:
    """Why there can be no trees on this system, if so."""
    try:
        api.library()
    except api.TreesUnavailableError as error:
        return str(error)
    return None


def boost(
    shown: Examples, n_classes: int, growth: Growth, seed: int, held_out: Examples | None = None
) -> Trees:
    """With `held_out`, only as many trees as predict those best; there may then be none."""
    binary = n_classes == 2
    parameters = {
        **asdict(growth),
        "objective": "binary" if binary else "multiclass",
        "num_class": 1 if binary else n_classes,
        "seed": seed % 2**31,
        "deterministic": True,
        "force_row_wise": True,
    }
    datasets = [_dataset(shown, parameters)]
    if held_out:
        datasets.append(_dataset(held_out, parameters, like=datasets[0]))
    booster, best = api.Booster.on(parameters, *datasets), 0
    least = booster.held_out_loss() if held_out and held_out.offset is not None else np.inf
    steps = 0
    for attempt in range(growth.num_iterations):
        # A tree may find no split among its sample of the columns, and the next one still may.
        steps += booster.step() or not attempt
        if not held_out:
            best = steps
        elif (loss := booster.held_out_loss()) < least:
            best, least = steps, loss
        elif attempt >= best + growth.early_stopping_round:
            break
    return Trees(booster.text(best) if best else b"", n_classes)


def _dataset(
    examples: Examples, parameters: api.Parameters, like: api.Dataset | None = None
) -> api.Dataset:
    dataset = api.Dataset(examples.rows, parameters, like)
    dataset.set("label", examples.classes.astype(np.float32))
    if examples.weights is not None:
        dataset.set("weight", examples.weights.astype(np.float32))
    if (offset := examples.offset) is not None:
        scores = offset[:, 1] - offset[:, 0] if offset.shape[1] == 2 else offset
        dataset.set("init_score", scores.astype(np.float64))
    return dataset
