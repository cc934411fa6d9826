"""How wide a plot must be before a caption is clear of the marks and of other captions."""

from collections.abc import Sequence
from typing import NamedTuple

_NEVER = 9999.0
_SAME_PLACE = 1e-6


class Box(NamedTuple):
    """Something drawn for a mark. `x` is a share of the plot's width; the rest are pixels."""

    owner: int
    x: float
    width: float
    top: float
    bottom: float


def least_widths(marks: Sequence[Box], captions: Sequence[Box]) -> list[float]:
    """For each caption, in pixels. It gives way to every mark, and to the captions before it."""
    placed, widths = [(mark, 0.0) for mark in marks], []
    for box in captions:
        least = 0.0
        for other, shown_from in placed:
            if other.owner == box.owner:
                least = max(least, shown_from)
            elif other.top < box.bottom and box.top < other.bottom:
                clear_from = (box.width + other.width) / 2 / max(abs(box.x - other.x), _SAME_PLACE)
                least = max(least, clear_from) if clear_from > shown_from else least
        placed.append((box, least))
        widths.append(min(least, _NEVER))
    return widths
