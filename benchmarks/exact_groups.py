"""The groups model for a handful of people, by summing over every assignment to groups.

A set of people's marginal likelihood is averaged over draws from the prior, so this reference
shares no formula with the sampler beyond the model itself.
"""

from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln
from scipy.stats import norm

from benchmarks.simulated_groups import own_utilities
from coterie.mixture.couplings import PRIOR_TIES
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.families.bernoulli import Bernoulli
from coterie.mixture.families.categorical import Categorical
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.families.normal import SCALE, SHAPE, STRENGTH, Normal
from coterie.mixture.families.rewards import GROUP_SD, OFFSET_SD, Rewards
from coterie.mixture.families.utility import Utility
from coterie.mixture.model import Mixture
from coterie.mixture.params import GroupPrior
from coterie.numerics.arrays import Floats


class Exact(NamedTuple):
    """The chances of `events`, and the means of u, u² and u / sum of u, (3, people, options)."""

    chances: Floats
    moments: Floats


def events(labels: NDArray[Any], groups: Any, occupied: Any, most: int) -> NDArray[np.bool_]:
    """Whether each pair is together; then each number of groups; then each number occupied."""
    pairs = combinations(range(labels.shape[-1]), 2)
    counts = [count == k for count in (groups, occupied) for k in range(1, most + 1)]
    return np.array([labels[..., i] == labels[..., j] for i, j in pairs] + counts)


def _from_the_prior(mixture: Mixture, samples: int) -> tuple[dict[str, Floats], Floats]:
    """Log-likelihoods by kind, (samples, people), in groups drawn from the prior; and utilities."""
    rng, people = np.random.default_rng(0), len(mixture)
    logs, own = {}, np.zeros((samples, people, 0))
    if answers := mixture.find(Categorical):
        chances = [rng.dirichlet(np.ones(levels), samples) for levels in np.diff(answers.first)]
        logs["answers"] = np.log(np.hstack(chances)) @ answers.given.T
    if tags := mixture.find(Bernoulli):
        held = tags.held.toarray().T
        chance = rng.random((samples, len(held)))
        logs["tags"] = np.log(chance) @ held + np.log1p(-chance) @ (1 - held)
    if numbers := mixture.find(Normal):
        shape = samples, 1, numbers.values.shape[1]
        variance = SCALE / rng.gamma(SHAPE, size=shape)
        centre = rng.normal(0, np.sqrt(variance / STRENGTH))
        logs["numbers"] = np.nansum(norm.logpdf(numbers.values, centre, np.sqrt(variance)), axis=2)
    if utility := mixture.find(Utility):
        taste = np.repeat(rng.random((samples, 1, utility.chosen.shape[1])), people, axis=1)
        own = own_utilities(rng, taste, rng.uniform(0, utility.max_spread, (samples, 1)))
        logs["utility"] = (utility.chosen * np.log(own / own.sum(axis=2, keepdims=True))).sum(
            axis=2
        )
        logs["utility"] += (utility.hits * np.log(own) + utility.losses * np.log1p(-own)).sum(
            axis=2
        )
    if shares := mixture.find(DirichletMultinomial):
        counts = shares.counts.toarray()
        whole = rng.exponential(shares.mean_concentration, (samples, 1))
        parts = (whole * rng.dirichlet(shares.prior, samples))[:, None]
        logs["shares"] = (gammaln(parts + counts) - gammaln(parts)).sum(axis=2)
        logs["shares"] += gammaln(whole) - gammaln(whole + counts.sum(axis=1))
    if rewards := mixture.find(Rewards):
        reward = rng.normal(rewards.base, GROUP_SD, (samples, 1, len(rewards.base)))
        chance = expit(reward + rng.normal(0, OFFSET_SD, (samples, people, 1)))
        hits, losses = rewards.hits.toarray(), rewards.losses.toarray()
        logs["rewards"] = (hits * np.log(chance) + losses * np.log1p(-chance)).sum(axis=2)
    if missing := mixture.families.keys() - {"sizes", *logs}:
        raise NotImplementedError(f"There is no exact answer for {missing}.")
    return logs, own


def _of_ties(ties: Channels, labels: NDArray[np.int64]) -> float:
    linked, degrees = ties.adjacency.toarray(), ties.degree
    blocks: dict[frozenset[int], Floats] = {}
    for i, j in combinations(range(len(labels)), 2):
        block = blocks.setdefault(frozenset(labels[[i, j]]), np.full(2, PRIOR_TIES))
        block += linked[i, j], degrees[i] * degrees[j] / degrees.sum()
    constant = PRIOR_TIES * np.log(PRIOR_TIES) - gammaln(PRIOR_TIES)
    return float(np.exp(sum(gammaln(a) - a * np.log(b) + constant for a, b in blocks.values())))


def exact(mixture: Mixture, ties: Channels | None, prior: GroupPrior, samples: int) -> Exact:
    people, (logs, own) = len(mixture), _from_the_prior(mixture, samples)
    values = np.stack([own, own**2, own / own.sum(axis=2, keepdims=True)], axis=1)
    marginal, moments = {}, {}
    for members in product((False, True), repeat=people):
        by_kind = {kind: np.exp(of_kind @ members) for kind, of_kind in logs.items()}
        marginal[members] = np.prod([weights.mean() for weights in by_kind.values()])
        weights = by_kind.get("utility", np.ones(samples))
        moments[members] = np.tensordot(weights / weights.sum(), values, 1) * np.c_[list(members)]
    found = []
    for groups in range(prior.fewest, prior.most + 1):
        for labels in map(np.array, product(range(groups), repeat=people)):
            sizes = np.bincount(labels, minlength=groups)
            free = np.exp(gammaln(groups) - gammaln(groups + people) + gammaln(sizes + 1).sum())
            sets = [tuple(labels == group) for group in range(groups)]
            weight = groups**-people if prior.equal_sizes else free
            weight *= np.prod([marginal[members] for members in sets])
            weight *= _of_ties(ties, labels) if ties else 1
            happened = events(labels, groups, np.count_nonzero(sizes), prior.most)
            found.append((weight, happened, sum(moments[members] for members in sets)))
    weights, *answers = map(np.array, zip(*found, strict=True))
    return Exact(*(np.tensordot(weights / weights.sum(), answer, 1) for answer in answers))
