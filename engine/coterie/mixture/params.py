"""Parameters and sufficient statistics: arrays by name, within blocks by name.

Every array has draws along its first axis. A draw is a sample of the posterior, a start of EM or
a replicate of the bootstrap, and a point estimate is one draw.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coterie.numerics.arrays import Floats, Integers

Arrays = dict[str, Floats]
"""The parameters or the sufficient statistics of one block."""

Params = dict[str, Arrays]
Stats = dict[str, Arrays]

SIZES, TIES = "sizes", "ties"
"""The block of the groups' sizes, which every mixture has, and that of the block model."""

INTERVAL = 0.95


class Param(NamedTuple):
    """A parameter has the shape (draws, groups, ...), or with 2 `group_axes` is a K × K table.

    `support` chooses the form of its interval, and `group_axes` how it is relabelled.
    """

    support: Literal["real", "positive", "probability"]
    group_axes: int = 1


ParamSpecs = dict[str, Mapping[str, Param]]


class Estimate(NamedTuple):
    """A parameter with its interval; each has the shape (groups, ...)."""

    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class GroupPrior:
    """The number of groups is uniform on `fewest..most`."""

    fewest: int
    most: int
    equal_sizes: bool


def map_params(change: Callable[[Floats], Floats], params: Params) -> Params:
    return {
        block: {name: change(values) for name, values in arrays.items()}
        for block, arrays in params.items()
    }


def combine(merge: Callable[[list[Floats]], Floats], parts: Sequence[Params]) -> Params:
    """Merge the arrays of the same name, as by `np.concatenate`."""
    return {
        block: {name: merge([part[block][name] for part in parts]) for name in arrays}
        for block, arrays in parts[0].items()
    }


def select_draws(params: Params, draws: NDArray[Any] | slice) -> Params:
    return map_params(lambda values: values[draws], params)


def stack_draws(parts: Sequence[Params]) -> Params:
    return combine(np.concatenate, parts)


def take_groups(values: Floats, param: Param, groups: Integers, first_axis: int) -> Floats:
    for axis in range(first_axis, first_axis + param.group_axes):
        values = values.take(groups, axis)
    return values


def select_groups(params: Params, specs: ParamSpecs, groups: Integers) -> Params:
    """These groups of every draw, in this order."""
    return {
        block: {name: take_groups(own, specs[block][name], groups, 1) for name, own in part.items()}
        for block, part in params.items()
    }


def shares_of(params: Params) -> Floats:
    """The mixing proportions, shape (draws, groups); 0 for a group that a draw lacks."""
    return params[SIZES]["share"]


def members_of(memberships: Floats, weights: Floats) -> Floats:
    """For how many people each group is the likeliest. A group with none is *empty*."""
    counts = np.bincount(memberships.argmax(axis=1), weights, memberships.shape[1])
    return counts.astype(np.float64)


def batches(count: int, numbers_each: int) -> list[slice]:
    """Slices of `count` items, such that each takes about 32 MB of numbers."""
    step = max(4_000_000 // numbers_each, 1)
    return [slice(first, first + step) for first in range(0, count, step)]
