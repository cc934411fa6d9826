"""Solve a network: apply its zeros, split it into components, and give each to its method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from coterie.core.job import Job
from coterie.mrf.conditioning import conditioned, fill_fixed_relations
from coterie.mrf.constraints import make_consistent
from coterie.mrf.cores import Core
from coterie.mrf.elimination import log_partition, solve_exactly
from coterie.mrf.graph import components
from coterie.mrf.icm import iterated_conditional_modes
from coterie.mrf.method_choice import EXACT, PGMPY, PROPAGATION, SAMPLING, Choice, choose
from coterie.mrf.network import Network, only_states
from coterie.mrf.options import Options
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
    """Some nodes with one method. `nodes` and `rows` place its answers in the whole.

    position: each node's place in the order of exact elimination.
    feasible: an assignment that has weight.
    inherited: the error of the messages that stand in for the rest of a component, if any do.
    """

    method: int
    cost: float
    network: Network
    nodes: Integers
    rows: Integers
    position: Integers
    feasible: Integers
    inherited: Floats | None = None


class _Answer(NamedTuple):
    """`doubted` is the part of a piece for which the solution failed its check."""

    solution: Solution
    doubted: _Piece | None = None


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
    whole = Solution.exact(np.empty(free.log_potentials.shape), network.blank_relation_marginals())
    marginals, relation_marginals = whole.marginals, whole.relation_marginals
    alone, methods = choice.cost[component] == 0, choice.method[component]
    own = softmax(free.log_potentials[alone])
    marginals[alone] = one_hot(likeliest(own), network.n_states) if options.maximise else own
    rows = np.flatnonzero(kept[network.queried > 0])
    pieces = list(_pieces(free, component, choice, rows, feasible, options))
    del free
    diagnostics = []
    for piece, solution in _solutions(pieces, options, job, start):
        whole.put(piece.nodes, piece.rows, solution)
        methods[piece.nodes] = piece.method
        diagnostics.append(solution.diagnostics)
    marginals /= marginals.sum(axis=1, keepdims=True)
    fill_fixed_relations(network, fixed, marginals, relation_marginals)
    relation_marginals /= relation_marginals.sum(axis=1, keepdims=True)
    cut, ends = ~kept[network.queried > 0], network.queried_pairs()
    whole.relation_errors[cut] = sum(whole.errors[end[cut]] for end in ends)
    errors, worst = (whole.errors, whole.relation_errors), Diagnostics.worst_of(diagnostics)
    return Solved(marginals, relation_marginals, *errors, worst, methods=methods)


def _pieces(
    network: Network,
    component: Integers,
    choice: Choice,
    rows: Integers,
    feasible: Integers,
    options: Options,
) -> Iterator[_Piece]:
    """Cheap components go in batches; pgmpy, and tempering for a MAP, take one at a time."""
    batch, count, budget = np.zeros(len(choice.cost), np.int32), 1, options.budget
    for method in (EXACT, PROPAGATION, SAMPLING, PGMPY):
        own = np.flatnonzero((choice.method == method) & (choice.cost > 0))
        cost = choice.cost[own]
        # A component starts a batch if it, or the one before it, crosses a multiple of the size.
        ends = np.cumsum(cost) // budget.batch
        crosses = np.diff(ends, prepend=0) > 0
        fresh = crosses | np.append(True, (cost >= budget.batch)[:-1])[: len(own)]
        fresh |= method == PGMPY or (method == SAMPLING and options.maximise)
        batch[own] = count - 1 + np.cumsum(fresh)
        count += int(fresh.sum())
    costs = np.bincount(batch, choice.cost, count)
    of_node = batch[component]
    of_edge = of_node[network.first]
    groups = [grouped(labels, count) for labels in (of_node, of_edge, of_edge[network.queried > 0])]
    for label in range(1, count):
        nodes, edges, queried = (order[at[label] : at[label + 1]] for order, at in groups)
        method, part = choice.method[component[nodes[0]]], network.part(nodes, edges)
        places = nodes, rows[queried], choice.position[nodes]
        yield _Piece(method, costs[label], part, *places, feasible[nodes])


def _solutions(
    pieces: list[_Piece], options: Options, job: Job, start: Callable[[], Floats] | None
) -> Iterator[tuple[_Piece, Solution]]:
    """A later solution takes the place of an earlier one, for the nodes that they share."""
    sampled = [piece for piece in pieces if piece.method == SAMPLING]
    others = [piece for piece in pieces if piece.method != SAMPLING]
    # The pieces that propagate share the budget for checking.
    checks = max(sum(piece.method == PROPAGATION for piece in others), 1)
    each = replace(
        options, budget=replace(options.budget, checking=options.budget.checking / checks)
    )
    # Long pieces run here, where they can use every thread, show progress and be interrupted.
    long = min(_NANOSECONDS_A_TASK, 0.6 * sum(piece.cost for piece in others))
    tasks = [piece for piece in others if piece.cost < long and piece.method != PGMPY]
    here = [piece for piece in others if piece.cost >= long or piece.method == PGMPY]
    work = partial(_solve_piece, options=each, job=Job(job.seed, threads=1))
    answers = job.map(work, tasks, "Solving components")
    answers += [_solve_piece(piece, each, job, start) for piece in here]
    for piece, (solution, doubted) in zip(tasks + here, answers, strict=True):
        if doubted is None or len(doubted.nodes) < len(piece.nodes):
            yield piece, solution
        sampled += [doubted] if doubted else []
    if sampled:
        yield from zip(sampled, _sample(sampled, options, job), strict=True)


def _solve_piece(
    piece: _Piece, options: Options, job: Job, start: Callable[[], Floats] | None = None
) -> _Answer:
    if piece.method == PROPAGATION:
        return _propagate(piece, options, job, start and (lambda: start()[piece.nodes]))
    network, order = piece.network, np.argsort(piece.position)
    if piece.method == PGMPY and not options.maximise:
        from coterie.mrf.junction_tree import solve_with_pgmpy

        job.progress("Inferring with pgmpy", None)
        return _Answer(solve_with_pgmpy(network, log_partition(network, order, job)))
    return _Answer(solve_exactly(network, order, options, job))


def _propagate(
    piece: _Piece, options: Options, job: Job, start: Callable[[], Floats] | None
) -> _Answer:
    from coterie.mrf.checking import propagate_and_check
    from coterie.mrf.loopy_bp import propagate

    network = piece.network
    if options.maximise:
        # Max-product cannot choose between equally good assignments unless they differ a little.
        noise = _TIE_BREAK * job.rng().random(network.log_potentials.shape)
        perturbed = replace(network, log_potentials=network.log_potentials + noise)
        return _Answer(_improved(network, propagate(perturbed, options, job), job))
    if options.method == "propagation":
        return _Answer(propagate(network, options, job, start))
    checked = propagate_and_check(network, piece.feasible, options, job, start)
    inside = checked.doubted
    if not inside.any():
        return _Answer(checked.solution)
    places = piece.nodes[inside], piece.rows[network.queried_among(inside)], piece.position[inside]
    doubted = _Piece(
        SAMPLING, piece.cost, checked.remainder, *places, piece.feasible[inside], checked.inherited
    )
    return _Answer(checked.solution, doubted)


def _improved(network: Network, near: Solution, job: Job) -> Solution:
    assignment = iterated_conditional_modes(network, near.marginals, job)
    return replace(near, marginals=one_hot(assignment, network.n_states))


def _sample(pieces: list[_Piece], options: Options, job: Job) -> Iterator[Solution]:
    from coterie.mrf.sampling import Problem, sample

    cores = [Core(piece.network, options) for piece in pieces]
    problems = [Problem(c.network, p.feasible[c.nodes]) for c, p in zip(cores, pieces, strict=True)]
    for piece, core, found in zip(pieces, cores, sample(problems, options, job), strict=True):
        solution = core.whole(_improved(core.network, found, job) if options.maximise else found)
        if piece.inherited is not None:
            solution = replace(solution, errors=np.hypot(solution.errors, piece.inherited))
        yield solution
