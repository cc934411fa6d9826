"""Networks whose groups are known."""

from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.numerics.arrays import Floats, Integers, Mask


@dataclass(frozen=True)
class Known:
    """`ends` has a row for each tie. Kinds are numbers, and all but the first are hostile."""

    truth: Integers
    ends: Integers
    kind: Integers
    weight: Floats
    directed: bool

    @classmethod
    def of(cls, truth: object, ends: object, directed: bool = False) -> "Known":
        """Without repeats, or ties to oneself."""
        pairs = np.array(ends) if directed else np.sort(np.array(ends), axis=1)
        pairs = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)
        labels = np.unique(np.array(truth), return_inverse=True)[1]
        return cls(labels, pairs, np.zeros(len(pairs), int), np.ones(len(pairs)), directed)

    def take(self, ties: Mask) -> "Known":
        return replace(self, ends=self.ends[ties], kind=self.kind[ties], weight=self.weight[ties])

    def dataset(self) -> Dataset:
        """It does not say whether the ties are directed."""
        ids = pl.int_range(len(self.truth), eager=True).cast(pl.String).str.zfill(8).alias("id")
        rows = pl.DataFrame(self.ends, ["source", "target"], orient="row").cast(pl.Int32)
        rows = rows.with_columns(kind=pl.Series(self.kind).cast(pl.String), weight=self.weight)
        return Dataset.of(ids, {"ties": rows})


def blocks(
    sizes: list[int], table: Floats, degree: float, seed: int, tail: float = 0, way: bool = False
) -> Known:
    """`table` has the odds of a tie by group. Activity is Pareto with the index `tail`, if any."""
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    activity = 1 + rng.pareto(tail, len(truth)) if tail else np.ones(len(truth))
    mass = np.bincount(truth, activity)
    odds = (table * np.outer(mass, mass)).ravel()
    cells = rng.choice(len(odds), int(degree * len(truth) / 2), p=odds / odds.sum())
    groups = np.stack(np.divmod(cells, len(sizes)), axis=1)
    places = np.cumsum(mass)[groups] - rng.random(groups.shape) * mass[groups]
    ends = np.searchsorted(np.cumsum(activity), places).clip(max=len(truth) - 1)
    shuffled = rng.permutation(len(truth))
    return Known.of(truth[np.argsort(shuffled)], shuffled[ends], way)


def communities(
    sizes: list[int], degree: float, mixing: float, seed: int, tail: float = 0
) -> Known:
    """A share `mixing` of the ties fall at random, and the rest within groups."""
    table = mixing + (1 - mixing) * np.diag(sum(sizes) / np.array(sizes))
    return blocks(sizes, table, degree, seed, tail)


def lfr(people: int, mixing: float, seed: int) -> Known:
    sizes = {"min_community": 20, "max_community": 100}
    graph = nx.LFR_benchmark_graph(
        people, 2.5, 1.5, mixing, average_degree=15, max_degree=50, seed=seed, **sizes
    )
    return Known.of([min(graph.nodes[node]["community"]) for node in graph], list(graph.edges))


def signed(seed: int) -> Known:
    """Friends are a little likelier within groups, and enemies never there."""
    friends = communities([150] * 4, 6, 0.55, seed)
    pairs = np.random.default_rng(seed).integers(600, size=(4_000, 2))
    enemies = Known.of(friends.truth, pairs[np.diff(friends.truth[pairs])[:, 0] != 0]).ends
    kind = np.repeat([0, 1], [len(friends.ends), len(enemies)])
    return Known(friends.truth, np.r_[friends.ends, enemies], kind, np.ones(len(kind)), False)


def weighted(network: Known, heavier: float, seed: int) -> Known:
    """Log-normal weights, whose logs are so much higher within groups."""
    inside = np.diff(network.truth[network.ends])[:, 0] == 0
    return replace(network, weight=np.random.default_rng(seed).lognormal(heavier * inside))


def in_teams(
    people: int, size: int, outside: float, strays: float, seed: int, groups: int = 2
) -> Known:
    """Cliques whose members are of one group, but for a share. Other ties favour one's own."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(groups, size=people // size).repeat(size)
    truth = (truth + (rng.random(people) < strays) * rng.integers(1, groups, people)) % groups
    within = np.arange(0, people, size)[:, None, None] + np.transpose(np.triu_indices(size, 1))
    pairs = rng.integers(people, size=(int(outside * people), 2))
    kept = (np.diff(truth[pairs])[:, 0] == 0) | (rng.random(len(pairs)) < 0.3)
    return Known.of(truth, np.r_[within.reshape(-1, 2), pairs[kept]])


def closed(network: Known, tries: float, seed: int) -> Known:
    """So many times for each tie, someone befriends a friend's friend, whatever their group."""
    rng, ends = np.random.default_rng(seed), network.ends.tolist()
    graph = nx.Graph(ends)
    for _ in range(int(tries * len(ends))):
        one, friend = rng.permutation(ends[rng.integers(len(ends))]).tolist()
        other = int(rng.choice(list(graph[friend])))
        if one != other and not graph.has_edge(one, other):
            graph.add_edge(one, other)
            ends.append([one, other])
    return Known.of(network.truth, ends)


def planted(seed: int) -> dict[str, Known]:
    cycle = 0.1 + np.roll(np.eye(3), 1, axis=1)
    two_mode = np.kron(0.05 + np.eye(4), 1 - np.eye(2))
    chain = 0.05 + np.eye(5, k=1) + np.eye(5, k=-1)
    return {
        "4 communities": communities([25] * 4, 10, 0.3, seed),
        "sparse": communities([700] * 3, 5, 0.42, seed),
        "faint": communities([200] * 10, 12, 0.6, seed),
        "unequal": communities([800, 400, 100, 50, 25, 25, 15], 12, 0.25, seed),
        "heavy tails": communities([250] * 8, 10, 0.35, seed, tail=1.6),
        "many small": communities([10] * 200, 8, 0.2, seed),
        "LFR, mixing 0.2": lfr(1_000, 0.2, seed),
        "LFR, mixing 0.4": lfr(1_000, 0.4, seed),
        "two-mode": blocks([100, 60] * 4, two_mode, 12, seed),
        "chain of roles": blocks([120] * 5, chain, 14, seed),
        "directed cycle": blocks([200] * 3, cycle, 12, seed, way=True),
        "signed": signed(seed),
        "weights alone": weighted(communities([100] * 4, 30, 1, seed), 1.5, seed),
        "idle weights": weighted(communities([100] * 6, 10, 0.4, seed), 0, seed),
        "friends of friends": closed(communities([400] * 3, 8, 0.4, seed), 0.7, seed),
        "no groups": communities([1_000], 6, 1, seed, tail=2.5),
    }
