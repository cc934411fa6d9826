"""The shares of the types, and an intercept for each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coterie.core.job import Job
from coterie.models.types.learning.batch import Batch, Contributions
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms.term import ByFold, Term, TermFit, Weights
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats

# A budget: stacking's work grows with the square of the number of columns.
_MAX_TYPES_WITH_BIASES = 8


@dataclass(frozen=True)
class Prior(Term):
    name = "prior"

    shares: Floats

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        return True

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        return [TermFit(cls(data.folds.prior(fold))) for fold in data.folds.numbers]

    def columns(self, batch: Batch) -> Iterator[Column]:
        for name, role, logits in self._constants():
            yield Column(name, role, np.broadcast_to(logits, batch.shape))

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        into.baseline += self.intercept(weights)

    def intercept(self, weights: Weights) -> Floats:
        """(K,): the weighted sum of the columns, which is the same for everyone."""
        return np.asarray(sum(weights[name] * logits for name, _, logits in self._constants()))

    def _constants(self) -> Iterator[Column]:
        yield Column(self.name, Role.PRIOR, np.log(self.shares))
        if len(self.shares) <= _MAX_TYPES_WITH_BIASES:
            for type_, bias in enumerate(np.eye(len(self.shares), dtype=np.float32)):
                yield Column(f"bias:{type_}", Role.BIAS, bias)
