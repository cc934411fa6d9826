"""The learned evidence of newcomers, from their surroundings alone.

The newcomers and the members near them are worked out anew. The members around those keep the
signals that the run stored, which stand in for the rest of the network.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import Record
from coterie.core.job import Job
from coterie.core.tables import Kind
from coterie.encoding import conduct
from coterie.encoding.ties import TieGraph
from coterie.models.types import codec as types_codec
from coterie.models.types.evidence import declared_logs
from coterie.models.types.labels import data_of
from coterie.models.types.learning import design, scoring
from coterie.models.types.learning.batch import DEGREE, NEWCOMER, OUTGOING
from coterie.models.types.learning.inputs import Inputs
from coterie.models.types.learning.stack import LearnedModel
from coterie.models.types.learning.stack_codec import StoredModel, aligned
from coterie.models.types.learning.stored_run import inputs_for, schema_of
from coterie.numerics.arrays import Floats, Mask

# Budgets: the ties that are read for each member whom the newcomers' rows name, and how far out.
_TIES_A_MEMBER, _FEWEST_TIES, _MOST_STEPS = 40, 600, 3
# The named members' own numbers of ties count too, so those are read further.
_TIES_OF_THE_NAMED = 10_000
# In a smaller run, or where the rows name a larger share of it, newcomers shift the whole
# network's mean message enough to matter. One pass over everyone then costs little more.
_FEWEST_PEOPLE, _LARGEST_SHARE = 5_000, 0.01
_OWN_KINDS: tuple[Kind, ...] = ("features", "beliefs", "choices")
_KINDS: tuple[Kind, ...] = (*_OWN_KINDS, "ties")


def score(record: Record, rows: Dataset, is_member: Mask, job: Job) -> Floats:
    stored, schema = StoredModel.of(record), schema_of(record)
    model, named = stored.model, rows.ids.filter(is_member)
    size = types_codec.info(record).people
    if model.weightings and (size < _FEWEST_PEOPLE or len(named) > _LARGEST_SHARE * size):
        data = data_of(record, _KINDS).joined(rows)
        return np.asarray(scoring.score(record, data, job)[data.numbers(rows.ids)])

    near, inner = _surroundings(record, stored, named)
    data = near.joined(rows.only(*_KINDS))
    is_new = ~data.ids.is_in(near.ids.implode()).to_numpy()
    people = np.union1d(np.flatnonzero(is_new), data.numbers(inner))
    inputs = inputs_for(record, model, data, record.settings, declared_logs(data, schema))
    found = types_codec.learned_evidence(record, near.ids.to_list())
    evidence = _with_blanks(aligned(found, near.ids, len(schema)), is_new)
    signals = {
        name: _with_blanks(own, is_new)
        for name, own in stored.signals(record, near.ids, few=True).items()
    }
    signals[NEWCOMER] = is_new.astype(np.float32)
    old, added = inputs.graph.split(is_new)
    before = _without(is_new, data, inputs, old, model)
    if inputs.has_ties:
        signals[DEGREE] = signals[DEGREE] + added.degree
    for term in model.stack.terms:
        batch = model.stack.batch(inputs, signals, people)
        signals.update(term.local_signals(batch, before, added, job))
    if inputs.has_ties:
        signals[OUTGOING] = scoring.last_messages(model, inputs, signals, evidence, job, people)
    logits = model.stack.logits(model.stack.batch(inputs, signals, people))
    evidence[people] = np.where(schema.prior > 0, model.log_evidence(logits), -np.inf)
    return np.asarray(evidence[data.numbers(rows.ids)])


def _with_blanks(of_members: Floats, is_new: Mask) -> Floats:
    values = np.zeros((len(is_new), *of_members.shape[1:]), np.float32)
    values[~is_new] = of_members
    return values


def _without(
    is_new: Mask, data: Dataset, inputs: Inputs, old: TieGraph, model: LearnedModel
) -> Inputs:
    """The inputs as the run had them, in which the newcomers have no ties."""
    attributes = inputs.attributes
    if model.conduct:
        ends = data.ties.select("source", "target").to_numpy()
        earlier = replace(data, ties=data.ties.filter(~is_new[ends].any(axis=1)))
        acts = conduct.measured(earlier, inputs.features, model.conduct, model.clock)
        attributes = replace(attributes, conduct=acts)
    activity = design.activity_matrix(design.activity(old), model.knots.activity)
    return replace(inputs, graph=old, attributes=attributes, activity=activity)


def _surroundings(
    record: Record, stored: StoredModel, named: pl.Series
) -> tuple[Dataset, pl.Series]:
    """Some members' own rows, and the inner ones among them, with all their ties.

    Those with the fewest ties are taken first, since one more tie hardly moves a hub.
    """
    ties, inner, rim = Dataset.of(named, {}), named.clear(), named
    budget = max(_TIES_A_MEMBER * len(named), _FEWEST_TIES)
    for step in range(_MOST_STEPS if stored.model.weightings else 0):
        degree = stored.signals(record, rim, few=True)[DEGREE]
        order = np.argsort(degree, kind="stable")
        room = budget - len(ties.ties) if step else max(budget, _TIES_OF_THE_NAMED)
        taken = order[np.cumsum(degree[order] + 1) <= room]
        if not len(taken):
            break
        inner = pl.concat([inner, rim.gather(taken)])
        ties = data_of(record, ("ties",), inner.to_list()).only("ties")
        if len(taken) < len(rim):
            break
        rim = ties.ids.filter(~ties.ids.is_in(inner.implode()))
    own = data_of(record, _OWN_KINDS, [*{*ties.ids, *named}]).only(*_OWN_KINDS)
    return ties.joined(own), inner
