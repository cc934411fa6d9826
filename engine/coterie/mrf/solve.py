"""Solve a network: settle its certain facts, split it up, and give each piece to its method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from coterie.core.job import Job
from coterie.models.types.evidence import known_types
from coterie.mrf.choice import EXACT, PGMPY, PROPAGATION, SAMPLING, Choice, choose
from coterie.mrf.conditioning import conditioned, fill_fixed_chances
from coterie.mrf.constraints import settle
from coterie.mrf.exact import Elimination, log_total, solve_exactly
from coterie.mrf.graph import components, fringe, graph_of
from coterie.mrf.network import Network
from coterie.mrf.polish import polished
from coterie.mrf.solution import Aim, Report, Solution, certainly
from coterie.numerics.arrays import Reals, Wholes, grouped, likeliest, normalised

_NANOSECONDS_A_BATCH, _NANOSECONDS_A_TASK = 4e7, 1e9
_TIE_BREAK = 1e-3


@dataclass(frozen=True)
class Solved(Solution):
    """With each person's method, by its place in `METHODS`."""

    methods: Wholes = field(kw_only=True)


@dataclass(frozen=True)
class _Piece:
    """Whole components with one method. `people` and `rows` place its answers in the whole."""

    method: int
    cost: float
    network: Network
    people: Wholes
    rows: Wholes
    position: Wholes


def solve(network: Network, aim: Aim, job: Job, start: Callable[[], Reals] | None = None) -> Solved:
    """`start` fetches earlier marginals, for propagation to begin from where that is safe."""
    job.progress("Choosing methods", None)
    network, fitting = settle(network, network.logs, job)
    fixed = known_types(network.logs)
    free, kept = conditioned(network, fixed)
    component = components(free)
    choice = choose(free, component, aim.method)
    marginals, chances = np.empty(free.logs.shape), network.no_chances()
    alone = choice.cost[component] == 0
    own = normalised(free.logs[alone])
    marginals[alone] = certainly(likeliest(own), network.types) if aim.maximise else own
    rows = np.flatnonzero(kept[network.asked > 0])
    pieces = list(_pieces(free, component, choice, rows))
    del free
    reports = []
    for piece, solution in _solutions(pieces, fitting, aim, job, start):
        marginals[piece.people], chances[piece.rows] = solution.marginals, solution.chances
        reports.append(solution.report)
    marginals /= marginals.sum(axis=1, keepdims=True)
    fill_fixed_chances(network, fixed, marginals, chances)
    chances /= chances.sum(axis=1, keepdims=True)
    return Solved(marginals, chances, Report.of(reports), methods=choice.method[component])


def _pieces(network: Network, component: Wholes, choice: Choice, rows: Wholes) -> Iterator[_Piece]:
    """Cheap components go in batches; the sampler and pgmpy take one at a time."""
    batch, count = np.zeros(len(choice.cost), np.int32), 1
    for method in (EXACT, PROPAGATION, SAMPLING, PGMPY):
        own = np.flatnonzero((choice.method == method) & (choice.cost > 0))
        cost = choice.cost[own]
        # A component starts a batch if it, or the one before it, crosses a multiple of the size.
        ends = np.cumsum(cost) // _NANOSECONDS_A_BATCH
        crosses = np.diff(ends, prepend=0) > 0
        fresh = crosses | np.append(True, (cost >= _NANOSECONDS_A_BATCH)[:-1])[: len(own)]
        fresh |= method in (SAMPLING, PGMPY)
        batch[own] = count - 1 + np.cumsum(fresh)
        count += int(fresh.sum())
    costs = np.bincount(batch, choice.cost, count)
    of_person = batch[component]
    of_edge = of_person[network.first]
    groups = [grouped(labels, count) for labels in (of_person, of_edge, of_edge[network.asked > 0])]
    for label in range(1, count):
        people, edges, asked = (order[at[label] : at[label + 1]] for order, at in groups)
        method, part = choice.method[component[people[0]]], network.part(people, edges)
        yield _Piece(method, costs[label], part, people, rows[asked], choice.position[people])


def _solutions(
    pieces: list[_Piece], fitting: Wholes, aim: Aim, job: Job, start: Callable[[], Reals] | None
) -> Iterator[tuple[_Piece, Solution]]:
    sampled = [piece for piece in pieces if piece.method == SAMPLING]
    others = [piece for piece in pieces if piece.method != SAMPLING]
    # Long pieces run here, where they can use every thread, show progress and be interrupted.
    long = min(_NANOSECONDS_A_TASK, 0.6 * sum(piece.cost for piece in others))
    tasks = [piece for piece in others if piece.cost < long and piece.method != PGMPY]
    work = partial(_solve_piece, aim=aim, job=Job(job.seed, threads=1))
    yield from zip(tasks, job.map(work, tasks, "Solving components"), strict=True)
    for piece in others:
        if piece.cost >= long or piece.method == PGMPY:
            yield piece, _solve_piece(piece, aim, job, start)
    if sampled:
        yield from zip(sampled, _sample(sampled, fitting, aim, job), strict=True)


def _solve_piece(
    piece: _Piece, aim: Aim, job: Job, start: Callable[[], Reals] | None = None
) -> Solution:
    network, order = piece.network, np.argsort(piece.position)
    if piece.method == PROPAGATION:
        from coterie.mrf.propagation import propagate

        if not aim.maximise:
            return propagate(network, aim, job, start and (lambda: start()[piece.people]))
        # Max-product cannot choose between equally good assignments unless they differ a little.
        noise = _TIE_BREAK * job.rng().random(network.logs.shape)
        solution = propagate(replace(network, logs=network.logs + noise), aim, job)
        return _polished(network, solution, job)
    if piece.method == PGMPY and not aim.maximise:
        from coterie.mrf.with_pgmpy import solve_with_pgmpy

        job.progress("Inferring with pgmpy", None)
        return solve_with_pgmpy(network, log_total(network, order, job))
    return solve_exactly(network, order, aim.maximise, job)


def _polished(network: Network, near: Solution, job: Job) -> Solution:
    types = polished(network, near.marginals, job)
    return replace(near, marginals=certainly(types, network.types))


def _sample(pieces: list[_Piece], fitting: Wholes, aim: Aim, job: Job) -> Iterator[Solution]:
    """Sample each piece's core. Unless sampling was asked for, the trees on it are summed out."""
    from coterie.mrf.sampling import sample

    splits = [_Split(piece.network, aim, job) for piece in pieces]
    starts = [fitting[p.people][split.people] for p, split in zip(pieces, splits, strict=True)]
    cores = sample(
        [(s.core, start) for s, start in zip(splits, starts, strict=True)], aim.maximise, job
    )
    for split, core in zip(splits, cores, strict=True):
        yield split.whole(_polished(split.core, core, job) if aim.maximise else core)


class _Split:
    """A network as a core, into whose people the trees that hang from it are summed."""

    def __init__(self, network: Network, aim: Aim, job: Job) -> None:
        hanging = fringe(graph_of(network)) if aim.method == "auto" else np.empty(0, np.int64)
        inside = np.ones(len(network), np.bool_)
        inside[hanging] = False
        self.people = np.flatnonzero(inside)
        inner = inside[network.first] & inside[network.second]
        self._inner_rows = inner[network.asked > 0]
        order = np.concatenate([hanging, self.people])
        self._trees = Elimination(network.with_edges(~inner), order, aim.maximise, Job(threads=1))
        self._trees.up()
        logs = self._trees.gathered(self.people)
        self.core = replace(network.among(inside), logs=logs - logs.max(axis=1, keepdims=True))

    def whole(self, core: Solution) -> Solution:
        self._trees.fix(self.people, core.marginals)
        trees = self._trees.down()
        chances = np.empty((len(self._inner_rows), core.chances.shape[1]))
        chances[self._inner_rows], chances[~self._inner_rows] = core.chances, trees.chances
        return Solution(trees.marginals, chances, core.report)
