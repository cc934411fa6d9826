"""Numbers about people that are worked out from their rows, and not given as they stand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coterie.numerics.arrays import Floats

# Seconds since 1970 have been above this since 1973, and were below it times 1,000 ever since.
_LEAST_DATE = 1e8


class Measure(NamedTuple):
    """A `statistic` of a feature, of two features, or of a kind of tie and its direction."""

    statistic: str
    subject: str
    other: str = ""


@dataclass(frozen=True)
class Measured:
    """`values` is (people, measures), with NaN for missing. A vector repeats its measure."""

    measures: Sequence[Measure]
    values: Floats

    @classmethod
    def of(cls, people: int, columns: Mapping[Measure, Floats]) -> "Measured":
        blocks = {measure: own.reshape(people, -1) for measure, own in columns.items()}
        measures = [measure for measure, own in blocks.items() for _ in range(own.shape[1])]
        values = np.hstack([np.zeros((people, 0)), *blocks.values()])
        largest = np.finfo(np.float32).max
        return cls(measures, np.clip(values, -largest, largest).astype(np.float32))

    def __len__(self) -> int:
        return len(self.measures)

    def where(self, wanted: Callable[[Measure], bool]) -> "Measured":
        places = [place for place, measure in enumerate(self.measures) if wanted(measure)]
        return Measured([self.measures[place] for place in places], self.values[:, places])


class Clock(NamedTuple):
    """Ages are counted back from `now`, and `period` is how long something counts as recent.

    Where several snapshots of a study lie side by side, each person has their own `now`.
    If `strict`, a feature's date after `now` was not yet known.
    """

    now: float | Floats = 0.0
    period: float = 1.0
    strict: bool = False

    @property
    def dated(self) -> bool:
        """Whether times are dates, and not plain numbers."""
        return bool(_LEAST_DATE <= np.max(self.now) < 1_000 * _LEAST_DATE)
