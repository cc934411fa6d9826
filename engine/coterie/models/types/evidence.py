"""A dataset's beliefs and ties as arrays, the same whatever the order of their rows."""

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.encoding import ties as encoding
from coterie.models.types.schema import Schema
from coterie.mrf.network import only_states
from coterie.numerics.arrays import Floats, Integers, Mask, log, starts_of_runs


def belief_logs(beliefs: pl.DataFrame, schema: Schema) -> Floats:
    """(rows, K): the log weight that each belief gives to each type."""
    variable, value = beliefs["variable"], beliefs["value"]
    claims = list(zip(variable.to_list(), value.to_list(), strict=True))
    places = {claim: place for place, claim in enumerate(sorted(set(claims)))}
    masks = np.array([schema.types_with(*claim) for claim in places], np.bool_)
    holds = masks.reshape(len(places), len(schema))[[places[claim] for claim in claims]]
    return weighed(holds, beliefs["weight"].to_numpy())


def weighed(holds: Mask, weight: Floats) -> Floats:
    """Each row's log weight where its claim holds. NaN is certainty, which rules out the rest."""
    certain = np.isnan(weight)
    inside, outside = np.where(certain, 0.0, log(weight)), np.where(certain, -np.inf, 0.0)
    return np.where(holds, inside[:, None], outside[:, None])


def declared_logs(data: Dataset, schema: Schema) -> Floats:
    """(people, K): the log of the product of each person's beliefs, without the prior."""
    logs = np.zeros((len(data), len(schema)))
    if data.beliefs.is_empty():
        return logs
    beliefs = data.beliefs.sort("person", "variable", "value", "weight")
    people = beliefs["person"].to_numpy()
    starts = starts_of_runs(people)
    logs[people[starts]] = np.add.reduceat(belief_logs(beliefs, schema), starts)
    return logs


def known_types(declared: Floats) -> Integers:
    """Each person's type where their own beliefs leave just one, else -1."""
    return only_states(declared)


def tie_kinds(ties: pl.DataFrame, schema: Schema) -> dict[str, list[str]]:
    """Each kind of tie, in sorted order, with the ways in which it was spelled."""
    return encoding.tie_kinds(ties, {*schema.ties, *schema.directed})


def tie_graph(data: Dataset, schema: Schema) -> encoding.TieGraph:
    """The ties of every kind, with a table or without."""
    return encoding.TieGraph.of(data, schema.directed, schema.ties)
