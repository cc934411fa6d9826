"""EM for many starts at once, accelerated by extrapolating the statistics.

The extrapolation is SQUAREM: Varadhan and Roland, Scandinavian Journal of Statistics 35 (2008).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coterie.models.groups.evidence import Floats
from coterie.models.groups.fitting.expectation import Expectation
from coterie.models.groups.kinds.kind import Statistics

Step = Callable[[Statistics, NDArray[np.intp]], Expectation]
"""One M step and one E step, for the starts with these numbers."""

_MOST_CYCLES = 400


def take(arrays: dict[str, Floats], draws: NDArray[Any] | slice) -> dict[str, Floats]:
    return {name: values[draws] for name, values in arrays.items()}


def stack(parts: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True)
class Climb:
    """Where each start ended. The scores are of the parameters that `statistics` give."""

    statistics: Statistics
    log_likelihood: Floats
    entropy: Floats
    converged: NDArray[np.bool_]


class _Layout:
    """Statistics as one row of numbers for each start."""

    def __init__(self, like: Statistics) -> None:
        self.shapes = {name: values.shape[1:] for name, values in like.items()}
        self.ends = np.cumsum([values[0].size for values in like.values()]).tolist()

    def flat(self, statistics: Statistics) -> Floats:
        return np.hstack([values.reshape(len(values), -1) for values in statistics.values()])

    def named(self, rows: Floats) -> Statistics:
        spans = zip(self.shapes.items(), [0, *self.ends], self.ends, strict=False)
        return {name: rows[:, start:end].reshape(-1, *shape) for (name, shape), start, end in spans}


def climb(step: Step, statistics: Statistics, tolerance: float) -> Climb:
    """Iterate each start until a cycle changes its log-likelihood by less than `tolerance`."""
    layout = _Layout(statistics)
    state = layout.flat(statistics)
    starts = len(state)
    active = np.arange(starts)

    def advance(rows: Floats) -> tuple[Expectation, Floats]:
        expectation = step(layout.named(rows), active)
        return expectation, layout.flat(expectation.statistics)

    scores, entropy, reach = np.full(starts, -np.inf), np.zeros(starts), np.ones(starts)
    converged, ended = np.zeros(starts, bool), state.copy()
    for _ in range(_MOST_CYCLES):
        here, first = advance(state)
        converged[active] = np.abs(here.log_likelihood - scores[active]) < tolerance
        scores[active], entropy[active], ended[active] = here.log_likelihood, here.entropy, state
        going = ~converged[active]
        if not going.any():
            break
        active, state, first = active[going], state[going], first[going]
        plain, second = advance(first)
        leap, stride = _extrapolated(state, first, second, reach[active])
        bold, third = advance(leap)
        better = bold.log_likelihood >= plain.log_likelihood - 10 * tolerance
        state = np.where(better[:, None], third, second)
        grown = np.where(stride == reach[active], 3 * stride, reach[active])
        reach[active] = np.where(better, grown, np.maximum(stride / 3, 1))
    return Climb(layout.named(ended), scores, entropy, converged)


def _extrapolated(
    state: Floats, first: Floats, second: Floats, reach: Floats
) -> tuple[Floats, Floats]:
    change = first - state
    bend = second - first - change
    ratio = np.einsum("ij,ij->i", change, change) / (np.einsum("ij,ij->i", bend, bend) + 1e-300)
    stride = np.clip(np.sqrt(ratio), 1, reach)
    leap = state + stride[:, None] * (2 * change + stride[:, None] * bend)
    # A count that is thrown to zero can never come back.
    return np.where(second >= 0, np.maximum(leap, second / 10), leap), stride
