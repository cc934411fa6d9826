"""Loopy belief propagation, sum-product or max-product.

Nodes are updated colour by colour. Those of one colour share no edge, so threads can divide them
in any way without changing the answer.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np

from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.mrf import loopy_bp_kernel as kernels
from coterie.mrf.factors import Factors
from coterie.mrf.graph import BACK, adjacency_of
from coterie.mrf.network import Network
from coterie.mrf.options import Options, Stopping
from coterie.mrf.solution import Diagnostics, Solution, one_hot
from coterie.numerics.arrays import Floats, Integers, Mask, grouped, log
from coterie.numerics.simd import width_for

_BITS = 1 / np.log(2)
_DEEPEST_SHORTCUT = 60.0  # nats; single precision ends at 87
_MAX_SHORTCUT_CELLS = 2**21
_ROUNDING = 1e-6  # a smaller residual is only the rounding of single precision
# Tuned by hand. The step shrinks whenever ten sweeps have not halved the residual.
_SWEEPS_A_CHECK, _STEP_DECAY, _MIN_STEP = 20, 0.6, 0.2
# A thread is worth waking for the first, and Ctrl-C waits for the second.
_MIN_NANOSECONDS_A_TASK, _MAX_NANOSECONDS_A_TASK = 2e5, 1e8
_NODES_TOGETHER = 32

Task = tuple[int, int, int]
"""The first row, the end, and how many nodes are updated together."""

Start = Callable[[], Floats]
"""Fetches earlier marginals, (nodes, K); it is called only if they can be used."""


def propagate(network: Network, options: Options, job: Job, start: Start | None = None) -> Solution:
    """Plain propagation, whose errors are unknown."""
    propagation = Propagation(network, options, job)
    diagnostics = propagation.converge(start if start and has_one_fixed_point(network) else None)
    return replace(propagation.solution(), diagnostics=diagnostics)


def has_one_fixed_point(network: Network) -> bool:
    """Whether propagation is sure to forget its start, by Mooij and Kappen's spectral bound.

    Otherwise a start from old marginals could keep alive beliefs whose evidence has gone.
    """
    pull = np.tanh(network.factors.depths() / 2).astype(np.float32)[network.factor]
    if pull.mean() * (2 * network.n_edges / len(network) - 1) > 1:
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
    def __init__(self, network: Network, options: Options, job: Job) -> None:
        self._network, self._options, self._job = network, options, job
        n_states = network.n_states
        width = width_for(n_states)
        require_memory(2 * network.n_edges * (4 * width + 16), "Propagation")
        self._like = (0,) * width
        colours = kernels.colour(network.first, network.second, len(network))
        self._order, classes = grouped(colours, kernels.COLOURS)
        self._rank = np.empty(len(network), np.int64)
        self._rank[self._order] = np.arange(len(network))
        self._graph = adjacency_of(network, self._order)
        ends = np.append(self._graph.begin[self._order], len(self._graph.slots))
        rows = np.arange(len(network), dtype=np.int32)
        self._graph.slots[:, kernels.OWNER] = np.repeat(rows, np.diff(ends))
        logs = self._padded(network.log_potentials[self._order] * _BITS)
        blank = _zeros(len(network), width), _zeros(len(network), width)
        messages = _zeros(2 * network.n_edges, width)
        self._arrays = kernels.Arrays(ends, logs, *blank, messages, messages)
        self._factors = network.factors._replace(bases=self._padded(network.factors.bases * _BITS))
        self._shortcuts = _shortcuts(network.factors, width, options.maximise)
        slow = np.mean(self._shortcuts.table < 0)
        nanoseconds_a_slot = float(2 + width / 2 + slow * n_states * (1 + width / 4))
        self._stages = list(_stages(ends, classes, nanoseconds_a_slot, job.threads))

    def _padded(self, logs: Floats) -> Floats:
        padded = np.full((*logs.shape[:-1], len(self._like)), -np.inf, np.float32)
        padded[..., : logs.shape[-1]] = np.where(logs > -np.inf, np.maximum(logs, -1e20), logs)
        return padded

    def _sweep(self, pool: ThreadPoolExecutor, arrays: kernels.Arrays, step: float) -> float:
        shared = self._graph.slots, self._factors, self._shortcuts, arrays

        def update(task: Task) -> float:
            return kernels.update_nodes(*shared, *task, step, self._options.maximise, self._like)

        residual = 0.0
        for own, *others in self._stages:
            futures = [pool.submit(update, task) for task in others]
            residual = max(residual, update(own), *(future.result() for future in futures))
        return residual

    def start_from(self, marginals: Floats) -> None:
        """Have each node send what its marginal alone would tell its neighbours.

        A single row stands for every node's.
        """
        logs = self._padded(log(np.maximum(marginals, 1e-30)) * _BITS)
        logs = np.broadcast_to(logs, self._arrays.beliefs.shape)[self._order]
        # Pages that are only read need no memory.
        silence = np.zeros(self._arrays.messages.shape, np.float32)
        with ThreadPoolExecutor(self._job.threads) as pool:
            self._sweep(pool, self._arrays._replace(log_potentials=logs, messages=silence), 1.0)

    def converge(self, start: Start | None) -> Diagnostics:
        if start:
            self.start_from(start())
        residuals, converged = self.run()
        return Diagnostics(converged, tuple(residuals), start is not None)

    def run(
        self, stopping: Stopping | None = None, stage: str = "Propagating"
    ) -> tuple[list[float], bool]:
        """Sweep until the marginals converge. Returns the residuals, and whether they did."""
        residuals: list[float] = []
        stopping, step, converged = stopping or self._options.stopping, 1.0, False
        with ThreadPoolExecutor(self._job.threads) as pool:
            while not converged and len(residuals) < stopping.max_sweeps:
                residuals.append(self._sweep(pool, self._arrays, step))
                converged = _remaining(residuals) < stopping.tolerance
                if len(residuals) % _SWEEPS_A_CHECK == 0 and residuals[-1] > residuals[-10] / 2:
                    step = max(step * _STEP_DECAY, _MIN_STEP)  # Damp what oscillates.
                self._job.progress(stage, _progress(residuals[-1], stopping.tolerance))
            self._sweep(pool, self._arrays, 0.0)
        return residuals, converged

    def bethe_terms(self) -> Floats:
        """Each node's part of Bethe's estimate of the log of the total weight, in nats."""
        terms = np.empty(len(self._network))
        shared = self._graph.slots, self._factors, self._arrays, terms
        cuts = np.linspace(0, len(terms), 2 + self._network.n_edges // 2**19).astype(int).tolist()
        self._job.map(
            lambda rows: kernels.weigh_nodes(*shared, *rows, self._like),
            pairwise(cuts),
            shared_memory=True,
        )
        return np.asarray(terms[self._rank] / _BITS)

    def conditioned_on_outside(self, inside: Mask) -> Network:
        """The network of these nodes, with the messages from all others in their potentials."""
        network, graph = self._network, self._graph
        part = network.among(inside)
        crossing = np.flatnonzero(inside[network.first] != inside[network.second])
        to_first, slot = inside[network.first[crossing]], graph.slot[crossing]
        receiver = np.where(to_first, network.first[crossing], network.second[crossing])
        messages = self._arrays.messages[np.where(to_first, slot, graph.slots[slot, BACK])]
        # A state that only messages rule out keeps a little weight, so that one is always left.
        logs = np.maximum(messages[:, : network.n_states] / _BITS, -_DEEPEST_SHORTCUT)
        np.add.at(part.log_potentials, (np.cumsum(inside) - 1)[receiver], logs)
        return part

    def solution(self) -> Solution:
        marginals, relations = self.marginals(), self.relation_marginals()
        relations /= relations.sum(axis=1, keepdims=True)
        unknown = np.full(len(marginals), np.nan), np.full(len(relations), np.nan)
        return Solution(marginals, relations, *unknown)

    def marginals(self) -> Floats:
        marginals = self._arrays.marginals[self._rank, : self._network.n_states]
        if self._options.maximise:
            return one_hot(marginals.argmax(axis=1), self._network.n_states)
        return marginals

    def relation_marginals(self) -> Floats:
        if not self._network.queried.any():
            return self._network.blank_relation_marginals()
        relation_sums = self._network.relation_sums()
        shared = self._graph, self._factors, self._arrays, relation_sums
        edges = np.flatnonzero(self._network.queried)
        parts = np.array_split(edges, 1 + len(edges) * self._network.n_states**2 // 2**22)
        self._job.map(
            lambda part: kernels.read_relations(*shared, part, self._like),
            parts,
            "Reading relations",
            shared_memory=True,
        )
        return relation_sums.marginals


def _stages(
    ends: Integers, classes: Integers, nanoseconds_a_slot: float, threads: int
) -> Iterator[list[Task]]:
    """Tasks that may run at the same time: parts of one colour, with about equal work."""
    for colour, (begin, end) in enumerate(pairwise(classes.tolist())):
        if begin == end:
            continue
        # The nodes of the last colour may be neighbours, so they go one by one.
        independent = colour < kernels.COLOURS - 1
        work = (ends[end] - ends[begin]) * nanoseconds_a_slot
        workers = int(np.clip(work // _MIN_NANOSECONDS_A_TASK, 1, threads)) if independent else 1
        parts = workers * (1 + int(work / workers // _MAX_NANOSECONDS_A_TASK))
        marks = np.linspace(ends[begin], ends[end], parts + 1)[1:-1]
        cuts = [begin, *np.searchsorted(ends, marks).clip(begin, end).tolist(), end]
        tasks = [(*run, _NODES_TOGETHER if independent else 1) for run in pairwise(cuts)]
        yield from (tasks[at : at + workers] for at in range(0, parts, workers))


def _remaining(residuals: list[float]) -> float:
    """How far the marginals may still move, if the residuals go on shrinking geometrically.

    The bounds on the rate and on the multiple are safety margins, chosen by hand.
    """
    if residuals[-1] < _ROUNDING:
        return 0.0
    if len(residuals) < 3:
        return 1.0
    rate = min(max(residuals[-1] / residuals[-2], residuals[-2] / residuals[-3]), 0.95)
    return residuals[-1] * max(rate / (1 - rate), 0.25)


def _progress(residual: float, tolerance: float) -> float:
    return float(np.log(max(residual, tolerance)) / np.log(tolerance))


def _zeros(*shape: int) -> Floats:
    # Pages from np.zeros would each fault twice, when read and when written, stalling all threads.
    return np.full(shape, 0, np.float32)


def _shortcuts(factors: Factors, width: int, maximise: bool) -> kernels.Shortcuts:
    """A term of two values needs only its basis, whatever its scale; others need a table."""
    bases, depths, basis = factors.bases, factors.depths(), factors.basis[factors.starts[:-1]]
    moderate = (depths <= _DEEPEST_SHORTCUT) & (not maximise)
    two_valued = ((bases == 0) | (bases == bases.min(axis=(1, 2), keepdims=True))).all(axis=(1, 2))
    plain = moderate & (np.diff(factors.starts) == 1) & two_valued[basis]
    others = np.flatnonzero(moderate & ~plain)
    others = others if 2 * len(others) * width**2 <= _MAX_SHORTCUT_CELLS else others[:0]
    table = np.where(plain, basis, -1).astype(np.int32)
    table[others] = len(bases) + 2 * np.arange(len(others))
    n_states, own = bases.shape[1], np.exp(factors.only(others).tables())
    tables = _zeros(len(bases) + 2 * len(others), width, width)
    tables[: len(bases), :n_states, :n_states] = bases == 0
    tables[len(bases) :: 2, :n_states, :n_states] = own
    tables[len(bases) + 1 :: 2, :n_states, :n_states] = own.transpose(0, 2, 1)
    floor = np.where(plain, np.exp(-depths), 0).astype(np.float32)
    return kernels.Shortcuts(tables, _sources(tables, n_states), table, floor)


def _sources(tables: Floats, n_states: int) -> Integers:
    single = ((tables != 0).sum(axis=1) == 1) & (tables.max(axis=1) == 1)
    lanes = np.arange(tables.shape[1])
    # A spare lane picks itself, which weighs 0.
    rows = np.where(lanes < n_states, tables.argmax(axis=1), lanes)
    return np.where(single[:, :n_states].all(axis=1, keepdims=True), rows, -1).astype(np.int32)
