"""Logistic regression of the labels on the number and mean weight of ties in each channel."""

from collections.abc import Iterator
from dataclasses import dataclass

from scipy import sparse

from coterie.core.job import Job
from coterie.models.types.learning.batch import Batch, Contributions
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.regression import regress
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms.term import ByFold, Term, TermFit, Weights
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats


@dataclass(frozen=True)
class Activity(Term):
    name = "activity"
    standalone = True

    coef: Floats

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        return inputs.has_ties

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        rows = sparse.csr_array(data.inputs.activity[data.folds.people])
        return [TermFit(cls(coef)) for coef in regress(rows, data.folds)]

    def columns(self, batch: Batch) -> Iterator[Column]:
        yield Column(self.name, Role.OWN, batch.inputs.activity[batch.people] @ self.coef)

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        [column] = self.columns(batch)
        into.activity += weights[self.name] * column.logits
