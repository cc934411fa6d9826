"""Each person's likeliest missing ties, from among a few pairs that are worth scoring."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from coterie.core.job import Job
from coterie.encoding.ties import Sparse
from coterie.models.ties import walks
from coterie.models.ties.network import Network
from coterie.models.ties.pairs import Pairs
from coterie.models.ties.predictor import Predictor, probability
from coterie.numerics.arrays import Floats, Integers, Mask, pair_keys, pair_of, starts_of_runs

# Budgets of work. Up to so many pairs, all are scored.
_FEW_PAIRS = 150_000
_KINDS_OF_A_PAIR = 3


@dataclass(frozen=True)
class Scored:
    """Pairs without a tie, the likeliest first. `exhaustive` if no such pair was left out."""

    pairs: Pairs
    probability: Floats
    exhaustive: bool

    def leading(self, top: int, wanted: Mask) -> Mask:
        """Whether each is among the first `top` of someone at either end who is `wanted`."""
        ends = np.column_stack([self.pairs.source, self.pairs.target])
        ranks = pl.DataFrame({"end": ends.ravel()}).select(pl.int_range(pl.len()).over("end"))
        return np.asarray(((ranks.to_numpy().reshape(-1, 2) < top) & wanted[ends]).any(axis=1))


def search(network: Network, predictor: Predictor, people: Integers, top: int, job: Job) -> Scored:
    """Among the pairs that include one of these people."""
    everyone, kinds = np.arange(network.graph.people), len(network.directed)
    ways = kinds + sum(network.directed)
    exhaustive = len(people) * (len(everyone) - len(people) / 2) * ways <= _FEW_PAIRS
    ends: tuple[Integers, Integers]
    if exhaustive:
        ends = people.repeat(len(everyone)), np.tile(everyone, len(people))
    else:
        ends = _promising(network, people, top)
    keys = np.sort(pair_keys(np.minimum(*ends), np.maximum(*ends)))
    keys = keys[starts_of_runs(keys)]
    pairs = _with_kinds(network, *pair_of(keys), ways if exhaustive else _KINDS_OF_A_PAIR)
    found = probability(predictor.log_rates(network, pairs, job, "Scoring pairs"))
    order = np.argsort(-found, kind="stable")
    return Scored(pairs[order], found[order], exhaustive)


def _promising(network: Network, people: Integers, top: int) -> tuple[Integers, Integers]:
    """Those whom walks of two or three steps reach most often, and those most alike in features."""
    ties, traits, some = network.adjacency, network.traits, top + 2
    near = walks.strongest(people, _by_column(ties, network.discounts[:, 2]), ties, ties, 2 * some)
    onward = _by_column(near, network.discounts[:, 1])
    found = [near, walks.strongest(people, onward, ties, ties, some)]
    if traits.tags.nnz:
        rare = _by_column(traits.tags, traits.scales.rarity**2)
        found.append(walks.strongest(people, rare, traits.tags.T.tocsr(), ties, top))
    ends = [matrix.nonzero() for matrix in found]
    if traits.numbers.size:
        ends.append(_nearest(traits.numbers, people, top))
    if not network.simple:
        rows, others = ties[people].nonzero()
        ends.append((people[rows], others))
    lonely, hubs = (
        people[np.diff(near.indptr)[people] < top],
        np.argsort(-network.degree, kind="stable")[:some],
    )
    ends.append((lonely.repeat(len(hubs)), np.tile(hubs, len(lonely))))
    first, second = (np.concatenate(end) for end in zip(*ends, strict=True))
    return first, second


def _by_column(matrix: Sparse, weights: Floats) -> Sparse:
    values = (matrix.data * weights[matrix.indices]).astype(np.float32)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _nearest(numbers: Floats, people: Integers, count: int) -> tuple[Integers, Integers]:
    """In the leading principal components, since a k-d tree is slow in many dimensions."""
    from scipy.spatial import KDTree

    points = np.nan_to_num(numbers)
    points = points @ np.linalg.eigh(points.T @ points)[1][:, -6:]
    # A k-d tree cannot divide people who have the same numbers, unless they are moved a little.
    points += 1e-3 * np.random.default_rng(0).random(points.shape, np.float32)
    others = KDTree(points).query(points[people], min(count + 1, len(points)), eps=1)[1]
    return people.repeat(others.shape[1]), others.ravel()


def _with_kinds(network: Network, low: Integers, high: Integers, most: int) -> Pairs:
    """For each pair, the kinds and directions still open that the two people's degrees favour."""
    options = [(kind, False) for kind in range(len(network.directed))]
    options += [(kind, True) for kind, directed in enumerate(network.directed) if directed]
    kinds, turned = map(np.array, zip(*options, strict=True))
    sent, received = (
        np.array([np.diff(ways[way].indptr) for ways in network.ways], np.float32).T + 0.1
        for way in (0, 1)
    )
    found = []
    for rows in np.array_split(np.arange(len(low)), 1 + len(low) * len(options) // 5_000_000):
        pairs = Pairs(
            low[rows].repeat(len(kinds)), high[rows].repeat(len(kinds)), np.tile(kinds, len(rows))
        )
        pairs = pairs.turned(np.tile(turned, len(rows)))
        favour = sent[pairs.source, pairs.kind] * received[pairs.target, pairs.kind]
        favour *= pairs.are_open(network.graph) / (network.totals.ties[pairs.kind] + 1)
        best = np.argsort(-favour.reshape(len(rows), len(kinds)), axis=1, kind="stable")[:, :most]
        best = (best + len(kinds) * np.arange(len(rows))[:, None]).ravel()
        found.append(pairs[best[favour[best] > 0]])
    return Pairs.joined(found)
