"""The last steps towards a likeliest assignment that an approximate method came near."""

import numpy as np

from coterie.core.job import Job
from coterie.mrf.constraints import settle
from coterie.mrf.factors import Factors, log_weight
from coterie.mrf.graph import NEIGHBOUR, SIDE, Graph, graph_of
from coterie.mrf.network import Network
from coterie.numerics.arrays import Reals, Wholes
from coterie.numerics.tiers import sized

_MOST_PASSES = 50
_STEPS_AT_ONCE = 50_000_000


def polished(network: Network, liking: Reals, job: Job) -> Wholes:
    """An assignment near `liking` that meets every certain fact, and that no one change betters."""
    types, graph = settle(network, liking, job)[1], graph_of(network)
    steps = len(graph.slots) * network.types
    parts = np.array_split(np.arange(len(network)), 1 + steps // _STEPS_AT_ONCE)
    improve = sized(_improve, 6 * steps)
    for _ in range(_MOST_PASSES):
        job.progress("Improving the assignment", None)
        if not sum(improve(graph, network.factors, network.logs, types, part) for part in parts):
            break
    return types


def _improve(graph: Graph, factors: Factors, logs: Reals, types: Wholes, people: Wholes) -> int:
    changes, scores = 0, np.empty(logs.shape[1])
    for person in people:
        for own in range(len(scores)):
            scores[own] = logs[person, own]
        for slot in range(graph.begin[person], graph.end[person]):
            side, theirs = graph.slots[slot, SIDE], types[graph.slots[slot, NEIGHBOUR]]
            for own in range(len(scores)):
                scores[own] += log_weight(factors, side, own, theirs)
        for own in range(len(scores)):
            if scores[own] > scores[types[person]] + 1e-9:
                types[person] = own
                changes += 1
    return changes
