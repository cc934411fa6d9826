"""Lags and running sums within groups of rows, for many groups at once."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.numerics.arrays import Floats, Integers


class Sequences:
    """Rows with equal keys form a sequence, in row order. A row sees only the rows before it."""

    def __init__(self, *keys: NDArray[Any]) -> None:
        self._order = np.lexsort(keys[::-1])
        starts = np.arange(len(self._order)) == 0
        for key in keys:
            starts[1:] |= np.diff(key[self._order]) != 0
        number = np.cumsum(starts) - 1
        self._first = np.flatnonzero(starts)[number]
        self._position = np.arange(len(starts)) - self._first
        self._back = np.empty_like(self._order)
        self._back[self._order] = np.arange(len(starts))
        self.number: Integers = number[self._back]
        self.position: Integers = self._position[self._back]

    def previous(self, values: NDArray[Any], lag: int = 1) -> NDArray[Any]:
        """The value `lag` rows earlier in the sequence, or 0."""
        earlier = self._order[np.maximum(self._back - lag, 0)]
        return np.where(self.position >= lag, values[earlier], 0)

    def total(self, values: NDArray[Any], decay: float = 1.0) -> Floats:
        """The sum of earlier values, each multiplied by `decay` for every row in between."""
        shifted = np.concatenate([[0.0], values[self._order]])
        if decay == 1:
            running = np.cumsum(shifted)
        else:
            smooth = pl.Series(shifted).ewm_mean(alpha=1 - decay, adjust=False)
            running = smooth.to_numpy() / (1 - decay)
        # One pass serves all sequences; what the one before left behind is taken out again.
        fading = decay ** np.arange(self._position.max(initial=0) + 1)
        own: Floats = running[:-1] - running[self._first] * fading[self._position]
        return own[self._back]

    def mean(self, values: NDArray[Any], weights: NDArray[Any], decay: float = 1.0) -> Floats:
        """The discounted mean of earlier values, shrunk towards 0 by half an observation."""
        return self.total(values * weights, decay) / (self.total(weights, decay) + 0.5)
