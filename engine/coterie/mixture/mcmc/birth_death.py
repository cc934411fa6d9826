"""Moves with everyone's group summed out: a group is added, removed or replaced, or two trade size.

A new group is drawn from the prior. Among a handful of people such a draw often fits, and the
chain forgets its state at once. Among many, only small groups come and go this way. After Stephens,
"Bayesian analysis of mixture models with an unknown number of components" (2000).
"""

from math import exp, log, log1p

from coterie.mixture.mcmc.kernels import UPDATE, Random
from coterie.mixture.mcmc.packing import Families, copy_group, move, score
from coterie.mixture.mcmc.partition import Partition, PartitionPrior
from coterie.numerics.arrays import Floats
from coterie.numerics.native import inlined, inner

_BIRTH, _DEATH, _REPLACE = range(3)
# Tuned by hand for mixing; neither changes the posterior. Up to a handful of people, whole groups
# are replaced. Among more, a new group is proposed with about _NEWBORN members.
_HANDFUL, _NEWBORN = 36, 8


@inner
def _resize(table: Floats, likelihoods: Floats, sizes: Floats, rows: int, odds: float) -> bool:
    """Take the proposed sizes if they raise the log-likelihood by more than −odds."""
    ratio = 1.0
    for person in range(likelihoods.shape[1]):
        before, after = 0.0, 0.0
        for group in range(rows):
            before += table[group, 0] * likelihoods[group, person]
            after += sizes[group] * likelihoods[group, person]
        ratio *= after / before
        if not 1e-50 < ratio < 1e50:
            odds, ratio = odds + log(ratio), 1.0
    if not odds + log(ratio) > 0:
        return False
    for group in range(rows):
        table[group, 0] = sizes[group]
    return True


@inlined
def _trade(table: Floats, partition: Partition, rng: Random, groups: int) -> None:
    """A random step in the log of two sizes' ratio. Labels alone would take far smaller ones."""
    sizes, one = partition.probabilities, int(groups * rng.random())
    other = (one + 1 + int((groups - 1) * rng.random())) % groups
    for group in range(groups):
        sizes[group] = table[group, 0]
    both, raised = sizes[one] + sizes[other], sizes[one] * exp(rng.standard_normal())
    scale = both / (raised + sizes[other])
    sizes[one], sizes[other] = scale * raised, scale * sizes[other]
    odds = log(sizes[one] * sizes[other] / (table[one, 0] * table[other, 0]))
    _resize(table, partition.scores, sizes, groups, odds + rng.standard_exponential())


@inlined
def _renew(
    families: Families, partition: Partition, prior: PartitionPrior, rng: Random, groups: int
) -> int:
    """A new group waits in the slot after the last. Return how many groups there now are."""
    table, scores, sizes = families.groups, partition.scores, partition.probabilities
    people = len(partition.labels)
    step = int((3 if people <= _HANDFUL else 2) * rng.random())
    step = _REPLACE if prior.fewest == prior.most and people <= _HANDFUL else step
    after = groups + (step == _BIRTH) - (step == _DEATH)
    if not prior.fewest <= after <= prior.most or (prior.equal_sizes and people > _HANDFUL):
        return groups
    gone = groups if step == _BIRTH else int(groups * rng.random())
    table[groups, 0] = 0.0
    # A newborn's size is Beta(1, shape), where its prior would be Beta(1, fewer).
    fewer, odds = min(groups, after), rng.standard_exponential()
    shape, size = max(fewer, people / _NEWBORN), table[gone, 0]
    if step == _BIRTH:
        size = 1 / after if prior.equal_sizes else 1 - exp(-rng.standard_exponential() / shape)
    if not prior.equal_sizes and step != _REPLACE:
        odds += (after - groups) * (log(fewer / shape) + (fewer - shape) * log1p(-size))
    factor = 1.0 if step == _REPLACE else 1 - size if step == _BIRTH else 1 / (1 - size)
    for group in range(groups):
        sizes[group] = 0.0 if group == gone else factor * table[group, 0]
    if step != _DEATH:
        sizes[groups] = size
        move(families, rng, groups, partition.everyone[:0], UPDATE)
        score(families, groups, groups + 1, partition.everyone, scores)
        for person in range(people):
            scores[groups, person] = exp(min(scores[groups, person] - scores[-1, person], 400.0))
    last = groups - (step == _DEATH)
    if not _resize(table, scores, sizes, last + 1, odds):
        return groups
    copy_group(table, last, gone)
    for person in range(people):
        scores[gone, person] = scores[last, person]
    return after


@inner
def births_and_deaths(
    families: Families,
    partition: Partition,
    prior: PartitionPrior,
    rng: Random,
    groups: int,
    tries: int,
) -> int:
    """The scores must be likelihoods. Keep them up to date, and return the number of groups."""
    for _ in range(tries):
        groups = _renew(families, partition, prior, rng, groups)
        if groups > 1 and not prior.equal_sizes and len(partition.labels) > _HANDFUL:
            _trade(families.groups, partition, rng, groups)
    return groups
