"""The loop that every family shares."""

from math import exp, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coterie.mixture.couplings import block_model_gibbs as block_model
from coterie.mixture.couplings.block_model_gibbs import TieState
from coterie.mixture.mcmc.birth_death import births_and_deaths
from coterie.mixture.mcmc.kernels import CENTRE, DRAW, UPDATE, Random
from coterie.mixture.mcmc.packing import Families, copy_group, move, score
from coterie.mixture.mcmc.partition import SPARE_SLOTS, Partition, PartitionPrior
from coterie.mixture.mcmc.split_merge import split_or_merge
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import ZERO, inlined, inner, lean


class Draws(NamedTuple):
    """States of a chain, in order along the first axis. Occupied groups come first.

    labels: (draws, people). parameters: (draws, most groups, columns), as in `Families.groups`.
    affinity: (draws, most groups, most groups), or no groups at all without ties.
    fit: the log density of everyone's rows in their groups, but for a constant.
    """

    sweep: Integers
    groups: NDArray[np.uint8]
    occupied: NDArray[np.uint8]
    fit: NDArray[np.float64]
    labels: NDArray[np.uint8]
    parameters: NDArray[np.float32]
    affinity: NDArray[np.float32]


@inner
def _regroup(families: Families, partition: Partition) -> int:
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
            copy_group(families.groups, group, occupied)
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
def _move_groups(
    families: Families, partition: Partition, rng: Random, groups: int, mode: int
) -> None:
    for group in range(groups):
        end, size = partition.ends[group], partition.sizes[group]
        move(families, rng, group, partition.lists[0, end - size : end], mode if size else UPDATE)


@inlined
def _draw_sizes(
    families: Families, partition: Partition, rng: Random, groups: int, equal: bool
) -> None:
    total = 0.0
    for group in range(groups):
        families.groups[group, 0] = (
            1.0 if equal else rng.standard_gamma(partition.sizes[group] + 1.0)
        )
        total += families.groups[group, 0]
    for group in range(len(families.groups)):
        families.groups[group, 0] = families.groups[group, 0] / total if group < groups else 0.0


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
def _draw_label(
    families: Families, partition: Partition, rng: Random, person: int, groups: int
) -> int:
    total, label = 0.0, 0
    for group in range(groups):
        total += families.groups[group, 0] * partition.scores[group, person]
        partition.probabilities[group] = total
    total *= rng.random()
    for group in range(groups - 1):
        label += partition.probabilities[group] <= total
    return label


@inlined
def _draw_labels(
    families: Families,
    ties: TieState,
    partition: Partition,
    prior: PartitionPrior,
    rng: Random,
    groups: int,
    births: int,
) -> float:
    """Return the new labels' fit. With ties, each person's probabilities await the one before."""
    labels, scores, tied, fit = partition.labels, partition.scores, len(ties.reach) > 0, 0.0
    score(families, ZERO, groups, partition.everyone, scores)
    if not tied:
        for person in range(len(labels)):
            _to_likelihoods(scores, person, groups)
        groups = births_and_deaths(families, partition, prior, rng, groups, births)
    for person in range(len(labels)):
        if tied:
            for group in range(groups):
                scores[group, person] += block_model.log_likelihood(ties, labels, person, group)
            _to_likelihoods(scores, person, groups)
        label = _draw_label(families, partition, rng, person, groups)
        if tied and label != labels[person]:
            block_model.shift(ties, person, labels[person], label, groups)
        labels[person] = label
        fit += scores[-1, person] + log(families.groups[label, 0] * scores[label, person])
    return fit


@inlined
def _record(
    families: Families, ties: TieState, partition: Partition, draws: Draws, draw: int
) -> None:
    for person in range(len(partition.labels)):
        draws.labels[draw, person] = partition.labels[person]
    for group in range(draws.parameters.shape[1]):
        for column in range(families.groups.shape[1]):
            draws.parameters[draw, group, column] = families.groups[group, column]
        for other in range(draws.affinity.shape[1]):
            draws.affinity[draw, group, other] = ties.affinity[group, other]


@lean
def run(
    families: Families,
    ties: TieState,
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
        _regroup(families, partition)
        _move_groups(families, partition, rng, len(families.groups) - SPARE_SLOTS, CENTRE)
    for sweep in range(first, end):
        occupied = _regroup(families, partition)
        for _ in range(int(jumps + rng.random())):
            split_or_merge(families, ties, partition, prior, rng)
            occupied = _regroup(families, partition)
        groups, probability = occupied, rng.random()
        while prior.at_most[occupied, groups] <= probability:
            groups += 1
        _move_groups(
            families, partition, rng, groups, CENTRE if searching and sweep % 4 == 0 else UPDATE
        )
        _draw_sizes(families, partition, rng, groups, prior.equal_sizes)
        if len(ties.reach):
            block_model.set_affinities(ties, rng, partition.labels, ZERO, groups, DRAW)
        wanted = draw < len(draws.sweep) and draws.sweep[draw] == sweep
        if wanted:
            _record(families, ties, partition, draws, draw)
            draws.groups[draw], draws.occupied[draw] = groups, occupied
        fit = _draw_labels(families, ties, partition, prior, rng, groups, births)
        if wanted:
            draws.fit[draw] = fit
            draw += 1
