"""One chain: where it starts, and a stretch of its sweeps as a task for any worker."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coterie.mixture.couplings.block_model_gibbs import TieState, tie_state
from coterie.mixture.mcmc.kernels import GibbsSpec, Random
from coterie.mixture.mcmc.packing import Families, kernels_of, pack
from coterie.mixture.mcmc.partition import (
    SPARE_SLOTS,
    Partition,
    PartitionPrior,
    partition_of,
)
from coterie.mixture.mcmc.sweep import Draws, run
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import address
from coterie.numerics.second_core import compile_together


class Chain(NamedTuple):
    families: Families
    ties: TieState
    partition: Partition
    rng: Random


def init(
    people: int,
    specs: dict[str, GibbsSpec],
    adjacency: csr_array | None,
    most: int,
    groups: int,
    rng: Random,
) -> Chain:
    """People are dealt at random into so many groups or, with ties, to the nearest of some seeds.

    From a random deal, a sparse network would show no affinity for the sweeps to build on.
    """
    slots = most + SPARE_SLOTS
    labels = rng.integers(groups, size=people)
    if adjacency is not None:
        from scipy.sparse.csgraph import dijkstra

        degree = np.diff(adjacency.indptr)
        seeds = np.argsort(rng.exponential(size=people) / (degree + 1e-9))[:groups]
        labels[seeds] = np.arange(len(seeds))
        *_, nearest = dijkstra(adjacency, indices=seeds, min_only=True, return_predecessors=True)
        labels[nearest >= 0] = labels[nearest[nearest >= 0]]
    ties = tie_state(adjacency, slots)
    return Chain(pack(specs, people, slots), ties, partition_of(labels, slots), rng)


@dataclass(frozen=True)
class Stretch:
    """Some sweeps, of which those whose number is a multiple of `thin` are kept."""

    specs: dict[str, GibbsSpec]
    chain: Chain
    prior: PartitionPrior
    sweeps: range
    thin: int
    jumps: float
    births: int
    searching: bool


class Advanced(NamedTuple):
    """`running_sums` holds, by family, the sums of personal values over the stretch's sweeps."""

    chain: Chain
    draws: Draws
    running_sums: dict[str, Floats]


def advance(stretch: Stretch) -> Advanced:
    chain, sweeps = deepcopy(stretch.chain), stretch.sweeps
    running_sums = {}
    for index, (name, family) in enumerate(stretch.specs.items()):
        if family.running_sums is not None:
            first, end = chain.families.starts[index, [0, -1]]
            running_sums[name] = family.running_sums(
                chain.families.cells[:, first:end], chain.families.personal[index]
            )
            running_sums[name][:] = 0
    kept = np.arange(sweeps.start + -sweeps.start % stretch.thin, sweeps.stop, stretch.thin)
    draws = _room_for(chain, kept)
    state = chain.families, chain.ties, chain.partition, stretch.prior, chain.rng, draws
    plan = sweeps.start, sweeps.stop, float(stretch.jumps), stretch.births, stretch.searching
    kernels = [kernel for family in stretch.specs.values() for kernel in kernels_of(family)]
    compile_together(run, (*state, *plan), kernels)
    chain.families.kernels.flat[:] = [address(*kernel) for kernel in kernels]
    run(*state, *plan)
    return Advanced(chain, draws, {name: sums.copy() for name, sums in running_sums.items()})


def _room_for(chain: Chain, sweeps: Integers) -> Draws:
    count, (slots, columns) = len(sweeps), chain.families.groups.shape
    most = slots - SPARE_SLOTS
    tied = most if len(chain.ties.reach) else 0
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
