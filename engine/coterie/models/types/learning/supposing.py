"""How supposed beliefs would change other people's learned evidence, without running again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from coterie.core.findings import Record
from coterie.models.types.learning.batch import DEGREE, OUTGOING
from coterie.models.types.learning.inputs import satisfiable
from coterie.models.types.learning.stack_codec import StoredModel
from coterie.models.types.learning.stored_run import Neighbourhood
from coterie.numerics.arrays import Floats, log

# Budgets, which bound how much one question reads from the store.
_MAX_GO_BETWEENS = 25
_MAX_TIES_OF_GO_BETWEENS = 5_000


def change_in_evidence(
    record: Record, people: Sequence[str], supposed: Mapping[str, Floats]
) -> Floats:
    stored = StoredModel.of(record)
    if not stored.model.weightings:
        return np.zeros((len(people), len(stored.model.prior)))
    logs = {person: log(np.asarray(weights)) for person, weights in supposed.items()}
    near = Neighbourhood.around(record, stored, [*{*people, *supposed}])
    if between := _go_betweens(near, people, list(supposed)):
        further = Neighbourhood.around(record, stored, between)
        logs |= {person: _change(further, person, logs) for person in between}
    return np.array([_change(near, person, logs) for person in people], np.float64)


def _go_betweens(near: Neighbourhood, people: Sequence[str], supposed: Sequence[str]) -> list[str]:
    """Common neighbours, those with the fewest ties first: one label hardly moves a hub."""
    channels, degree = near.inputs.graph.channels, near.signals[DEGREE]

    def neighbours(ids: Sequence[str]) -> set[int]:
        rows = near.data.numbers(ids)
        return {other for channel in channels for other in channel.matrix[rows].indices.tolist()}

    common = (neighbours(people) & neighbours(supposed)) - set(near.data.numbers(supposed).tolist())
    ranked = sorted(common, key=lambda other: (degree[other], other))
    within = np.cumsum(degree[ranked]) <= _MAX_TIES_OF_GO_BETWEENS
    return near.data.ids.gather(ranked[: min(within.sum(), _MAX_GO_BETWEENS)]).to_list()


def _change(near: Neighbourhood, person: str, supposed: Mapping[str, Floats]) -> Floats:
    model, before, log_weights = near.model, near.batch(person), np.zeros_like(near.inputs.declared)
    for other, logs in supposed.items():
        if other in near.data.ids:
            log_weights[near.data.numbers([other])] = logs
    signals = dict(near.signals)
    for term in model.stack.terms:
        signals.update(term.supposed_signals(before, log_weights))
    inputs = replace(near.inputs, declared=satisfiable(near.inputs.declared + log_weights))
    after = model.stack.batch(inputs, signals, before.people)
    [change] = model.stack.logits(after) - model.stack.logits(before)
    # The outgoing message is the person's logits as the run left them, to within one round.
    [logits] = near.signals[OUTGOING][before.people]
    return model.log_evidence(logits + change) - model.log_evidence(logits)
