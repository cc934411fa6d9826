"""Conditioning on the nodes that have one possible state, which cuts loops and components."""

from dataclasses import replace

import numpy as np

from coterie.mrf.factors import Factors, log_weight
from coterie.mrf.network import Network
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.numerics.tiers import sized


def conditioned(network: Network, fixed: Integers) -> tuple[Network, Mask]:
    """The network with the edges of fixed nodes folded into their neighbours, and those kept.

    `fixed` is each node's only state, or -1. The largest of each node's log potentials becomes 0.
    """
    free = fixed < 0
    kept = free[network.first] & free[network.second]
    logs = network.log_potentials.astype(np.float64)
    if cut := network.n_edges - int(np.count_nonzero(kept)):
        edges = network.first[~kept], network.second[~kept], network.factor[~kept]
        sized(_absorb, 3 * cut * network.n_states)(*edges, network.factors, fixed, logs)
        network = network.with_edges(kept)
    logs -= logs.max(axis=1, keepdims=True)
    return replace(network, log_potentials=logs), kept


def _absorb(
    first: Integers,
    second: Integers,
    factor: Integers,
    factors: Factors,
    fixed: Integers,
    logs: Floats,
) -> None:
    for edge in range(len(first)):
        known, other, side = first[edge], second[edge], 2 * factor[edge]
        if fixed[known] < 0:
            known, other, side = other, known, side + 1
        if fixed[other] < 0:
            for state in range(logs.shape[1]):
                logs[other, state] += log_weight(factors, side, fixed[known], state)


def fill_fixed_relations(
    network: Network, fixed: Integers, marginals: Floats, relation_marginals: Floats
) -> None:
    """The relations of queried edges with a fixed end follow from the other end's marginal."""
    source, target = network.queried_pairs()
    table, each = network.relations, np.eye(relation_marginals.shape[1])
    for known, other, rows in ((source, target, table), (target, source, table.T)):
        states = fixed[known]
        for state in np.unique(states[states >= 0]):
            edges = np.flatnonzero(states == state)
            relation_marginals[edges] = marginals[other[edges]] @ each[rows[state]]
