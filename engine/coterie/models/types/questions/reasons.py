"""The terms of `explain` for many people at once.

Each declared link counts as its message, even where `explain` would infer again without it.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from coterie.core.findings import matrix
from coterie.models.types import learning
from coterie.models.types.evidence import belief_logs
from coterie.models.types.questions.explaining import LOG_MESSAGE_FLOOR
from coterie.models.types.questions.reader import Reader
from coterie.models.types.questions.surroundings import Surroundings
from coterie.mrf.reference_bp import messages_of
from coterie.numerics.arrays import Floats, likeliest, log

_CELLS_AT_ONCE = 2**23
_TEXT = ("source", "name", "detail")

Terms = tuple[pl.DataFrame, Floats]
"""Rows of `person` and `source`, perhaps with `name` and `detail`, and their (rows, K) logs."""


def reasons(reader: Reader, people: Sequence[str] | None, type: str | None) -> pl.DataFrame:
    near = reader.everyone if people is None else reader.near(people)
    ids, marginals, names = near.data.ids, near.marginals, pl.Series(reader.schema.names)
    best = likeliest(marginals) if type is None else np.full(len(ids), reader.schema.number(type))
    rival = likeliest(np.where(np.arange(len(names)) == best[:, None], -1, marginals))
    wanted = (ids if people is None else pl.Series(people, dtype=pl.String)).implode()

    def effects(rows: pl.DataFrame, logs: Floats) -> pl.DataFrame:
        kept = rows["person"].is_in(wanted)
        rows, places = rows.filter(kept), np.flatnonzero(kept)
        own = ids.search_sorted(rows["person"]).to_numpy()
        with np.errstate(invalid="ignore"):
            effect = logs[places, best[own]] - logs[places, rival[own]]
        return rows.with_columns(effect=pl.Series(effect).fill_nan(0))

    terms = chain(_evidence(reader, near, people), [_beliefs(near)], _messages(near))
    rows = pl.concat([effects(*each) for each in terms], how="diagonal")
    odds = effects(ids.to_frame("person"), log(marginals)).filter(pl.col("effect").is_finite())
    sums = rows.group_by("person").agg(traced=pl.sum("effect"))
    loops = odds.join(sums, on="person").select(
        "person", source=pl.lit("loops"), effect=pl.col("effect") - pl.col("traced")
    )
    rows = pl.concat(
        [rows, loops.filter(pl.col("effect").is_finite(), pl.col("effect").abs() > 1e-9)],
        how="diagonal",
    )
    compared = pl.DataFrame({"person": ids, "type": names[best], "rival": names[rival]})
    return compared.join(rows, on="person", maintain_order="left_right").select(
        *compared.columns, *_TEXT, "effect"
    )


def _evidence(reader: Reader, near: Surroundings, people: Sequence[str] | None) -> Iterator[Terms]:
    """The prior, or the learned evidence that stands in for it."""
    prior = log(near.schema.prior)
    if not reader.info.learning:
        rows = near.data.ids.to_frame("person").with_columns(source=pl.lit("prior"))
        yield rows, np.broadcast_to(prior, near.marginals.shape)
        return
    for rows in learning.contributions_of(reader.record, people):
        logs = matrix(rows["effect"], len(prior))
        logs[np.ix_(rows["person"].is_first_distinct().to_numpy(), prior == -np.inf)] = -np.inf
        yield rows.drop("effect"), logs


def _beliefs(near: Surroundings) -> Terms:
    beliefs = near.data.beliefs.sort(near.data.beliefs.columns)
    rows = beliefs.with_columns(person=near.data.ids.gather(beliefs["person"]))
    rows = rows.with_columns(source=pl.lit("belief"), name="variable", detail="value")
    return rows.select("person", *_TEXT), belief_logs(beliefs, near.schema)


def _messages(near: Surroundings) -> Iterator[Terms]:
    """Where links are too many to hold at once, stored marginals stand in for the others."""
    whole, ids, marginals = near.network, near.data.ids, near.marginals
    size = max(_CELLS_AT_ONCE // whole.n_states**2, 1)
    clamped = near.held | (whole.n_edges > size)
    for start in range(0, whole.n_edges, size):
        network = whole.with_edges(np.arange(start, min(start + size, whole.n_edges)))
        senders = np.concatenate([network.first, network.second])
        receivers = np.roll(senders, network.n_edges)
        logs = messages_of(network, marginals, clamped).sent
        lowest = np.where(marginals.min(axis=1) == 0, -np.inf, LOG_MESSAGE_FLOOR)[receivers, None]
        rows = pl.DataFrame({"person": ids.gather(receivers), "name": ids.gather(senders)})
        rows = rows.with_columns(source=pl.lit("neighbour"))
        yield rows, np.where(logs < LOG_MESSAGE_FLOOR, lowest, logs)
