"""Each kind of evidence as plain arrays with one row a person, and the priors that go with it.

Parameters go by the names below, in arrays of shape (draws, groups, ...):

size           (draws, groups): Dirichlet(1, ..., 1), or all equal; 0 for a group that is absent
answers        (..., levels): Dirichlet(1, ..., 1) over the levels of each feature
tags           (..., tags): Beta(1, 1)
centre         (..., columns): see `Numbers`
deviation      (..., columns)
taste          (..., options): mean utilities, or shares
spread         (draws, groups): see `Utility`
concentration  (draws, groups): see `Shares`
reward         (..., options): log-odds, see `Rewards`
affinity       (..., groups): see `Ties`
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Parameters = dict[str, Floats]


@dataclass(frozen=True)
class GroupPrior:
    """The number of groups is uniform on `fewest..most`."""

    fewest: int
    most: int
    equal_sizes: bool


@dataclass(frozen=True)
class Answers:
    """Categorical features. Feature f has the levels `first[f]:first[f + 1]`.

    `given`, shape (people, levels), has a 1 for each answer and nothing for a missing one.
    """

    given: csr_array
    first: NDArray[np.int64]


@dataclass(frozen=True)
class Tags:
    """`held`, shape (people, tags), has a 1 for each tag; whoever lacks the 1 lacks the tag."""

    held: csr_array


@dataclass(frozen=True)
class Numbers:
    """Numeric features, shape (people, columns), standardised, with NaN where one is missing.

    A value is Normal(centre, deviation²). The variance is InverseGamma(SHAPE, SCALE), and the
    centre Normal(0, variance / STRENGTH).
    """

    values: Floats

    SHAPE: ClassVar[float] = 2.0
    SCALE: ClassVar[float] = 0.5
    STRENGTH: ClassVar[float] = 0.2


@dataclass(frozen=True)
class Utility:
    """Counts, shape (people, options), of choices, of rewarded trials and of unrewarded ones.

    A group's taste is uniform on (0, 1) for each option and its spread on (0, `most_spread`).
    A person's utility is Normal(taste, spread²), but LOWEST at or below 0 and HIGHEST at or
    above 1. They choose in proportion to utility, and a trial pays with the utility's chance.
    """

    chosen: Floats
    hits: Floats
    losses: Floats
    most_spread: float

    LOWEST: ClassVar[float] = 0.001
    HIGHEST: ClassVar[float] = 0.999


@dataclass(frozen=True)
class Shares:
    """`counts`, shape (people, options): how often each option was chosen.

    A group's taste is Dirichlet(`prior`), where the prior follows popularity and sums to the
    number of options. Its concentration is Exponential with mean `mean_concentration`. A person
    chooses by their own shares, which are Dirichlet(concentration × taste).
    """

    counts: csr_array
    prior: Floats
    mean_concentration: float


@dataclass(frozen=True)
class Rewards:
    """Counts, shape (people, options), of the rewarded and unrewarded choices among `Shares`.

    The log-odds of a reward are the group's `reward` for the option plus the person's offset.
    The first is Normal(`base`, GROUP_DEVIATION²), the second Normal(0, OFFSET_DEVIATION²).
    """

    hits: csr_array
    losses: csr_array
    base: Floats

    GROUP_DEVIATION: ClassVar[float] = 1.0
    OFFSET_DEVIATION: ClassVar[float] = 0.8


@dataclass(frozen=True)
class Ties:
    """`linked`, shape (people, people), is symmetric, with a 1 for each pair that has any tie.

    With `ends` the sum of `degrees`, the ties of a pair are
    Poisson(degree × degree × affinity of their groups / ends). Affinity is symmetric and
    Gamma(STRENGTH, rate STRENGTH): at its mean of 1, ties say nothing.
    """

    linked: csr_array
    degrees: Floats

    STRENGTH: ClassVar[float] = 1.0


@dataclass(frozen=True)
class Evidence:
    """A kind that the study lacks is None. Sparse arrays hold float64 and have sorted indices.

    A person of weight w stands for w separate people with the same rows. Sampling is given whole
    weights of 1 or more, and with ties every weight is 1.
    """

    weights: Floats
    answers: Answers | None = None
    tags: Tags | None = None
    numbers: Numbers | None = None
    utility: Utility | None = None
    shares: Shares | None = None
    rewards: Rewards | None = None
    ties: Ties | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def of_people(self, numbers: NDArray[np.intp] | slice) -> Evidence:
        """The rows of some people, without ties."""
        kinds = {
            name: replace(kind, **{rows: getattr(kind, rows)[numbers] for rows in fields})
            for name, fields in _ROWS.items()
            if (kind := getattr(self, name))
        }
        return Evidence(self.weights[numbers], **kinds)

    @classmethod
    def joined(cls, parts: Sequence[Evidence]) -> Evidence:
        """The people of several parts, one after another."""
        from scipy.sparse import vstack

        def stacked(name: str, rows: str) -> Any:
            arrays = [getattr(getattr(part, name), rows) for part in parts]
            return np.vstack(arrays) if isinstance(arrays[0], np.ndarray) else vstack(arrays, "csr")

        kinds = {
            name: replace(kind, **{rows: stacked(name, rows) for rows in fields})
            for name, fields in _ROWS.items()
            if (kind := getattr(parts[0], name))
        }
        return cls(np.concatenate([part.weights for part in parts]), **kinds)

    def has_more_than_ties(self) -> bool:
        return bool(replace(self, ties=None).informed().any())

    def informed(self) -> NDArray[np.bool_]:
        """Who has any evidence at all."""
        known = np.full(len(self), self.tags is not None)
        if self.answers:
            known |= np.diff(self.answers.given.indptr) > 0
        if self.numbers:
            known |= ~np.isnan(self.numbers.values).all(axis=1)
        if self.utility:
            known |= (self.utility.chosen + self.utility.hits + self.utility.losses).any(axis=1)
        if self.shares:
            known |= np.diff(self.shares.counts.indptr) > 0
        if self.ties:
            known |= self.ties.degrees > 0
        return known


_ROWS = {
    "answers": ("given",),
    "tags": ("held",),
    "numbers": ("values",),
    "utility": ("chosen", "hits", "losses"),
    "shares": ("counts",),
    "rewards": ("hits", "losses"),
}
