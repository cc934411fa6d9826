"""What is measured of a pair: the columns from which a missing tie is predicted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from coterie.models.ties import sampling, walks
from coterie.models.ties.network import Network
from coterie.models.ties.pairs import Pairs
from coterie.numerics.arrays import Floats, Integers

Source = Literal[
    "kind", "activity", "paths", "shared", "between", "position", "blocks", "features", "feature"
]

# A budget: so many categorical features, and so many numbers, have columns of their own. All of
# them count towards the likeness of two people.
_MOST_SINGLED_OUT = 12
_CHANCE: tuple[Source, ...] = ("kind", "activity", "paths", "shared", "between")


class Cause(NamedTuple):
    """What a column is about. `name` is a feature's."""

    source: Source
    name: str | None = None


Columns = Iterator[tuple[Cause, Floats]]


@dataclass(frozen=True)
class Design:
    """`values` is (pairs, columns), with NaN for missing. The first are the terms of `chance`."""

    causes: list[Cause]
    values: Floats
    chance: Floats

    @classmethod
    def of(cls, network: Network, pairs: Pairs) -> "Design":
        """An undirected pair has the same row in either order."""
        pairs = pairs.in_order(network.directed)
        less_tied = network.degree[pairs.source] < network.degree[pairs.target]
        busy, ties = pairs.turned(less_tied), network.adjacency
        pairs = pairs.turned(less_tied & ~np.array(network.directed)[pairs.kind])
        ends, discounts = (busy.source, busy.target), network.discounts
        two = walks.paths(*ends, (ties, None, ties), discounts, np.ones_like(discounts))
        three = walks.paths(*ends, (ties, ties, ties), discounts[:, 1:], discounts[:, 1:])
        one = np.zeros(len(pairs)) if network.simple else ties[ends]
        chance = sampling.log_chance(network, pairs, {1: one, 2: two[:, 2], 3: three[:, 1]})
        columns = [
            *zip(map(Cause, _CHANCE), chance.T, strict=True),
            *_neighbourhoods(network, pairs, two, three),
            *_positions(network, pairs),
            *(() if network.simple else _kinds(network, pairs)),
            *_tags(network, pairs),
            *_features(network, pairs),
        ]
        values = np.array([column for _, column in columns], np.float32).T
        return cls([cause for cause, _ in columns], values, chance)


def _neighbourhoods(network: Network, pairs: Pairs, two: Floats, three: Floats) -> Columns:
    ends = pairs.source, pairs.target
    first, second = (network.degree[end] + 1 for end in ends)
    for end in ends:
        yield Cause("activity"), np.log1p(network.degree[end])
        for returns in network.returns[end].T:
            yield Cause("activity"), np.log(returns + 1e-3)
    yield Cause("shared"), np.log1p(two[:, 0])
    yield Cause("shared"), np.log(two[:, 1] + 0.03)
    yield Cause("shared"), np.log(two[:, 2] + 1e-3)
    for degree in (first, second, first + second - two[:, 0]):
        yield Cause("shared"), np.sqrt(two[:, 0] / degree)
    yield Cause("paths"), np.log(three[:, 0] + 0.01)
    yield Cause("paths"), np.log(three[:, 0] / np.sqrt(first * second) + 1e-3)


def _positions(network: Network, pairs: Pairs) -> Columns:
    geometry = network.geometry
    (first, senders), (second, receivers) = (
        geometry.split(network.signals[end].astype(np.float32))
        for end in (pairs.source, pairs.target)
    )
    values, products = geometry.eigenvalues, first * second
    # Each row weighs the eigenvectors in one way: as walks of a few steps would, or of many.
    leading = np.arange(len(values)) < 1 + len(values) // 4
    relative = values / np.abs(values).max()
    weights = np.array([relative, relative * leading, relative**2], np.float32).T
    lengths = [np.sqrt(end**2 @ np.abs(weights)) + 1e-6 for end in (first, second)]
    sums = products @ weights
    for cosine in (sums / lengths[0] / lengths[1]).T:
        yield Cause("position"), cosine
    yield Cause("position"), np.arcsinh(sums[:, 0])
    for length in lengths:
        yield Cause("position"), np.log(length[:, 0] + 0.01)
    affinity = np.empty(len(pairs))
    for kind, rows in pairs.by_kind():
        affinity[rows] = (senders[rows] @ geometry.affinity[kind] * receivers[rows]).sum(axis=1)
    yield Cause("blocks"), np.log(affinity + 1e-3)


def _kinds(network: Network, pairs: Pairs) -> Columns:
    degrees, shared = np.empty((2, 4, len(pairs)))
    returned = np.empty(len(pairs))
    for kind, rows in pairs.by_kind():
        a, b, ways = pairs.source[rows], pairs.target[rows], network.ways[kind]
        degrees[:, rows] = [np.diff(way.indptr)[end] for end in (a, b) for way in ways]
        discount = network.discounts[:, 1:2]
        shapes = [(x, y) for x in ways for y in ways] if network.directed[kind] else [ways]
        shared[:, rows] = [walks.paths_either_way(a, b, x, y, discount)[:, 0] for x, y in shapes]
        returned[rows] = ways[0][b, a]
    yield Cause("kind"), pairs.kind.astype(np.float32)
    yield from ((Cause("activity"), column) for column in np.log(degrees + 0.3))
    yield from ((Cause("shared"), column) for column in np.log(shared + 0.03))
    yield Cause("between"), returned
    for ends in ((pairs.source, pairs.target), (pairs.target, pairs.source)):
        yield Cause("between"), np.log1p(network.kinds_sent[ends])
        yield Cause("between"), np.log1p(network.kind_numbers[ends])


def _tags(network: Network, pairs: Pairs) -> Columns:
    traits = network.traits
    if not traits.scales.rarity.any():
        return
    tags, lengths, weights = traits.tags, traits.lengths, traits.scales.rarity[:, None] ** 2

    def among_neighbours(a: Integers, b: Integers) -> Floats:
        """The mean cosine between the tags of b and those of a's neighbours."""
        sums = walks.paths(a, b, (network.adjacency, tags, tags), 1 / lengths[:, None], weights)
        return np.asarray(sums[:, 0] / lengths[b] * network.discounts[a, 2])

    a, b = pairs.source, pairs.target
    own = walks.paths_either_way(a, b, tags, tags, weights)[:, 0] / lengths[a] / lengths[b]
    for cosine in (own, among_neighbours(a, b), among_neighbours(b, a)):
        yield Cause("features"), np.sqrt(cosine)
    yield from ((Cause("features"), np.log1p(lengths[end])) for end in (a, b))


def _features(network: Network, pairs: Pairs) -> Columns:
    features, numbers = network.traits.features, network.traits.numbers
    ends = pairs.source, pairs.target
    for column, codes in zip(
        features.categorical[:_MOST_SINGLED_OUT], features.codes.T, strict=False
    ):
        first, second = (np.where(codes[end] < 0, np.nan, codes[end]) for end in ends)
        for values in (np.sign(np.abs(first - second)), first, second):
            yield Cause("feature", column.name), values
    first, second = (numbers[end] for end in ends)
    for count, (name, places) in enumerate(network.traits.places.items()):
        own = first[:, places], second[:, places]
        if len(places) > 1:
            yield from ((Cause("feature", name), values) for values in _likeness(*own))
        elif count < _MOST_SINGLED_OUT:
            for values in (np.log(np.abs(own[0] - own[1]) + 0.03), *own):
                yield Cause("feature", name), values[:, 0]
    if len(network.traits.places) > 1:
        overall = _likeness(np.nan_to_num(first), np.nan_to_num(second))
        yield from ((Cause("features"), values) for values in overall)


def _likeness(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The log of the distance between two people's vectors, and the cosine."""
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    cosine = (first * second).sum(axis=1) / (lengths + 1e-6)
    return np.log(((first - second) ** 2).mean(axis=1) + 1e-5) / 2, cosine
