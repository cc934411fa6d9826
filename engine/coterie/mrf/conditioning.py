"""People with one possible type are no variables: taking them out cuts loops and components."""

from dataclasses import replace

import numpy as np

from coterie.mrf.factors import Factors, log_weight
from coterie.mrf.network import BACKWARD, UNASKED, Network
from coterie.numerics.arrays import Flags, Reals, Wholes
from coterie.numerics.tiers import sized


def conditioned(network: Network, fixed: Wholes) -> tuple[Network, Flags]:
    """The network with the edges of fixed people folded into their neighbours, and those kept.

    `fixed` is each person's only type, or -1. The best of each person's logs becomes 0.
    """
    free = fixed < 0
    kept = free[network.first] & free[network.second]
    logs = network.logs.astype(np.float64)
    if cut := network.edges - int(np.count_nonzero(kept)):
        edges = network.first[~kept], network.second[~kept], network.factor[~kept]
        sized(_absorb, 3 * cut * network.types)(*edges, network.factors, fixed, logs)
        network = network.with_edges(kept)
    logs -= logs.max(axis=1, keepdims=True)
    return replace(network, logs=logs), kept


def _absorb(
    first: Wholes, second: Wholes, factor: Wholes, factors: Factors, fixed: Wholes, logs: Reals
) -> None:
    for edge in range(len(first)):
        known, other, side = first[edge], second[edge], 2 * factor[edge]
        if fixed[known] < 0:
            known, other, side = other, known, side + 1
        if fixed[other] < 0:
            for type_ in range(logs.shape[1]):
                logs[other, type_] += log_weight(factors, side, fixed[known], type_)


def asked_pairs(network: Network) -> tuple[Wholes, Wholes]:
    """The source and the target of each asked edge."""
    asked = network.asked != UNASKED
    first, second = network.first[asked], network.second[asked]
    backward = network.asked[asked] == BACKWARD
    return np.where(backward, second, first), np.where(backward, first, second)


def fill_fixed_chances(network: Network, fixed: Wholes, marginals: Reals, chances: Reals) -> None:
    """The relations of asked edges with a fixed end follow from the other end's marginal."""
    source, target = asked_pairs(network)
    table, each = network.relations, np.eye(chances.shape[1])
    for known, other, rows in ((source, target, table), (target, source, table.T)):
        types = fixed[known]
        for type_ in np.unique(types[types >= 0]):
            edges = np.flatnonzero(types == type_)
            chances[edges] = marginals[other[edges]] @ each[rows[type_]]
