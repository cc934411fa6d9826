"""Self-training: logistic regression of everyone's current beliefs on their features.

The ties tell the types of many more people than the labels do, and the features learn from them.
"""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from coterie.core.job import Job
from coterie.models.types.learning.batch import OUTGOING, Batch
from coterie.models.types.learning.folds import MAX_EXAMPLES
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.regression import regress_on_beliefs
from coterie.models.types.learning.terms.features import FeatureTerm
from coterie.models.types.learning.terms.term import ByFold, TermFit
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import softmax


class SelfTraining(FeatureTerm):
    name = "self_training"
    role = Role.SELF_TRAINING

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        return inputs.has_features and inputs.has_ties

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        """There are no beliefs to learn from before the first round."""
        coef = np.zeros((data.inputs.design.shape[1], data.folds.n_types), np.float32)
        return [TermFit(cls(coef)) for _ in data.folds.numbers]

    @classmethod
    def refit(
        cls,
        terms: Sequence[Self],
        data: TrainingData,
        batch_of: Callable[[int], Batch],
        job: Job,
    ) -> list[TermFit]:
        sample = np.sort(job.rng(2).permutation(data.inputs.graph.people)[:MAX_EXAMPLES])
        logs = [
            batch.signals[OUTGOING][sample] + batch.inputs.declared[sample]
            for batch in map(batch_of, data.folds.numbers)
        ]
        before = np.array([term.coef for term in terms])
        after = regress_on_beliefs(data.inputs.design[sample], softmax(np.array(logs)), before)
        return [TermFit(cls(coef)) for coef in after]
