"""Expectation-maximisation: the one loop, for many starts at once.

What differs between latent classes, shards, the bootstrap, ties and catalogues is the E step that
it is given. The state is the sufficient statistics, and it is these that SQUAREM extrapolates
(Varadhan and Roland, Scandinavian Journal of Statistics 35, 2008).
"""

from dataclasses import dataclass

import numpy as np

from coterie.mixture.e_step import EStep, Expectation
from coterie.mixture.model import Mixture
from coterie.mixture.params import Stats, select_draws
from coterie.numerics.arrays import Floats, Integers, Mask


@dataclass(frozen=True)
class Stopping:
    """A start has converged when a cycle changes its log-likelihood by less than `tolerance`.

    The default limit was set by hand. With extrapolation, a cycle has three E steps.
    """

    tolerance: float
    max_cycles: int = 400


@dataclass(frozen=True)
class Optima:
    """Where each start ended. The scores are of the parameters that `statistics` give."""

    statistics: Stats
    log_likelihood: Floats
    entropy: Floats
    converged: Mask

    def take(self, starts: Integers) -> "Optima":
        scores = self.log_likelihood[starts], self.entropy[starts], self.converged[starts]
        return Optima(select_draws(self.statistics, starts), *scores)

    def best(self) -> "Optima":
        return self.take(self.log_likelihood.argmax(axis=0, keepdims=True))


def fit_em(
    mixture: Mixture,
    e_step: EStep,
    starts: Stats,
    stop: Stopping,
    *,
    prior: bool,
    extrapolate: bool = True,
) -> Optima:
    """Iterate from each draw of `starts`. `prior` asks for the M step with the priors' counts.

    Do not `extrapolate` if the E step keeps a state of its own, as message passing does.
    """
    layout = _Layout(starts)
    state = layout.flat(starts)
    count = len(state)
    active = np.arange(count)

    def iterate(rows: Floats) -> tuple[Expectation, Floats]:
        expectation = e_step(mixture.m_step(layout.named(rows), prior=prior), active)
        return expectation, layout.flat(expectation.statistics)

    scores, entropy, max_step = np.full(count, -np.inf), np.zeros(count), np.ones(count)
    converged, ended = np.zeros(count, bool), state.copy()
    for _ in range(stop.max_cycles):
        here, first = iterate(state)
        change = np.abs(here.log_likelihood - scores[active])
        converged[active] = (change < stop.tolerance) & here.settled
        scores[active], entropy[active], ended[active] = here.log_likelihood, here.entropy, state
        going = ~converged[active]
        if not going.any():
            break
        active, state, first = active[going], state[going], first[going]
        if not extrapolate:
            state = first
            continue
        plain, second = iterate(first)
        leap, step = _squarem(state, first, second, max_step[active])
        bold, third = iterate(leap)
        better = bold.log_likelihood >= plain.log_likelihood - 10 * stop.tolerance
        state = np.where(better[:, None], third, second)
        grown = np.where(step == max_step[active], 3 * step, max_step[active])
        max_step[active] = np.where(better, grown, np.maximum(step / 3, 1))
    return Optima(layout.named(ended), scores, entropy, converged)


def _squarem(
    state: Floats, first: Floats, second: Floats, max_step: Floats
) -> tuple[Floats, Floats]:
    """The extrapolated state and the step length, from a state and its next two."""
    change = first - state
    bend = second - first - change
    ratio = np.einsum("ij,ij->i", change, change) / (np.einsum("ij,ij->i", bend, bend) + 1e-300)
    step = np.clip(np.sqrt(ratio), 1, max_step)
    leap = state + step[:, None] * (2 * change + step[:, None] * bend)
    # A count that is thrown to zero can never come back.
    return np.where(second >= 0, np.maximum(leap, second / 10), leap), step


class _Layout:
    """Statistics as one row of numbers for each start."""

    def __init__(self, like: Stats) -> None:
        self.places: dict[str, dict[str, tuple[slice, tuple[int, ...]]]] = {}
        end = 0
        for block, arrays in like.items():
            self.places[block] = {}
            for name, values in arrays.items():
                first, end = end, end + values[0].size
                self.places[block][name] = slice(first, end), values.shape[1:]

    def flat(self, stats: Stats) -> Floats:
        parts = (stats[block][name] for block, names in self.places.items() for name in names)
        return np.hstack([values.reshape(len(values), -1) for values in parts])

    def named(self, rows: Floats) -> Stats:
        return {
            block: {
                name: rows[:, span].reshape(len(rows), *shape)
                for name, (span, shape) in places.items()
            }
            for block, places in self.places.items()
        }
