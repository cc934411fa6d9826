"""Whose label to find out next, where evidence is learned.

A label removes the doubt about its person, and a share of the doubt about those within two ties.
That share falls with the listener's degree, as a neighbour's say does in the learned model. The
figure is an estimate of the expected information; the exact one would take a refit per answer.
"""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import entr

from coterie.core.findings import Record
from coterie.models.types.learning.material import network_of
from coterie.models.types.learning.model import Model, stored_lists
from coterie.models.types.learning.network import Sparse
from coterie.models.types.learning.table import TIE_LINKS
from coterie.models.types.learning.terms import damping
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Reals, Wholes

_COUPLING = 0.5
_MOST_RESOLVED = 0.9
_CANDIDATES = 1_500
_MOST_PATHS = 10_000_000


def most_informative(record: Record, top: int) -> pl.DataFrame:
    schema = Schema.with_names(record.settings.types, record.run["types"])
    data = record.data(("ties",))
    people = record.people(properties=["typeProbabilities"])
    people = pl.DataFrame({"id": data.ids}).join(people, on="id", how="left", maintain_order="left")
    doubt = entr(stored_lists(people["typeProbabilities"], len(schema))).sum(axis=1)
    weightings = Model.stored_in(record).weightings
    network = network_of(data, schema, weightings).weighted(weightings)
    couplings = _couplings(record) if weightings else {}
    ties = sparse.csr_array((len(data), len(data)), dtype=np.float32)
    ties = sum((couplings[c.kind] * c.matrix for c in network.channels), ties)
    candidates, reach = _reach(ties, network.degree, doubt, max(_CANDIDATES, 2 * top))
    picks, gains = [], []
    for _ in range(min(top, len(candidates))):
        gain = doubt[candidates] + np.sqrt(doubt[candidates]) * (reach @ np.sqrt(doubt))
        best = int(gain.argmax())
        picks.append(int(candidates[best]))
        gains.append(float(gain[best]))
        row = slice(reach.indptr[best], reach.indptr[best + 1])
        doubt[reach.indices[row]] *= 1 - reach.data[row]
        doubt[picks[-1]] = 0
    information = pl.Series(gains, dtype=pl.Float64)
    return pl.DataFrame({"person": data.ids.gather(picks), "information": information})


def _couplings(record: Record) -> dict[str, float]:
    """For each kind, by how much its ties say about types beside those of the most telling kind."""
    information = (pl.col("ties") * pl.col("factor").log()).sum() / pl.col("ties").sum()
    links = record.links(TIE_LINKS).sort("kind", "start", "end")
    kinds = links.group_by("kind").agg(factor=information.fill_nan(0).clip(1e-9).sqrt())
    scale = _COUPLING * record.run["learnedTiesHelp"]
    return dict(kinds.select("kind", scale * pl.col("factor") / pl.col("factor").max()).iter_rows())


def _reach(ties: Sparse, degree: Reals, doubt: Reals, most: int) -> tuple[Wholes, Sparse]:
    """The most promising people, and the share of each other's doubt that their label removes."""
    unknown, root = doubt > 0, np.sqrt(doubt)
    first, second = (ties @ sparse.diags_array(unknown * damping(degree, p)) for p in (0.5, 1.0))
    promise = doubt + root * (first @ (root + second @ root))
    candidates = np.argsort(-promise, kind="stable")[: min(most, unknown.sum())]
    first = first[candidates]
    # Paths through a hub are many, so they are the first to go if there are too many.
    onward = np.diff(second.indptr)[first.indices]
    by_fan = np.argsort(onward, kind="stable")
    followed = first.copy()
    followed.data[by_fan[np.cumsum(onward[by_fan]) > _MOST_PATHS]] = 0
    followed.eliminate_zeros()
    reach = first + followed @ second
    reach.data = np.minimum(reach.data, _MOST_RESOLVED)
    return candidates, reach
