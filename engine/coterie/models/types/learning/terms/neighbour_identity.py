"""Logistic regression of the labels on who the neighbours are: the rows of the adjacency matrix."""

from collections.abc import Iterator

from coterie.core.job import Job
from coterie.models.types.learning.batch import DEGREE, Batch
from coterie.models.types.learning.design import side_by_side
from coterie.models.types.learning.inputs import TrainingData
from coterie.models.types.learning.regression import regress
from coterie.models.types.learning.terms.aggregation import Aggregate, NeighbourTerm, degree_scale
from coterie.models.types.learning.terms.term import ByFold, TermFit
from coterie.models.types.learning.weight_priors import Role

IDENTITY = "identity"
"""(people, channels, K): the coefficients of a tie to this person. A newcomer's are 0."""


class NeighbourIdentity(NeighbourTerm):
    name = "neighbour_identity"
    standalone = True

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        graph, people = data.inputs.graph, data.folds.people
        ties = [channel.matrix[people] for channel in graph.channels]
        coefs = regress(side_by_side(ties, degree_scale(graph.degree[people])), data.folds)
        shape = len(ties), graph.people, data.folds.n_types
        return [TermFit(cls(), {IDENTITY: coef.reshape(shape).swapaxes(0, 1)}) for coef in coefs]

    def aggregates(self, batch: Batch) -> Iterator[Aggregate]:
        outgoing = dict(enumerate(batch.signals[IDENTITY].swapaxes(0, 1)))
        yield Aggregate(self.name, Role.NEIGHBOURS, outgoing, degree_scale(batch.signals[DEGREE]))
