"""Logistic regression on the amounts and timing of ties and choices, and the number of tags."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from numpy.typing import NDArray
from scipy import sparse

from coterie.core.job import Job
from coterie.models.types.learning.batch import Batch, Contributions
from coterie.models.types.learning.causes import Causes
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.regression import regress
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms.term import ByFold, Term, TermFit, Weights
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats


@dataclass(frozen=True)
class Conduct(Term):
    name = "conduct"
    standalone = True

    coef: Floats

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        return bool(inputs.attributes.conduct)

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        rows = sparse.csr_array(data.inputs.conduct[data.folds.people])
        return [TermFit(cls(coef)) for coef in regress(rows, data.folds)]

    def columns(self, batch: Batch) -> Iterator[Column]:
        yield Column(self.name, Role.OWN, batch.inputs.conduct[batch.people] @ self.coef)

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        rows, causes = batch.inputs.conduct[batch.people], Causes(batch)
        measures = len(batch.inputs.attributes.conduct)
        for column, coef in enumerate(weights[self.name] * self.coef):
            into.add(causes.own("conduct", column % measures), rows[:, column, None] * coef)

    def arrays(self) -> Mapping[str, NDArray[Any]]:
        return asdict(self)
