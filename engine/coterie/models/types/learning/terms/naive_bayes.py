"""Naive Bayes on tags and categories, counted over everyone's current beliefs.

Each person is left out of the counts by which they are judged. So a rare tag says what is believed
of its other holders, and a belief cannot confirm itself, as it can in self-training.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from coterie.core.job import Job
from coterie.models.types.learning import design
from coterie.models.types.learning.batch import Batch, Contributions
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms.features import first_logits
from coterie.models.types.learning.terms.term import ByFold, Term, TermFit, Weights
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats, softmax

COUNTED = "counted"
"""(people, K): the belief with which a person is in the counts. A newcomer's is 0."""

# Set by hand: each tag has so many more holders, who are average. Stored weights refer to it.
_PSEUDO_HOLDERS = 3
# A budget, in entries of the design matrix × types. Each costs a logarithm in every pass.
_MOST_WORK = 4_000_000


@dataclass(frozen=True)
class NaiveBayes(Term):
    """`counts`, (columns, K), are the holders of each column of the design matrix, by type."""

    name = "naive_bayes"

    counts: Floats

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        work = inputs.design.nnz * inputs.declared.shape[1]
        return work <= _MOST_WORK and bool(design.is_level(inputs.attributes).any())

    @classmethod
    def suits(cls, data: TrainingData) -> bool:
        """Leaving a person out would not leave out their copies in other snapshots."""
        return not data.past

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        logs = (
            first_logits(data, fold, terms) + data.inputs_in(fold).declared
            for fold, terms in enumerate(earlier)
        )
        return cls._counting(data.inputs, [softmax(own) for own in logs])

    @classmethod
    def refit(
        cls,
        terms: Sequence[Self],
        data: TrainingData,
        batch_of: Callable[[int], Batch],
        job: Job,
    ) -> list[TermFit]:
        return cls._counting(data.inputs, [batch_of(fold).beliefs for fold in data.folds.numbers])

    @classmethod
    def _counting(cls, inputs: Inputs, by_fold: Sequence[Floats]) -> list[TermFit]:
        """The count of a tag that only one person has would be that person's belief."""
        shared = design.holders(inputs.design, inputs.attributes) > 1
        holders = inputs.design.sign().T
        return [TermFit(cls(holders @ own * shared[:, None]), {COUNTED: own}) for own in by_fold]

    def columns(self, batch: Batch) -> Iterator[Column]:
        rows = batch.design
        entries = rows.data, np.arange(rows.nnz, dtype=rows.indptr.dtype), rows.indptr
        by_person = sparse.csr_array(entries, (rows.shape[0], rows.nnz))
        yield Column(self.name, Role.NAIVE_BAYES, by_person @ self._log_lifts(batch))

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        into.features += weights[self.name] * batch.design.data[:, None] * self._log_lifts(batch)

    def _log_lifts(self, batch: Batch) -> Floats:
        """(entries, K): each type's share of the other holders, over its share of all holdings.

        They are right up to a constant for each entry, which a softmax ignores.
        """
        rows, totals = batch.design, self.counts.sum(axis=0) + np.float32(0.5)
        usual = _PSEUDO_HOLDERS * totals / totals.sum()
        others = self.counts.take(rows.indices, axis=0)
        others -= batch.signals[COUNTED][batch.people].repeat(np.diff(rows.indptr), axis=0)
        np.maximum(others, 0, out=others)
        others /= usual
        others += 1
        logs: Floats = np.log(others, out=others)
        return logs

    def arrays(self) -> Mapping[str, NDArray[Any]]:
        return asdict(self)
