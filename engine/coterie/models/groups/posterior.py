"""What every method of inference returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coterie.models.groups.evidence import Floats, Parameters

INTERVAL = 0.95


class Estimate(NamedTuple):
    """A parameter with its interval; each has the shape (groups, ...)."""

    mean: Floats
    low: Floats
    high: Floats


class Utilities(NamedTuple):
    """Each person's taste under `utility`; each has the shape (people, options).

    `mean` is also the chance of a reward. `choice` is the chance of being the next choice.
    """

    mean: Floats
    sd: Floats
    choice: Floats


@dataclass(frozen=True)
class Posterior:
    """Group g is the same group in `memberships`, `estimates`, `draws` and `labels`.

    memberships: (people, groups), rows summing to 1. Groups come in any order, and may be empty.
    estimates: by parameter (see `evidence`). `size` counts a draw without the group as 0; the
        others are over the draws that have it.
    draws: equally weighted parameters, for newcomers, predictions and suppositions. A point
        estimate is one draw. All values are valid, even those of a group whose size is 0.
    group_count, occupied: (most,), the chance of 1, 2, ... groups, and of so many with a member.
    labels: (people, samples), everyone's group in joint samples. Without them, people are
        independent given `memberships`.
    draw_of_label: (samples,), the draw that goes with each sample, or -1 if it was not kept.
    aligned: False if the draws are separate runs, of which only the first has these groups.
    offsets: (people,), each person's mean offset under `Rewards`.
    diagnostics: properties for the Run node, in camel case.
    traces: (chains, draws, ...) by name, for ArviZ; nothing that concerns one person.
    """

    method: str
    converged: bool
    memberships: Floats
    estimates: Mapping[str, Estimate]
    draws: Parameters
    group_count: Floats
    occupied: Floats
    labels: NDArray[np.uint8] | None = None
    draw_of_label: NDArray[np.int32] | None = None
    aligned: bool = True
    utilities: Utilities | None = None
    offsets: Floats | None = None
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    traces: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    notices: Sequence[str] = ()
