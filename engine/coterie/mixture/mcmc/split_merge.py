"""One move that splits a group or merges two, for every family.

Two people are picked. If they share a group it is split between them, and if not their groups
are merged. The others are dealt to the two halves in turn, as in Dahl and Newcomb, "Sequentially
allocated merge-split samplers" (2022), but in growing batches, with the halves' parameters
estimated again before each. That needs no conjugate prior.
"""

from math import exp, lgamma, log, log1p

import numpy as np

from coterie.mixture.couplings import block_model_gibbs as block_model
from coterie.mixture.couplings.block_model_gibbs import TieState
from coterie.mixture.mcmc.kernels import CENTRE, DRAW, KEEP, Random
from coterie.mixture.mcmc.packing import Families, copy_group, move, score
from coterie.mixture.mcmc.partition import SPARE_SLOTS, Partition, PartitionPrior
from coterie.numerics.native import inlined, inner

_WHOLE = 2


@inlined
def _list_members(partition: Partition, rng: Random, first: int, second: int) -> int:
    """List the two people, and then the rest of their groups in random order."""
    labels, line, size = partition.labels, partition.lists[_WHOLE], 2
    line[0], line[1] = first, second
    for person in range(len(labels)):
        concerned = labels[person] == labels[first] or labels[person] == labels[second]
        if concerned and person != first and person != second:
            place = 2 + int(rng.random() * (size - 1))
            line[size] = line[place]
            line[place] = person
            size += 1
    return size


@inlined
def _allocate(
    families: Families, ties: TieState, partition: Partition, rng: Random, size: int, equal: bool
) -> float:
    """Deal the line to the halves, at random if it is one group and else as it stands.

    Return the log of the probability of that deal. `trial` has the result.
    """
    labels, trial, sizes, line = partition.labels, partition.trial, partition.sizes, partition.lists
    left, right = len(sizes) - 2, len(sizes) - 1
    splitting = labels[line[_WHOLE, 0]] == labels[line[_WHOLE, 1]]
    for side in range(2):
        line[side, 0], sizes[left + side] = line[_WHOLE, side], 1
        trial[line[_WHOLE, side]] = left + side
    dealt, log_proposal = 2, 0.0
    while dealt < size:
        batch = line[_WHOLE, dealt : min(size, dealt + dealt // 2)]
        dealt += len(batch)
        for side in range(2):
            move(families, rng, left + side, line[side, : sizes[left + side]], CENTRE)
        score(families, left, right + 1, batch, partition.scores)
        if len(ties.reach):
            block_model.set_affinities(ties, rng, trial, left, right + 1, CENTRE)
            for side in range(left, right + 1):
                for place in range(len(batch)):
                    of_ties = block_model.log_likelihood(ties, trial, batch[place], side)
                    partition.scores[side, place] += of_ties
        for place in range(len(batch)):
            person = batch[place]
            odds = partition.scores[right, place] - partition.scores[left, place]
            if not equal:
                odds += log((sizes[right] + 1) / (sizes[left] + 1))
            log_left = -max(odds, 0.0) - log1p(exp(-abs(odds)))
            if splitting:
                side = int(-rng.standard_exponential() > log_left)
            else:
                side = int(labels[person] != labels[line[_WHOLE, 0]])
            log_proposal += log_left + side * odds
            line[side, sizes[left + side]], trial[person] = person, left + side
            sizes[left + side] += 1
    return log_proposal


@inner
def split_or_merge(
    families: Families, ties: TieState, partition: Partition, prior: PartitionPrior, rng: Random
) -> None:
    labels, trial, sizes, lists = (
        partition.labels,
        partition.trial,
        partition.sizes,
        partition.lists,
    )
    people, whole = len(labels), len(sizes) - SPARE_SLOTS
    first = int(rng.random() * people)
    second = (first + 1 + int(rng.random() * (people - 1))) % people
    one, other, occupied = labels[first], labels[second], 0
    splitting = one == other
    for group in range(whole - 1, -1, -1):
        occupied += sizes[group] > 0
        if splitting and not sizes[group]:
            other = group
    gain = prior.log_weight[occupied + (1 if splitting else -1)] - prior.log_weight[occupied]
    if gain == -np.inf:
        return
    size = _list_members(partition, rng, first, second)
    for person in range(people):
        trial[person] = whole if labels[person] in (one, other) else labels[person]

    # `gain` is the log of the ratio that decides, and `sign` turns that of a split into it.
    sign = 1.0 if splitting else -1.0
    gain += rng.standard_exponential()
    if splitting:
        gain -= _allocate(families, ties, partition, rng, size, prior.equal_sizes)
    else:
        sizes[whole + 1] = sizes[whole + 2] = 0
        for person in lists[_WHOLE, :size]:
            side = int(labels[person] == other)
            lists[side, sizes[whole + 1 + side]] = person
            sizes[whole + 1 + side] += 1
    for side in range(2):
        half = lists[side, : sizes[whole + 1 + side]]
        slot = whole + 1 + side if splitting else other if side else one
        gain += sign * move(families, rng, slot, half, DRAW if splitting else KEEP)
        gain += 0.0 if prior.equal_sizes else sign * lgamma(len(half) + 1.0)
    slot = one if splitting else whole
    gain -= sign * move(families, rng, slot, lists[_WHOLE, :size], KEEP if splitting else DRAW)
    gain -= 0.0 if prior.equal_sizes else sign * lgamma(size + 1.0)
    if len(ties.reach):
        gain += block_model.log_evidence(ties, trial) - block_model.log_evidence(ties, labels)
    # The probability of dealing back the present groups can only count against a merge.
    if not splitting and gain > 0:
        gain += _allocate(families, ties, partition, rng, size, prior.equal_sizes)

    if gain > 0:
        copy_group(families.groups, whole + 1 if splitting else whole, one)
        if splitting:
            copy_group(families.groups, whole + 2, other)
        for person in lists[_WHOLE, :size]:
            labels[person] = other if splitting and trial[person] == whole + 2 else one
