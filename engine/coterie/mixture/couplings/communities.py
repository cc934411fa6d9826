"""Search for the planted partition with the most evidence, among any number of groups.

Nodes move between communities, and parts of communities become the nodes of a coarser graph, as in
the Leiden algorithm (Traag, Waltman and van Eck, 2019). Modularity leads each start from single
people to a rough partition, and the evidence itself takes it from there.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.couplings.affinities import Tally
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.communities_kernel import (
    COLUMNS,
    INSIDE,
    LOOPS,
    RECEIVED,
    SENT,
    SIZE,
    move,
)
from coterie.numerics.arrays import Floats, Integers

# Set by trial on planted graphs: the visits to each node when it moves and when it only forms
# parts, the rounds of polishing, and the finer resolution of every other start.
_VISITS, _VISITS_FOR_PARTS, _POLISHINGS, _FINER = 10, 2, 4, 3.0


def renumbered(labels: Integers) -> Integers:
    """The same groups, numbered without gaps."""
    return np.asarray((np.cumsum(np.bincount(labels) > 0) - 1)[labels])


@dataclass(frozen=True)
class Graph:
    """Nodes that stand for sets of people. A layer is an undirected channel, or two directed ones.

    Each tie between nodes has an entry at both ends. `own` has each node's totals, by layer.
    """

    starts: Integers
    far_ends: Integers
    layers: Integers
    counts: Floats
    own: Floats

    @classmethod
    def of(cls, ties: Channels) -> "Graph":
        firsts, people = ties.firsts, len(ties.degree)
        own = np.zeros((people, len(firsts), COLUMNS))
        own[..., SENT], own[..., SIZE] = ties.degrees[firsts].T, 1
        ends = (ties.ends * (1 + ties.undirected))[firsts]
        own[..., RECEIVED] = ties.degrees[ties.mirror[firsts]].T / ends
        own[..., LOOPS] = own[..., SENT] * own[..., RECEIVED]
        lengths = np.diff(ties.starts)
        near = np.repeat(np.tile(np.arange(people), len(lengths)), lengths.ravel())
        layers = np.repeat(ties.layer_of, lengths.sum(axis=1))
        return cls._summed(near, ties.far_ends, layers, np.ones(len(near)), own)

    @classmethod
    def _summed(
        cls, near: Integers, far: Integers, layers: Integers, counts: Floats, own: Floats
    ) -> "Graph":
        nodes, width, _ = own.shape
        matrix = csr_array((counts, (near, far * width + layers)), (nodes, nodes * width))
        far, layers = np.divmod(matrix.indices.astype(np.int64), width)
        return cls(matrix.indptr.astype(np.int64), far, layers, matrix.data, own)

    def __len__(self) -> int:
        return len(self.own)

    def merged(self, parts: Integers) -> "Graph":
        shape = int(parts.max()) + 1, *self.own.shape[1:]
        sums = csr_array((np.ones(len(self)), (parts, np.arange(len(self)))))
        own = (sums @ self.own.reshape(len(self), -1)).reshape(shape)
        near, far = np.repeat(parts, np.diff(self.starts)), parts[self.far_ends]
        apart = near != far
        inside = np.bincount(
            near * shape[1] + self.layers, self.counts * ~apart, shape[0] * shape[1]
        )
        own[..., INSIDE] += inside.reshape(shape[:2]) / 2
        return self._summed(near[apart], far[apart], self.layers[apart], self.counts[apart], own)

    def moved(
        self, labels: Integers, terms: Floats, people: float, rng: np.random.Generator
    ) -> Integers:
        return self._move(labels.copy(), terms, people, np.zeros_like(labels), _VISITS, rng)

    def parts(self, labels: Integers, terms: Floats, rng: np.random.Generator) -> Integers:
        """Small, tight sets of nodes, each within one community."""
        return self._move(np.arange(len(self)), terms, 0.0, labels, _VISITS_FOR_PARTS, rng)

    def _move(
        self,
        labels: Integers,
        terms: Floats,
        people: float,
        fence: Integers,
        visits: int,
        rng: np.random.Generator,
    ) -> Integers:
        entries = self.starts, self.far_ends, self.layers, self.counts
        order = rng.permutation(len(self))
        move(*entries, self.own, terms, people, fence, order, visits * len(self), labels)
        return renumbered(labels)


def _multilevel(
    graph: Graph,
    labels: Integers,
    modularity: Floats,
    between: Floats | None,
    rng: np.random.Generator,
) -> Integers:
    """Climb the `modularity` or, given the affinities `between` groups, the evidence."""
    node_of: Integers = np.arange(len(graph))
    terms = modularity if between is None else np.c_[-np.log(between), -between]
    people = 0.0 if between is None else float(len(graph))
    while True:
        labels = graph.moved(labels, terms, people, rng)
        if labels.max() + 1 == len(graph):
            return labels[node_of]
        parts = graph.parts(labels, modularity, rng)
        if parts.max() + 1 > 0.9 * len(graph):
            parts = labels
        coarse = np.empty(parts.max() + 1, np.int64)
        coarse[parts] = labels
        graph, labels, node_of = graph.merged(parts), coarse, parts[node_of]


def modularity_of(tally: Tally) -> Floats:
    """The modularity that is the likelihood if all groups have one affinity (Newman, 2016)."""
    cells, firsts = tally.cells, tally.ties.firsts
    within = (cells.seen[:, :-1].sum(axis=1) + 1) / (cells.by_chance[:, :-1].sum(axis=1) + 1)
    between = cells.affinity[:, -1]
    return np.asarray(np.c_[np.log(within / between), within - between][firsts])


def polished(
    ties: Channels, graph: Graph, labels: Integers, rng: np.random.Generator
) -> tuple[Integers, Tally]:
    tally = Tally.of(ties, labels, planted=True)
    for _ in range(_POLISHINGS):
        between = tally.cells.affinity[ties.firsts, -1]
        moved = _multilevel(graph, labels, modularity_of(tally), between, rng)
        after = Tally.of(ties, moved, planted=True)
        gain = after.evidence - tally.evidence
        if gain > 0:
            labels, tally = moved, after
        if gain < 1e-3 * len(graph) or len(tally.members) == 1:
            break
    return labels, tally


def communities(
    ties: Channels, graph: Graph, trusted: Floats, rng: np.random.Generator
) -> Iterator[Integers]:
    """Partitions reached at several resolutions, at first led by the `trusted` layers."""
    alone = np.arange(len(graph))
    labels = _multilevel(graph, alone, np.c_[trusted, trusted], None, rng)
    # The rough partition shows which layers bind and which divide, and at what resolution.
    modularity = modularity_of(Tally.of(ties, labels, planted=True))
    labels, first = polished(ties, graph, labels, rng)
    yield labels
    labels = _multilevel(graph, alone, modularity * [1, _FINER], None, rng)
    labels, second = polished(ties, graph, labels, rng)
    yield labels
    if len(first.members) != len(second.members) > 1:
        labels = _multilevel(graph, alone, modularity_of(second), None, rng)
        yield polished(ties, graph, labels, rng)[0]


def merged_down(ties: Channels, labels: Integers, most: int) -> Integers:
    """Join the two communities that lose least by it, until `most` are left."""
    table = Tally.of(ties, labels, planted=False)
    binds = np.sign(modularity_of(Tally.of(ties, labels, planted=True))[ties.layer_of, 0])
    by_chance = (table.shares.T * binds * ties.ends) @ table.shares[ties.mirror]
    gains = np.tensordot(binds, table.pairs, 1) - by_chance
    np.fill_diagonal(gains, -np.inf)
    joined = np.arange(len(gains))
    for _ in range(len(gains) - most):
        kept, lost = np.unravel_index(gains.argmax(), gains.shape)
        gains[kept] = gains[:, kept] = gains[kept] + gains[lost]
        gains[lost] = gains[:, lost] = -np.inf
        joined[joined == lost] = kept
    return renumbered(joined[labels])
