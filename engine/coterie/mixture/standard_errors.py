"""Standard errors for any mixture, by the observed information or the sandwich.

No family is asked for derivatives or constraints. Its M step is given slightly shaken
responsibilities, and the ways in which its parameters then move span all in which they are free
to. Since the M step is a maximum, the same shaking gives the information of the complete data.
The observed information is that, less what the unknown groups cost (Louis, JRSS B 44, 1982).
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from coterie.core.limits import require_memory
from coterie.mixture.family import Family
from coterie.mixture.model import Mixture
from coterie.mixture.params import Arrays, Params, batches, map_params, select_draws
from coterie.mixture.survey import SurveyDesign
from coterie.mixture.wald import Estimated
from coterie.numerics.arrays import Floats, Mask

MOST_PARAMETERS = 1_000
"""The work grows with the square of the parameters, for each person and group."""

# The step of finite differences, and the share of the largest below which one is rounding error.
_STEP, _ROUNDING = 1e-6, 1e-5
# Set by hand. A parameter is on the boundary if those who inform it belong to its group with
# about this probability, as for a probability of 0 or a log-odds that runs to infinity.
_BOUNDARY = 1e-4
# Set by hand. The likelihood is flat along an axis that keeps less than the first share of its
# information, and an error is withheld if more than the second share of it lies along such axes.
_FLAT, _MOST_UNKNOWN = 1e-7, 0.01


class _Axes(NamedTuple):
    """The ways in which one block can move, as draws of its parameters.

    Each `inner` axis is one standard error long, were the groups known. It is `1 / lengths` times
    as long as those on the `boundary`, which are held fixed.
    """

    inner: Arrays
    lengths: Floats
    boundary: Arrays


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How well the data fix a mixture's parameters, along the inner axes of all its blocks.

    resp: (groups, people). scores: (people, axes), times the people's weights.
    inverse: of the observed information, but for the `flat` directions, which are its columns.
    """

    mixture: Mixture
    params: Params
    design: SurveyDesign
    resp: Floats
    axes: Mapping[str, _Axes]
    scores: Floats
    inverse: Floats
    flat: Floats

    @classmethod
    def of(
        cls,
        mixture: Mixture,
        params: Params,
        design: SurveyDesign,
        memberships: Floats | None = None,
        *,
        prior: bool = False,
    ) -> "Uncertainty":
        """`params` is one draw, at the optimum. `prior` says which M step found it.

        Give `memberships` if couplings shaped them. What those say is then taken as known.
        """
        resp = (mixture.memberships(params) if memberships is None else memberships).T
        weights, params = mixture.weights, mixture.initial(len(resp)) | params
        axes = {
            block: _axes(family, params[block], resp, weights, prior)
            for block, family in mixture.families.items()
            if block not in mixture.frozen and family.n_free(len(resp))
        }
        count = sum(len(own.lengths) for own in axes.values())
        require_memory(24 * count * len(mixture), "Finding standard errors")
        scores, information = np.empty((len(mixture), count)), np.eye(count)
        for people, score, departures in _gradients(mixture, params, axes, resp):
            scores[people] = score.T
            departures *= np.sqrt(resp[:, people] * weights[people])
            lost = departures.reshape(count, resp[:, people].size)
            information -= lost @ lost.T
        weighted = scores * weights[:, None]
        inverse, flat = inverted(information, weighted.T @ scores)
        return cls(mixture, params, design, resp, axes, weighted, inverse, flat)

    @property
    def regular(self) -> bool:
        """Whether every parameter is off the boundary, and the data fix them all."""
        return not self.flat.size and len(self.inverse) == self.mixture.n_free(len(self.resp))

    def errors(self) -> Params:
        """The sandwich's standard error of each parameter that is free to move."""
        covariance = self.inverse @ self.design.covariance(self.scores) @ self.inverse
        found = map_params(lambda values: np.zeros(values.shape[1:]), self.params)
        end = 0
        for block, axes in self.axes.items():
            first, end = end, end + len(axes.lengths)
            for name, slopes in axes.inner.items():
                spread = np.tensordot(covariance[first:end, first:end], slopes, 1)
                found[block][name] = np.sqrt(np.abs((spread * slopes).sum(axis=0)))
        return {block: found[block] for block in self.mixture.families}

    def estimated(self, quantity: Callable[[Params], Floats]) -> Estimated:
        """By the delta method. `quantity` takes draws of the parameters, and keeps draws first."""
        values, slopes, withheld = self.linearised(quantity)
        if self.design.simple:
            return Estimated(values, slopes.T @ self.inverse @ slopes, withheld)
        covariance = self.design.covariance(self.influence(slopes))
        return Estimated(values, covariance, withheld, self.design.degrees_of_freedom)

    def linearised(self, quantity: Callable[[Params], Floats]) -> tuple[Floats, Floats, Mask]:
        """A quantity's values, their slopes (axes, flattened values), and which to withhold."""
        values = quantity(self.params)[0]

        def slopes_along(block: str, axes: Arrays) -> Floats:
            moved = _moved(self.params[block], axes)
            count = len(next(iter(moved.values())))
            params = select_draws(self.params, np.zeros(count, np.intp)) | {block: moved}
            return np.asarray((quantity(params) - values).reshape(count, values.size) / _STEP)

        inner, free, held = [np.empty((0, values.size))], 0.0, np.zeros(values.size)
        for block, axes in self.axes.items():
            inner.append(slopes_along(block, axes.inner))
            free += axes.lengths**2 @ inner[-1] ** 2
            held += (slopes_along(block, axes.boundary) ** 2).sum(axis=0)
        slopes = np.concatenate(inner)
        withheld = (held > _MOST_UNKNOWN * (held + free)) | self.unidentified(slopes)
        return values, slopes, withheld.reshape(values.shape)

    def unidentified(self, slopes: Floats) -> Mask:
        """Which quantities change along a direction in which the likelihood does not."""
        unknown = ((self.flat.T @ slopes) ** 2).sum(axis=0)
        return np.asarray(unknown > _MOST_UNKNOWN * (slopes**2).sum(axis=0))

    def influence(self, slopes: Floats) -> Floats:
        """How far each person moves each quantity, shape (people, quantities)."""
        return np.asarray(self.scores @ (self.inverse @ slopes))

    def membership_slopes(self, sets: Floats) -> Floats:
        """Of each group's expected members in each set of people: (axes, sets, groups).

        `sets` has the shape (people, sets), with a 1 for each person in a set.
        """
        slopes = np.zeros((len(self.inverse), len(self.resp), sets.shape[1]))
        for people, _, departures in _gradients(self.mixture, self.params, self.axes, self.resp):
            departures *= self.resp[:, people] * self.mixture.weights[people]
            slopes += departures @ sets[people]
        return slopes.transpose(0, 2, 1)


def inverted(information: Floats, outer: Floats) -> tuple[Floats, Floats]:
    """The inverse of the information where the data fix the parameters, and the flat directions.

    `outer` is the outer product of the scores. It is singular wherever a model is not identified,
    even under a prior or short of the optimum. Both are on a scale on which about 1 is usual.
    """
    sizes, axes = np.linalg.eigh(outer)
    unseen, seen = axes[:, sizes <= _FLAT], axes[:, sizes > _FLAT]
    sizes, axes = np.linalg.eigh(seen.T @ information @ seen)
    curved, axes = sizes > _FLAT, seen @ axes
    inverse = axes[:, curved] / sizes[curved] @ axes[:, curved].T
    return inverse, np.hstack([unseen, axes[:, ~curved]])


def _moved(p: Arrays, axes: Arrays) -> Arrays:
    return {name: p[name] + _STEP * steps for name, steps in axes.items()}


def _gradients(
    mixture: Mixture, params: Params, axes: Mapping[str, _Axes], resp: Floats
) -> Iterator[tuple[slice, Floats, Floats]]:
    """For each batch of people: their scores, and how each group's gradient departs from those."""
    moved = {block: _moved(params[block], own.inner) for block, own in axes.items()}
    moved = {block: own for block, own in moved.items() if len(axes[block].lengths)}
    count = sum(len(own.lengths) for own in axes.values())
    for people in batches(len(mixture), (count + 1) * len(resp)):
        parts = [np.empty((0, *resp[:, people].shape))]
        for block, own in moved.items():
            family = mixture.families[block].take(people)
            parts.append(family.log_likelihood(own) - family.log_likelihood(params[block]))
        gradients = np.concatenate(parts) / _STEP
        scores = np.einsum("agp,gp->ap", gradients, resp[:, people])
        yield people, scores, gradients - scores[:, None]


def _axes(family: Family, p: Arrays, resp: Floats, weights: Floats, prior: bool) -> _Axes:
    # Half as many shakes again as parameters, so that every direction gets a fair part of them.
    shakes = 3 * family.n_free(len(resp)) // 2 + 10
    cuts = batches(len(weights), shakes * len(resp))
    parts = [(family.take(people), resp[:, people], weights[people]) for people in cuts]
    reach = np.sqrt(3 / shakes)
    noise = np.random.default_rng(0).uniform(-reach, reach, (1 + shakes, *parts[0][1].shape))
    noise[0] = 0

    # Every part has the same noise, and only the latest part's shaking is kept.
    @lru_cache(maxsize=1)
    def shaken(number: int) -> Floats:
        _, own, weight = parts[number]
        found = noise[..., : len(weight)] * (_STEP * own * np.sqrt(weight))
        found += own * weight
        return np.asarray(found)

    def m_step(p: Arrays) -> Arrays:
        draws = len(next(iter(p.values())))
        stats = [part.statistics(p, shaken(n)[:draws]) for n, (part, _, _) in enumerate(parts)]
        summed = {name: np.sum([one[name] for one in stats], axis=0) for name in stats[0]}
        return family.m_step(summed, prior=prior)

    first = m_step({name: np.repeat(values, 1 + shakes, axis=0) for name, values in p.items()})
    moves, information = _moves(first), np.zeros((shakes, shakes))
    for number, (part, _, _) in enumerate(parts):
        gains = _moves({"logs": part.log_likelihood(first), "resp": shaken(number)})
        information += gains["logs"].reshape(shakes, -1) @ gains["resp"].reshape(shakes, -1).T
    # Most M steps go the whole way, which one shake is enough to show.
    again = _moves(m_step({name: values[:2] for name, values in first.items()}))
    whole_way = all(
        np.allclose(again[name], own[:1], 0, _ROUNDING * np.abs(own[0]).max(initial=0))
        for name, own in moves.items()
    )
    onward = np.eye(shakes) if whole_way else _to_the_maximum(moves, _moves(m_step(first)))
    information = onward @ information
    sizes, turn = np.linalg.eigh((information + information.T) / 2)
    inner = sizes > _BOUNDARY
    lengths = np.sqrt(sizes[inner])

    def along(directions: Floats) -> Arrays:
        return {name: np.tensordot(directions.T @ onward, own, 1) for name, own in moves.items()}

    return _Axes(along(turn[:, inner] / lengths), lengths, along(turn[:, ~inner]))


def _moves(p: Arrays) -> Arrays:
    """Of each later draw from the first, for each unit of shaking."""
    moves = {name: np.subtract(values[1:], values[0], order="C") for name, values in p.items()}
    return {name: np.divide(own, _STEP, out=own) for name, own in moves.items()}


def _to_the_maximum(once: Arrays, twice: Arrays) -> Floats:
    """The matrix that turns the moves of one M step into those of endless M steps.

    It is the identity unless the step goes only part of the way, as a fixed-point iteration does.
    """
    first, second = (
        np.hstack([own.reshape(len(own), -1) for own in moves.values()]) for moves in (once, twice)
    )
    rate = (second - first) @ np.linalg.pinv(first, _ROUNDING)
    return np.linalg.pinv(np.eye(len(rate)) - rate, _ROUNDING)
