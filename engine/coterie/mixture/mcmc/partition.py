"""Who is with whom, and the prior of that once the number of groups is summed out.

After Miller and Harrison, "Mixture models with a prior on the number of components" (2018).
"""

from math import lgamma
from typing import NamedTuple

import numpy as np

from coterie.mixture.params import GroupPrior
from coterie.numerics.arrays import Floats, Integers

SPARE_SLOTS = 3
"""After the groups come slots for a whole and for its two halves."""


class PartitionPrior(NamedTuple):
    """Both tables have a row for each number of occupied groups, from 0 to one past the most.

    log_weight: of any one partition; with free sizes, times the factorial of each group's size.
    at_most: the probability of at most 0, 1, 2, ... groups, empty ones included.
    """

    log_weight: Floats
    at_most: Floats
    fewest: int
    most: int
    equal_sizes: bool


def partition_prior(prior: GroupPrior, people: int) -> PartitionPrior:
    log_factorial = np.array([lgamma(count + 1) for count in range(prior.most + 1)])
    table = np.full((prior.most + 2, prior.most + 1), -np.inf)
    for groups in range(prior.fewest, prior.most + 1):
        namings = log_factorial[groups] - log_factorial[groups::-1]
        if prior.equal_sizes:
            table[: groups + 1, groups] = namings - people * np.log(groups)
        else:
            table[: groups + 1, groups] = namings + lgamma(groups) - lgamma(groups + people)
    log_weight = np.logaddexp.reduce(table, axis=1)
    at_most = np.exp(table[:-1] - log_weight[:-1, None]).cumsum(axis=1)
    at_most /= at_most[:, -1:].copy()
    return PartitionPrior(log_weight, at_most, prior.fewest, prior.most, prior.equal_sizes)


class Partition(NamedTuple):
    """`labels` gives each person's group. The rest is room to work in.

    everyone: 0, 1, 2, ... lists: (3, people). trial: (people,).
    sizes, renamed, ends: (slots,). scores: (slots, people). probabilities: (slots,).
    """

    labels: Integers
    everyone: Integers
    lists: Integers
    trial: Integers
    sizes: Integers
    renamed: Integers
    ends: Integers
    scores: Floats
    probabilities: Floats


def partition_of(labels: Integers, slots: int) -> Partition:
    people = len(labels)
    return Partition(
        labels=labels.astype(np.int64),
        everyone=np.arange(people),
        lists=np.zeros((3, people), np.int64),
        trial=np.zeros(people, np.int64),
        sizes=np.zeros(slots, np.int64),
        renamed=np.zeros(slots, np.int64),
        ends=np.zeros(slots, np.int64),
        scores=np.zeros((slots, people)),
        probabilities=np.zeros(slots),
    )
