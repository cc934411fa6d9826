"""The rate of missing ties: a logistic regression, and boosted trees that correct it.

Both tell hidden ties from drawn pairs. Adding the log of a pair's chance of being drawn to their
log odds undoes the sampling, as in a case-control study, and leaves the log of a rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.core.job import Job
from coterie.models.ties.design import Cause, Design
from coterie.models.ties.network import Network
from coterie.models.ties.pairs import Pairs
from coterie.numerics.arrays import Floats
from coterie.numerics.logistic import Linear
from coterie.numerics.trees import Trees

_PAIRS_AT_ONCE = 40_000


@dataclass(frozen=True)
class Predictor:
    linear: Linear
    trees: Trees
    intercept: float

    def log_rates_of(self, design: Design) -> Floats:
        learned = self.linear.logits(design.values) + self.trees.logits(design.values)[:, 1]
        return np.asarray(self.intercept + design.chance.sum(axis=1) + learned)

    def log_rates(
        self, network: Network, pairs: Pairs, job: Job, stage: str | None = None
    ) -> Floats:
        """The log of the number of missing ties that each pair is expected to have."""
        if not len(pairs):
            return np.zeros(0)
        # A batch follows the paths from the busier end of each pair once, so those stay together.
        busier = pairs.turned(network.degree[pairs.source] < network.degree[pairs.target]).source
        order = np.argsort(busier, kind="stable")
        batches = np.array_split(
            order, 1 + len(order) // max(_PAIRS_AT_ONCE, len(network.degree) // 4)
        )
        network.prepare()
        found = job.map(
            lambda rows: self.log_rates_of(Design.of(network, pairs[rows])),
            batches,
            stage,
            shared_memory=True,
        )
        rates = np.empty(len(pairs))
        rates[order] = np.concatenate(found)
        return rates

    def contributions(self, design: Design) -> Floats:
        """(pairs, columns). Each row adds up to the log rate, but for one constant."""
        parts = self.trees.contributions(design.values)[:, :-1, 1]
        parts += self.linear.centred(design.values) * self.linear.weights.astype(np.float64)
        parts[:, : design.chance.shape[1]] += design.chance
        return parts


def probability(log_rates: Floats) -> Floats:
    """In theory the rate is itself the probability. An estimate may exceed 1, so it is bent."""
    return np.asarray(np.tanh(np.exp(np.minimum(log_rates, 10.0))))


def by_cause(causes: Sequence[Cause], effects: Floats, *, signed: bool = True) -> pl.DataFrame:
    """`source, name, effect`, the largest first: each cause's columns, averaged over pairs."""
    rows = []
    for cause in dict.fromkeys(causes):
        sums = effects[:, [cause == other for other in causes]].sum(axis=1)
        rows.append((*cause, float((sums if signed else np.abs(sums)).sum() / max(len(sums), 1))))
    schema = {"source": pl.String, "name": pl.String, "effect": pl.Float64}
    table = pl.DataFrame(rows, schema, orient="row").filter(pl.col("effect").abs() > 1e-12)
    return table.sort(-pl.col("effect").abs(), maintain_order=True)
