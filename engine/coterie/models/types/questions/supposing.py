"""A person's marginal, or a pair's joint one, under supposed facts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coterie.core.errors import InputError
from coterie.models.types import learning
from coterie.models.types.questions.facts import Facts
from coterie.models.types.questions.reader import Reader
from coterie.models.types.questions.surroundings import Surroundings
from coterie.numerics.arrays import Reals


def marginals_given(reader: Reader, people: Sequence[str], facts: Facts) -> Reals:
    """(people, K)."""
    near = _surroundings(reader, people, facts)
    return _marginals(near, facts)[near.data.numbers(people)]


def joints_given(reader: Reader, source: str, targets: Sequence[str], facts: Facts) -> Reals:
    """(targets, K, K): the source's marginal, times a target's under each of the source's types."""
    if source in targets:
        raise InputError(f"A pair needs two people, and {source!r} was given twice.")
    if len(targets) > 1 and not reader.is_small:
        return np.concatenate([joints_given(reader, source, [one], facts) for one in targets])
    near = _surroundings(reader, [source, *targets], facts)
    as_stored = not facts.people() and not reader.record.run["stale"]
    chances = (near.marginals if as_stored else _marginals(near, facts))[near.number(source)]
    each = near.under(facts.with_each_type(source, chances))[:, near.data.numbers(targets)]
    joints = np.zeros((len(targets), len(chances), len(chances)))
    joints[:, chances > 0] = chances[chances > 0, None] * np.nan_to_num(each).swapaxes(0, 1)
    joints /= joints.sum(axis=(1, 2), keepdims=True)
    return joints


def _marginals(near: Surroundings, facts: Facts) -> Reals:
    marginals: Reals = near.under([facts])[0]
    if np.isnan(marginals).any():
        people = ", ".join(dict.fromkeys(facts.people())) or "these people"
        raise InputError(f"What is supposed of {people} contradicts facts that are certain.")
    return marginals


def _surroundings(reader: Reader, people: Sequence[str], facts: Facts) -> Surroundings:
    """Supposed types also change what learned ties tell the people asked about."""
    near = reader.around([*people, *facts.people()])
    if not (facts.types and reader.record.run.get("learned")):
        return near
    supposed: dict[str, Reals] = {}
    for person, types in facts.types:
        supposed[person] = supposed.get(person, np.ones(len(types))) * types
    logs = near.logs.copy()
    logs[near.data.numbers(people)] += learning.supposed_evidence(reader.record, people, supposed)
    return replace(near, logs=logs)
