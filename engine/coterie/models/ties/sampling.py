"""Training pairs: ties that are hidden, and pairs without a tie to set against them.

Those pairs come from a mixture of short random walks and random choices, so that they are both
near and far. The chance of drawing any given pair is known, and is undone in the model.
"""

from dataclasses import replace

import numpy as np

from coterie.encoding.ties import TieGraph
from coterie.models.ties.network import Network
from coterie.models.ties.pairs import Pairs
from coterie.numerics.arrays import Floats, Integers

# The shares of the draws, set by hand. They change how precise the fit is, and not what it fits.
_ANY_TWO, _ONE_BY_DEGREE, _BOTH_BY_DEGREE = 0.1, 0.15, 0.1
_WALKS = {3: 0.3, 2: 0.35, 1: 0.15}


def hide(graph: TieGraph, share: float, rng: np.random.Generator) -> tuple[TieGraph, Pairs]:
    """The graph without a random share of its ties, at least one, and those ties."""
    recorded = Pairs.recorded_in(graph)
    hidden = np.zeros(len(recorded), np.bool_)
    count = np.clip(round(share * len(recorded)), 1, len(recorded) - 1)
    hidden[rng.choice(len(recorded), count, replace=False)] = True
    kept = np.split(~hidden, np.cumsum([len(ties) for ties in graph.ties.values()])[:-1])
    ties = {
        kind: replace(all_, source=all_.source[k], target=all_.target[k], weight=all_.weight[k])
        for (kind, all_), k in zip(graph.ties.items(), kept, strict=True)
    }
    return TieGraph.from_ties(graph.people, ties), recorded[hidden]


def draw(network: Network, count: int, rng: np.random.Generator) -> Pairs:
    """With replacement. Some are recorded ties, or join someone to themselves."""
    ties, shares = network.adjacency, _shares(network)

    def anyone(size: int) -> Integers:
        return rng.integers(network.graph.people, size=size)

    def by_degree(size: int) -> Integers:
        return np.asarray(ties.indices[rng.integers(ties.nnz, size=size)])

    any_two, one, both, *walked = rng.multinomial(count, shares)
    sources = [anyone(any_two), by_degree(one), by_degree(both)]
    targets = [anyone(any_two), anyone(one), by_degree(both)]
    for steps, size in zip(_WALKS, walked, strict=True):
        sources.append(by_degree(size))
        targets.append(walk(network, sources[-1], steps, rng))
    kinds = rng.choice(len(network.directed), count, p=network.totals.shares)
    pairs = Pairs(np.concatenate(sources), np.concatenate(targets), kinds)
    return pairs.turned(rng.random(count) < 0.5)


def walk(network: Network, people: Integers, steps: int, rng: np.random.Generator) -> Integers:
    """Where a random walk ends from each of these people, who must all have ties."""
    starts, neighbours = network.adjacency.indptr, network.adjacency.indices
    for _ in range(steps):
        people = neighbours[rng.integers(starts[people], starts[people + 1])]
    return people


def log_chance(network: Network, pairs: Pairs, walks: dict[int, Floats]) -> Floats:
    """(pairs, 5): terms that add up to the log of the chance that one draw gives each pair.

    They are for its kind, and then what the degrees and the walks of 3, 2 and 1 steps add to that.
    `walks` has, by their length, the sum over paths of 1 / degree of each person on the way.
    """
    people, total = network.totals.people, network.totals.degree
    first, second = (
        network.degree[end] / np.float64(total) for end in (pairs.source, pairs.target)
    )
    any_two, one, both, *walked = _shares(network)
    parts = [
        np.full(len(pairs), any_two / people**2),
        one * (first + second) / (2 * people) + both * first * second,
        *(share * walks[steps] / total for steps, share in zip(_WALKS, walked, strict=True)),
    ]
    terms = np.diff(np.log(np.cumsum(parts, axis=0)), axis=0, prepend=0)
    # An undirected pair may be drawn in either order.
    terms[0] += np.log(network.totals.shares * np.where(network.directed, 1, 2))[pairs.kind]
    return np.asarray(terms.T)


def _shares(network: Network) -> Floats:
    shares = np.array([_ANY_TWO, _ONE_BY_DEGREE, _BOTH_BY_DEGREE, *_WALKS.values()])
    shares[-1] *= not network.simple  # There a single step always finds a recorded tie.
    return np.asarray(shares / shares.sum())
