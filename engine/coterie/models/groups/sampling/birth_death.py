"""Add, remove or replace a whole group, drawn from the prior, with everyone's group summed out.

Among a handful of people such a draw often fits, and the chain forgets its state at once. Among
many it never does. After Stephens, "Bayesian analysis of mixture models with an unknown number
of components" (2000), whose choice of a new size makes all but the likelihoods cancel.
"""

from math import exp, log

from coterie.models.groups.sampling.kinds import Kinds, copy_group, move, score
from coterie.models.groups.sampling.kinds.kind import UPDATE, Random
from coterie.models.groups.sampling.native import inner
from coterie.models.groups.sampling.partition import SPARE_SLOTS, Partition, PartitionPrior

_REPLACE, _BIRTH, _DEATH = range(3)


@inner
def births_and_deaths(
    kinds: Kinds, partition: Partition, prior: PartitionPrior, rng: Random, groups: int, tries: int
) -> int:
    """Keep the scores of the groups up to date, and return how many groups there now are."""
    scores, people = partition.scores, len(partition.labels)
    new = len(scores) - SPARE_SLOTS
    top, table = scores[new + 1], kinds.groups
    for person in range(people):
        top[person] = scores[0, person]
        for group in range(groups):
            top[person] = max(top[person], scores[group, person])
        for group in range(groups):
            scores[group, person] = exp(scores[group, person] - top[person])

    for _ in range(tries):
        step = int(3 * rng.random()) if prior.fewest < prior.most else _REPLACE
        after = groups + (step == _BIRTH) - (step == _DEATH)
        if not prior.fewest <= after <= prior.most:
            continue
        gone = groups if step == _BIRTH else int(groups * rng.random())
        lost = 0.0 if step == _BIRTH else table[gone, 0]
        gained = lost if step == _REPLACE else 0.0
        if step == _BIRTH:
            gained = 1 / after if prior.equal_sizes else 1 - rng.random() ** (1 / groups)
        if step != _DEATH:
            move(kinds, rng, new, partition.everyone[:0], UPDATE)
            score(kinds, new, new + 1, partition.everyone, scores)
        factor, ratio = 1.0 if step == _REPLACE else (1 - gained) / (1 - lost), 1.0
        for person in range(people):
            others = 0.0
            for group in range(groups):
                others += 0.0 if group == gone else table[group, 0] * scores[group, person]
            before = others + (lost * scores[gone, person] if lost else 0.0)
            scores[new, person] = (
                exp(min(scores[new, person] - top[person], 500.0)) if gained else 0
            )
            ratio *= (factor * others + gained * scores[new, person]) / before
        if rng.random() < ratio:
            for group in range(groups):
                table[group, 0] *= factor
            table[new, 0] = gained
            source, groups = after if step == _DEATH else new, after
            copy_group(table, source, gone)
            for person in range(people):
                scores[gone, person] = scores[source, person]

    for person in range(people):
        for group in range(groups):
            scores[group, person] = log(scores[group, person]) + top[person]
    return groups
