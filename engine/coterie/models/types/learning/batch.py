"""What a term is shown in a forward pass, and what it fills in to explain one."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from coterie.encoding.ties import Sparse
from coterie.models.types.evidence import known_types
from coterie.models.types.learning.inputs import Inputs
from coterie.numerics.arrays import Floats, Integers, softmax

Signals = Mapping[str, Floats]
"""Arrays with a row for each person, which took the whole network to compute.

They are stored with the people, so that a question about one person needs only their neighbours.
Terms name their own, beside those below.
"""

OUTGOING = "outgoing"
"""(people, K): the outgoing message, which is log evidence as of the round before."""

DEGREE = "degree"
"""(people,): the total strength of ties. A neighbourhood's graph lacks some of them."""

UNLABELLED = "unlabelled"
"""(people,): 1 for those who pass on no beliefs; see `unlabelled.py`. It is not stored."""

LATE = "late"
"""(people,): 1 for those who came after the training, by `reuse`."""

NEWCOMER = "newcomer"
"""(people,): 1 for those whom `Term.local_signals` finds outside the run. It is not stored."""

Cause = tuple[str, str, str | None]
"""The source, name and detail of a row of an explanation."""

People = Integers | slice
EVERYONE = slice(None)


@dataclass(frozen=True)
class Batch:
    """The `people` whose logits are wanted. `inputs` has all their ties, and their neighbours.

    `mean_belief`, (K,), is the belief about the average neighbour in the training data. No logit
    may depend on a person's own declared beliefs, which inference multiplies in afterwards.
    The channels that are `apart` have columns of their own.
    """

    inputs: Inputs
    signals: Signals
    mean_belief: Floats
    people: People
    apart: Collection[int] = ()

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Of a column of logits."""
        return self.inputs.declared[self.people].shape

    @cached_property
    def design(self) -> Sparse:
        """The batch's rows of the features' design matrix."""
        return self._rows(self.inputs.design)

    @cached_property
    def ties(self) -> list[Sparse]:
        """The batch's rows of each channel's matrix."""
        return [self._rows(channel.matrix) for channel in self.inputs.graph.channels]

    @cached_property
    def beliefs(self) -> Floats:
        """(everyone, K): the outgoing message times the person's own beliefs."""
        return softmax(self.signals[OUTGOING] + self.inputs.declared)

    @cached_property
    def lift(self) -> Floats:
        """(everyone, K): `beliefs` as multiples of the belief about the average neighbour."""
        return self.beliefs / self.mean_belief

    @cached_property
    def known(self) -> Integers:
        """(everyone,): the label, or -1."""
        return known_types(self.inputs.declared)

    def _rows(self, matrix: Sparse) -> Sparse:
        return matrix if isinstance(self.people, slice) else matrix[self.people]


def owners(matrix: Sparse) -> Integers:
    """The row of each entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


@dataclass
class Contributions:
    """A batch's logits, split by cause. Terms add to it; each last axis is over the types.

    features: a row for each entry of the batch's design matrix.
    neighbours: by channel, a row for each of the batch's ties.
    baseline, activity: a row for each person; the second for the number and weight of ties.
    other: further causes, with a row for each person.
    """

    design: Sparse
    baseline: Floats
    features: Floats
    neighbours: list[Floats]
    activity: Floats
    other: dict[Cause, Floats] = field(default_factory=dict)

    @classmethod
    def none(cls, batch: Batch) -> "Contributions":
        types, design = batch.shape[1], batch.design
        neighbours: list[Floats] = [np.zeros((ties.nnz, types)) for ties in batch.ties]
        features = np.zeros((design.nnz, types))
        return cls(design, np.zeros(batch.shape), features, neighbours, np.zeros(batch.shape))

    def add(self, cause: Cause, effects: Floats) -> None:
        self.other[cause] = self.other.get(cause, 0) + effects

    def by_feature(self, coef: Floats) -> Floats:
        """The summands of `design @ coef`, in the order of `features`."""
        summands: Floats = self.design.data[:, None] * coef[self.design.indices]
        return summands
