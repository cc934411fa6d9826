"""The bootstrap likelihood-ratio test of K groups against K - 1 (McLachlan, 1987)."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from coterie.core.job import Job
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, Params
from coterie.mixture.search import Population, Search
from coterie.numerics.arrays import softmax

# Set by hand. With too few starts the samples' statistics come out low, and so does p.
_STARTS = 20


class LikelihoodRatio(NamedTuple):
    """`statistic` is twice the gain in log-likelihood."""

    statistic: float
    p: float


def bootstrap_test(
    mixture: Mixture, groups: int, samples: int, starts: int | None, job: Job
) -> LikelihoodRatio:
    """Draw samples from the fit of one group fewer, and fit both to each. Weights are whole."""
    population = Population.of(mixture, job)
    fewer, more = (
        Search(population, population.pilot, False, starts, job).fit(count)
        for count in (groups - 1, groups)
    )
    statistic = max(2 * (more.log_likelihood - fewer.log_likelihood), 0)
    copies = np.repeat(np.arange(len(mixture)), mixture.weights.astype(np.intp))
    people = replace(mixture.take(copies), weights=np.ones(len(copies)))
    sample = partial(_statistic, people, fewer.parameters, starts or _STARTS, job.seed)
    statistics = np.array(job.map(sample, range(samples), f"Testing {groups} groups"))
    return LikelihoodRatio(statistic, (1 + (statistics >= statistic).sum()) / (1 + samples))


def simulated(mixture: Mixture, params: Params, rng: np.random.Generator) -> Mixture:
    """New data for the same people, with the same covariates and the same missing cells."""
    priors = softmax(mixture.families[SIZES].log_likelihood(params[SIZES])[0], axis=0)
    labels = (rng.random(len(mixture)) > priors.cumsum(axis=0)[:-1]).sum(axis=0)
    families = {b: own.simulate(params[b], labels, rng) for b, own in mixture.families.items()}
    return replace(mixture, families=families)


def _statistic(people: Mixture, null: Params, starts: int, seed: int, number: int) -> float:
    fewer = null[SIZES]["share"].shape[1]
    rng = Job(seed).rng(0, fewer, number)
    job = Job(int(rng.integers(2**62)), threads=1)
    population = Population.of(simulated(people, null, rng), job)
    pilot = population.pilot
    search = Search(population, pilot, False, starts, job, pilot.memberships(null))
    return 2 * (search.fit(fewer + 1).log_likelihood - search.fit(fewer).log_likelihood)
