"""A study as the terms see it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coterie.core.dataset import Dataset
from coterie.core.spelling import matched
from coterie.encoding.attributes import Attributes
from coterie.encoding.features import Features
from coterie.encoding.ties import Sparse, TieGraph, Ties, Weighting
from coterie.models.types.learning import design
from coterie.models.types.learning.folds import Folds
from coterie.models.types.learning.weight_priors import WeightPriors
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Floats, Mask

ROUNDS, ROUNDS_OF_THE_PAST = 4, 2
"""How often beliefs are passed on. It is a budget: each round costs a pass over every fold."""


class Knots(NamedTuple):
    """The quantiles by which numbers are ranked, and the scales of conduct, as in training."""

    features: Floats
    activity: Floats
    derived: Floats
    conduct: Floats


@dataclass(frozen=True)
class Inputs:
    """`declared`, (people, K), is the log of each person's own beliefs, labels included.

    `design`, `activity` and `conduct` are design matrices: of the features, of the number and
    weight of ties, and of amounts and timing. Labels reach a term through `declared` alone, so
    that a fold can hide them. `late` marks those who came after the training, if any did.
    """

    graph: TieGraph
    attributes: Attributes
    declared: Floats
    knots: Knots
    design: Sparse
    activity: Floats
    conduct: Floats
    late: Mask | None = None

    @classmethod
    def of(
        cls, graph: TieGraph, attributes: Attributes, declared: Floats, knots: Knots | None = None
    ) -> "Inputs":
        activity = design.activity(graph)
        knots = knots or Knots(
            features=design.knots_of(attributes.features.numbers),
            activity=design.knots_of(activity),
            derived=design.knots_of(attributes.derived.values),
            conduct=design.conduct_scales(attributes.conduct),
        )
        return cls(
            graph,
            attributes,
            satisfiable(declared),
            knots,
            design.feature_matrix(attributes, knots.features, knots.derived),
            design.activity_matrix(activity, knots.activity),
            design.conduct_matrix(attributes.conduct.values, knots.conduct),
        )

    @property
    def features(self) -> Features:
        return self.attributes.features

    @property
    def has_features(self) -> bool:
        return bool(self.design.shape[1])

    @property
    def has_ties(self) -> bool:
        return bool(self.graph.ties)


@dataclass(frozen=True)
class TrainingData:
    """Snapshots of the `past` are many, so they go without the two costliest searches."""

    inputs: Inputs
    folds: Folds
    weight_priors: WeightPriors
    past: bool = False

    @property
    def rounds(self) -> int:
        return 1 if not self.inputs.has_ties else ROUNDS_OF_THE_PAST if self.past else ROUNDS

    def inputs_in(self, fold: int) -> Inputs:
        """Without any belief about the people whom the fold hides."""
        shown = self.inputs.declared.copy()
        shown[self.folds.hidden_people(fold)] = 0
        return replace(self.inputs, declared=shown)

    def weighted(self, weightings: Mapping[str, Weighting]) -> "TrainingData":
        graph = self.inputs.graph.weighted(weightings)
        return replace(self, inputs=replace(self.inputs, graph=graph))


def satisfiable(declared: Floats) -> Floats:
    """Log beliefs without those that rule out every type; inference names such clashes."""
    return np.where((declared > -np.inf).any(axis=1, keepdims=True), declared, 0).astype(np.float32)


def learned_graph(
    data: Dataset, schema: Schema, weightings: Mapping[str, Weighting] | None = None
) -> TieGraph:
    """The kinds of tie without a table, or just an earlier run's kinds, present or not."""
    every = TieGraph.of(data, schema.directed, schema.ties).ties
    ties = {kind: _by_region(own) for kind, own in every.items() if kind not in schema.ties}
    if weightings is None:
        return TieGraph.from_ties(len(data), ties)
    ties = {
        kind: ties.get(matched(kind, ties) or kind) or Ties.none(kind in schema.directed)
        for kind in weightings
    }
    return TieGraph.from_ties(len(data), ties).weighted(weightings)


def _by_region(ties: Ties) -> Ties:
    """In an order in which successive targets lie near each other, and so in the cache."""
    order = np.argsort((ties.target >> 15).astype(np.uint16), kind="stable")
    return Ties(ties.source[order], ties.target[order], ties.weight[order], ties.directed)
