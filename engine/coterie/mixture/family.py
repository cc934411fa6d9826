"""A family: everything about one kind of evidence that concerns one person at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from coterie.encoding.codebook import Encoded
from coterie.encoding.columns import Column
from coterie.mixture.params import Arrays, Estimate, Param
from coterie.numerics.arrays import Floats, Integers, Mask

if TYPE_CHECKING:
    from coterie.mixture.mcmc.kernels import GibbsSpec

TINY = 1e-10
"""Stands in for a prior's counts under maximum likelihood, so that no division is by zero."""

HALF_COUNT = 0.5
"""What a fit adds to a count under a uniform prior. Variational Bayes weighs a count c by
exp(digamma(c + 1)), which is close to c + 1/2."""


class Contributions(NamedTuple):
    """Named parts of people's log-likelihoods. `terms` is (draws or 1, groups, parts).

    `people`, in rising order, says whose each part is. Without it, each person has one part,
    under the one name.
    """

    kind: str
    names: list[str]
    terms: Floats
    people: Integers | None = None


class Profile(NamedTuple):
    """Rows that describe each group, in the data's units. `estimate` is (groups, rows).

    A column of numbers has rows with the values "mean" and "sd", and any others.
    """

    rows: list[tuple[str, str]]
    estimate: Estimate


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """The data of some people, and their likelihood in a group.

    block: the name of its parameters in a mixture. `sizes` must have the parameter `share` and
        the statistic `members`, each of shape (draws, groups).
    params: its parameters.
    per_person: the fields that have a row for each person, as arrays or sparse matrices.
    approximate: whether EM fits an approximation of the model. The docstring then says which.
    costly: whether an E step takes special functions of many cells, so that EM has fewer starts.
    evaluated: whether `evaluate` hides cells of its columns, and scores their prediction.
    columns: the features that it explains. Every feature in use must belong to some family.
    """

    block: ClassVar[str]
    params: ClassVar[Mapping[str, Param]]
    per_person: ClassVar[tuple[str, ...]]
    approximate: ClassVar[bool] = False
    costly: ClassVar[bool] = False
    evaluated: ClassVar[bool] = True

    columns: Sequence[Column]

    @classmethod
    @abstractmethod
    def encode(cls, source: Encoded) -> Self | None:
        """The family of these people, or None if the study has no such evidence."""

    @classmethod
    def totals(cls, source: Encoded) -> Arrays:
        """Sums over people, which `encode` then finds in `source.codebook.totals[block]`.

        They are added over shards and kept with the run, for priors and scales that newcomers
        must share. They must concern no one person.
        """
        return {}

    @abstractmethod
    def observed(self) -> Mask:
        """Who has any evidence of this kind."""

    @abstractmethod
    def n_free(self, groups: int) -> int:
        """The number of free parameters, for the information criteria."""

    @abstractmethod
    def log_likelihood(self, p: Arrays) -> Floats:
        """Shape (draws, groups, people)."""

    @abstractmethod
    def statistics(self, p: Arrays, resp: Floats) -> Arrays:
        """Expected sufficient statistics, with draws first. Those of two shards add.

        `resp`, shape (draws, groups, people), holds responsibilities times people's weights. Where
        the M step has no closed form, return the terms of one Newton step from `p`: the
        information, and the information times `p` plus the gradient. EM then iterates that too.
        """

    @abstractmethod
    def m_step(self, s: Arrays, *, prior: bool) -> Arrays:
        """The likeliest parameters or, with `prior`, those with the prior's counts added."""

    @abstractmethod
    def contributions(self, p: Arrays, *, exact: bool = False) -> list[Contributions]:
        """Parts that add up to each person's log-likelihood, or to the exact one."""

    @abstractmethod
    def simulate(self, p: Arrays, labels: Integers, rng: np.random.Generator) -> Self:
        """New data for people in these groups, from the first draw. Missing cells stay missing."""

    def profile(self, estimates: Mapping[str, Estimate]) -> Profile | None:
        """None for a family whose parameters the codec keeps on nodes and links of their own."""
        return None

    def initial(self, groups: int) -> Arrays:
        """Where EM begins, as one draw, if `statistics` reads the parameters."""
        return {}

    def expectation(self, p: Arrays) -> tuple[Floats, Callable[[Floats], Arrays]]:
        """The log-likelihood, and `statistics` as a function of `resp`, if the two share work."""
        return self.log_likelihood(p), partial(self.statistics, p)

    def work(self, groups: int) -> float:
        """Roughly the multiplications for each person in an E step, if the family is not linear."""
        return max(self.n_free(groups), groups**2)

    def coordinates(self) -> csr_array | None:
        """A point for each person, by which the search cuts a group in two."""
        return None

    def n_shrunk(self, groups: int) -> int:
        """How many of the free parameters the prior holds so firmly that BIC overcharges them."""
        return 0

    def narrowness(self, p: Arrays) -> float:
        """In nats, how much more finely the groups fix their centres than everyone would."""
        return 0.0

    def trials(self, s: Arrays) -> Arrays:
        """For parameters that are probabilities, how many observations lie behind each."""
        return {}

    def variants(self) -> Mapping[str, Self]:
        """Structures by name, among which model selection chooses; none if there is only one.

        They may differ in `m_step` and `n_free`, and in nothing else.
        """
        return {}

    def exact_log_likelihood(self, p: Arrays) -> Floats:
        """Under the model that the sampler uses, where that differs from EM's."""
        return self.log_likelihood(p)

    def log_jacobian(self) -> Floats | float:
        """What each person's log-likelihood lacks because the data were transformed."""
        return 0.0

    def personal(self, p: Arrays, memberships: Floats) -> Arrays:
        """What is inferred of each person besides their group, with people first."""
        return {}

    def take(self, people: Integers | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[people] for name in self.per_person})

    def concatenate(self, others: Sequence[Self]) -> Self:
        """These people, and then the others."""

        def stacked(name: str) -> Any:
            parts = [getattr(family, name) for family in (self, *others)]
            dense = isinstance(parts[0], np.ndarray)
            return np.concatenate(parts) if dense else vstack(parts, "csr")

        return replace(self, **{name: stacked(name) for name in self.per_person})


class LinearFamily(Family):
    """A log-likelihood that is a sparse design matrix times a table of natural parameters.

    All such families share one compiled E step, in which people with equal rows are merged.
    """

    @property
    @abstractmethod
    def design(self) -> csr_array:
        """Shape (people, cells). A subclass caches it."""

    @abstractmethod
    def natural_parameters(self, p: Arrays) -> Floats:
        """Shape (draws, groups, cells)."""

    @abstractmethod
    def statistics_from(self, p: Arrays, sums: Floats) -> Arrays:
        """The statistics, from each group's sums of the design, shape (draws, groups, cells)."""

    def log_likelihood(self, p: Arrays) -> Floats:
        table = self.natural_parameters(p)
        draws, groups, cells = table.shape
        by_person = self.design @ table.reshape(draws * groups, cells).T
        return np.asarray(by_person.T.reshape(draws, groups, -1))

    def statistics(self, p: Arrays, resp: Floats) -> Arrays:
        draws, groups, people = resp.shape
        sums = self.design.T @ resp.reshape(draws * groups, people).T
        return self.statistics_from(p, sums.T.reshape(draws, groups, -1))

    def coordinates(self) -> csr_array:
        return self.design

    def cell_terms(self, p: Arrays) -> Floats:
        """What each entry of the design adds to its person's log-likelihood."""
        return np.asarray(self.natural_parameters(p)[..., self.design.indices] * self.design.data)


class Sampled(ABC):
    """A family that the sampler can use. Its kernels are in `NAME_gibbs.py` beside it."""

    @abstractmethod
    def gibbs(self) -> GibbsSpec:
        """Imports the kernels only now, so that reading a run does not wait for numba."""

    @abstractmethod
    def sweep_nanoseconds(self, weights: Floats, groups: float) -> float:
        """Roughly what one sweep costs if it scores everyone in so many groups."""
