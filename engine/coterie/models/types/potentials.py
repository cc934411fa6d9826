"""Relation beliefs and declared ties, as the pair potentials of a Markov network."""

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.encoding.ties import Ties
from coterie.models.types.evidence import tie_graph
from coterie.models.types.schema import Schema
from coterie.mrf.building import PairTerms, network_of
from coterie.mrf.network import Network
from coterie.numerics.arrays import Floats, log


def declared_network(log_potentials: Floats, data: Dataset, schema: Schema) -> Network:
    """A node for each row of `log_potentials`. Ties of a kind with no table are left out."""
    beliefs = data.relations.filter(pl.col("source") != pl.col("target"))
    ties = tie_graph(data, schema).ties if schema.ties else {}
    terms = [_relation_terms(beliefs, schema)]
    terms += [_tie_terms(ties[kind], schema.ties[kind]) for kind in ties if kind in schema.ties]
    return network_of(log_potentials, terms, schema.relations)


def _tie_terms(ties: Ties, table: Floats) -> PairTerms:
    return PairTerms(ties.source, ties.target, [log(table / (table.max() or 1))], 0, ties.weight)


def _relation_terms(beliefs: pl.DataFrame, schema: Schema) -> PairTerms:
    """A belief lowers the other relations, or with a weight below 1 its own; perhaps to 0.

    Beliefs that differ only in the size of their weight share a table, which the weight scales.
    """
    words = beliefs["relation"].unique().sort()
    numbers = np.array([schema.relation_number(word) for word in words], np.int64)
    relation = numbers[beliefs["relation"].cast(pl.Enum(words)).to_physical().to_numpy()]
    log_weight = log(beliefs["weight"].fill_null(np.inf).to_numpy())
    certain = np.isinf(log_weight)
    sizes = len(schema.relation_names), 2, 2
    form = np.ravel_multi_index((relation, log_weight < 0, certain), sizes)
    used = np.bincount(form) > 0
    tables = [
        np.where((schema.relations == own) == against, -np.inf if is_certain else -1.0, 0.0)
        for own, against, is_certain in (np.unravel_index(f, sizes) for f in np.flatnonzero(used))
    ]
    return PairTerms(
        beliefs["source"].to_numpy(),
        beliefs["target"].to_numpy(),
        tables,
        table=(np.cumsum(used) - 1)[form],
        scale=np.where(certain, 1.0, np.abs(log_weight)),
        queried=True,
    )
