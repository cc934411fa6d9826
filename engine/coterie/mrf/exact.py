"""Exact marginals, or the exactly likeliest assignment, by bucket elimination."""

import numpy as np

from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.mrf.buckets import Buckets, Tables, pass_rows
from coterie.mrf.network import Network
from coterie.mrf.ordering import bucket_cost, eliminate
from coterie.mrf.solution import Solution
from coterie.numerics.arrays import Reals, Wholes, grouped, log, offsets
from coterie.numerics.tiers import STEPS_TO_START_NUMBA, compiled

_NANOSECONDS_AT_ONCE = 4e8


def solve_exactly(network: Network, order: Wholes, maximise: bool, job: Job) -> Solution:
    elimination = Elimination(network, order, maximise, job)
    elimination.up()
    return elimination.down()


def log_total(network: Network, order: Wholes, job: Job) -> float:
    """The log of the summed weight of all assignments of a connected network."""
    elimination = Elimination(network, order, False, job)
    elimination.up()
    return float(np.logaddexp.reduce(elimination.gathered(order[-1:])[0]))


class Elimination:
    """A network's buckets in one order. Between `up` and `down`, roots may be given marginals."""

    def __init__(self, network: Network, order: Wholes, maximise: bool, job: Job) -> None:
        self._factors, self._maximise, self._job = network.factors, maximise, job
        self._position = np.empty(len(network), np.int64)
        self._position[order] = np.arange(len(network))
        self._readings = network.readings()
        self._buckets = buckets = self._lay_out(network, order)
        count, rows = network.types, int(buckets.row_starts[-1])
        require_memory(16 * rows, "Exact inference")
        inputs = np.diff(buckets.edge_starts) + np.diff(buckets.child_starts)
        widest = int(np.diff(buckets.scope_starts).max())
        entries = rows + widest * count**2
        self._tables = Tables(
            own=network.logs[order],
            marginals=np.zeros(network.logs.shape),
            logs=np.empty(entries),
            mass=np.zeros(entries),
            at=np.empty(inputs.max(), np.int64),
            strides=np.empty((widest, inputs.max()), np.int64),
        )
        # By size alone, because the two tiers round differently and a result must be repeatable.
        steps = rows * (count + 2) * (widest + 2) + 30 * len(network)
        self._loop = pass_rows if steps <= STEPS_TO_START_NUMBA else compiled(pass_rows)
        cost = offsets(np.diff(buckets.row_starts) * int(bucket_cost(count, 0)) * (inputs + 6) // 6)
        marks = np.arange(0, cost[-1], _NANOSECONDS_AT_ONCE)
        self._cuts = [*np.interp(marks, cost, buckets.row_starts).astype(int).tolist(), rows]

    def _lay_out(self, network: Network, order: Wholes) -> Buckets:
        size, position = len(network), self._position
        _, width, scopes = eliminate(network, order, np.zeros(size, np.int32), np.array([np.inf]))
        latest_first = np.repeat(np.arange(size) * size, width) + (size - 1 - position[scopes])
        scopes, scope_starts = size - 1 - np.sort(latest_first) % size, offsets(width)
        wide = np.flatnonzero(width > 1)
        children, child_starts = grouped(scopes[scope_starts[wide + 1] - 1], size)
        first, second = position[network.first], position[network.second]
        turned, place = first < second, self._readings.place
        seen = np.where(place < 0, -1, place ^ turned)
        edges = np.stack([np.maximum(first, second), 2 * network.factor + turned, seen], axis=1)
        by_bucket, edge_starts = grouped(np.minimum(first, second), size)
        return Buckets(
            offsets(network.types**width),
            *(scope_starts, scopes),
            *(child_starts, wide[children]),
            *(edge_starts, edges[by_bucket]),
        )

    def up(self) -> None:
        self._pass(downward=False)

    def gathered(self, roots: Wholes) -> Reals:
        """The log weights of people who came last in their components, with all that they hold."""
        return self._tables.own[self._position[roots]]

    def fix(self, roots: Wholes, marginals: Reals) -> None:
        self._tables.own[self._position[roots]] = log(marginals)
        self._tables.logs[self._buckets.row_starts[self._position[roots]]] = 0

    def down(self) -> Solution:
        self._pass(downward=True)
        marginals, chances = self._tables.marginals[self._position], self._readings.chances
        return Solution(marginals, chances)

    def _pass(self, downward: bool) -> None:
        slices = list(zip(self._cuts[:-1], self._cuts[1:], strict=True))
        for done, (begin, end) in enumerate(reversed(slices) if downward else slices, 1):
            arrays = self._buckets, self._factors, self._tables, self._readings
            self._loop(*arrays, begin, end, downward, self._maximise)
            self._job.progress("Exact inference", (downward + done / len(slices)) / 2)
