"""Whose label to find out next, where evidence is learned.

A label removes its person's entropy, and a share of the entropy of those within two ties. That
share falls with the receiver's degree, as a neighbour's say does in the learned model. The figure
is an estimate of the expected information; the exact one would take a refit for each answer.
"""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import entr

from coterie.core.findings import Record
from coterie.encoding.ties import Sparse
from coterie.models.types import codec as types_codec
from coterie.models.types.labels import data_of
from coterie.models.types.learning import codec
from coterie.models.types.learning.inputs import learned_graph
from coterie.models.types.learning.stack_codec import StoredModel, aligned
from coterie.models.types.learning.stored_run import schema_of
from coterie.models.types.learning.terms.aggregation import degree_scale
from coterie.numerics.arrays import Floats, Integers

# Set by hand: the share of a person's entropy that the label of their only neighbour removes, and
# the most that any label of another removes. benchmarks/suggestions.py measures the picks.
_COUPLING = 0.5
_MAX_RESOLVED = 0.9
# Budgets of work.
_CANDIDATES = 1_500
_MAX_PATHS = 10_000_000


def most_informative(record: Record, top: int) -> pl.DataFrame:
    schema, data = schema_of(record), data_of(record, ("ties",))
    entropy = entr(aligned(types_codec.marginals(record), data.ids, len(schema))).sum(axis=1)
    graph = learned_graph(data, schema, StoredModel.of(record).model.weightings)
    couplings, ties = _couplings(record), sparse.csr_array((len(data), len(data)), dtype=np.float32)
    ties = sum((couplings[c.kind] * c.matrix for c in graph.channels), ties)
    candidates, reach = _reach(ties, graph.degree, entropy, max(_CANDIDATES, 2 * top))
    picks, gains = [], []
    for _ in range(min(top, len(candidates))):
        gain = entropy[candidates] + np.sqrt(entropy[candidates]) * (reach @ np.sqrt(entropy))
        best = int(gain.argmax())
        picks.append(int(candidates[best]))
        gains.append(float(gain[best]))
        row = slice(reach.indptr[best], reach.indptr[best + 1])
        entropy[reach.indices[row]] *= 1 - reach.data[row]
        entropy[picks[-1]] = 0
    information = pl.Series(gains, dtype=pl.Float64)
    return pl.DataFrame({"person": data.ids.gather(picks), "information": information})


def _couplings(record: Record) -> dict[str, float]:
    """For each kind, by how much its ties say about types beside those of the most telling kind."""
    if (rows := codec.tie_rows(record)) is None:
        return {}
    information = (pl.col("ties") * pl.col("factor").log()).sum() / pl.col("ties").sum()
    kinds = rows.group_by("kind").agg(factor=information.fill_nan(0).clip(1e-9).sqrt())
    scale = _COUPLING * codec.required_info(record).ties_help
    return dict(kinds.select("kind", scale * pl.col("factor") / pl.col("factor").max()).iter_rows())


def _reach(ties: Sparse, degree: Floats, entropy: Floats, most: int) -> tuple[Integers, Sparse]:
    """The most promising people, and the share of others' entropy that their label removes."""
    unknown, root = entropy > 0, np.sqrt(entropy)
    first, second = (
        ties @ sparse.diags_array(unknown * degree_scale(degree, p)) for p in (0.5, 1.0)
    )
    promise = entropy + root * (first @ (root + second @ root))
    candidates = np.argsort(-promise, kind="stable")[: min(most, unknown.sum())]
    first = first[candidates]
    # Paths through a hub are many, so they are the first to go if there are too many.
    onward = np.diff(second.indptr)[first.indices]
    by_fan = np.argsort(onward, kind="stable")
    followed = first.copy()
    followed.data[by_fan[np.cumsum(onward[by_fan]) > _MAX_PATHS]] = 0
    followed.eliminate_zeros()
    reach = first + followed @ second
    reach.data = np.minimum(reach.data, _MAX_RESOLVED)
    return candidates, reach
