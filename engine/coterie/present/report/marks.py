"""Colours and shapes that tell types or groups apart, also for colour-blind readers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coterie.core.palette import COLOURS, MOST_COLOURED, places

Reals = NDArray[np.floating[Any]]

# Of about equal area, around the origin: circle, square, triangle, cross and diamond.
SHAPES = (
    "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z",
    "M-.88-.88h1.76v1.76h-1.76z",
    "M0-1.35L1.2.75H-1.2z",
    "M-.42-1.1h.84v.68h.68v.84h-.68v.68h-.84v-.68h-.68v-.84h.68z",
    "M0-1.35L1 0L0 1.35L-1 0z",
)


@dataclass(frozen=True)
class Mark:
    colour: str
    shape: str = SHAPES[0]


BLUE, ORANGE, GREEN = (Mark(colour) for colour in COLOURS[:3])
GREY = Mark("#8b93a1")
REST = Mark(GREY.colour, "M0 1.35L1.2-.75H-1.2z")
_DISTINCT = [Mark(colour, shape) for shape in SHAPES for colour in COLOURS]


def marks_for(sizes: Reals) -> list[Mark]:
    """The 8 largest are circles, the next 8 squares, and so on. Past 40, the rest share a mark."""
    return [_DISTINCT[place] if place < MOST_COLOURED else REST for place in places(sizes)]
