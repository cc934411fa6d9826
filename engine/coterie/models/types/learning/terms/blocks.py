"""The block model's posterior, as a likelihood ratio against the prior."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from coterie.core.job import Job
from coterie.encoding.ties import TieGraph
from coterie.models.types.learning.batch import (
    NEWCOMER,
    UNLABELLED,
    Batch,
    Contributions,
    Signals,
    owners,
)
from coterie.models.types.learning.block_fitting import fit_plain, fit_split, sweep_count
from coterie.models.types.learning.block_model import (
    BlockFit,
    Blocks,
    Course,
    Propagation,
    affinities,
    heard_over,
    state_beliefs,
    tempered,
    update_messages,
)
from coterie.models.types.learning.inputs import Inputs, TrainingData
from coterie.models.types.learning.slices import in_slices
from coterie.models.types.learning.stacking import MIN_GAIN, Column, fit_weights, out_of_fold
from coterie.models.types.learning.terms.aggregation import FLOOR
from coterie.models.types.learning.terms.features import own_coef
from coterie.models.types.learning.terms.term import ByFold, Term, TermFit, Weights
from coterie.models.types.learning.unlabelled import in_unlabelled_component
from coterie.models.types.learning.weight_priors import Role
from coterie.numerics.arrays import Floats, Integers, Mask, softmax

LOG_STATES = "log_states"
"""(people, S): the block model's log evidence for each of its states."""

# Numerical precision only: of a fixed point, and of an integral.
_MESSAGE_ITERATIONS, _SETTLED = 60, 1e-6
_PATH_POINTS = 200
# A budget: how far news travels among those who came after the fit.
_LATE_SWEEPS = 8


@dataclass(frozen=True)
class BlockModel(Term):
    """`feature_coef`, (columns, K), turns people's features into the model's unary potentials.

    Propagation can tip a whole region at one more tie, which no neighbourhood would foretell. So
    it is repeated only among the people of the fit. Those who came later then exchange messages
    with their neighbours, and that needs nobody else.
    """

    name = "block_model"

    blocks: Blocks
    prior: Floats
    feature_coef: Floats
    course: Course

    @classmethod
    def applies(cls, inputs: Inputs) -> bool:
        return inputs.has_ties

    @classmethod
    def fit(cls, data: TrainingData, earlier: ByFold, job: Job) -> list[TermFit]:
        folds = data.folds
        coefs = [own_coef(terms, folds.n_types) for terms in earlier]

        def features(fold: int) -> Floats:
            logits: Floats = data.inputs.design @ coefs[fold]
            return logits

        def helps(first: BlockFit) -> bool:
            return _gain([first], data) > _gain(fits[:1], data)

        fits = fit_plain(data, features, job)
        split = fit_split(data, features, job, helps)
        if split and _gain(split[:-1], data) > _gain(fits[:-1], data) + MIN_GAIN:
            fits = split
        return [
            TermFit(
                cls(fit.blocks, folds.prior(fold), coefs[fold], fit.course),
                _signals(fit.log_states, fit.blocks, data.inputs_in(fold), features(fold)),
            )
            for fold, fit in enumerate(fits)
        ]

    def signals(self, inputs: Inputs, job: Job) -> Signals:
        graph, added = inputs.graph, None
        if inputs.late is not None:
            graph, added = graph.split(inputs.late)
        blocks, features = self.blocks, inputs.design @ self.feature_coef
        sweeps = len(self.course.sweeps) or sweep_count(graph, blocks.owner)
        propagation = Propagation(
            graph, blocks, features, inputs.declared, None, sweeps, self.course.sweeps
        )
        [fit] = in_slices([propagation.steps()], job, "Applying what was learned")
        signals = _signals(fit.log_states, blocks, replace(inputs, graph=graph), features)
        if added is None:
            return signals
        return self._joined(signals[LOG_STATES], inputs, added, signals[UNLABELLED] > 0)

    def local_signals(self, batch: Batch, before: Inputs, added: TieGraph, job: Job) -> Signals:
        stored, inputs = batch.signals[LOG_STATES], batch.inputs
        unheard = _unheard(self.blocks, inputs.design @ self.feature_coef)
        blank = (batch.signals[NEWCOMER] > 0) | np.isclose(stored, unheard, atol=1e-5).all(axis=1)
        return self._joined(stored, inputs, added, blank)

    def _joined(self, log_states: Floats, inputs: Inputs, added: TieGraph, blank: Mask) -> Signals:
        """After messages on the `added` ties. The `blank` have heard nothing from any others."""
        blocks, features = self.blocks, inputs.design @ self.feature_coef
        by_degree = blocks.degree_log_likelihood
        more_ties = (by_degree(added.degrees) - by_degree(0 * added.degrees)).T
        alone = _unheard(blocks, features) + by_degree(inputs.graph.degrees).T
        own = np.where(blank[:, None], alone, log_states + more_ties)
        own -= added.degrees.T @ self.course.mean_messages
        own += heard_over(added, blocks, own + inputs.declared[:, blocks.owner], _LATE_SWEEPS)
        return _signals(own, blocks, inputs, features, ~blank)

    def columns(self, batch: Batch) -> Iterator[Column]:
        yield _column(batch.signals[LOG_STATES][batch.people], self.blocks, self.prior)

    def supposed_signals(self, batch: Batch, log_weights: Floats) -> Signals:
        before, after = (
            np.concatenate(self._messages(batch, logs)).sum(axis=0)
            for logs in (np.zeros_like(log_weights), log_weights)
        )
        log_states = batch.signals[LOG_STATES].copy()
        log_states[batch.people] += after - before
        return {LOG_STATES: log_states}

    def explain(self, batch: Batch, weights: Weights, into: Contributions) -> None:
        """By integrated gradients, on the way from the states' shares to the person's evidence."""

        def logits(log_states: Floats) -> Floats:
            return weights[self.name] * _column(log_states, self.blocks, self.prior).logits

        start, end = np.log(self.blocks.shares), batch.signals[LOG_STATES][batch.people]
        gradient = weights[self.name] * self._mean_gradient(start, end)
        explained = np.zeros(batch.shape)

        def through(log_states: Floats, people: Integers) -> Floats:
            effects: Floats = np.einsum("es,esk->ek", log_states, gradient[people])
            np.add.at(explained, people, effects)
            return effects

        features = into.by_feature(self.feature_coef)[:, self.blocks.owner]
        degrees = self.blocks.degree_log_likelihood(batch.inputs.graph.degrees[:, batch.people]).T
        messages = self._messages(batch, np.zeros_like(batch.inputs.declared))
        into.baseline += logits(start)
        into.features += through(features, owners(batch.design))
        into.activity += through(degrees, np.arange(len(end)))
        for neighbours, ties, logs in zip(into.neighbours, batch.ties, messages, strict=True):
            neighbours += through(logs, owners(ties))
        # Something is left over, since propagation may not have converged when the run ended.
        into.other["ties", "the wider network", None] = logits(end) - logits(start) - explained

    def _mean_gradient(self, start: Floats, end: Floats) -> Floats:
        """(batch, S, K): of the column by the log states, along the way from `start` to `end`."""
        lifts = self.blocks.state_to_type / self.prior
        along = (np.arange(_PATH_POINTS)[:, None] + 0.5) / _PATH_POINTS
        states = softmax(start + along * (end - start)[:, None])
        lift, by_state = states @ lifts, states.swapaxes(1, 2) / _PATH_POINTS
        slope = 1 / (FLOOR + lift)
        return np.asarray(lifts * (by_state @ slope) - by_state @ (lift * slope))

    def _messages(self, batch: Batch, log_weights: Floats) -> list[Floats]:
        """By channel, (ties, S): the log messages to the batch, were beliefs so multiplied.

        Messages are not stored, but those of a tie follow from the beliefs at its two ends.
        """
        graph, owner, logs = batch.inputs.graph, self.blocks.owner, []
        beliefs = state_beliefs((batch.signals[LOG_STATES] + batch.inputs.declared[:, owner]).T)
        tables = graph.by_channel(affinities(graph, self.blocks.counts))
        for ties, table in zip(batch.ties, tables, strict=True):
            others, strengths = ties.indices, ties.data
            own, theirs = beliefs[:, batch.people][:, owners(ties)], beliefs[:, others]
            messages = np.ones((2, *theirs.shape), np.float32)
            for _ in range(_MESSAGE_ITERATIONS):
                before = messages.copy()
                _, cavity = update_messages(own, theirs, table, messages)
                tempered(messages, strengths)
                if (np.abs(messages - before) <= _SETTLED * before).all():
                    break
            cavity = state_beliefs(np.log(cavity) + log_weights[others][:, owner].T)
            logs.append(tempered(table @ cavity, strengths).T)
        return logs


def _column(log_states: Floats, blocks: Blocks, prior: Floats) -> Column:
    """With a floor, because on real networks a block model is far too sure."""
    logits = np.log(FLOOR + softmax(log_states) @ blocks.state_to_type / prior)
    return Column(BlockModel.name, Role.BLOCK_MODEL, logits)


def _unheard(blocks: Blocks, features: Floats) -> Floats:
    """The log states of people who hear nothing from their ties."""
    return np.log(blocks.shares, dtype=np.float32) + features[:, blocks.owner]


def _signals(
    log_states: Floats,
    blocks: Blocks,
    inputs: Inputs,
    features: Floats,
    informed: Mask | bool = False,
) -> Signals:
    unlabelled = in_unlabelled_component(inputs, blocks, informed)
    return {
        LOG_STATES: np.where(unlabelled[:, None], _unheard(blocks, features), log_states),
        UNLABELLED: unlabelled.astype(np.float32),
    }


def _gain(fits: Sequence[BlockFit], data: TrainingData) -> float:
    """On the first folds' hidden labels, of a stack of just the prior and these block models."""
    by_fold, folds = [], replace(data.folds, n_held=len(fits))
    for fold, fit in enumerate(fits):
        prior, hidden = data.folds.prior(fold), data.folds.hidden_people(fold)
        log_prior = Column("prior", Role.PRIOR, np.tile(np.log(prior), (len(hidden), 1)))
        by_fold.append([log_prior, _column(fit.log_states[hidden], fit.blocks, prior)])
    return fit_weights(out_of_fold(by_fold), folds, data.weight_priors, ties=True).gain
