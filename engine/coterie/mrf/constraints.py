"""What the zeros in a network imply: states ruled out, a feasible assignment, or a clash.

This is backtracking search that maintains arc consistency (MAC, with AC-3). After a dead end it
returns first to the node that met it (last-conflict ordering), so that unrelated guesses are not
tried again in every combination.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coterie.core.errors import ModelError
from coterie.core.job import Job
from coterie.mrf.factors import Factors, log_weight
from coterie.mrf.graph import NEIGHBOUR, SIDE, Adjacency, adjacency_of
from coterie.mrf.network import Network
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.numerics.tiers import helper, sized

_STEPS_AT_ONCE = 50_000_000
# Chosen by hand: the search gives up after some seconds, plus ten passes over the network.
_SPARE_STEPS = 2_000_000_000
_SEARCHING, _FOUND, _CLASHED = range(3)
_HEAD, _WAITING, _REMOVED, _DEPTH, _NEXT, _STUCK, _EMPTIED = range(7)


class ClashError(ModelError):
    """No assignment has any weight. `nodes` are those whose zeros clash."""

    def __init__(self, nodes: Integers) -> None:
        super().__init__("The certain facts cannot all hold.")
        self.nodes = nodes


class _Search(NamedTuple):
    """cause: the neighbour that ruled out a node's state, else -1.

    trail: each node and state ruled out, in order.
    guesses: each one's node and state, with the trail's length and the next node before it.
    """

    possible: Mask
    left: Integers
    cause: Integers
    queue: Integers
    queued: Mask
    trail: Integers
    guesses: Integers
    cursor: Integers


def make_consistent(network: Network, preference: Floats, job: Job) -> tuple[Network, Integers]:
    """The network without the states that its zeros rule out, and an assignment that has weight.

    The assignment takes each node's best state by `preference`, (nodes, K), where it can.
    """
    possible = network.log_potentials > -np.inf
    if not (anything := possible.any(axis=1)).all():
        raise ClashError(np.flatnonzero(~anything)[:1])
    feasible = np.where(possible, preference, -np.inf).argmax(axis=1)
    hard = np.isinf(network.factors.depths())[network.factor]
    if not hard.any():
        return network, feasible
    bound = network.with_edges(hard)
    nodes = np.flatnonzero(bound.degrees())
    bound = bound.among(bound.degrees() > 0)
    search = _start(possible[nodes])
    if _finish(bound, preference[nodes], search, job) == _CLASHED:
        raise ClashError(nodes[_involved(search)])
    feasible[nodes] = search.possible.argmax(axis=1)
    proven = search.guesses[0, 2] if search.cursor[_DEPTH] else search.cursor[_REMOVED]
    log_potentials = network.log_potentials.copy()
    log_potentials[nodes[search.trail[:proven, 0]], search.trail[:proven, 1]] = -np.inf
    return replace(network, log_potentials=log_potentials), feasible


def _start(possible: Mask) -> _Search:
    size = len(possible)
    cursor = np.array([0, size, 0, 0, 0, -1, -1])
    cause, trail = np.full(possible.shape, -1, np.int32), np.empty((possible.size, 2), np.int32)
    queue, queued = np.arange(size), np.ones(size, np.bool_)
    guesses = np.empty((size, 4), np.int64)
    return _Search(possible, possible.sum(axis=1), cause, queue, queued, trail, guesses, cursor)


def _finish(network: Network, preference: Floats, search: _Search, job: Job) -> int:
    graph = adjacency_of(network)
    expected = 2 * len(graph.slots) * network.n_states**2 + len(network)
    spent, steps = 0, min(expected, _STEPS_AT_ONCE)
    while spent < _SPARE_STEPS + 10 * expected:
        outcome = sized(_search, 2 * steps)(graph, network.factors, preference, search, steps)
        if outcome != _SEARCHING:
            return outcome
        job.progress("Checking certain facts", None)
        spent, steps = spent + steps, min(4 * steps, _STEPS_AT_ONCE)
    raise ModelError(
        f"The certain facts and zeros among {len(network):,} people are so tight that no "
        "assignment was found that meets them all. Give some of them a weight instead."
    )


def _involved(search: _Search) -> Integers:
    """The node left with no state, those that ruled its states out, and so on."""
    found = {int(search.cursor[_EMPTIED])}
    waiting = list(found)
    while waiting:
        node = waiting.pop()
        causes = set(search.cause[node][~search.possible[node]].tolist()) - found - {-1}
        found |= causes
        waiting += causes
    return np.array(sorted(found))


def _search(
    graph: Adjacency, factors: Factors, preference: Floats, search: _Search, steps: int
) -> int:
    cursor, size = search.cursor, len(search.left)
    while steps > 0:
        steps -= 1
        if cursor[_EMPTIED] >= 0:
            if cursor[_DEPTH] == 0:
                return _CLASHED
            _backtrack(search)
        elif cursor[_WAITING]:
            steps -= _revise_arcs(graph, factors, search, _dequeue(search))
        elif cursor[_STUCK] >= 0 and search.left[cursor[_STUCK]] > 1:
            _guess(search, preference, cursor[_STUCK])
        elif cursor[_NEXT] == size:
            return _FOUND
        else:
            cursor[_STUCK] = -1
            if search.left[cursor[_NEXT]] > 1:
                _guess(search, preference, cursor[_NEXT])
            cursor[_NEXT] += 1
    return _SEARCHING


@helper
def _dequeue(search: _Search) -> int:
    node: int = search.queue[search.cursor[_HEAD]]
    search.cursor[_HEAD] = (search.cursor[_HEAD] + 1) % len(search.queue)
    search.cursor[_WAITING] -= 1
    search.queued[node] = False
    return node


@helper
def _rule_out(search: _Search, node: int, state: int, cause: int) -> None:
    cursor = search.cursor
    search.possible[node, state], search.cause[node, state] = False, cause
    search.trail[cursor[_REMOVED], 0], search.trail[cursor[_REMOVED], 1] = node, state
    cursor[_REMOVED] += 1
    search.left[node] -= 1
    if search.left[node] == 0:
        cursor[_EMPTIED] = node
    if not search.queued[node]:
        search.queued[node] = True
        search.queue[(cursor[_HEAD] + cursor[_WAITING]) % len(search.queue)] = node
        cursor[_WAITING] += 1


@helper
def _revise_arcs(graph: Adjacency, factors: Factors, search: _Search, node: int) -> int:
    """Rule out each neighbour's states that go with none of this node's; count the steps."""
    possible, steps = search.possible, 0
    count = possible.shape[1]
    for slot in range(graph.begin[node], graph.end[node]):
        neighbour, side = graph.slots[slot, NEIGHBOUR], graph.slots[slot, SIDE]
        for theirs in range(count):
            if possible[neighbour, theirs]:
                own = 0
                while own < count and not (
                    possible[node, own] and log_weight(factors, side, own, theirs) > -np.inf
                ):
                    own += 1
                if own == count:
                    _rule_out(search, neighbour, theirs, node)
                steps += own + 1
        if search.cursor[_EMPTIED] >= 0:
            break
    return steps


@helper
def _guess(search: _Search, preference: Floats, node: int) -> None:
    cursor, guesses, best = search.cursor, search.guesses, -1
    for state in range(preference.shape[1]):
        if search.possible[node, state] and (
            best < 0 or preference[node, state] > preference[node, best]
        ):
            best = state
    depth = cursor[_DEPTH]
    guesses[depth, 0], guesses[depth, 1] = node, best
    guesses[depth, 2], guesses[depth, 3] = cursor[_REMOVED], cursor[_NEXT]
    cursor[_DEPTH] += 1
    for state in range(preference.shape[1]):
        if state != best and search.possible[node, state]:
            _rule_out(search, node, state, -1)


@helper
def _backtrack(search: _Search) -> None:
    """Undo the last guess and all that followed from it, and rule it out."""
    cursor, guesses = search.cursor, search.guesses
    while cursor[_WAITING]:
        _dequeue(search)
    cursor[_DEPTH] -= 1
    depth = cursor[_DEPTH]
    while cursor[_REMOVED] > guesses[depth, 2]:
        cursor[_REMOVED] -= 1
        node, state = search.trail[cursor[_REMOVED], 0], search.trail[cursor[_REMOVED], 1]
        search.possible[node, state] = True
        search.left[node] += 1
    cursor[_EMPTIED], cursor[_NEXT] = -1, guesses[depth, 3]
    if cursor[_STUCK] < 0:
        cursor[_STUCK] = guesses[depth, 0]
    _rule_out(search, guesses[depth, 0], guesses[depth, 1], -1)
