"""The neighbours' beliefs, passed through the block model's table of which types meet."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from coterie.core.job import Job
from coterie.models.types.learning.batch import Batch
from coterie.models.types.learning.block_model import affinities
from coterie.models.types.learning.inputs import TrainingData
from coterie.models.types.learning.terms.aggregation import (
    Aggregate,
    BeliefTerm,
    pooled_and_by_channel,
)
from coterie.models.types.learning.terms.blocks import BlockModel
from coterie.models.types.learning.terms.term import ByFold, TermFit, find
from coterie.numerics.arrays import Floats


@dataclass(frozen=True)
class Affinity(BeliefTerm):
    """`counts`, (kinds, K, K), are ties by the types of source and target."""

    name = "affinity"

    counts: Floats

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        models = (find(terms, BlockModel) for terms in earlier)
        return [TermFit(cls(model.blocks.type_counts)) for model in models if model]

    def aggregates(self, batch: Batch) -> Iterator[Aggregate]:
        graph = batch.inputs.graph
        outgoing = {
            at: np.log(batch.beliefs @ table.T / (table @ batch.mean_belief))
            for at, table in enumerate(graph.by_channel(affinities(graph, self.counts)))
        }
        yield from pooled_and_by_channel(batch, self.name, outgoing, 0.5)
