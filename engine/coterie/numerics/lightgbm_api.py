"""The few calls of LightGBM's C API that `trees` needs.

Its Python package is not imported, because that imports scikit-learn and pandas, which takes a
second. Every call releases the interpreter lock and uses one thread.
"""

import ctypes
import sys
import weakref
from collections.abc import Mapping
from ctypes import byref, c_double, c_int, c_int64, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coterie.core.errors import CoterieError

Parameters = Mapping[str, object]

# The names and numbers of c_api.h.
PREDICT_RAW_SCORE, PREDICT_CONTRIB = 1, 3
_DTYPES = {"float32": 0, "float64": 1}
_ROW_MAJOR, _EVERY_ITERATION = 1, -1
_FILES = {"win32": "bin/lib_lightgbm.dll", "darwin": "lib/lib_lightgbm.dylib"}


class TreesUnavailableError(CoterieError):
    """LightGBM's wheels rely on the system for OpenMP, which a bare system lacks."""


@cache
def library() -> ctypes.CDLL:
    spec = find_spec("lightgbm")
    package = Path(spec.origin if spec and spec.origin else "lightgbm/missing").parent
    try:
        loaded = ctypes.CDLL(str(package / _FILES.get(sys.platform, "lib/lib_lightgbm.so")))
    except OSError as error:
        raise TreesUnavailableError(
            f"LightGBM could not be loaded ({error}). It needs OpenMP: install the package "
            "libgomp1 on Debian or Ubuntu, libgomp on Fedora, or libomp with Homebrew."
        ) from None
    loaded.LGBM_GetLastError.restype = ctypes.c_char_p
    return loaded


def _call(name: str, *arguments: object) -> None:
    if getattr(library(), f"LGBM_{name}")(*arguments):
        raise RuntimeError(f"LightGBM: {library().LGBM_GetLastError().decode()}")


def _spelled(parameters: Parameters) -> bytes:
    every = {"num_threads": 1, "verbosity": -1, **parameters}
    return " ".join(f"{name}={value}" for name, value in every.items()).encode()


def _pointer(array: NDArray[Any]) -> c_void_p:
    """It keeps the array alive."""
    return array.ctypes.data_as(c_void_p)


def _matrix(rows: NDArray[Any]) -> tuple[object, ...]:
    return _pointer(np.ascontiguousarray(rows, np.float32)), 0, *rows.shape, _ROW_MAJOR


class Dataset:
    """Rows cut into bins, which are those of `like` if it is given."""

    def __init__(
        self, rows: NDArray[Any], parameters: Parameters, like: "Dataset | None" = None
    ) -> None:
        self.handle, bins = c_void_p(), like.handle if like else None
        _call(
            "DatasetCreateFromMat", *_matrix(rows), _spelled(parameters), bins, byref(self.handle)
        )
        weakref.finalize(self, _call, "DatasetFree", self.handle)

    def set(self, field: str, values: NDArray[Any]) -> None:
        flat = values.ravel(order="F")
        kind = _DTYPES[flat.dtype.name]
        _call("DatasetSetField", self.handle, field.encode(), _pointer(flat), flat.size, kind)


class Booster:
    """A model in training, or one read from its text."""

    def __init__(self, *datasets: Dataset) -> None:
        self.handle, self._datasets = c_void_p(), datasets
        weakref.finalize(self, _call, "BoosterFree", self.handle)

    @classmethod
    def on(cls, parameters: Parameters, shown: Dataset, *held_out: Dataset) -> "Booster":
        booster = cls(shown, *held_out)
        _call("BoosterCreate", shown.handle, _spelled(parameters), byref(booster.handle))
        for dataset in held_out:
            _call("BoosterAddValidData", booster.handle, dataset.handle)
        return booster

    @classmethod
    def read(cls, text: bytes) -> "Booster":
        booster = cls()
        _call("BoosterLoadModelFromString", text, byref(c_int()), byref(booster.handle))
        return booster

    def step(self) -> bool:
        """Add a tree for each output. False if no split was found."""
        finished = c_int()
        _call("BoosterUpdateOneIter", self.handle, byref(finished))
        return not finished.value

    def held_out_loss(self) -> float:
        loss = c_double()
        _call("BoosterGetEval", self.handle, 1, byref(c_int()), byref(loss))
        return loss.value

    def text(self, steps: int) -> bytes:
        def save(into: ctypes.Array[ctypes.c_char]) -> int:
            size, room = c_int64(), c_int64(len(into))
            _call("BoosterSaveModelToString", self.handle, 0, steps, 0, room, byref(size), into)
            return size.value

        buffer = ctypes.create_string_buffer(1 << 21)
        if (size := save(buffer)) > len(buffer):
            save(buffer := ctypes.create_string_buffer(size))
        return buffer.value

    def gains(self, columns: int) -> NDArray[np.float64]:
        gains, by_gain = np.zeros(columns), 1
        _call("BoosterFeatureImportance", self.handle, _EVERY_ITERATION, by_gain, _pointer(gains))
        return gains

    def predict(self, rows: NDArray[Any], what: int) -> NDArray[np.float64]:
        """(rows, values), for one of the `PREDICT` constants."""
        size, request = c_int64(), (what, 0, _EVERY_ITERATION)
        _call("BoosterCalcNumPredict", self.handle, 1, *request, byref(size))
        values = np.zeros((len(rows), size.value))
        answer = byref(size), _pointer(values)
        _call("BoosterPredictForMat", self.handle, *_matrix(rows), *request, _spelled({}), *answer)
        return values
