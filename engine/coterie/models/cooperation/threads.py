"""Looking back along many interleaved sequences at once."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Numbers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Threads:
    """Rows with equal keys form a thread, in row order. A row sees only the rows before it."""

    def __init__(self, *keys: NDArray[Any]) -> None:
        self._order = np.lexsort(keys[::-1])
        starts = np.arange(len(self._order)) == 0
        for key in keys:
            starts[1:] |= np.diff(key[self._order]) != 0
        number = np.cumsum(starts) - 1
        self._first = np.flatnonzero(starts)[number]
        self._place = np.arange(len(starts)) - self._first
        self._back = np.empty_like(self._order)
        self._back[self._order] = np.arange(len(starts))
        self.number: Numbers = number[self._back]
        self.place: Numbers = self._place[self._back]

    def previous(self, values: NDArray[Any], lag: int = 1) -> NDArray[Any]:
        """The value `lag` rows earlier in the thread, or 0."""
        earlier = self._order[np.maximum(self._back - lag, 0)]
        return np.where(self.place >= lag, values[earlier], 0)

    def total(self, values: NDArray[Any], decay: float = 1.0) -> Reals:
        """The sum of earlier values, each multiplied by `decay` for every row in between."""
        shifted = np.concatenate([[0.0], values[self._order]])
        if decay == 1:
            running = np.cumsum(shifted)
        else:
            smooth = pl.Series(shifted).ewm_mean(alpha=1 - decay, adjust=False)
            running = smooth.to_numpy() / (1 - decay)
        # One pass serves all threads; what the thread before left behind is taken out again.
        fading = decay ** np.arange(self._place.max(initial=0) + 1)
        own: Reals = running[:-1] - running[self._first] * fading[self._place]
        return own[self._back]

    def mean(self, values: NDArray[Any], weights: NDArray[Any], decay: float = 1.0) -> Reals:
        """The discounted mean of earlier values, drawn to 0 by half an observation."""
        return self.total(values * weights, decay) / (self.total(weights, decay) + 0.5)
