"""Iterated conditional modes (Besag, 1986): the last steps towards a MAP assignment."""

import numpy as np

from coterie.core.job import Job
from coterie.mrf.constraints import make_consistent
from coterie.mrf.factors import Factors, log_weight
from coterie.mrf.graph import NEIGHBOUR, SIDE, Adjacency, adjacency_of
from coterie.mrf.network import Network
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.tiers import sized

# A bound chosen by hand. Every change raises the weight, so the passes end by themselves.
_MAX_PASSES = 50
_STEPS_AT_ONCE = 50_000_000


def iterated_conditional_modes(network: Network, preference: Floats, job: Job) -> Integers:
    """An assignment near `preference` that has weight, and that no single change improves."""
    assignment, graph = make_consistent(network, preference, job)[1], adjacency_of(network)
    steps = len(graph.slots) * network.n_states
    parts = np.array_split(np.arange(len(network)), 1 + steps // _STEPS_AT_ONCE)
    improve = sized(_improve, 6 * steps)
    for _ in range(_MAX_PASSES):
        job.progress("Improving the assignment", None)
        if not sum(
            improve(graph, network.factors, network.log_potentials, assignment, part)
            for part in parts
        ):
            break
    return assignment


def _improve(
    graph: Adjacency,
    factors: Factors,
    log_potentials: Floats,
    assignment: Integers,
    nodes: Integers,
) -> int:
    changes, scores = 0, np.empty(log_potentials.shape[1])
    for node in nodes:
        for own in range(len(scores)):
            scores[own] = log_potentials[node, own]
        for slot in range(graph.begin[node], graph.end[node]):
            side, theirs = graph.slots[slot, SIDE], assignment[graph.slots[slot, NEIGHBOUR]]
            for own in range(len(scores)):
                scores[own] += log_weight(factors, side, own, theirs)
        for own in range(len(scores)):
            if scores[own] > scores[assignment[node]] + 1e-9:
                assignment[node] = own
                changes += 1
    return changes
