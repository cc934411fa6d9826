"""What the zeros in a network imply: types ruled out, an assignment that fits, or a clash.

The search keeps every edge consistent as it guesses, and after a dead end returns to the person
who met it, so that unrelated guesses are not tried again in every combination.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coterie.core.errors import ModelError
from coterie.core.job import Job
from coterie.mrf.factors import Factors, log_weight
from coterie.mrf.graph import NEIGHBOUR, SIDE, Graph, graph_of
from coterie.mrf.network import Network
from coterie.numerics.arrays import Flags, Reals, Wholes
from coterie.numerics.tiers import helper, sized

_STEPS_AT_ONCE = 50_000_000
_SPARE_STEPS = 2_000_000_000
_SEARCHING, _FOUND, _CLASHED = range(3)
_HEAD, _WAITING, _REMOVED, _DEPTH, _NEXT, _STUCK, _EMPTIED = range(7)


class ClashError(ModelError):
    """No assignment has any weight. `people` are those whose facts clash, by number."""

    def __init__(self, people: Wholes) -> None:
        super().__init__("The certain facts cannot all hold.")
        self.people = people


class _Search(NamedTuple):
    """cause: the neighbour who ruled out a person's type, else -1.

    trail: each person and type ruled out, in order.
    guesses: each one's person and type, with the trail's length and the next person before it.
    """

    possible: Flags
    left: Wholes
    cause: Wholes
    queue: Wholes
    queued: Flags
    trail: Wholes
    guesses: Wholes
    state: Wholes


def settle(network: Network, liking: Reals, job: Job) -> tuple[Network, Wholes]:
    """The network without the types that its zeros rule out, and an assignment that has weight.

    The assignment takes each person's best type by `liking`, (people, K), where it can.
    """
    possible = network.logs > -np.inf
    if not (anything := possible.any(axis=1)).all():
        raise ClashError(np.flatnonzero(~anything)[:1])
    fitting = np.where(possible, liking, -np.inf).argmax(axis=1)
    hard = np.isinf(network.factors.depths())[network.factor]
    if not hard.any():
        return network, fitting
    bound = network.with_edges(hard)
    people = np.flatnonzero(bound.degrees())
    bound = bound.among(bound.degrees() > 0)
    search = _start(possible[people])
    if _finish(bound, liking[people], search, job) == _CLASHED:
        raise ClashError(people[_involved(search)])
    fitting[people] = search.possible.argmax(axis=1)
    proven = search.guesses[0, 2] if search.state[_DEPTH] else search.state[_REMOVED]
    logs = network.logs.copy()
    logs[people[search.trail[:proven, 0]], search.trail[:proven, 1]] = -np.inf
    return replace(network, logs=logs), fitting


def _start(possible: Flags) -> _Search:
    size = len(possible)
    state = np.array([0, size, 0, 0, 0, -1, -1])
    cause, trail = np.full(possible.shape, -1, np.int32), np.empty((possible.size, 2), np.int32)
    queue, queued = np.arange(size), np.ones(size, np.bool_)
    guesses = np.empty((size, 4), np.int64)
    return _Search(possible, possible.sum(axis=1), cause, queue, queued, trail, guesses, state)


def _finish(network: Network, liking: Reals, search: _Search, job: Job) -> int:
    graph = graph_of(network)
    expected = 2 * len(graph.slots) * network.types**2 + len(network)
    spent, steps = 0, min(expected, _STEPS_AT_ONCE)
    while spent < _SPARE_STEPS + 10 * expected:
        outcome = sized(_search, 2 * steps)(graph, network.factors, liking, search, steps)
        if outcome != _SEARCHING:
            return outcome
        job.progress("Checking certain facts", None)
        spent, steps = spent + steps, min(4 * steps, _STEPS_AT_ONCE)
    raise ModelError(
        f"The certain facts and zeros among {len(network):,} people are so tight that no "
        "assignment was found that meets them all. Give some of them a weight instead."
    )


def _involved(search: _Search) -> Wholes:
    """The person left with no type, those who ruled theirs out, and so on."""
    found = {int(search.state[_EMPTIED])}
    waiting = list(found)
    while waiting:
        person = waiting.pop()
        causes = set(search.cause[person][~search.possible[person]].tolist()) - found - {-1}
        found |= causes
        waiting += causes
    return np.array(sorted(found))


def _search(graph: Graph, factors: Factors, liking: Reals, search: _Search, steps: int) -> int:
    state, size = search.state, len(search.left)
    while steps > 0:
        steps -= 1
        if state[_EMPTIED] >= 0:
            if state[_DEPTH] == 0:
                return _CLASHED
            _take_back(search)
        elif state[_WAITING]:
            steps -= _restrict_neighbours(graph, factors, search, _dequeue(search))
        elif state[_STUCK] >= 0 and search.left[state[_STUCK]] > 1:
            _guess(search, liking, state[_STUCK])
        elif state[_NEXT] == size:
            return _FOUND
        else:
            state[_STUCK] = -1
            if search.left[state[_NEXT]] > 1:
                _guess(search, liking, state[_NEXT])
            state[_NEXT] += 1
    return _SEARCHING


@helper
def _dequeue(search: _Search) -> int:
    person: int = search.queue[search.state[_HEAD]]
    search.state[_HEAD] = (search.state[_HEAD] + 1) % len(search.queue)
    search.state[_WAITING] -= 1
    search.queued[person] = False
    return person


@helper
def _rule_out(search: _Search, person: int, type_: int, cause: int) -> None:
    state = search.state
    search.possible[person, type_], search.cause[person, type_] = False, cause
    search.trail[state[_REMOVED], 0], search.trail[state[_REMOVED], 1] = person, type_
    state[_REMOVED] += 1
    search.left[person] -= 1
    if search.left[person] == 0:
        state[_EMPTIED] = person
    if not search.queued[person]:
        search.queued[person] = True
        search.queue[(state[_HEAD] + state[_WAITING]) % len(search.queue)] = person
        state[_WAITING] += 1


@helper
def _restrict_neighbours(graph: Graph, factors: Factors, search: _Search, person: int) -> int:
    """Rule out each neighbour's types that go with none of this person's; count the steps."""
    possible, steps = search.possible, 0
    count = possible.shape[1]
    for slot in range(graph.begin[person], graph.end[person]):
        neighbour, side = graph.slots[slot, NEIGHBOUR], graph.slots[slot, SIDE]
        for theirs in range(count):
            if possible[neighbour, theirs]:
                own = 0
                while own < count and not (
                    possible[person, own] and log_weight(factors, side, own, theirs) > -np.inf
                ):
                    own += 1
                if own == count:
                    _rule_out(search, neighbour, theirs, person)
                steps += own + 1
        if search.state[_EMPTIED] >= 0:
            break
    return steps


@helper
def _guess(search: _Search, liking: Reals, person: int) -> None:
    state, guesses, best = search.state, search.guesses, -1
    for type_ in range(liking.shape[1]):
        if search.possible[person, type_] and (
            best < 0 or liking[person, type_] > liking[person, best]
        ):
            best = type_
    depth = state[_DEPTH]
    guesses[depth, 0], guesses[depth, 1] = person, best
    guesses[depth, 2], guesses[depth, 3] = state[_REMOVED], state[_NEXT]
    state[_DEPTH] += 1
    for type_ in range(liking.shape[1]):
        if type_ != best and search.possible[person, type_]:
            _rule_out(search, person, type_, -1)


@helper
def _take_back(search: _Search) -> None:
    """Undo the last guess and all that followed from it, and rule it out."""
    state, guesses = search.state, search.guesses
    while state[_WAITING]:
        _dequeue(search)
    state[_DEPTH] -= 1
    depth = state[_DEPTH]
    while state[_REMOVED] > guesses[depth, 2]:
        state[_REMOVED] -= 1
        person, type_ = search.trail[state[_REMOVED], 0], search.trail[state[_REMOVED], 1]
        search.possible[person, type_] = True
        search.left[person] += 1
    state[_EMPTIED], state[_NEXT] = -1, guesses[depth, 3]
    if state[_STUCK] < 0:
        state[_STUCK] = guesses[depth, 0]
    _rule_out(search, guesses[depth, 0], guesses[depth, 1], -1)
