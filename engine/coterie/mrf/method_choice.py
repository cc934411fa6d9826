"""Which method solves each component, decided from estimated costs before any is spent."""

from dataclasses import dataclass

import numpy as np

from coterie.core.errors import LimitError
from coterie.mrf.elimination_order import bucket_cost, plan
from coterie.mrf.graph import adjacency_of, hanging_trees
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.settings.types import Method

METHODS: tuple[Method, ...] = ("exact", "propagation", "sampling", "pgmpy")
EXACT, PROPAGATION, SAMPLING, PGMPY = range(4)

# All chosen by hand. pgmpy takes about a minute for a tree of a thousand nodes.
_MAX_NODES_FOR_PGMPY = 2_000
# Loopy propagation is overconfident in a small or dense 2-core, where sampling is affordable.
_SMALL_CORE, _DENSE_SHARE, _MAX_DENSE_EDGES = 150, 0.1, 50_000


@dataclass(frozen=True)
class Choice:
    """For each component its method and about how many nanoseconds that takes.

    position: each node's place in the order of exact elimination.
    """

    method: Integers
    cost: Floats
    position: Integers


def choose(network: Network, component: Integers, options: Options) -> Choice:
    """A node with no edges needs no method, and costs 0."""
    wanted, budget = options.method, options.budget
    nodes = np.bincount(component)
    edges = np.bincount(component[network.first], minlength=len(nodes))
    sweeping = 400.0 * edges * (network.n_states + 6)  # should it need all the sweeps it may take
    if wanted in ("propagation", "sampling"):
        return Choice(np.full(len(nodes), METHODS.index(wanted)), sweeping, component)
    # Large components may take longer: always as long as a tree would, mostly as a ladder.
    allowance = nodes * max(bucket_cost(network.n_states, 2), budget.exact_per_node)
    allowed = budget.exact + np.minimum(allowance, budget.max_exact_extra)
    allowed += nodes * bucket_cost(network.n_states, 1)
    exact = plan(network, component, allowed * budget.insisting if wanted == "exact" else allowed)
    costly = np.isinf(exact.cost)
    if wanted != "auto":
        costly |= (nodes > _MAX_NODES_FOR_PGMPY) & (wanted == "pgmpy")
        if costly.any():
            raise LimitError(
                f"A component of {nodes[costly][0]:,} people and {edges[costly][0]:,} links is too "
                f"large or too densely linked for the method {wanted}. Use the method auto."
            )
        return Choice(np.full(len(nodes), METHODS.index(wanted)), exact.cost, exact.position)
    # Trees add as many nodes as edges, so the difference is the same in a component's 2-core.
    small = _has_small_core(network, component, costly & (edges - nodes < _MAX_DENSE_EDGES))
    method = np.where(costly, np.where(small, SAMPLING, PROPAGATION), EXACT)
    return Choice(method, np.where(costly, sweeping, exact.cost), exact.position)


def _has_small_core(network: Network, component: Integers, candidates: Mask) -> Mask:
    """Whether the 2-core of each candidate component is small, or dense."""
    if not candidates.any():
        return candidates
    inside = candidates[component]
    part, label = network.among(inside), component[inside]
    hanging = np.bincount(label[hanging_trees(adjacency_of(part))], minlength=len(candidates))
    nodes = np.bincount(label, minlength=len(candidates)) - hanging
    edges = np.bincount(label[part.first], minlength=len(candidates)) - hanging
    small: Mask = (nodes <= _SMALL_CORE) | (edges >= _DENSE_SHARE * nodes**2 / 2)
    return candidates & small
