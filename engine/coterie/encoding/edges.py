"""Numbers that stop short at an end of their range, as ages and percentages do.

Normal groups have no such edge, so a fit would lay several side by side to make one. The thresholds
were set by hand, and checked on simulated data.
"""

from itertools import product

import numpy as np

from coterie.numerics.arrays import Floats
from coterie.numerics.scales import Bounded

# An edge is judged by so many people, or by the root of everyone if that is more. It is hard if
# they span less than so many times what the next as many do: that is 1 for uniform numbers, and
# about 3 for normal ones.
_OUTERMOST, _HARD = 25, 1.8
# In spans of those people: the most that the first third of them, and any later lot, may span.
_THIN_TIP, _THINNING = 0.58, 2.2
# How far a bound may lie beyond the last value, in ranges. The last serves an edge that is soft.
_MARGINS = 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 3.0
# In nats, what the scale must add to the likelihood of one normal.
_WORTHWHILE = 8
_MOST_POINTS = 2_000


def bounded_scale(numbers: Floats, counts: Floats, skewed: bool) -> Bounded | None:
    """From a column's distinct numbers, in rising order. None unless it has a hard edge.

    Numbers that are `skewed` up from 0 have one there.
    """
    if counts.sum() < 5 * _OUTERMOST:
        return None
    floor = _hard(numbers, counts) or (skewed and numbers[0] == 0)
    ceiling = _hard(-numbers[::-1], counts[::-1])
    if not (floor or ceiling):
        return None
    span, piles = np.ptp(numbers), counts[[0, -1]] / counts.sum()
    # People at the last value stand for all those beyond it, so the more they are the more room.
    below, above = (
        [span * max(margin, pile / 2) for margin in _MARGINS[0 if hard else -1 :]]
        for hard, pile in zip((floor, ceiling), piles, strict=True)
    )
    least, most = numbers[[0, -1]].tolist()
    scales = [Bounded(least - a, least, most, most + b) for a, b in product(below, above)]
    places = (np.arange(_MOST_POINTS) + 0.5) / _MOST_POINTS * counts.sum()
    points = numbers[np.searchsorted(np.cumsum(counts), places)]

    def gain(scale: Bounded) -> float:
        scaled = scale.forward(points)
        return float(scale.log_slope(scaled).mean() + np.log(points.std() / scaled.std()))

    best = max(scales, key=gain)
    return best if gain(best) * counts.sum() > _WORTHWHILE else None


def _hard(numbers: Floats, counts: Floats) -> bool:
    """Whether people are nearly as dense at the low end as just inside it."""
    borders = np.r_[numbers[0], (numbers[1:] + numbers[:-1]) / 2, numbers[-1]]
    people = max(_OUTERMOST, np.sqrt(counts.sum())) * np.array([0, 1 / 3, 1, 2, 3])
    tip, *spans = np.diff(np.interp(people, np.r_[0, np.cumsum(counts)], borders))
    outer, inner = tip + spans[0], spans[1]
    # A small group at the end has a thin tip, and people thin out again beyond it.
    even = tip < _THIN_TIP * outer and max(spans[1:]) < _THINNING * outer
    return bool(outer < _HARD * inner and (even or counts[0] > people[1]))
