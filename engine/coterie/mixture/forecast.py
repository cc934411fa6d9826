"""What people will choose and enjoy under `DirichletMultinomial`, over all draws and groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from coterie.mixture.params import Params, shares_of
from coterie.numerics.arrays import Floats, Integers, Mask

# Set by hand, to keep a person's stored tastes few. Their top ones are sought among _CANDIDATES.
ALL_OPTIONS_UP_TO = 20
_TOP, _TOP_UNTRIED = 5, 10
_CANDIDATES = 500
_PEOPLE_AT_ONCE, _NUMBERS_AT_ONCE = 64, 250_000


@dataclass(frozen=True)
class GroupBeliefs:
    """Each person's probability of each draw and group, from labels where there are any.

    Without labels, `memberships` has the shape (people, draws × groups).
    """

    memberships: Floats
    labels: NDArray[np.uint8] | None = None
    draw_of_label: NDArray[np.int32] | None = None

    def resp(self, people: Integers | slice, draws: int, groups: int) -> Floats:
        """Shape (people, draws × groups)."""
        if self.labels is None or self.draw_of_label is None:
            known = self.memberships[people]
            return np.pad(known, ((0, 0), (0, draws * groups - known.shape[1])))
        kept = self.draw_of_label >= 0
        places = self.draw_of_label[kept] * groups + self.labels[people][:, kept]
        places = places + np.arange(len(places))[:, None] * draws * groups
        counts = np.bincount(places.ravel(), minlength=len(places) * draws * groups)
        return np.asarray(counts.reshape(-1, draws * groups) / kept.sum())


@dataclass(frozen=True)
class Forecast:
    """`counts`, shape (people, options), holds what the people of `beliefs` have chosen."""

    draws: Params
    beliefs: GroupBeliefs
    counts: csr_array

    @cached_property
    def _concentration(self) -> Floats:
        return self.draws["shares"]["concentration"].reshape(-1).astype(np.float64)

    @cached_property
    def _tastes(self) -> Floats:
        return self._by_option("shares", "taste")

    def _by_option(self, block: str, name: str) -> Floats:
        return np.ascontiguousarray(self.draws[block][name].reshape(-1, self.counts.shape[1]).T)

    def _resp(self, people: Integers | slice) -> Floats:
        return self.beliefs.resp(people, *shares_of(self.draws).shape)

    def _by_person(self, person: Integers) -> Iterator[tuple[Integers, Integers, Integers]]:
        """For some people at a time: their rows, the people, and each row's place among them."""
        order = np.argsort(person, kind="stable")
        firsts = np.flatnonzero(np.diff(person[order], prepend=-1))
        rows_at_once = _NUMBERS_AT_ONCE // shares_of(self.draws).size + 1
        turns = firsts[::_PEOPLE_AT_ONCE]
        cuts = turns[1:][np.diff(turns // rows_at_once) > 0]
        for rows in np.split(order, cuts) if len(order) else ():
            yield rows, *np.unique(person[rows], return_inverse=True)

    def choices(self, person: Integers, option: Integers, new: bool) -> Floats:
        """The probability that the next choice, or the next new one, is this option."""
        answer = np.empty(len(person))
        for rows, people, which in self._by_person(person):
            counts, resp = self.counts[people], self._resp(people)
            own = counts[which, option[rows]]
            if new:
                untried = np.maximum(
                    1 - counts.sign().astype(self._tastes.dtype) @ self._tastes, 1e-30
                )
                answer[rows] = self._mixed(resp / untried, which, option[rows]) * (own == 0)
            else:
                resp /= self._concentration + counts.sum(axis=1)[:, None]
                answer[rows] = self._mixed(resp * self._concentration, which, option[rows])
                answer[rows] += own * resp.sum(axis=1)[which]
        return answer.clip(0, 1)

    def _mixed(self, weights: Floats, which: Integers, option: Integers) -> Floats:
        """For each pair of a row of weights and an option, the weighted sum of the tastes."""
        options, place = np.unique(option, return_inverse=True)
        if len(weights) * len(options) < 30 * len(option):
            return np.asarray((weights @ self._tastes[options].T)[which, place])
        return np.asarray(np.einsum("pg,pg->p", weights[which], self._tastes[option]))

    def rewards(self, person: Integers, option: Integers, offsets: Floats) -> Floats:
        answer, log_odds = np.empty(len(person)), self._by_option("rewards", "log_odds")
        for rows, people, which in self._by_person(person):
            resp = csr_array(self._resp(people))[which]
            row = np.repeat(rows, np.diff(resp.indptr))
            resp.data *= expit(log_odds[option[row], resp.indices] + offsets[person[row]])
            answer[rows] = resp.sum(axis=1)
        return answer

    def tastes(self, first: int) -> pl.DataFrame:
        """`person, option, mean, sd` for a block of people; see `blocks`."""
        people = slice(first, first + _PEOPLE_AT_ONCE)
        counts = self.counts[people]
        options = np.union1d(self._candidates, counts.indices)
        own, tastes = counts[:, options].toarray(), self._tastes[options]
        whole, s = self._concentration + counts.sum(axis=1)[:, None], self._concentration
        once = self._resp(people) / whole
        mean = (once * s).astype(tastes.dtype) @ tastes.T + own * once.sum(axis=1, keepdims=True)
        person, place = np.nonzero(shown_options(mean, own > 0))

        # A share is Beta(a + own, whole - a - own), with a the concentration times the taste.
        shown, column = np.unique(place, return_inverse=True)
        twice, tastes = once / (whole + 1), tastes[shown].astype(np.float64)
        own, mean = own[person, place], mean[person, place]
        square = (twice * s**2 @ (tastes**2).T)[person, column]
        square += (2 * own + 1) * (twice * s @ tastes.T)[person, column]
        square += own * (own + 1) * twice.sum(axis=1)[person]
        sd = np.sqrt(np.maximum(square - mean**2, 0))
        return pl.DataFrame(
            {"person": person + first, "option": options[place], "mean": mean, "sd": sd}
        )

    def blocks(self) -> range:
        return range(0, self.counts.shape[0], _PEOPLE_AT_ONCE)

    @cached_property
    def _candidates(self) -> Integers:
        """The options that rank highest in some group's taste."""
        options, groups = self._tastes.shape
        if options <= _CANDIDATES:
            return np.arange(options)
        each = max(_CANDIDATES // groups, 3 * _TOP_UNTRIED)
        tops = np.argpartition(self.draws["shares"]["taste"].reshape(groups, -1), -each, axis=1)[
            :, -each:
        ]
        return np.unique(tops)


def shown_options(mean: Floats, tried: Mask) -> Mask:
    """Every option, or in a large catalogue a person's top ones and their top untried ones."""
    if mean.shape[1] <= ALL_OPTIONS_UP_TO:
        return np.ones(mean.shape, bool)
    return _largest(mean, _TOP) | _largest(mean * ~tried, _TOP_UNTRIED)


def _largest(values: Floats, count: int) -> Mask:
    marked = np.zeros(values.shape, bool)
    np.put_along_axis(marked, np.argpartition(values, -count, axis=1)[:, -count:], True, axis=1)
    return marked & (values > 0)
