"""Markov chains on one network, and what their averages and their spread say.

Zeros in the tables become a penalty so deep that only hot replicas cross it. Rounds are tasks
that leave their arguments alone, so the chains of many networks can run anywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coterie.core.errors import ModelError
from coterie.core.job import Job
from coterie.core.limits import require_memory
from coterie.mrf.chains_kernel import (
    CLUSTERS,
    GIBBS,
    SWEEPS,
    Scratch,
    Tally,
    Target,
    log_weight_of,
    scan,
)
from coterie.mrf.cluster_moves import Moves, moves_for
from coterie.mrf.constraints import make_consistent
from coterie.mrf.graph import adjacency_of
from coterie.mrf.network import Network
from coterie.numerics.arrays import Floats, Integers, Mask, ranges
from coterie.numerics.simd import width_for

_BITS = 1 / np.log(2)
_PENALTY = 800.0  # nats past all other weights; the exponential of its negative is exactly 0
_NANOSECONDS_A_TASK = 3e8
_MOST_SCANS_A_TASK = 4096  # Tallies are in single precision.
# Tuned by hand: the share of a network that is regrown in each scan, besides its slow nodes.
_REGROWN = 0.1
_MOST_LEVELS = 40


class Averages(NamedTuple):
    """Each chain's own estimate: (chains, nodes, K) and (chains, queried edges, relations)."""

    marginals: Floats
    relation_marginals: Floats


@dataclass(frozen=True)
class Task:
    target: Target
    moves: Moves
    replicas: Integers
    betas: Floats
    seeds: Integers
    regrown: int
    scans: int
    relation_shape: tuple[int, ...]
    best: Integers
    random: Integers


class Done(NamedTuple):
    replicas: Integers
    tally: Tally


def run(task: Task) -> Done:
    replicas, (nodes, width) = task.replicas.copy(), task.target.log_potentials.shape
    tally = Tally(
        marginals=np.zeros((2, nodes, width), np.float32),
        relation_marginals=np.zeros(task.relation_shape, np.float32),
        rejections=np.zeros(len(replicas) - 1),
        best=task.best.copy(),
    )
    scratch = Scratch(
        random=task.random.copy(),
        members=np.zeros(nodes, np.int32),
        mark=np.zeros(nodes, np.int32),
        old=np.zeros(nodes, np.int32),
        logs=np.zeros(width),
        chances=np.zeros(width, np.float32),
        log_weights=np.zeros(len(replicas)),
    )
    work = task.seeds, task.regrown, task.scans
    scan(task.target, task.moves, replicas, task.betas, *work, tally, scratch, (0,) * width)
    return Done(replicas, tally)


def scan_cost(nodes: Integers | int, edges: Integers | int, n_states: int) -> Floats:
    """Nanoseconds for one scan of one replica, by a formula tuned by hand to the kernels."""
    return np.asarray(edges * (16.0 + 2 * n_states) + nodes * (60.0 + 8 * n_states))


def start_near(network: Network, preference: Floats, feasible: Integers, job: Job) -> Integers:
    """An assignment that has weight, with each node's best state by `preference` where it can."""
    try:
        return make_consistent(network, preference, Job(job.seed, 1))[1]
    except ModelError:  # The search gave up, though from another side it found `feasible`.
        return feasible


class Chains:
    """Each chain has a replica for each inverse temperature in `betas`: at first only 1.

    The kernels keep and visit the nodes in `order`. Everything that callers see is in their own.
    """

    def __init__(
        self, network: Network, starts: Sequence[Integers], job: Job, order: Integers | None = None
    ) -> None:
        self.network, self._job = network, job
        order = np.arange(len(network)) if order is None else order
        self._order, self._rank = order, np.argsort(order).astype(np.int32)
        self._relation_shape = network.blank_relation_marginals().shape
        cells = 2 * len(network) * width_for(network.n_states) + int(np.prod(self._relation_shape))
        require_memory(12 * len(starts) * cells + 24 * network.n_edges, "Sampling")
        self._target, self._moves = _target(network, order, self._rank)
        self._replicas = np.array(starts, np.int16).take(order, axis=1)[:, None]
        self._best, self._betas = self._replicas[0, 0], np.ones(1)
        self._round = self._scans = 0
        self.spent = 0.0
        self._cost = float(scan_cost(len(network), network.n_edges, network.n_states))
        self._cost += 6 * len(self._moves.turns[1:2]) * network.n_edges * self._moves.choices.mean()
        self.attend_to(np.zeros(len(network), np.bool_))
        self.forget()

    def __len__(self) -> int:
        return len(self._replicas)

    @property
    def cost(self) -> float:
        """Nanoseconds for one scan of every chain."""
        return len(self) * len(self._betas) * self._cost * (1 + self._regrown_share)

    @property
    def best(self) -> Integers:
        """The weightiest assignment that tempering has met."""
        return np.asarray(self._best[self._rank])

    def forget(self) -> None:
        """Count afresh, with all scans so far as the warm-up."""
        self.counted = 0
        self._sums: list[Tally] = []

    def attend_to(self, slow: Mask) -> None:
        """Regrow more blocks, around these nodes."""
        share = float(slow.mean())
        repeats = np.where(slow[self._order], 1 + round(1 / _REGROWN), 1)
        self._seeds = np.repeat(np.arange(len(slow), dtype=np.int32), repeats)
        self._regrown_share = _REGROWN + share

    def tasks(self, wanted: float) -> list[Task]:
        """One for each chain, of so many scans or as many as fit in a task."""
        affordable = _NANOSECONDS_A_TASK * len(self) / self.cost
        # An even number, because pairs of levels take turns to swap.
        self._scans = 2 * max(int(min(wanted, affordable, _MOST_SCANS_A_TASK)) // 2, 1)
        self.spent += self._scans * self.cost
        self._round += 1
        regrown = int(self._regrown_share * (len(self._target.graph.slots) + len(self.network)))
        work = self._betas, self._seeds, regrown, self._scans, self._relation_shape, self._best
        states = self._job.rng(self._round, 1).integers(2**63, size=(len(self), 1), dtype=np.uint64)
        return [
            Task(self._target, self._moves, replicas, *work, random)
            for replicas, random in zip(self._replicas, states, strict=True)
        ]

    def take(self, done: Sequence[Done]) -> None:
        self._replicas = np.array([chain.replicas for chain in done])
        if len(self._betas) > 1:
            bests = (chain.tally.best for chain in done)
            self._best = max(bests, key=lambda best: log_weight_of(self._target, best))
        for sums, chain in zip(self._sums, done, strict=False):
            for total, more in zip(sums[:-1], chain.tally[:-1], strict=True):
                total += more
        self._sums = self._sums or [chain.tally for chain in done]
        self.counted += self._scans

    def averages(self) -> Averages:
        """The two tallies of marginals are blended so that the chains differ least."""
        states = slice(self.network.n_states)
        gibbs = np.array([sums.marginals[GIBBS, :, states] for sums in self._sums]) / SWEEPS
        change = np.array([sums.marginals[CLUSTERS, :, states] for sums in self._sums]) - gibbs
        noise = change - change.mean(axis=0)
        variance = np.einsum("cnk,cnk->", noise, noise, dtype=np.float64)
        covariance = np.einsum("cnk,cnk->", noise, gibbs - gibbs.mean(axis=0), dtype=np.float64)
        gibbs += float(np.clip(-covariance / (variance + 1e-30), 0, 1)) * change
        relations = np.array([sums.relation_marginals for sums in self._sums])
        return Averages(gibbs.take(self._rank, axis=1) / self.counted, relations / self.counted)

    def heat(self, coldest: float) -> None:
        """Give each chain a ladder of replicas, from one that feels no weight down to this."""
        target = self._target
        deepest = -target.tables.min(axis=(1, 2))[target.basis] * target.scale
        own = -target.log_potentials.min(where=target.log_potentials > -np.inf, initial=-1)
        self._set_ladder(np.geomspace(0.01 / deepest.max(initial=own), coldest, _MOST_LEVELS // 2))
        self._replicas = np.repeat(self._replicas, len(self._betas), axis=1)

    def space_ladder(self) -> None:
        """Space the levels so that swaps are rejected equally often, about two times in five."""
        rejected = np.mean([sums.rejections for sums in self._sums], axis=0) / self.counted
        barrier = np.append(0, np.cumsum(rejected + 1e-9))
        levels = int(np.clip(2.5 * barrier[-1] + 2, 3, _MOST_LEVELS))
        places = np.interp(np.linspace(0, barrier[-1], levels), barrier, np.arange(len(barrier)))
        self._set_ladder(np.interp(places, np.arange(len(barrier)), self._betas))
        self._replicas = np.ascontiguousarray(self._replicas[:, places.round().astype(int)])
        self.forget()

    def _set_ladder(self, betas: Floats) -> None:
        # The moves round them to single precision, and the swaps must use the same numbers.
        self._betas = betas.astype(np.float32).astype(np.float64)


def _target(network: Network, order: Integers, rank: Integers) -> tuple[Target, Moves]:
    factors, n_states, width = network.factors, network.n_states, width_for(network.n_states)
    terms, (place, relations, _) = network, network.relation_sums()
    if len(factors.basis) > factors.size:
        counts = np.diff(factors.starts)[network.factor]
        edge = np.repeat(np.arange(network.n_edges), counts)
        term = ranges(factors.starts[network.factor], counts).astype(np.int32)
        terms = replace(
            network, first=network.first[edge], second=network.second[edge], factor=term
        )
        place = np.where(np.diff(edge, prepend=-1) > 0, place[edge], -1)
    terms = replace(terms, first=rank[terms.first], second=rank[terms.second])
    graph, tables = adjacency_of(terms), _finite_tables(network) * _BITS
    places = np.full(len(graph.slots) if network.queried.any() else 0, -1, np.int32)
    if len(places):
        places[graph.slot] = place
    padded = np.zeros((len(tables), n_states + 1, width))
    padded[:, :n_states, :n_states] = tables
    logs = np.full((len(network), width), -np.inf)
    logs[:, :n_states] = network.log_potentials[order] * _BITS
    # The neighbour's state chooses the row, so the first node reads the transpose.
    basis = np.column_stack([factors.basis ^ 1, factors.basis]).ravel().astype(np.int32)
    scale = np.repeat(factors.scale, 2).astype(np.float32)
    relations = np.ascontiguousarray(relations, np.int32)
    target = Target(graph, logs, basis, scale, padded, places, relations)
    scales = np.zeros(len(tables))
    np.maximum.at(scales, basis, scale)
    return target, moves_for(tables, scales, network.relations)


def _finite_tables(network: Network) -> Floats:
    """The bases, with a zero costing more than all other weights together could make up for."""
    factors, logs = network.factors, network.log_potentials
    zeros: Mask = np.isinf(factors.bases)
    if not zeros.any():
        return factors.bases
    finite = factors._replace(bases=np.where(zeros, 0, factors.bases))
    others = finite.depths()[network.factor].sum() - np.where(logs > -np.inf, logs, 0).min(1).sum()
    hard = np.asarray(zeros.any(axis=(1, 2)))[factors.basis] & (factors.scale > 0)
    penalty = 2 * (others + _PENALTY) / factors.scale[hard].min(initial=1)
    return np.where(zeros, -penalty, factors.bases)
