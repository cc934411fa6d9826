"""Exact marginals, or the exact MAP assignment, by bucket (variable) elimination.

The pass up is Dechter's (1999). The pass down shares each bucket's probability among its inputs,
which gives every marginal for about the cost of one.
"""

import numpy as np

from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.mrf.elimination_kernel import Buckets, Tables, pass_rows
from coterie.mrf.elimination_order import bucket_cost, eliminate
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solution import Solution
from coterie.numerics.arrays import Floats, Integers, grouped, log, offsets
from coterie.numerics.tiers import compiled


def solve_exactly(network: Network, order: Integers, options: Options, job: Job) -> Solution:
    elimination = Elimination(network, order, options, job)
    elimination.up()
    return elimination.down()


def log_partition(network: Network, order: Integers, job: Job) -> float:
    """The log of the summed weight of all assignments of a connected network."""
    elimination = Elimination(network, order, Options(), job)
    elimination.up()
    return float(np.logaddexp.reduce(elimination.gathered(order[-1:])[0]))


class Elimination:
    """A network's buckets in one order. Between `up` and `down`, roots may be given marginals."""

    def __init__(self, network: Network, order: Integers, options: Options, job: Job) -> None:
        self._factors, self._maximise, self._job = network.factors, options.maximise, job
        self._position = np.empty(len(network), np.int64)
        self._position[order] = np.arange(len(network))
        self._relation_sums = network.relation_sums()
        self._buckets = buckets = self._lay_out(network, order)
        n_states, rows = network.n_states, int(buckets.row_starts[-1])
        require_memory(16 * rows, "Exact inference")
        inputs = np.diff(buckets.edge_starts) + np.diff(buckets.child_starts)
        widest = int(np.diff(buckets.scope_starts).max())
        entries = rows + widest * n_states**2
        self._tables = Tables(
            own=network.log_potentials[order],
            marginals=np.zeros(network.log_potentials.shape),
            logs=np.empty(entries),
            mass=np.zeros(entries),
            at=np.empty(inputs.max(), np.int64),
            strides=np.empty((widest, inputs.max()), np.int64),
        )
        # By size alone, because the two tiers round differently and a result must be repeatable.
        steps = rows * (n_states + 2) * (widest + 2) + 30 * len(network)
        self._loop = pass_rows if steps <= options.budget.interpreted_steps else compiled(pass_rows)
        cost = offsets(
            np.diff(buckets.row_starts) * int(bucket_cost(n_states, 0)) * (inputs + 6) // 6
        )
        marks = np.arange(0, cost[-1], options.budget.exact_slice)
        self._cuts = [*np.interp(marks, cost, buckets.row_starts).astype(int).tolist(), rows]

    def _lay_out(self, network: Network, order: Integers) -> Buckets:
        size, position = len(network), self._position
        _, width, scopes = eliminate(network, order, np.zeros(size, np.int32), np.array([np.inf]))
        latest_first = np.repeat(np.arange(size) * size, width) + (size - 1 - position[scopes])
        scopes, scope_starts = size - 1 - np.sort(latest_first) % size, offsets(width)
        wide = np.flatnonzero(width > 1)
        children, child_starts = grouped(scopes[scope_starts[wide + 1] - 1], size)
        first, second = position[network.first], position[network.second]
        turned, place = first < second, self._relation_sums.place
        seen = np.where(place < 0, -1, place ^ turned)
        edges = np.stack([np.maximum(first, second), 2 * network.factor + turned, seen], axis=1)
        by_bucket, edge_starts = grouped(np.minimum(first, second), size)
        return Buckets(
            offsets(network.n_states**width),
            *(scope_starts, scopes),
            *(child_starts, wide[children]),
            *(edge_starts, edges[by_bucket]),
        )

    def up(self) -> None:
        self._pass(downward=False)

    def gathered(self, roots: Integers) -> Floats:
        """The log potentials of nodes that came last in their components, with their messages."""
        return self._tables.own[self._position[roots]]

    def fix(self, roots: Integers, marginals: Floats) -> None:
        self._tables.own[self._position[roots]] = log(marginals)
        self._tables.logs[self._buckets.row_starts[self._position[roots]]] = 0

    def down(self) -> Solution:
        self._pass(downward=True)
        return Solution.exact(self._tables.marginals[self._position], self._relation_sums.marginals)

    def _pass(self, downward: bool) -> None:
        slices = list(zip(self._cuts[:-1], self._cuts[1:], strict=True))
        for done, (begin, end) in enumerate(reversed(slices) if downward else slices, 1):
            arrays = self._buckets, self._factors, self._tables, self._relation_sums
            self._loop(*arrays, begin, end, downward, self._maximise)
            self._job.progress("Exact inference", (downward + done / len(slices)) / 2)
