"""Loopy belief propagation. People of one colour share no edge, so threads can share them out."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.mrf import sweeps
from coterie.mrf.factors import Factors
from coterie.mrf.graph import graph_of
from coterie.mrf.network import Network
from coterie.mrf.solution import Aim, Report, Solution, certainly
from coterie.numerics.arrays import Reals, Wholes, grouped, log

MOST_SWEEPS = 300
_BITS = 1 / np.log(2)
_DEEPEST_SHORTCUT = 60.0  # nats; single precision ends at 87
_MOST_SHORTCUT_CELLS = 2**21
_ROUNDING = 1e-6
_NANOSECONDS_A_RUN, _RUNS_A_HELPER, _RUNS_A_CALL = 2e4, 20, 5_000

Start = Callable[[], Reals]
"""Fetches earlier marginals, (people, K); it is called only if they can be used."""


def propagate(network: Network, aim: Aim, job: Job, start: Start | None = None) -> Solution:
    propagation = Propagation(network, aim, job)
    warm = start is not None and has_one_fixed_point(network)
    if start is not None and warm:
        propagation.start_from(start())
    changes, converged = propagation.run()
    report = Report(converged, tuple(changes), warm)
    return Solution(propagation.marginals(), propagation.chances(), report)


def has_one_fixed_point(network: Network) -> bool:
    """Whether propagation is sure to forget its start, by Mooij and Kappen's spectral bound.

    Otherwise a start from old marginals could keep alive beliefs whose evidence has gone.
    """
    pull = np.tanh(network.factors.depths() / 2).astype(np.float32)[network.factor]
    if pull.mean() * (2 * network.edges / len(network) - 1) > 1:
        return False
    forth = back = pull
    for _ in range(8):
        arriving = np.bincount(network.second, forth, len(network))
        arriving += np.bincount(network.first, back, len(network))
        forth, back = (
            pull * (arriving[network.first] - back),
            pull * (arriving[network.second] - forth),
        )
        if ((forth <= 0.99 * pull) & (back <= 0.99 * pull)).all():
            return True
    return False


class Propagation:
    def __init__(self, network: Network, aim: Aim, job: Job) -> None:
        self._network, self._aim, self._job = network, aim, job
        count = network.types
        width = max(2, 1 << (count - 1).bit_length()) if count <= 8 else -(-count // 8) * 8
        require_memory(2 * network.edges * (4 * width + 16), "Propagation")
        self._like = (0,) * width
        colours = sweeps.colour(network.first, network.second, len(network))
        self._order, classes = grouped(colours, sweeps.COLOURS)
        self._rank = np.empty(len(network), np.int64)
        self._rank[self._order] = np.arange(len(network))
        self._graph = graph_of(network, self._order)
        ends = np.append(self._graph.begin[self._order], len(self._graph.slots))
        rows = np.arange(len(network), dtype=np.int32)
        self._graph.slots[:, sweeps.OWNER] = np.repeat(rows, np.diff(ends))
        logs = self._padded(network.logs[self._order] * _BITS)
        blank = _aligned(len(network), width), _aligned(len(network), width)
        messages = _aligned(2 * network.edges, width)
        self._state = sweeps.State(ends, logs, *blank, messages, messages)
        self._factors = network.factors._replace(bases=self._padded(network.factors.bases * _BITS))
        self._shortcuts = _shortcuts(network.factors, width, aim.maximise)
        slow = np.mean(self._shortcuts.table < 0)
        self._runs = _runs(ends, classes, 6 + width + slow * count * (1 + width / 4))

    def _padded(self, logs: Reals) -> Reals:
        padded = np.full((*logs.shape[:-1], len(self._like)), -np.inf, np.float32)
        padded[..., : logs.shape[-1]] = np.where(logs > -np.inf, np.maximum(logs, -1e20), logs)
        return padded

    def _sweep(self, pool: ThreadPoolExecutor, state: sweeps.State, step: float) -> float:
        arrays = self._graph.slots, self._factors, self._shortcuts, state, self._runs
        change = 0.0
        # Ctrl-C is heard between calls.
        for taken in range(0, len(self._runs), _RUNS_A_CALL):
            counts, until = np.full(2, taken), min(taken + _RUNS_A_CALL, len(self._runs))
            task = *arrays, counts, until, step, self._aim.maximise, self._like
            helpers = min(self._job.threads - 1, (until - taken) // _RUNS_A_HELPER)
            futures = [pool.submit(sweeps.sweep, *task) for _ in range(helpers)]
            own = sweeps.sweep(*task)
            change = max(change, own, *(each.result() for each in futures if not each.cancel()))
        return change

    def start_from(self, marginals: Reals) -> None:
        """Have each person send what their old marginal alone would tell their neighbours."""
        silence = _aligned(*self._state.messages.shape)
        logs = self._padded(log(np.maximum(marginals[self._order], 1e-30)) * _BITS)
        with ThreadPoolExecutor(self._job.threads) as pool:
            self._sweep(pool, self._state._replace(logs=logs, messages=silence), 1.0)

    def run(self) -> tuple[list[float], bool]:
        """Sweep until the marginals settle. Returns each sweep's change, and whether they did."""
        changes: list[float] = []
        step, settled = 1.0, False
        with ThreadPoolExecutor(self._job.threads) as pool:
            while not settled and len(changes) < MOST_SWEEPS:
                changes.append(self._sweep(pool, self._state, step))
                settled = _remaining(changes) < self._aim.tolerance
                if len(changes) % 20 == 0 and changes[-1] > changes[-10] / 2:
                    step = max(step * 0.6, 0.2)  # It is going round in circles.
                self._job.progress("Propagating", _progress(changes[-1], self._aim.tolerance))
            self._sweep(pool, self._state, 0.0)
        return changes, settled

    def marginals(self) -> Reals:
        marginals = self._state.marginals[self._rank, : self._network.types]
        if self._aim.maximise:
            return certainly(marginals.argmax(axis=1), self._network.types)
        return marginals

    def chances(self) -> Reals:
        if not self._network.asked.any():
            return self._network.no_chances()
        readings = self._network.readings()
        arrays = self._graph, self._factors, self._state, readings
        edges = np.flatnonzero(self._network.asked)
        parts = np.array_split(edges, 1 + len(edges) * self._network.types**2 // 2**22)
        self._job.map(
            lambda part: sweeps.read_relations(*arrays, part, self._like),
            parts,
            "Reading relations",
            shared_memory=True,
        )
        return readings.chances


def _runs(ends: Wholes, classes: Wholes, nanoseconds: float) -> Wholes:
    """Each colour in runs of about equal work, as `sweeps.sweep` takes them."""
    even = np.searchsorted(ends, np.arange(0, ends[-1], _NANOSECONDS_A_RUN / nanoseconds))
    cuts = np.union1d(even, classes)
    colour = np.searchsorted(classes, cuts[:-1], side="right") - 1
    # Those of the last colour may be neighbours, so they go one by one.
    apart = colour < sweeps.COLOURS - 1
    after = np.where(apart, np.searchsorted(colour, colour), np.arange(len(colour)))
    return np.column_stack([cuts[:-1], cuts[1:], np.where(apart, 32, 1), after])


def _remaining(changes: list[float]) -> float:
    """How far the marginals may still move, if their changes go on shrinking as of late."""
    if changes[-1] < _ROUNDING:
        return 0.0
    if len(changes) < 3:
        return 1.0
    rate = min(max(changes[-1] / changes[-2], changes[-2] / changes[-3]), 0.95)
    return changes[-1] * max(rate / (1 - rate), 0.25)


def _progress(change: float, tolerance: float) -> float:
    return float(np.log(max(change, tolerance)) / np.log(tolerance))


def _aligned(rows: int, width: int) -> Reals:
    """Zeros whose rows do not straddle cache lines."""
    # Pages from np.zeros would each fault twice, when read and when written, stalling all threads.
    spare = np.full(rows * width + 16, 0, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + rows * width].reshape(rows, width)


def _shortcuts(factors: Factors, width: int, maximise: bool) -> sweeps.Shortcuts:
    """A term of two values needs only its basis, whatever its scale; others need a table."""
    bases, depths, basis = factors.bases, factors.depths(), factors.basis[factors.starts[:-1]]
    moderate = (depths <= _DEEPEST_SHORTCUT) & (not maximise)
    two_valued = ((bases == 0) | (bases == bases.min(axis=(1, 2), keepdims=True))).all(axis=(1, 2))
    plain = moderate & (np.diff(factors.starts) == 1) & two_valued[basis]
    others = np.flatnonzero(moderate & ~plain)
    others = others if 2 * len(others) * width**2 <= _MOST_SHORTCUT_CELLS else others[:0]
    table = np.where(plain, basis, -1).astype(np.int32)
    table[others] = len(bases) + 2 * np.arange(len(others))
    count, own = bases.shape[1], np.exp(factors.only(others).tables())
    tables = _aligned((len(bases) + 2 * len(others)) * width, width).reshape(-1, width, width)
    tables[: len(bases), :count, :count] = bases == 0
    tables[len(bases) :: 2, :count, :count] = own
    tables[len(bases) + 1 :: 2, :count, :count] = own.transpose(0, 2, 1)
    floor = np.where(plain, np.exp(-depths), 0).astype(np.float32)
    return sweeps.Shortcuts(tables, _sources(tables, count), table, floor)


def _sources(tables: Reals, count: int) -> Wholes:
    single = ((tables != 0).sum(axis=1) == 1) & (tables.max(axis=1) == 1)
    lanes = np.arange(tables.shape[1])
    # A spare lane picks itself, which weighs 0.
    rows = np.where(lanes < count, tables.argmax(axis=1), lanes)
    return np.where(single[:, :count].all(axis=1, keepdims=True), rows, -1).astype(np.int32)
