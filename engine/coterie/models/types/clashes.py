"""Say which certain facts cannot all hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import ModelError
from coterie.models.types.evidence import tie_kinds
from coterie.models.types.schema import Schema
from coterie.mrf.constraints import ClashError
from coterie.numerics.arrays import Integers

_MOST_FACTS = 12


@contextmanager
def explaining_clashes(data: Dataset, schema: Schema) -> Iterator[None]:
    """Turn a clash among a network's nodes into an error that lists the rows behind it."""
    try:
        yield
    except ClashError as clash:
        raise _clash_among(clash.nodes, data, schema) from None


def _clash_among(people: Integers, data: Dataset, schema: Schema) -> ModelError:
    """People's own facts come first: in a long chain, they are its two ends."""
    absolute = pl.col("weight").is_null() | (pl.col("weight") == 0)
    among = pl.all_horizontal(pl.col("source", "target").is_in(people.tolist()))
    ids = data.ids
    beliefs = data.beliefs.filter(absolute, pl.col("person").is_in(people.tolist())).drop(
        "time", "picked"
    )
    facts = [
        f"the {variable} of {ids[person]} is {'not ' * (weight == 0)}{value}"
        for person, variable, value, weight in _distinct(beliefs)
    ]
    facts += [
        f"the relation of {ids[source]} to {ids[target]} is {'not ' * (weight == 0)}{relation}"
        for source, target, relation, weight in _distinct(data.relations.filter(absolute, among))
    ]
    for kind, words in tie_kinds(data.ties, schema).items():
        if kind in schema.ties and not schema.ties[kind].all():
            ties = data.ties.filter(among, pl.col("kind").is_in(words)).select("source", "target")
            facts += [
                f"{ids[source]} has a tie to {ids[target]}, and the table of {kind!r} has a 0"
                for source, target in _distinct(ties)
            ]
    if barred := [
        name for name, share in zip(schema.names, schema.prior, strict=True) if not share
    ]:
        facts.append(f"the prior rules out {', '.join(barred)}")
    more = f"; and {len(facts) - _MOST_FACTS:,} more" if len(facts) > _MOST_FACTS else ""
    return ModelError(
        f"These certain facts cannot all hold: {'; '.join(facts[:_MOST_FACTS])}{more}. "
        "Correct one of them, or give it a weight to make it a belief."
    )


def _distinct(rows: pl.DataFrame) -> list[tuple[Any, ...]]:
    return rows.unique().sort(rows.columns).rows()
