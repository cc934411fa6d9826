"""Apply a stored model to the study as it is now, newcomers included, without refitting."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Notice, Record
from coterie.core.job import Job
from coterie.core.spelling import matched
from coterie.models.types import codec as types_codec
from coterie.models.types import timing
from coterie.models.types.evidence import declared_logs, tie_kinds
from coterie.models.types.learning import codec
from coterie.models.types.learning.batch import (
    DEGREE,
    EVERYONE,
    LATE,
    OUTGOING,
    UNLABELLED,
    People,
    Signals,
)
from coterie.models.types.learning.info import NewKindsUnused, Reused
from coterie.models.types.learning.inputs import ROUNDS, ROUNDS_OF_THE_PAST, Inputs
from coterie.models.types.learning.stack import Fit, LearnedModel
from coterie.models.types.learning.stack_codec import StoredModel, aligned
from coterie.models.types.learning.stored_run import inputs_for, schema_of
from coterie.models.types.learning.terms.blocks import BlockModel
from coterie.models.types.learning.terms.term import find
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Floats, Mask
from coterie.settings import Settings

_REFIT = "Infer types without `reuse` to learn afresh."
# Stands in for the minus infinity that is stored for a type with a prior of 0.
_IMPOSSIBLE = -50
# Once latecomers are more than this share of the study, they count as if they had been there.
# Holding 18% apart raised the others' log-loss by up to a tenth on simulated fraud.
_MOST_LATE = 0.05


def score(record: Record, data: Dataset, job: Job) -> Floats:
    stored, schema = StoredModel.of(record), schema_of(record)
    return _applied(record, stored, data, record.settings, schema, job)[0]


def reuse(
    data: Dataset, settings: Settings, job: Job, previous: Record | None
) -> tuple[Floats, Findings]:
    schema = Schema.of(settings.types, data.beliefs)
    previous = _reusable(previous, schema)
    stored = StoredModel.of(previous)
    _require_no_foresight(previous.settings, settings)
    # Its products are small, so further threads would only spin.
    with threadpool_limits(1, "blas"):
        log_evidence, signals, inputs = _applied(previous, stored, data, settings, schema, job)
    notices: list[Notice] = [Reused()]
    kinds = [kind for kind in tie_kinds(data.ties, schema) if kind not in schema.ties]
    if new := [kind for kind in kinds if not matched(kind, stored.model.weightings)]:
        notices.append(NewKindsUnused(new))
    clock, people = inputs.attributes.clock, stored.people(data.ids, signals)
    (run, links), arrays = codec.carried_over(previous, float(clock.now)), stored.at(clock)
    return log_evidence, Findings(run, people, links=links, arrays=arrays, notices=notices)


def carried_to(fit: Fit, inputs: Inputs, trained: Mask | None, job: Job) -> Fit:
    """The fit for a study of which only some people, or else only snapshots, were `trained` on."""
    model, people = fit.model, inputs.graph.people
    signals = {
        name: np.zeros((people, *own.shape[1:]), np.float32) for name, own in fit.signals.items()
    }
    signals |= {DEGREE: inputs.graph.degree, OUTGOING: _first_round(model, inputs)}
    for term in model.stack.terms:
        signals.update(term.signals(inputs, job))
    if trained is not None:
        for name, own in fit.signals.items():
            signals[name][trained] = own
    elif inputs.has_ties:
        for _ in range(ROUNDS_OF_THE_PAST - 1):
            logits = model.stack.logits(model.stack.batch(inputs, signals))
            signals[OUTGOING] = np.where(signals[UNLABELLED][:, None], signals[OUTGOING], logits)
    logits = model.stack.logits(model.stack.batch(inputs, signals))
    model = replace(model, clock=inputs.attributes.clock)
    return replace(fit, model=model, signals=signals, log_evidence=model.log_evidence(logits))


def _first_round(model: LearnedModel, inputs: Inputs) -> Floats:
    """What people send before they have heard from anybody."""
    blocks = find(model.stack.terms, BlockModel)
    logits = np.zeros_like(inputs.declared) + np.log(model.prior, dtype=np.float32)
    return logits + inputs.design @ blocks.feature_coef if blocks else logits


def _applied(
    record: Record, stored: StoredModel, data: Dataset, settings: Settings, schema: Schema, job: Job
) -> tuple[Floats, Signals, Inputs]:
    model = stored.model
    inputs = inputs_for(record, model, data, settings, declared_logs(data, schema))
    signals = {**stored.signals(record, data.ids), DEGREE: inputs.graph.degree}
    before = aligned(types_codec.learned_evidence(record), data.ids, len(schema))
    late = ~before.any(axis=1) | (signals.get(LATE, np.zeros(1)) > 0)
    late &= late.mean() <= _MOST_LATE
    signals[LATE] = late.astype(np.float32)
    inputs = replace(inputs, late=late if late.any() else None)
    for term in model.stack.terms:
        signals.update(term.signals(inputs, job))
    if inputs.has_ties:
        signals[OUTGOING] = last_messages(model, inputs, signals, before, job)
    logits = model.stack.logits(model.stack.batch(inputs, signals), job)
    return np.where(schema.prior > 0, model.log_evidence(logits), -np.inf), signals, inputs


def last_messages(
    model: LearnedModel,
    inputs: Inputs,
    signals: Signals,
    before: Floats,
    job: Job,
    people: People = EVERYONE,
) -> Floats:
    """`OUTGOING`, with these people's renewed. `before` is the stored evidence, 0 for a newcomer.

    Each round passes on the change in people's evidence, so an unchanged study stays as it was.
    """
    first, unlabelled = _first_round(model, inputs), signals[UNLABELLED][:, None]
    new = ~before.any(axis=1, keepdims=True)
    lag = signals[OUTGOING] - before.clip(_IMPOSSIBLE)

    def after_a_round(outgoing: Floats) -> Floats:
        batch = model.stack.batch(inputs, {**signals, OUTGOING: outgoing}, people)
        renewed = outgoing.copy()
        renewed[people] = lag[people] + model.log_evidence(model.stack.logits(batch, job))
        return np.where(unlabelled, first, renewed)

    outgoing = np.where(new | (unlabelled > 0), first, signals[OUTGOING])
    if new.any():
        outgoing = np.where(new, after_a_round(outgoing), outgoing)
    for _ in range(ROUNDS - 1):
        outgoing = after_a_round(outgoing)
    return outgoing


def _require_no_foresight(before: Settings, now: Settings) -> None:
    learned, wanted = timing.as_of(before.types), timing.as_of(now.types)
    if wanted is not None and (learned is None or learned > wanted):
        raise InputError(f"The last run may have learned from rows after `as_of`. {_REFIT}")


def _reusable(previous: Record | None, schema: Schema) -> Record:
    if previous is None or codec.info(previous.run) is None:
        raise InputError(f"`reuse` needs an earlier run that learned from labels. {_REFIT}")
    if types_codec.type_names(previous) != list(schema.names):
        raise InputError(f"The types have changed since the last run. {_REFIT}")
    before = schema_of(previous)
    if (
        (before.directed, before.background) != (schema.directed, schema.background)
        or before.ties.keys() != schema.ties.keys()
        or not np.allclose(before.prior, schema.prior)
    ):
        raise InputError(
            f"`prior`, `background`, `directed` or the declared kinds of tie have changed. {_REFIT}"
        )
    return previous
