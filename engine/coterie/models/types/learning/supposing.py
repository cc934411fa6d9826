"""How supposed beliefs would change other people's learned evidence, without running again."""

from collections.abc import Mapping, Sequence

import numpy as np

from coterie.core.findings import Record
from coterie.models.types.learning.material import satisfiable
from coterie.models.types.learning.model import Model
from coterie.models.types.learning.neighbourhood import Neighbourhood
from coterie.numerics.arrays import Reals, log

_MOST_GO_BETWEENS = 25
_MOST_TIES_OF_GO_BETWEENS = 5_000


def change_in_evidence(
    record: Record, people: Sequence[str], supposed: Mapping[str, Reals]
) -> Reals:
    model = Model.stored_in(record)
    if not model.weightings:
        return np.zeros((len(people), len(model.prior)))
    logs = {person: log(np.asarray(weights)) for person, weights in supposed.items()}
    near = Neighbourhood.around(record, model, [*{*people, *supposed}])
    if between := _go_betweens(near, people, list(supposed)):
        further = Neighbourhood.around(record, model, between)
        logs |= {person: _change(further, person, logs) for person in between}
    return np.array([_change(near, person, logs) for person in people], np.float64)


def _go_betweens(near: Neighbourhood, people: Sequence[str], supposed: Sequence[str]) -> list[str]:
    """Common neighbours, those with the fewest ties first: one label hardly moves a hub."""

    def neighbours(ids: Sequence[str]) -> set[int]:
        rows = near.data.numbers(ids)
        return {other for c in near.network.channels for other in c.matrix[rows].indices.tolist()}

    common = (neighbours(people) & neighbours(supposed)) - set(near.data.numbers(supposed).tolist())
    ranked = sorted(common, key=lambda other: (near.signals.degree[other], other))
    within = np.cumsum(near.signals.degree[ranked]) <= _MOST_TIES_OF_GO_BETWEENS
    return near.data.ids.gather(ranked[: min(within.sum(), _MOST_GO_BETWEENS)]).to_list()


def _change(near: Neighbourhood, person: str, supposed: Mapping[str, Reals]) -> Reals:
    model, own, extra = near.model, near.number(person), np.zeros_like(near.declared)
    for other, weights in supposed.items():
        if other in near.data.ids:
            extra[near.number(other)] = weights

    def heard(extra: Reals) -> tuple[Reals, Reals]:
        declared = satisfiable(near.declared + extra)
        direct = model.heard(near.network, near.listener(own), near.signals, declared)[0]
        return direct, np.concatenate(near.block_messages(own, extra)).sum(axis=0)

    (before, messages_before), (after, messages) = heard(np.zeros_like(extra)), heard(extra)
    states = near.signals.states[own]
    verdict = model.verdict(states + messages - messages_before) - model.verdict(states)
    # The voice is the stored evidence before doubt, to within one round.
    logs = near.signals.voice[own]
    return model.doubted(logs + after - before + verdict) - model.doubted(logs)
