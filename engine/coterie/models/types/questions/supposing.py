"""A person's marginal, or a pair's relation, under supposed facts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.errors import InputError
from coterie.models.types import codec, learning
from coterie.models.types.questions.facts import Facts
from coterie.models.types.questions.reader import Reader
from coterie.models.types.questions.surroundings import Surroundings
from coterie.numerics.arrays import Floats


def marginals_given(reader: Reader, people: Sequence[str], facts: Facts) -> Floats:
    """(people, K)."""
    near = _surroundings(reader, people, facts)
    return _marginals(near, facts)[near.data.numbers(people)]


def relations_given(
    reader: Reader, source: str, targets: Sequence[str], facts: Facts
) -> dict[str, Floats]:
    """For each target, the probability of each relation of the source to them."""
    schema = reader.schema
    schema.require_relations()
    found = {} if facts.people() else _stored_relations(reader, source, targets)
    if others := [target for target in targets if target not in found]:
        for target, joint in zip(others, _joints_given(reader, source, others, facts), strict=True):
            sums = np.bincount(schema.relations.ravel(), joint.ravel(), len(schema.relation_names))
            found[target] = sums.astype(float)
    return found


def _stored_relations(reader: Reader, source: str, targets: Sequence[str]) -> dict[str, Floats]:
    stored = codec.relations(reader.record, [source]).select("source", "target", "marginals")
    stored = stored.filter(pl.any_horizontal(pl.col("source", "target").is_in(list(targets))))
    inverses, found = reader.schema.inverse_relations(), {}
    for start, end, marginal in stored.iter_rows():
        if start == source:
            found[end] = np.array(marginal)
        elif inverses is not None:
            found[start] = np.array(marginal)[inverses]
    return found


def _joints_given(reader: Reader, source: str, targets: Sequence[str], facts: Facts) -> Floats:
    """(targets, K, K): the source's marginal, times a target's under each of the source's types."""
    if source in targets:
        raise InputError(f"A pair needs two people, and {source!r} was given twice.")
    if len(targets) > 1 and not reader.is_small:
        return np.concatenate([_joints_given(reader, source, [one], facts) for one in targets])
    near = _surroundings(reader, [source, *targets], facts)
    as_stored = not facts.people() and not reader.info.stale
    probabilities = (near.marginals if as_stored else _marginals(near, facts))[near.number(source)]
    each = near.under(facts.with_each_type(source, probabilities))[:, near.data.numbers(targets)]
    joints = np.zeros((len(targets), len(probabilities), len(probabilities)))
    joints[:, probabilities > 0] = probabilities[probabilities > 0, None] * np.nan_to_num(
        each
    ).swapaxes(0, 1)
    joints /= joints.sum(axis=(1, 2), keepdims=True)
    return joints


def _marginals(near: Surroundings, facts: Facts) -> Floats:
    marginals: Floats = near.under([facts])[0]
    if np.isnan(marginals).any():
        people = ", ".join(dict.fromkeys(facts.people())) or "these people"
        raise InputError(f"What is supposed of {people} contradicts facts that are certain.")
    return marginals


def _surroundings(reader: Reader, people: Sequence[str], facts: Facts) -> Surroundings:
    """Supposed types also change what learned ties tell the people asked about."""
    near = reader.around([*people, *facts.people()])
    if not (facts.types and reader.info.learning):
        return near
    supposed: dict[str, Floats] = {}
    for person, types in facts.types:
        supposed[person] = supposed.get(person, np.ones(len(types))) * types
    logs = near.log_potentials.copy()
    logs[near.data.numbers(people)] += learning.supposed_evidence(reader.record, people, supposed)
    return replace(near, log_potentials=logs)
