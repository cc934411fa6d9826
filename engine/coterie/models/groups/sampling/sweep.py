"""The loop that every kind of evidence shares."""

from math import exp, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coterie.models.groups.evidence import Floats
from coterie.models.groups.sampling import ties
from coterie.models.groups.sampling.birth_death import births_and_deaths
from coterie.models.groups.sampling.kinds import Kinds, copy_group, move, score
from coterie.models.groups.sampling.kinds.kind import CENTRE, DRAW, UPDATE, Random
from coterie.models.groups.sampling.partition import SPARE_SLOTS, Partition, PartitionPrior
from coterie.models.groups.sampling.split_merge import split_or_merge
from coterie.models.groups.sampling.ties import Network
from coterie.numerics.native import ZERO, inlined, inner, lean


class Draws(NamedTuple):
    """States of a chain, in order along the first axis. Occupied groups come first.

    labels: (draws, people). parameters: (draws, most groups, columns), as in `Kinds.groups`.
    affinity: (draws, most groups, most groups), or no groups at all without ties.
    fit: the log density of everyone's rows in their groups, but for a constant.
    """

    sweep: NDArray[np.int64]
    groups: NDArray[np.uint8]
    occupied: NDArray[np.uint8]
    fit: NDArray[np.float64]
    labels: NDArray[np.uint8]
    parameters: NDArray[np.float32]
    affinity: NDArray[np.float32]


@inner
def _regroup(kinds: Kinds, partition: Partition) -> int:
    """Number the occupied groups from 0, list each one's members, and return how many there are."""
    labels, sizes, ends = partition.labels, partition.sizes, partition.ends
    for group in range(len(sizes)):
        sizes[group] = 0
    for person in range(len(labels)):
        sizes[labels[person]] += 1
    occupied, listed = 0, 0
    for group in range(len(sizes)):
        size = sizes[group]
        if size:
            copy_group(kinds.groups, group, occupied)
            sizes[group] = 0
            partition.renamed[group], sizes[occupied], ends[occupied] = occupied, size, listed
            occupied, listed = occupied + 1, listed + size
    for group in range(occupied, len(sizes)):
        ends[group] = 0
    for person in range(len(labels)):
        label = partition.renamed[labels[person]]
        labels[person], partition.lists[0, ends[label]] = label, person
        ends[label] += 1
    return occupied


@inner
def _move_groups(kinds: Kinds, partition: Partition, rng: Random, groups: int, mode: int) -> None:
    for group in range(groups):
        end, size = partition.ends[group], partition.sizes[group]
        move(kinds, rng, group, partition.lists[0, end - size : end], mode if size else UPDATE)


@inlined
def _draw_sizes(kinds: Kinds, partition: Partition, rng: Random, groups: int, equal: bool) -> None:
    total = 0.0
    for group in range(groups):
        kinds.groups[group, 0] = 1.0 if equal else rng.standard_gamma(partition.sizes[group] + 1.0)
        total += kinds.groups[group, 0]
    for group in range(len(kinds.groups)):
        kinds.groups[group, 0] = kinds.groups[group, 0] / total if group < groups else 0.0


@inlined
def _to_likelihoods(scores: Floats, person: int, groups: int) -> None:
    """Relative to the person's best score, which is kept in the last row."""
    top = -np.inf
    for group in range(groups):
        top = max(top, scores[group, person])
    for group in range(groups):
        gap = scores[group, person] - top
        scores[group, person] = 1.0 if gap == 0 else exp(gap) if gap > -400 else 0.0
    scores[-1, person] = top


@inlined
def _draw_label(kinds: Kinds, partition: Partition, rng: Random, person: int, groups: int) -> int:
    total, label = 0.0, 0
    for group in range(groups):
        total += kinds.groups[group, 0] * partition.scores[group, person]
        partition.chances[group] = total
    total *= rng.random()
    for group in range(groups - 1):
        label += partition.chances[group] <= total
    return label


@inlined
def _draw_labels(
    kinds: Kinds,
    network: Network,
    partition: Partition,
    prior: PartitionPrior,
    rng: Random,
    groups: int,
    births: int,
) -> float:
    """Return the new labels' fit. With ties, each person's chances await the one before."""
    labels, scores, tied, fit = partition.labels, partition.scores, len(network.reach) > 0, 0.0
    score(kinds, ZERO, groups, partition.everyone, scores)
    if not tied:
        for person in range(len(labels)):
            _to_likelihoods(scores, person, groups)
        groups = births_and_deaths(kinds, partition, prior, rng, groups, births)
    for person in range(len(labels)):
        if tied:
            for group in range(groups):
                scores[group, person] += ties.log_likelihood(network, labels, person, group)
            _to_likelihoods(scores, person, groups)
        label = _draw_label(kinds, partition, rng, person, groups)
        if tied and label != labels[person]:
            ties.shift(network, person, labels[person], label, groups)
        labels[person] = label
        fit += scores[-1, person] + log(kinds.groups[label, 0] * scores[label, person])
    return fit


@inlined
def _record(kinds: Kinds, network: Network, partition: Partition, draws: Draws, draw: int) -> None:
    for person in range(len(partition.labels)):
        draws.labels[draw, person] = partition.labels[person]
    for group in range(draws.parameters.shape[1]):
        for column in range(kinds.groups.shape[1]):
            draws.parameters[draw, group, column] = kinds.groups[group, column]
        for other in range(draws.affinity.shape[1]):
            draws.affinity[draw, group, other] = network.affinity[group, other]


@lean
def run(
    kinds: Kinds,
    network: Network,
    partition: Partition,
    prior: PartitionPrior,
    rng: Random,
    draws: Draws,
    first: int,
    end: int,
    jumps: float,
    births: int,
    searching: bool,
) -> None:
    """Do the sweeps first..end, and fill in the draws whose `sweep` is among them.

    `jumps` is the mean number of splits and merges tried in a sweep, and `births` the number of
    births and deaths, which ties rule out. While `searching`, parameters are now and then
    reset to a central estimate, lest they bend to fit a poor partition. That is no valid move.
    """
    draw = 0
    if first == 0:
        _regroup(kinds, partition)
        _move_groups(kinds, partition, rng, len(kinds.groups) - SPARE_SLOTS, CENTRE)
    for sweep in range(first, end):
        occupied = _regroup(kinds, partition)
        for _ in range(int(jumps + rng.random())):
            split_or_merge(kinds, network, partition, prior, rng)
            occupied = _regroup(kinds, partition)
        groups, chance = occupied, rng.random()
        while prior.at_most[occupied, groups] <= chance:
            groups += 1
        _move_groups(
            kinds, partition, rng, groups, CENTRE if searching and sweep % 4 == 0 else UPDATE
        )
        _draw_sizes(kinds, partition, rng, groups, prior.equal_sizes)
        if len(network.reach):
            ties.set_affinities(network, rng, partition.labels, ZERO, groups, DRAW)
        wanted = draw < len(draws.sweep) and draws.sweep[draw] == sweep
        if wanted:
            _record(kinds, network, partition, draws, draw)
            draws.groups[draw], draws.occupied[draw] = groups, occupied
        fit = _draw_labels(kinds, network, partition, prior, rng, groups, births)
        if wanted:
            draws.fit[draw] = fit
            draw += 1
