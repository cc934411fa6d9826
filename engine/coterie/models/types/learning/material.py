"""A study as the learner sees it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from coterie.core.dataset import Dataset
from coterie.core.spelling import matched
from coterie.encoding.ties import Ties
from coterie.models.types.evidence import tie_graph
from coterie.models.types.learning.examples import Examples
from coterie.models.types.learning.network import Network, Sparse
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Reals


@dataclass(frozen=True)
class Material:
    """`declared` is each person's log beliefs; `features` and `activity` are regression rows."""

    examples: Examples
    declared: Reals
    network: Network
    features: Sparse
    feature_knots: Reals
    activity: Reals
    activity_knots: Reals

    def declared_in(self, view: int) -> Reals:
        shown = self.declared.copy()
        shown[self.examples.people[self.examples.hidden(view)]] = 0
        return shown


def satisfiable(declared: Reals) -> Reals:
    """Log beliefs without those that rule out every type; inference names such clashes."""
    return np.where((declared > -np.inf).any(axis=1, keepdims=True), declared, 0).astype(np.float32)


def network_of(data: Dataset, schema: Schema, kinds: Iterable[str] | None = None) -> Network:
    """Of the undeclared kinds of tie, or of just these kinds, whether the data has them or not."""
    ties = {k: own for k, own in dict(tie_graph(data, schema).ties).items() if k not in schema.ties}
    if kinds is not None:
        nobody = np.zeros(0, np.int32)
        ties = {
            kind: ties.get(matched(kind, ties) or kind)
            or Ties(nobody, nobody, np.zeros(0), kind in schema.directed)
            for kind in kinds
        }
    return Network.of(len(data), ties)
