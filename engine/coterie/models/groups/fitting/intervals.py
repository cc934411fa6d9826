"""Intervals around a point estimate."""

from functools import partial
from statistics import NormalDist

import numpy as np

from coterie.core.job import Job
from coterie.models.groups.evidence import Floats, Parameters
from coterie.models.groups.fitting.climbing import climb, stack, take
from coterie.models.groups.fitting.expectation import Patterns
from coterie.models.groups.kinds.kind import TINY, Statistics
from coterie.models.groups.posterior import INTERVAL, Estimate

_Z = NormalDist().inv_cdf((1 + INTERVAL) / 2)
_BATCH, _FEWEST_BATCHES, _MOST_BATCHES = 20, 3, 10
_WORK = 300_000
_TOLERANCE = 0.02
_POSITIVE = ("deviation", "spread", "concentration", "affinity")


def bootstrap(
    sample: Patterns, parameters: Parameters, people: float, smooth: bool, job: Job
) -> Parameters:
    """Standard errors by the Bayesian bootstrap, scaled from the sample to all the people.

    Each replicate climbs from the estimate, so its groups keep their order.
    """
    work = sample.cells.nnz * parameters["size"].size
    batches = int(np.clip(_WORK // work, _FEWEST_BATCHES, _MOST_BATCHES))
    replicate = partial(_replicates, sample, parameters, smooth, Job(job.seed))
    replicates = stack(job.map(replicate, range(batches), "Finding intervals"))
    scale = np.sqrt(sample.weights.sum() / people)
    return {name: values.std(axis=0, ddof=1) * scale for name, values in replicates.items()}


def _replicates(
    sample: Patterns, parameters: Parameters, smooth: bool, job: Job, batch: int
) -> Parameters:
    weights = job.rng(0, batch).gamma(sample.weights[:, None], size=(len(sample.weights), _BATCH))
    estimate = partial(sample.mixture.parameters, smooth=smooth)
    first = sample.expect(take(parameters, np.zeros(_BATCH, np.intp)), weights).statistics
    found = climb(
        lambda state, active: sample.expect(estimate(state), weights[:, active]), first, _TOLERANCE
    )
    return estimate(found.statistics)


def estimates(
    parameters: Parameters, trials: Statistics, errors: Parameters
) -> dict[str, Estimate]:
    """Intervals for the first draw. They are NaN where neither trials nor an error is known."""
    found = {}
    for name, values in parameters.items():
        mean = values[0]
        if name in trials:
            found[name] = _wilson(mean, trials[name][0], errors.get(name))
            continue
        margin = _Z * errors.get(name, np.full_like(mean, np.nan))
        if name in _POSITIVE:
            factor = np.exp(np.minimum(margin / mean, 10))
            found[name] = Estimate(mean, mean / factor, mean * factor)
        else:
            found[name] = Estimate(mean, mean - margin, mean + margin)
    return found


def _wilson(chance: Floats, trials: Floats, error: Floats | None) -> Estimate:
    """Wilson's interval, which has width at 0 and 1 too, for the trials that the error implies."""
    variance = chance * (1 - chance)
    if error is not None:
        inside = np.maximum(np.minimum(chance, 1 - chance), np.minimum(2 * error, 0.5))
        trials = np.minimum(trials, (inside * (1 - inside) + TINY) / (error**2 + TINY**2))
    pull = _Z**2 / (trials + TINY)
    centre = (chance + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * variance + pull**2 / 4) / (1 + pull)
    return Estimate(
        chance, np.clip(centre - margin, 0, chance), np.clip(centre + margin, chance, 1)
    )
