"""Which method solves each component, decided from estimated costs before any is spent."""

from dataclasses import dataclass

import numpy as np

from coterie.core.errors import LimitError
from coterie.mrf.graph import fringe, graph_of
from coterie.mrf.network import Network
from coterie.mrf.ordering import bucket_cost, plan
from coterie.numerics.arrays import Flags, Reals, Wholes
from coterie.settings.types import Method

METHODS: tuple[Method, ...] = ("exact", "propagation", "sampling", "pgmpy")
EXACT, PROPAGATION, SAMPLING, PGMPY = range(4)

_EXACT_NANOSECONDS = 1e9
_NANOSECONDS_A_PERSON = 1e4
_MOST_EXACT_NANOSECONDS = 8e9
_INSISTING = 30
_MOST_FOR_PGMPY = 2_000
_SMALL_CORE, _DENSE_SHARE, _MOST_DENSE_EDGES = 150, 0.1, 50_000


@dataclass(frozen=True)
class Choice:
    """For each component its method and about how many nanoseconds that takes.

    position: each person's place in the order of exact elimination.
    """

    method: Wholes
    cost: Reals
    position: Wholes


def choose(network: Network, component: Wholes, wanted: Method) -> Choice:
    """Someone with no edges needs no method, and costs 0."""
    people = np.bincount(component)
    edges = np.bincount(component[network.first], minlength=len(people))
    sweeping = 400.0 * edges * (network.types + 6)  # should it need all the sweeps it may take
    if wanted in ("propagation", "sampling"):
        return Choice(np.full(len(people), METHODS.index(wanted)), sweeping, component)
    # Large components may take longer: always as long as a tree would, mostly as a ladder.
    allowance = people * max(bucket_cost(network.types, 2), _NANOSECONDS_A_PERSON)
    budget = _EXACT_NANOSECONDS + np.minimum(allowance, _MOST_EXACT_NANOSECONDS)
    budget += people * bucket_cost(network.types, 1)
    exact = plan(network, component, budget * _INSISTING if wanted == "exact" else budget)
    dear = np.isinf(exact.cost)
    if wanted != "auto":
        dear |= (people > _MOST_FOR_PGMPY) & (wanted == "pgmpy")
        if dear.any():
            raise LimitError(
                f"A component of {people[dear][0]:,} people and {edges[dear][0]:,} links is too "
                f"large or too densely linked for the method {wanted}. Use the method auto."
            )
        return Choice(np.full(len(people), METHODS.index(wanted)), exact.cost, exact.position)
    # Trees add as many people as edges, so the difference is the same in a component's core.
    small = _has_small_core(network, component, dear & (edges - people < _MOST_DENSE_EDGES))
    method = np.where(dear, np.where(small, SAMPLING, PROPAGATION), EXACT)
    return Choice(method, np.where(dear, sweeping, exact.cost), exact.position)


def _has_small_core(network: Network, component: Wholes, candidates: Flags) -> Flags:
    """Whether what is left of a component without its hanging trees is small, or dense."""
    if not candidates.any():
        return candidates
    inside = candidates[component]
    part, label = network.among(inside), component[inside]
    hanging = np.bincount(label[fringe(graph_of(part))], minlength=len(candidates))
    people = np.bincount(label, minlength=len(candidates)) - hanging
    edges = np.bincount(label[part.first], minlength=len(candidates)) - hanging
    small: Flags = (people <= _SMALL_CORE) | (edges >= _DENSE_SHARE * people**2 / 2)
    return candidates & small
