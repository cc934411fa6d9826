"""A dataset's beliefs and ties as arrays, the same whatever the order of their rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.models.types.schema import Schema, spellings
from coterie.numerics.arrays import Flags, Reals, Wholes, log, starts_of_runs


@dataclass(frozen=True)
class Ties:
    """The ties of one kind, each once. An undirected tie has the lower number as its source."""

    source: Wholes
    target: Wholes
    weight: Reals
    directed: bool

    def __len__(self) -> int:
        return len(self.source)


def belief_logs(beliefs: pl.DataFrame, schema: Schema) -> Reals:
    """(rows, K): the log weight that each belief gives to each type."""
    claims = beliefs.select("variable", "value")
    distinct = claims.unique().sort("variable", "value")
    masks = np.array([schema.types_with(*claim) for claim in distinct.iter_rows()], np.bool_)
    places = claims.join(distinct.with_row_index(), on=claims.columns, maintain_order="left")
    holds = masks.reshape(len(distinct), len(schema))[places["index"].to_numpy()]
    return weighed(holds, beliefs["weight"].to_numpy())


def weighed(holds: Flags, weight: Reals) -> Reals:
    """Each row's log weight where its claim holds. NaN is certainty, which rules out the rest."""
    certain = np.isnan(weight)
    inside, outside = np.where(certain, 0.0, log(weight)), np.where(certain, -np.inf, 0.0)
    return np.where(holds, inside[:, None], outside[:, None])


def declared_logs(data: Dataset, schema: Schema) -> Reals:
    """(people, K): the log of the product of each person's beliefs, without the prior."""
    beliefs = data.beliefs.sort("person", "variable", "value", "weight")
    people = beliefs["person"].to_numpy()
    starts = starts_of_runs(people)
    logs = np.zeros((len(data), len(schema)))
    logs[people[starts]] = np.add.reduceat(belief_logs(beliefs, schema), starts)
    return logs


def known_types(declared: Reals) -> Wholes:
    """Each person's type where their own beliefs leave just one, else -1."""
    possible = declared > -np.inf
    return np.where(possible.sum(axis=1) == 1, possible.argmax(axis=1), -1).astype(np.int32)


def tie_kinds(ties: pl.DataFrame, schema: Schema) -> dict[str, list[str]]:
    """Each kind of tie, in sorted order, with the ways in which it was spelled."""
    kinds: dict[str, list[str]] = {}
    for word, kind in spellings(ties["kind"], {*schema.ties, *schema.directed}).items():
        kinds.setdefault(kind, []).append(word)
    return dict(sorted(kinds.items()))


def merged_ties(data: Dataset, schema: Schema) -> dict[str, Ties]:
    """The ties of every kind, declared or not, without those of weight 0 or to oneself.

    Repeats in one direction add their weights; an undirected pair takes the larger direction.
    """
    kinds = tie_kinds(data.ties, schema)
    counts = pl.col("weight").ne_missing(0) & (pl.col("source") != pl.col("target"))
    merged = {}
    for kind, words in kinds.items():
        wanted = counts if len(kinds) == 1 else counts & pl.col("kind").is_in(words)
        rows = data.ties.lazy().filter(wanted).select("source", "target", "weight").collect()
        if len(rows):
            merged[kind] = _merged(rows, kind in schema.directed)
    return merged


def _merged(rows: pl.DataFrame, directed: bool) -> Ties:
    source, target = rows["source"].to_numpy(), rows["target"].to_numpy()
    low, high = source, target
    if not directed:
        low, high = np.minimum(source, target), np.maximum(source, target)
    # One sortable number for a tie: its two people, then a bit for its direction.
    keys = pair_keys(low, high)
    keys <<= 1
    keys |= source != low
    if rows["weight"].null_count() == len(rows):
        keys.sort()
        weight: Reals = np.ones(len(keys))
    else:
        ordered = pl.DataFrame({"key": keys, "weight": rows["weight"].fill_null(1.0)})
        ordered = ordered.sort("key", "weight")
        keys, weight = ordered["key"].to_numpy(), ordered["weight"].to_numpy()
    for combine, shift in ((np.add, 1), (np.maximum, 0)):
        if (keys[1:] == keys[:-1]).any():
            starts = starts_of_runs(keys)
            keys, weight = keys[starts], combine.reduceat(weight, starts)
        keys = keys >> shift
    return Ties(*pair_of(keys), weight, directed)


def pair_keys(first: Wholes, second: Wholes) -> Wholes:
    """One number for each ordered pair of people, which sorts as the pairs do."""
    keys = first.astype(np.int64)
    keys <<= 31
    keys |= second
    return keys


def pair_of(keys: Wholes) -> tuple[Wholes, Wholes]:
    return (keys >> 31).astype(np.int32), keys.astype(np.int32) & (2**31 - 1)
