"""Logistic regression of the labels on each person's own features."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from coterie.core.job import Job
from coterie.models.types.learning.batch import Batch, Contributions
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.regression import regress
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms.term import ByFold, Term, TermFit, Weights, find
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats


@dataclass(frozen=True)
class FeatureTerm(Term):
    """Logits that are linear in the design matrix. `coef` is (columns, K)."""

    role: ClassVar[Role]

    coef: Floats

    def columns(self, batch: Batch) -> Iterator[Column]:
        yield Column(self.name, self.role, batch.design @ self.coef)

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        into.features += weights[self.name] * into.by_feature(self.coef)


class OwnFeatures(FeatureTerm):
    name = "features"
    role = Role.OWN
    standalone = True

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        return inputs.has_features

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        rows = data.inputs.design[data.folds.people]
        return [TermFit(cls(coef)) for coef in regress(rows, data.folds)]


def own_coef(terms: Iterable[Term], n_types: int) -> Floats:
    """The coefficients that were fitted to the labels. Without features, there are no rows."""
    own = find(terms, OwnFeatures)
    return own.coef if own else np.zeros((0, n_types), np.float32)


def first_logits(data: TrainingData, fold: int, terms: Iterable[Term]) -> Floats:
    """(people, K): the prior and people's own features, before anybody has heard from another."""
    features = data.inputs.design @ own_coef(terms, data.folds.n_types)
    return np.asarray(np.log(data.folds.prior(fold)) + features)


def weighted_coef(terms: Iterable[Term], weights: Weights, n_types: int) -> Floats:
    """The same for all the terms that are linear in the features, under their weights."""
    linear = [weights[term.name] * term.coef for term in terms if isinstance(term, FeatureTerm)]
    return np.sum(linear, axis=0) if linear else np.zeros((0, n_types), np.float32)
