"""One chain: where it starts, and a stretch of its sweeps as a task for any worker."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coterie.models.groups.evidence import Evidence, Floats
from coterie.models.groups.sampling.kinds import Kinds, kernels_of, pack
from coterie.models.groups.sampling.kinds.kind import Description, Integers, Random
from coterie.models.groups.sampling.partition import (
    SPARE_SLOTS,
    Partition,
    PartitionPrior,
    partition_of,
)
from coterie.models.groups.sampling.sweep import Draws, run
from coterie.models.groups.sampling.ties import Network, network_of


class Chain(NamedTuple):
    kinds: Kinds
    network: Network
    partition: Partition
    rng: Random


def begin(
    evidence: Evidence, described: dict[str, Description], most: int, groups: int, rng: Random
) -> Chain:
    """People are dealt at random into so many groups or, with ties, to the nearest of some seeds.

    From a random deal, a sparse network would show no affinity for the sweeps to build on.
    """
    people, slots = int(evidence.weights.sum()), most + SPARE_SLOTS
    labels = rng.integers(groups, size=people)
    if evidence.ties is not None:
        from scipy.sparse.csgraph import dijkstra

        seeds = np.argsort(rng.exponential(size=people) / (evidence.ties.degrees + 1e-9))[:groups]
        labels[seeds] = np.arange(len(seeds))
        *_, nearest = dijkstra(
            evidence.ties.linked, indices=seeds, min_only=True, return_predecessors=True
        )
        labels[nearest >= 0] = labels[nearest[nearest >= 0]]
    network = network_of(evidence.ties, slots)
    return Chain(pack(described, people, slots), network, partition_of(labels, slots), rng)


@dataclass(frozen=True)
class Stretch:
    """Some sweeps, of which those whose number is a multiple of `thin` are kept."""

    described: dict[str, Description]
    chain: Chain
    prior: PartitionPrior
    sweeps: range
    thin: int
    jumps: float
    births: int
    searching: bool


class Advanced(NamedTuple):
    """`tallies` holds, by kind, the sums of personal values over the stretch's sweeps."""

    chain: Chain
    draws: Draws
    tallies: dict[str, Floats]


def advance(stretch: Stretch) -> Advanced:
    chain, sweeps = deepcopy(stretch.chain), stretch.sweeps
    tallies = {}
    for index, (name, kind) in enumerate(stretch.described.items()):
        chain.kinds.kernels[index] = kernels_of(kind)
        if kind.tallies is not None:
            first, end = chain.kinds.starts[index, [0, -1]]
            tallies[name] = kind.tallies(
                chain.kinds.cells[:, first:end], chain.kinds.personal[index]
            )
            tallies[name][:] = 0
    kept = np.arange(sweeps.start + -sweeps.start % stretch.thin, sweeps.stop, stretch.thin)
    draws = _room_for(chain, kept)
    state = chain.kinds, chain.network, chain.partition, stretch.prior, chain.rng
    run(
        *state,
        draws,
        sweeps.start,
        sweeps.stop,
        float(stretch.jumps),
        stretch.births,
        stretch.searching,
    )
    return Advanced(chain, draws, {name: sums.copy() for name, sums in tallies.items()})


def _room_for(chain: Chain, sweeps: Integers) -> Draws:
    count, (slots, columns) = len(sweeps), chain.kinds.groups.shape
    most = slots - SPARE_SLOTS
    tied = most if len(chain.network.reach) else 0
    return Draws(
        sweep=sweeps,
        groups=np.empty(count, np.uint8),
        occupied=np.empty(count, np.uint8),
        fit=np.empty(count),
        labels=np.empty((count, len(chain.partition.labels)), np.uint8),
        parameters=np.empty((count, most, columns), np.float32),
        affinity=np.empty((count, tied, tied), np.float32),
    )


def bytes_of_a_draw(chain: Chain) -> int:
    return sum(part.nbytes for part in _room_for(chain, np.zeros(1, np.int64)))
