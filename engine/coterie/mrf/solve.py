"""Solve a network: apply its zeros, split it into components, and give each to its method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from coterie.core.job import Job
from coterie.mrf.conditioning import conditioned, fill_fixed_relations
from coterie.mrf.constraints import make_consistent
from coterie.mrf.elimination import Elimination, log_partition, solve_exactly
from coterie.mrf.graph import adjacency_of, components, hanging_trees
from coterie.mrf.icm import iterated_conditional_modes
from coterie.mrf.method_choice import EXACT, PGMPY, PROPAGATION, SAMPLING, Choice, choose
from coterie.mrf.network import Network, only_states
from coterie.mrf.options import Budget, Options
from coterie.mrf.solution import Diagnostics, Solution, one_hot
from coterie.numerics.arrays import Floats, Integers, grouped, likeliest, softmax

_NANOSECONDS_A_TASK = 1e9
# In nats, chosen by hand: above single-precision rounding, and below any weight that matters.
_TIE_BREAK = 1e-3


@dataclass(frozen=True)
class Solved(Solution):
    """With each node's method, by its place in `METHODS`."""

    methods: Integers = field(kw_only=True)

    @property
    def is_exact(self) -> bool:
        return bool(np.isin(self.methods, (EXACT, PGMPY)).all())


@dataclass(frozen=True)
class _Piece:
    """Whole components with one method. `nodes` and `rows` place its answers in the whole."""

    method: int
    cost: float
    network: Network
    nodes: Integers
    rows: Integers
    position: Integers


def solve(
    network: Network, options: Options, job: Job, start: Callable[[], Floats] | None = None
) -> Solved:
    """`start` fetches earlier marginals, for propagation to begin from where that is safe."""
    job.progress("Choosing methods", None)
    network, feasible = make_consistent(network, network.log_potentials, job)
    fixed = only_states(network.log_potentials)
    free, kept = conditioned(network, fixed)
    component = components(free)
    choice = choose(free, component, options)
    marginals = np.empty(free.log_potentials.shape)
    relation_marginals = network.blank_relation_marginals()
    alone = choice.cost[component] == 0
    own = softmax(free.log_potentials[alone])
    marginals[alone] = one_hot(likeliest(own), network.n_states) if options.maximise else own
    rows = np.flatnonzero(kept[network.queried > 0])
    pieces = list(_pieces(free, component, choice, rows, options.budget))
    del free
    diagnostics = []
    for piece, solution in _solutions(pieces, feasible, options, job, start):
        marginals[piece.nodes] = solution.marginals
        relation_marginals[piece.rows] = solution.relation_marginals
        diagnostics.append(solution.diagnostics)
    marginals /= marginals.sum(axis=1, keepdims=True)
    fill_fixed_relations(network, fixed, marginals, relation_marginals)
    relation_marginals /= relation_marginals.sum(axis=1, keepdims=True)
    worst = Diagnostics.worst_of(diagnostics)
    return Solved(marginals, relation_marginals, worst, methods=choice.method[component])


def _pieces(
    network: Network, component: Integers, choice: Choice, rows: Integers, budget: Budget
) -> Iterator[_Piece]:
    """Cheap components go in batches; the sampler and pgmpy take one at a time."""
    batch, count = np.zeros(len(choice.cost), np.int32), 1
    for method in (EXACT, PROPAGATION, SAMPLING, PGMPY):
        own = np.flatnonzero((choice.method == method) & (choice.cost > 0))
        cost = choice.cost[own]
        # A component starts a batch if it, or the one before it, crosses a multiple of the size.
        ends = np.cumsum(cost) // budget.batch
        crosses = np.diff(ends, prepend=0) > 0
        fresh = crosses | np.append(True, (cost >= budget.batch)[:-1])[: len(own)]
        fresh |= method in (SAMPLING, PGMPY)
        batch[own] = count - 1 + np.cumsum(fresh)
        count += int(fresh.sum())
    costs = np.bincount(batch, choice.cost, count)
    of_node = batch[component]
    of_edge = of_node[network.first]
    groups = [grouped(labels, count) for labels in (of_node, of_edge, of_edge[network.queried > 0])]
    for label in range(1, count):
        nodes, edges, queried = (order[at[label] : at[label + 1]] for order, at in groups)
        method, part = choice.method[component[nodes[0]]], network.part(nodes, edges)
        yield _Piece(method, costs[label], part, nodes, rows[queried], choice.position[nodes])


def _solutions(
    pieces: list[_Piece],
    feasible: Integers,
    options: Options,
    job: Job,
    start: Callable[[], Floats] | None,
) -> Iterator[tuple[_Piece, Solution]]:
    sampled = [piece for piece in pieces if piece.method == SAMPLING]
    others = [piece for piece in pieces if piece.method != SAMPLING]
    # Long pieces run here, where they can use every thread, show progress and be interrupted.
    long = min(_NANOSECONDS_A_TASK, 0.6 * sum(piece.cost for piece in others))
    tasks = [piece for piece in others if piece.cost < long and piece.method != PGMPY]
    work = partial(_solve_piece, options=options, job=Job(job.seed, threads=1))
    yield from zip(tasks, job.map(work, tasks, "Solving components"), strict=True)
    for piece in others:
        if piece.cost >= long or piece.method == PGMPY:
            yield piece, _solve_piece(piece, options, job, start)
    if sampled:
        yield from zip(sampled, _sample(sampled, feasible, options, job), strict=True)


def _solve_piece(
    piece: _Piece, options: Options, job: Job, start: Callable[[], Floats] | None = None
) -> Solution:
    if piece.method == PROPAGATION:
        return _propagate(piece, options, job, start)
    network, order = piece.network, np.argsort(piece.position)
    if piece.method == PGMPY and not options.maximise:
        from coterie.mrf.junction_tree import solve_with_pgmpy

        job.progress("Inferring with pgmpy", None)
        return solve_with_pgmpy(network, log_partition(network, order, job))
    return solve_exactly(network, order, options, job)


def _propagate(
    piece: _Piece, options: Options, job: Job, start: Callable[[], Floats] | None
) -> Solution:
    from coterie.mrf.loopy_bp import propagate

    network = piece.network
    if not options.maximise:
        return propagate(network, options, job, start and (lambda: start()[piece.nodes]))
    # Max-product cannot choose between equally good assignments unless they differ a little.
    noise = _TIE_BREAK * job.rng().random(network.log_potentials.shape)
    perturbed = replace(network, log_potentials=network.log_potentials + noise)
    return _improved(network, propagate(perturbed, options, job), job)


def _improved(network: Network, near: Solution, job: Job) -> Solution:
    assignment = iterated_conditional_modes(network, near.marginals, job)
    return replace(near, marginals=one_hot(assignment, network.n_states))


def _sample(
    pieces: list[_Piece], feasible: Integers, options: Options, job: Job
) -> Iterator[Solution]:
    """Sample each piece's 2-core. Under `auto`, the trees that hang from it are summed out."""
    from coterie.mrf.tempering import sample

    splits = [_Split(piece.network, options, job) for piece in pieces]
    starts = [feasible[p.nodes][split.nodes] for p, split in zip(pieces, splits, strict=True)]
    cores = sample([(s.core, start) for s, start in zip(splits, starts, strict=True)], options, job)
    for split, core in zip(splits, cores, strict=True):
        yield split.whole(_improved(split.core, core, job) if options.maximise else core)


class _Split:
    """A network as its 2-core, into whose nodes the trees that hang from it are summed."""

    def __init__(self, network: Network, options: Options, job: Job) -> None:
        hanging: Integers = np.empty(0, np.int64)
        if options.method == "auto":
            hanging = hanging_trees(adjacency_of(network))
        inside = np.ones(len(network), np.bool_)
        inside[hanging] = False
        self.nodes = np.flatnonzero(inside)
        inner = inside[network.first] & inside[network.second]
        self._inner_rows = inner[network.queried > 0]
        order = np.concatenate([hanging, self.nodes])
        self._trees = Elimination(network.with_edges(~inner), order, options, Job(threads=1))
        self._trees.up()
        logs = self._trees.gathered(self.nodes)
        logs -= logs.max(axis=1, keepdims=True)
        self.core = replace(network.among(inside), log_potentials=logs)

    def whole(self, core: Solution) -> Solution:
        self._trees.fix(self.nodes, core.marginals)
        trees = self._trees.down()
        relation_marginals = np.empty((len(self._inner_rows), core.relation_marginals.shape[1]))
        relation_marginals[self._inner_rows] = core.relation_marginals
        relation_marginals[~self._inner_rows] = trees.relation_marginals
        return Solution(trees.marginals, relation_marginals, core.diagnostics)
