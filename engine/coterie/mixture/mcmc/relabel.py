"""Undo label switching: give each group one number in all draws, by its members.

Each draw's groups are matched to those of a pivot, largest overlap first, and the pivot is then
made everyone's commonest group (Papastamoulis and Iliopoulos, 2010; Rodríguez and Walker, 2014).
"""

import numpy as np
from numpy.typing import NDArray

from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import lean

Labels = NDArray[np.uint8]

_TRIAL_DRAWS, _MOST_PASSES = 500, 6


def relabel(labels: Labels, pivot: Labels, groups: int) -> tuple[Labels, Labels, Floats]:
    """Return the new labels, each draw's new number for each group, and the memberships."""
    some = np.ascontiguousarray(labels[:: -(-len(labels) // _TRIAL_DRAWS)])
    for _ in range(_MOST_PASSES):
        previous, pivot = pivot, _relabelled(some, pivot, groups)[2].argmax(axis=1).astype(np.uint8)
        if (pivot == previous).all():
            break
    return _relabelled(labels, pivot, groups)


def _relabelled(labels: Labels, pivot: Labels, groups: int) -> tuple[Labels, Labels, Floats]:
    renamed, numbers = np.empty_like(labels), np.empty((len(labels), groups), np.uint8)
    counts = np.zeros((len(pivot), groups))
    overlap, taken = np.empty((groups, groups), np.int64), np.empty((2, groups), np.int64)
    _match(labels, pivot, renamed, numbers, counts, overlap, taken)
    return renamed, numbers, counts / len(labels)


@lean
def _match(
    labels: Labels,
    pivot: Labels,
    renamed: Labels,
    numbers: Labels,
    counts: Floats,
    overlap: Integers,
    taken: Integers,
) -> None:
    groups = len(overlap)
    for draw in range(len(labels)):
        for own in range(groups):
            taken[0, own] = taken[1, own] = 0
            for other in range(groups):
                overlap[own, other] = 0
        for person in range(len(pivot)):
            overlap[labels[draw, person], pivot[person]] += 1
        for _ in range(groups):
            best, source, target = -1, 0, 0
            for own in range(groups):
                for other in range(0 if taken[0, own] else groups):
                    if overlap[own, other] > best and not taken[1, other]:
                        best, source, target = overlap[own, other], own, other
            numbers[draw, source], taken[0, source], taken[1, target] = target, 1, 1
        for person in range(len(pivot)):
            renamed[draw, person] = numbers[draw, labels[draw, person]]
            counts[person, renamed[draw, person]] += 1
