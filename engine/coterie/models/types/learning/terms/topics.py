"""Logistic regression of the labels on topics, averaged over a person and their neighbours.

Topics are the principal components of the tags, as in latent semantic analysis. Finding them takes
no labels, so a few labels can speak for the many tags that none of the labelled people has.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.models.types.learning import design
from coterie.models.types.learning.batch import Batch, Contributions, Signals, owners
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.regression import regress
from coterie.models.types.learning.stacking import Column
from coterie.models.types.learning.terms.aggregation import Aggregate, on_every_channel
from coterie.models.types.learning.terms.term import ByFold, Term, TermFit, Weights
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats, Integers

TOPIC_MESSAGES = "topic_messages"
"""(people, K): the logits of a person's own topics."""

TOPIC_SCALES = "topic_scales"
"""(people, 2): what a person's own topics, and the sum of their neighbours', are multiplied by."""

# Compared on parts of public networks, where 16 topics and 2 averagings did worse.
_TOPICS, _AVERAGINGS = 48, 4
# Set by hand: a person counts this much more than as one member of their neighbourhood.
_OWN_SHARE = 0.5
# Budgets. The work is in entries of the design matrix and ends of ties.
_MOST_TAGS, _ITERATIONS, _MOST_WORK = 4_000, 3, 2_000_000


@dataclass(frozen=True)
class Topics(Term):
    """`loadings`, (tags, topics), are of the design matrix's columns `tags`; `coef` is (topics, K).

    The last of those columns is the constant, whose loadings centre the topics.
    """

    name = "topics"
    standalone = True

    tags: Integers
    loadings: Floats
    coef: Floats

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        work = inputs.design.nnz + 2 * len(inputs.graph)
        return work <= _MOST_WORK and len(_shared_tags(inputs)) > _TOPICS

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        term = cls(*_topics(data.inputs, job.rng(5)), coef=np.zeros(0))
        own, rows, scales = term._scores(data.inputs)
        return [
            TermFit(replace(term, coef=coef), {TOPIC_MESSAGES: own @ coef, TOPIC_SCALES: scales})
            for coef in regress(sparse.csr_array(rows[data.folds.people]), data.folds)
        ]

    def signals(self, inputs: Inputs, job: Job) -> Signals:
        own, _, scales = self._scores(inputs)
        return {TOPIC_MESSAGES: own @ self.coef, TOPIC_SCALES: scales}

    def _scores(self, inputs: Inputs) -> tuple[Floats, Floats, Floats]:
        """Everyone's own topics, their averages at unit length, and `TOPIC_SCALES`."""
        own = inputs.design[:, self.tags] @ self.loadings.astype(np.float32)
        each = 1 / (1 + inputs.graph.degree[:, None])
        rows = _OWN_SHARE * own + each * (own + _neighbours(inputs.graph, own))
        lengths = np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-6)
        return own, rows / lengths, np.hstack([_OWN_SHARE + each, each]) / lengths

    def _heard(self, batch: Batch) -> Aggregate:
        outgoing = on_every_channel(batch, batch.signals[TOPIC_MESSAGES])
        return Aggregate(self.name, Role.TOPICS, outgoing, batch.signals[TOPIC_SCALES][:, 1])

    def columns(self, batch: Batch) -> Iterator[Column]:
        scale = batch.signals[TOPIC_SCALES][batch.people, :1]
        logits = scale * batch.signals[TOPIC_MESSAGES][batch.people]
        if batch.inputs.has_ties:
            logits += self._heard(batch).logits(batch)
        yield Column(self.name, Role.TOPICS, logits)

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        coef = np.zeros((batch.design.shape[1], batch.shape[1]))
        coef[self.tags] = weights[self.name] * self.loadings.astype(np.float32) @ self.coef
        scale = batch.signals[TOPIC_SCALES][batch.people, :1]
        into.features += scale[owners(batch.design)] * into.by_feature(coef)
        for at, part in self._heard(batch).by_tie(batch).items():
            into.neighbours[at] += weights[self.name] * part

    def arrays(self) -> Mapping[str, NDArray[Any]]:
        return asdict(self)


def _shared_tags(inputs: Inputs) -> Integers:
    """The columns of the commonest tags and categories that several people have."""
    holders = design.holders(inputs.design, inputs.attributes)
    return np.sort(design.largest(np.where(holders > 1, holders, 0), _MOST_TAGS))


def _neighbours(graph: TieGraph, values: Floats) -> Floats:
    return np.asarray(sum(channel.matrix @ values for channel in graph.channels), np.float32)


def _topics(inputs: Inputs, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """By subspace iteration. Rare tags count more, and so do tags that run along ties."""
    graph, tags = inputs.graph, _shared_tags(inputs)
    holders = design.holders(inputs.design, inputs.attributes)[tags]
    rarity = np.log((graph.people + 1) / holders, dtype=np.float32)[:, None]
    rows, scale = inputs.design[:, tags], (1 + graph.degree[:, None]) ** np.float32(-0.5)

    def averaged(values: Floats) -> Floats:
        sent = scale * values
        return np.asarray(_OWN_SHARE * values + scale * (sent + _neighbours(graph, sent)))

    axes = rng.standard_normal((len(tags), _TOPICS), np.float32)
    for _ in range(_ITERATIONS):
        scores = rows @ (rarity * axes)
        for _ in range(_AVERAGINGS):
            scores = averaged(scores)
        axes = np.linalg.qr(rarity * (rows.T @ scores))[0]
    loadings = rarity * axes
    centring = -(rows @ loadings).mean(axis=0) / design.CONSTANT
    # Half precision is enough, and every question reads the whole model.
    loadings = np.vstack([loadings, centring]).astype(np.float16)
    return np.append(tags, inputs.design.shape[1] - 1), loadings
