"""A network in pgmpy's terms, and inference by pgmpy's junction tree."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from coterie.core.errors import ModelError
from coterie.core.limits import require_memory
from coterie.mrf.network import Network
from coterie.mrf.solution import Solution
from coterie.numerics.arrays import Floats, softmax

# pgmpy takes beliefs that are all below 1e-8 to agree, so the weights are scaled to sum to e^40.
_LOG_TOTAL = 40.0


def markov_network(
    network: Network,
    nodes: Sequence[Any],
    states: Sequence[Any],
    log_partition: float | None = None,
) -> Any:
    """One factor for each node and each linked pair, scaled to keep their product in range."""
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.models import DiscreteMarkovNetwork

    require_memory(network.n_edges * (2000 + 32 * network.n_states**2), "A pgmpy network")
    own, tables = softmax(network.log_potentials), network.tables()
    shifts = np.logaddexp.reduce(network.log_potentials, axis=1)
    top = np.nan_to_num(tables.max(axis=(1, 2)), neginf=0)
    weights = np.exp(tables - top[:, None, None])
    means = np.einsum("ea,eab,eb->e", own[network.first], weights, own[network.second])
    means = np.maximum(means, 1e-30)
    weights /= means[:, None, None]
    if log_partition is not None:
        scaled = log_partition - shifts.sum() - top.sum() - np.log(means).sum()
        own *= np.exp((_LOG_TOTAL - scaled) / len(own))
    pairs = [(nodes[a], nodes[b]) for a, b in zip(network.first, network.second, strict=True)]
    model = DiscreteMarkovNetwork()
    model.add_nodes_from(nodes)
    model.add_edges_from(pairs)
    scopes = [*((node,) for node in nodes), *pairs]
    # `add_factors` would list every node again for each factor.
    model.factors.extend(
        DiscreteFactor(scope, values.shape, values, {node: list(states) for node in scope})
        for scope, values in zip(scopes, [*own, *weights], strict=True)
    )
    return model


def solve_with_pgmpy(network: Network, log_partition: float) -> Solution:
    """For a connected network, which is all that pgmpy's junction tree takes."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        # pgmpy warns of its own use of its own deprecated names.
        from pgmpy.inference import BeliefPropagation

    model = markov_network(network, range(len(network)), range(network.n_states), log_partition)
    with np.errstate(all="ignore"):
        engine = BeliefPropagation(model)
        engine.calibrate()
    holding: dict[int, list[Any]] = {}
    for belief in engine.get_clique_beliefs().values():
        if not (np.isfinite(belief.values).all() and belief.values.any()):
            raise ModelError("The weights are past the range of pgmpy. Use the method auto.")
        for node in belief.variables:
            holding.setdefault(node, []).append(belief)

    def joint(*nodes: int) -> Floats:
        belief = next(b for b in holding[nodes[0]] if nodes[-1] in b.variables)
        kept = [belief.variables.index(node) for node in nodes]
        summed: Floats = np.einsum(belief.values, list(range(belief.values.ndim)), kept)
        return np.asarray(summed / summed.sum())

    place, relations, relation_marginals = network.relation_sums()
    for edge in np.flatnonzero(place >= 0):
        pair = joint(int(network.first[edge]), int(network.second[edge]))
        np.add.at(relation_marginals[place[edge] >> 1], relations[place[edge] & 1], pair)
    return Solution.exact(
        np.array([joint(node) for node in range(len(network))]), relation_marginals
    )
