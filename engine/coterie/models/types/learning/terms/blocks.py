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
    Propagation,
    Resumed,
    affinities,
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
_MESSAGE_ITERATIONS = 60
_PATH_POINTS = 200


@dataclass(frozen=True)
class BlockModel(Term):
    """`feature_coef`, (columns, K), turns people's features into the model's unary potentials."""

    name = "block_model"

    blocks: Blocks
    prior: Floats
    feature_coef: Floats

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
                cls(fit.blocks, folds.prior(fold), coefs[fold]),
                _signals(fit, data.inputs_in(fold), features(fold)),
            )
            for fold, fit in enumerate(fits)
        ]

    def signals(self, inputs: Inputs, job: Job) -> Signals:
        graph, features = inputs.graph, inputs.design @ self.feature_coef
        sweeps = sweep_count(graph, self.blocks.owner)
        steps = Propagation(graph, self.blocks, features, inputs.declared, None, sweeps).steps()
        return _signals(in_slices([steps], job, "Applying what was learned")[0], inputs, features)

    def local_signals(self, batch: Batch, old: TieGraph, added: TieGraph, job: Job) -> Signals:
        blocks, inputs, stored = self.blocks, batch.inputs, batch.signals[LOG_STATES]
        features = inputs.design @ self.feature_coef
        unheard = _unheard(blocks, features)
        # Nothing is stored of newcomers, nor of those in whose component nothing was known.
        blank = (batch.signals[NEWCOMER] > 0) | np.isclose(stored, unheard, atol=1e-5).all(axis=1)
        by_degree = blocks.degree_log_likelihood
        alone = unheard + by_degree(inputs.graph.degrees).T
        more_ties = (by_degree(added.degrees) - by_degree(0 * added.degrees)).T
        declared, sweeps = inputs.declared[:, blocks.owner], sweep_count(old, blocks.owner)
        passing = Resumed(old, blocks)
        for _ in range(sweeps):
            heard = passing.incoming(stored + declared)
        # All that is not heard from these neighbours stays as it is.
        rest = np.where(blank[:, None], alone, stored + more_ties - heard)
        # Each tie also discounts the network's mean message, which the members' signals reveal.
        whole = np.arange(len(blank))[batch.people][~blank[batch.people]]
        discount = np.linalg.lstsq(old.degrees.T[whole], (rest - alone)[whole])[0]
        rest += added.degrees.T @ discount
        passing.add(added)
        for _ in range(sweeps):
            heard = passing.incoming(rest + heard + declared)
        return _signals(BlockFit(blocks, rest + heard, 0.0), inputs, features, ~blank)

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
                _, cavity = update_messages(own, theirs, table, messages)
                tempered(messages, strengths)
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
    fit: BlockFit, inputs: Inputs, features: Floats, informed: Mask | bool = False
) -> Signals:
    unlabelled = in_unlabelled_component(inputs, fit.blocks, informed)
    return {
        LOG_STATES: np.where(unlabelled[:, None], _unheard(fit.blocks, features), fit.log_states),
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
