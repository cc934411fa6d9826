"""Choices among offers with attributes: the conditional logit of McFadden (1974) in each group."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from coterie.encoding.codebook import Encoded
from coterie.encoding.offers import Tasks, require_variation, tasks_of
from coterie.mixture.family import TINY, Contributions, Family
from coterie.mixture.params import Arrays, Param, batches
from coterie.numerics.arrays import Floats, Integers, Mask, offsets, ranges

# Set by hand. Newton's method can overshoot from far away, so no term's usual difference gains more
# utility in a step than the first. The second, for each person, keeps the information invertible.
# Neither moves the optimum.
_LONGEST_STEP, _DAMPING = 1.5, 1e-9


@dataclass(frozen=True, eq=False)
class ConditionalLogit(Family):
    """A member of group k takes an offer x with a chance proportional to exp(`coefficients[k]`·x).

    `scales` has each term's usual difference between two offers that differ in it. The coefficients
    are in the data's units, and have a flat prior.
    """

    block = "preferences"
    params: ClassVar = {"coefficients": Param("real")}
    per_person = ()  # People have different numbers of tasks, so `take` does the work.

    people: int
    tasks: Tasks
    scales: Floats

    @classmethod
    def totals(cls, source: Encoded) -> Arrays:
        if not (attributes := source.codebook.attributes):
            return {}
        gaps = tasks_of(source.data, attributes).gaps
        differing = (gaps != 0).sum(axis=(0, 1)).astype(np.float64)
        require_variation(attributes, differing > 0)
        return {"differing": differing, "squares": (gaps**2).sum(axis=(0, 1))}

    @classmethod
    def encode(cls, source: Encoded) -> Self | None:
        if not (attributes := source.codebook.attributes) or source.data.choices.is_empty():
            return None
        totals = source.codebook.totals[cls.block]
        scales = np.sqrt((totals["squares"] + TINY**2) / (totals["differing"] + TINY**2))
        return cls((), len(source.data), tasks_of(source.data, attributes), scales)

    def observed(self) -> Mask:
        return np.asarray(self._answered @ self.tasks.offered.any(axis=0) > 0)

    def n_free(self, groups: int) -> int:
        return groups * len(self.scales)

    def initial(self, groups: int) -> Arrays:
        return {"coefficients": np.zeros((1, groups, len(self.scales)))}

    def log_likelihood(self, p: Arrays) -> Floats:
        return self.expectation(p)[0]

    def statistics(self, p: Arrays, resp: Floats) -> Arrays:
        each = {
            "coefficients": np.broadcast_to(p["coefficients"], (*resp.shape[:2], len(self.scales)))
        }
        return self.expectation(each)[1](resp)

    def expectation(self, p: Arrays) -> tuple[Floats, Callable[[Floats], Arrays]]:
        taken, others = self._chances(p)
        by_person = (self._answered @ taken).T.reshape(*p["coefficients"].shape[:2], self.people)
        return by_person, partial(self._newton_terms, p["coefficients"], others)

    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        members, scales = s["members"][..., None] + TINY, self.scales
        information = s["information"] / np.outer(scales, scales)
        damped = information + _DAMPING * members[..., None] * np.eye(len(scales))
        step = np.linalg.solve(damped, (s["gradient"] / scales)[..., None])[..., 0]
        step /= np.maximum(np.abs(step).max(axis=-1, keepdims=True) / _LONGEST_STEP, 1)
        return {"coefficients": s["start"] / members + step / scales}

    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        terms = (self._chances(p)[0].T * self.tasks.repeats).reshape(
            *p["coefficients"].shape[:2], -1
        )
        return [Contributions("choice", self.tasks.names.to_list(), terms, self.tasks.person)]

    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        tasks = self.tasks
        gaps = np.concatenate([np.zeros_like(tasks.gaps[:1]), tasks.gaps])
        utility = np.einsum("jta,ta->jt", gaps, p["coefficients"][0, labels[tasks.person]])
        utility[1:][~tasks.offered] = -np.inf
        taken, each = (
            (utility + rng.gumbel(size=utility.shape)).argmax(axis=0),
            range(gaps.shape[1]),
        )
        gaps -= gaps[taken, each]
        gaps[taken, each] = gaps[0]
        return replace(self, tasks=tasks._replace(gaps=gaps[1:] * tasks.offered[..., None]))

    def work(self, groups: int) -> float:
        return groups * self.tasks.gaps.size / self.people

    def coordinates(self) -> csr_array:
        """How far each person's choices lean towards each term."""
        leaning = self.tasks.gaps.sum(axis=0) / (1 + self.tasks.offered.sum(axis=0))[:, None]
        return csr_array(self._answered @ leaning / self.scales)

    def take(self, people: Integers | slice) -> Self:
        tasks, first = self.tasks, self._answered.indptr
        lengths = np.diff(first)[people]
        kept = ranges(first[:-1][people], lengths)
        person = np.repeat(np.arange(len(lengths)), lengths)
        own = tasks.names.gather(kept), tasks.repeats[kept], tasks.gaps.take(kept, axis=1)
        return replace(self, people=len(lengths), tasks=Tasks(person, *own, tasks.offered[:, kept]))

    def concatenate(self, others: Sequence[Self]) -> Self:
        firsts = offsets(np.array([family.people for family in (self, *others)]))
        parts = [family.tasks for family in (self, *others)]
        most = max(len(part.gaps) for part in parts)

        def padded(values: Floats | Mask) -> Floats:
            return np.pad(values, [(0, most - len(values))] + [(0, 0)] * (values.ndim - 1))

        tasks = Tasks(
            np.concatenate([one.person + n for one, n in zip(parts, firsts, strict=False)]),
            pl.concat(part.names for part in parts),
            np.concatenate([part.repeats for part in parts]),
            np.concatenate([padded(part.gaps) for part in parts], axis=1),
            np.concatenate([padded(part.offered) for part in parts], axis=1, dtype=bool),
        )
        return replace(self, people=int(firsts[-1]), tasks=tasks)

    @cached_property
    def _answered(self) -> csr_array:
        """How often each person answered each task."""
        tasks = self.tasks
        first = offsets(np.bincount(tasks.person, minlength=self.people))
        shape = self.people, len(tasks.repeats)
        return csr_array((tasks.repeats, np.arange(len(tasks.repeats)), first), shape)

    def _chances(self, p: Arrays) -> tuple[Floats, Floats]:
        """The log chance of the offer taken, and the others' chances. Draws and groups are last."""
        others = self.tasks.gaps @ p["coefficients"].reshape(-1, len(self.scales)).T
        others[~self.tasks.offered] = -np.inf
        top = others.max(axis=0, initial=0)
        others -= top
        np.exp(others, out=others)
        total = others.sum(axis=0) + np.exp(-top)
        others /= total
        return -top - np.log(total), others

    def _newton_terms(self, coefficients: Floats, others: Floats, resp: Floats) -> Arrays:
        """The step's start is times the members, so that shards add."""
        draws, groups, terms = coefficients.shape
        weights = self._answered.T @ resp.reshape(draws * groups, -1).T
        gradient = np.zeros((draws * groups, terms))
        information = np.zeros((draws * groups, terms, terms))
        for some in batches(len(weights), terms * (len(others) * terms + draws * groups)):
            gaps, chances = self.tasks.gaps[:, some], others[:, some]
            flat = gaps.reshape(-1, terms)
            expected = (chances * weights[some]).reshape(len(flat), -1).T
            products = (flat[:, :, None] * flat[:, None]).reshape(len(flat), -1)
            gradient -= expected @ flat
            information += (expected @ products).reshape(information.shape)
            means = chances.transpose(1, 2, 0) @ gaps.transpose(1, 0, 2)
            weighted = means * weights[some, :, None]
            information -= weighted.transpose(1, 2, 0) @ means.transpose(1, 0, 2)
        members = resp.sum(axis=2)
        return {
            "members": members,
            "start": coefficients * members[..., None],
            "gradient": gradient.reshape(coefficients.shape),
            "information": information.reshape(draws, groups, terms, terms),
        }
