"""The E step of a panel, in which a person's waves are joined by a Markov chain.

`Sequences` stands in for `Patterns`, with a whole person as each row, so the search, the choice of
the number of groups and the bootstrap are those of any other mixture.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import entr

from coterie.core.job import Job
from coterie.mixture.e_step import Expectation, Patterns
from coterie.mixture.families.markov import Markov, by_wave, forward_backward
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, Params, Stats, members_of
from coterie.mixture.search import PILOT, Population, pilot_of
from coterie.numerics.arrays import Floats, Integers, Mask

_OCCASIONS_A_THREAD = 50_000
# Set by hand: in a random start, what each of a person's other waves counts beside the chosen one.
_OTHER_WAVES = 0.1


@dataclass(frozen=True, eq=False)
class Sequences(Patterns):
    """`occasions` has each person's waves in turn, of which they were `seen` at some."""

    occasions: Mixture
    seen: Mask

    @classmethod
    def among(
        cls, occasions: Mixture, seen: Mask, weights: Floats, merge: bool = True
    ) -> "Sequences":
        """People with equal rows at every wave are merged, unless each must keep their own."""
        rows, people = Patterns.of(occasions), np.arange(len(seen))
        # The family of sizes is not linear, so `rows` has one for every occasion.
        if merge and rows.others.keys() == {SIZES}:
            rng = np.random.default_rng(0)
            keys = (rows.design @ rng.normal(size=rows.design.shape[1])).reshape(seen.shape)
            keys = ((keys + 1) * seen * rng.normal(size=seen.shape[1])).sum(axis=1)
            _, people, pattern = np.unique(keys, return_index=True, return_inverse=True)
            weights = np.bincount(pattern, weights).astype(np.float64)
            occasions = _of_people(occasions, seen, people)
            rows = Patterns.of(occasions)
        parts = rows.design, rows.linear, rows.cells, rows.others
        return cls(*parts, weights[:, None], occasions, seen[people])

    def work(self, groups: int) -> int:
        dense = sum(family.work(groups) for family in self.others.values())
        return int(self.design.nnz * groups + self.seen.size * dense)

    def take(self, rows: slice) -> "Sequences":
        occasions = _of_people(self.occasions, self.seen, np.arange(len(self))[rows])
        return self.among(occasions, self.seen[rows], self.weights[rows, 0])

    def e_step(self, params: Params, active: Integers | None = None) -> Expectation:
        own_weights = self.weights.shape[1] > 1 and active is not None
        weights = (self.weights[:, active] if own_weights else self.weights).T[:, None]
        evidence = self.occasions.without(SIZES).families.items()
        steps = {block: family.expectation(params[block]) for block, family in evidence}
        logs = sum((own for own, _ in steps.values()), np.zeros(()))
        found = forward_backward(params[SIZES], by_wave(logs, self.seen), weights)
        counted = self.seen.T[:, None, None] * weights
        resp = np.moveaxis(found.memberships * counted, 0, -1)
        resp = resp.reshape(*resp.shape[:2], -1)
        sizes = {
            "members": resp.sum(axis=2) / self._chain.waves,
            "first": (found.memberships[0] * weights).sum(axis=2),
            "moves": found.moves,
        }
        return Expectation(
            (found.log_likelihood * weights[:, 0]).sum(axis=1),
            (entr(found.memberships) * counted).sum(axis=(0, 2, 3)) / self._chain.waves,
            {SIZES: sizes} | {block: of(resp) for block, (_, of) in steps.items()},
        )

    def members(self, params: Params) -> Floats:
        """A person counts at each wave at which they were seen."""
        logs = by_wave(self.occasions.without(SIZES).log_joint(params), self.seen)
        found = forward_backward(params[SIZES], logs, np.ones(len(self))).memberships[:, 0]
        by_occasion = found.transpose(2, 0, 1).reshape(self.seen.size, -1)
        return members_of(by_occasion, (self.seen * self.weights).ravel())

    def statistics(self, params: Params, resp: Floats) -> Stats:
        """A start, in which each group takes after its people as they were at one wave."""
        draws, groups, _ = resp.shape
        waves = self.seen.shape[1]
        chosen = np.add.outer(range(draws), range(groups)) % waves
        stress = (np.eye(waves)[chosen][:, :, None] + _OTHER_WAVES) * self.seen
        stress *= self._chain.waves / np.maximum(stress.sum(axis=-1, keepdims=True), _OTHER_WAVES)
        return self.occasions.statistics(
            params, (resp[..., None] * stress).reshape(draws, groups, -1)
        )

    @property
    def _chain(self) -> Markov:
        chain = self.occasions.find(Markov)
        assert chain is not None
        return chain


def chained(occasions: Mixture, seen: Mask, weights: Floats) -> Mixture:
    """With a Markov chain for its sizes, and each person's weight wherever they were seen."""
    counted = (weights[:, None] * seen).ravel()
    chain = Markov((), np.empty((seen.size, 0)), counted.sum() / (weights @ seen.any(axis=1)))
    return replace(occasions.including(chain), weights=counted)


def population_of(occasions: Mixture, seen: Mask, weights: Floats, job: Job) -> Population:
    """`seen` is (people, waves), and `weights` has one for each person."""
    weights = weights * seen.any(axis=1)
    occasions = chained(occasions, seen, weights)
    totals = float(weights.sum()), occasions.log_jacobian()
    whole = Sequences.among(occasions, seen, weights)
    if len(seen) <= PILOT:
        return Population(occasions, whole, None, *totals)
    step = max(_OCCASIONS_A_THREAD // seen.shape[1], 1)
    parts = [whole.take(slice(first, first + step)) for first in range(0, len(whole), step)]

    def everyone(params: Params, active: Integers) -> Expectation:
        work = partial(Sequences.e_step, params=params)
        return Expectation.total(job.map(work, parts, shared_memory=True))

    people = pilot_of(len(seen))
    pilot = _of_people(occasions, seen, people)
    return Population(
        pilot, Sequences.among(pilot, seen[people], weights[people]), everyone, *totals
    )


def _of_people(occasions: Mixture, seen: Mask, people: Integers) -> Mixture:
    return occasions.take(np.arange(seen.size).reshape(seen.shape)[people].ravel())
