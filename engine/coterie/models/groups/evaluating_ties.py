"""Hide some ties, and score how well the groups tell who is at the other end of each."""

from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.encoding.ties import Sparse
from coterie.models.groups.codec.reading import StoredGroups
from coterie.models.groups.neighbours import Neighbours
from coterie.numerics.arrays import Floats, pair_keys
from coterie.numerics.metrics import log_loss, score_table

# Jeffreys' half a tie, so that someone whose ties were all hidden can still be named.
_UNSEEN = 0.5


def split_ties(data: Dataset, hide: float, rng: np.random.Generator) -> tuple[Dataset, Dataset]:
    """What is kept, and what is hidden. All of a pair's ties go together, and every kind stays."""
    ends = data.ties.select("source", "target").to_numpy()
    pairs, pair = np.unique(pair_keys(ends.min(axis=1), ends.max(axis=1)), return_inverse=True)
    hidden = rng.random(len(pairs)) < hide
    counts = pl.col("weight").ne_missing(0) & (pl.col("source") != pl.col("target"))
    rows = data.ties.with_columns(pair=pair).filter(counts)
    hidden[rows.group_by("kind").agg(pl.col("pair").min())["pair"].to_numpy()] = False
    kept, gone = (
        replace(data, ties=data.ties.filter(own)) for own in (~hidden[pair], hidden[pair])
    )
    return kept, gone


def tie_table(groups: StoredGroups, kept: Dataset, hidden: Dataset) -> pl.DataFrame | None:
    """The log-loss of naming the far end of a hidden tie, given its near end and its layer."""
    memberships, ones = groups.memberships(), np.ones((len(kept), 1))
    known = {(one.layer, one.incoming): one.adjacency for one in Neighbours.of(groups, kept)}
    by_groups, by_degree = [], []
    for ties in Neighbours.of(groups, hidden):
        layer = ties.layer
        degree = known[layer, layer.directed and not ties.incoming].sum(axis=1)
        by_groups.append(far_end_chances(ties.adjacency, degree, memberships, ties.affinity))
        by_degree.append(far_end_chances(ties.adjacency, degree, ones, np.ones((1, 1))))
    if not by_groups:
        return None
    methods = {"groups": by_groups, "one group": by_degree}
    scores = {name: {"log_loss": log_loss(np.concatenate(own))} for name, own in methods.items()}
    return score_table("ties", scores)


def far_end_chances(ties: Sparse, degree: Floats, memberships: Floats, affinity: Floats) -> Floats:
    """For each entry, the chance of its column among all people but its row."""
    near, far = ties.nonzero()
    reach = memberships * (degree + _UNSEEN)[:, None]
    drawn = memberships @ affinity
    total = drawn @ reach.sum(axis=0) - np.einsum("pg,pg->p", drawn, reach)
    return np.asarray(np.einsum("tg,tg->t", drawn[near], reach[far]) / total[near])
