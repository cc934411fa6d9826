"""Intervals around a point estimate."""

from dataclasses import replace
from functools import partial
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

from coterie.core.job import Job
from coterie.mixture.e_step import Patterns
from coterie.mixture.em import Stopping, fit_em
from coterie.mixture.families.fixed import Fixed
from coterie.mixture.family import TINY
from coterie.mixture.fit import Fit
from coterie.mixture.model import Mixture
from coterie.mixture.params import (
    INTERVAL,
    Estimate,
    Param,
    Params,
    ParamSpecs,
    Stats,
    map_params,
    select_draws,
    shares_of,
    stack_draws,
)
from coterie.mixture.posterior import Estimates, Posterior
from coterie.mixture.survey import SurveyDesign
from coterie.numerics.arrays import Floats

Z = NormalDist().inv_cdf((1 + INTERVAL) / 2)
# Set by hand: 60 to 200 replicates give a standard error to within 9% to 5% of itself, and a small
# study gets the most. A replicate stops within a fiftieth of a nat.
_BATCH, _FEWEST_BATCHES, _MOST_BATCHES = 20, 3, 10
_WORK = 300_000
_STOP = Stopping(0.02)


def bootstrap(mixture: Mixture, sample: Patterns, fit: Fit, job: Job, *, prior: bool) -> Params:
    """Standard errors by the Bayesian bootstrap (Rubin, 1981), scaled from a sample to everyone.

    Each replicate starts from the estimate, so its groups keep their order.
    """
    start = mixture.initial(fit.groups) | fit.parameters
    errors = _errors(mixture, sample, SurveyDesign(sample.weights[:, 0]), start, prior, job)
    scale = np.sqrt(sample.weights.sum() / fit.members.sum())
    return map_params(lambda values: values * scale, errors)


def by_design(mixture: Mixture, posterior: Posterior, design: SurveyDesign, job: Job) -> Estimates:
    """A fit's intervals again, from a bootstrap of everyone that keeps to a survey's design."""
    start = mixture.initial(posterior.memberships.shape[1]) | posterior.draws
    # This holds whatever couplings said of each person, and keeps equal rows from being merged.
    field = np.zeros_like(posterior.memberships)
    if posterior.draws.keys() - mixture.families.keys():
        field = np.log((posterior.memberships + TINY**2) / (mixture.memberships(start) + TINY**2))
    coupled, prior = mixture.including(Fixed((), field)), posterior.method != "em"
    errors = _errors(coupled, Patterns.of(coupled), design, start | {Fixed.block: {}}, prior, job)
    wider = stdtrit(design.degrees_of_freedom, (1 + INTERVAL) / 2) / Z
    own = {block: posterior.draws[block] for block in mixture.families}
    trials = mixture.trials(mixture.statistics_of(posterior.memberships, start))
    found = estimates(own, posterior.params, trials, map_params(lambda e: e * wider, errors))
    return {**posterior.estimates, **found}


def _errors(
    mixture: Mixture, sample: Patterns, design: SurveyDesign, start: Params, prior: bool, job: Job
) -> Params:
    work = sample.work(shares_of(start).shape[1])
    batches = int(np.clip(_WORK // work, _FEWEST_BATCHES, _MOST_BATCHES))
    replicate = partial(_replicates, mixture, sample, design, start, prior, Job(job.seed))
    replicates = stack_draws(job.map(replicate, range(batches), "Finding intervals"))
    return map_params(lambda values: values.std(axis=0, ddof=1), replicates)


def _replicates(
    mixture: Mixture,
    sample: Patterns,
    design: SurveyDesign,
    start: Params,
    prior: bool,
    job: Job,
    batch: int,
) -> Params:
    weights = design.resampled(job.rng(0, batch), _BATCH)
    e_step = replace(sample, weights=weights).e_step
    first = e_step(select_draws(start, np.zeros(_BATCH, np.intp))).statistics
    found = fit_em(mixture, e_step, first, _STOP, prior=prior)
    return mixture.m_step(found.statistics, prior=prior)


def estimates(parameters: Params, params: ParamSpecs, trials: Stats, errors: Params) -> Estimates:
    """Intervals for the first draw. They are NaN where neither trials nor an error is known."""
    return {
        block: {
            name: _interval(
                params[block][name],
                values[0],
                trials.get(block, {}).get(name),
                errors.get(block, {}).get(name),
            )
            for name, values in arrays.items()
        }
        for block, arrays in parameters.items()
    }


def _interval(param: Param, mean: Floats, trials: Floats | None, error: Floats | None) -> Estimate:
    if trials is not None:
        return wilson(mean, trials[0], error)
    margin = np.full_like(mean, np.nan) if error is None else Z * error
    if param.support == "positive":
        factor = np.exp(np.minimum(margin / mean, 10))
        return Estimate(mean, mean / factor, mean * factor)
    if param.support == "probability":
        return Estimate(mean, np.maximum(mean - margin, 0), np.minimum(mean + margin, 1))
    return Estimate(mean, mean - margin, mean + margin)


def wilson(mean: Floats, trials: Floats, error: Floats | None) -> Estimate:
    """Wilson's interval, which has width at 0 and 1 too, for the trials that the error implies."""
    variance = mean * (1 - mean)
    if error is not None:
        inside = np.maximum(np.minimum(mean, 1 - mean), np.minimum(2 * error, 0.5))
        trials = np.minimum(trials, (inside * (1 - inside) + TINY) / (error**2 + TINY**2))
    pull = Z**2 / (trials + TINY)
    centre = (mean + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * variance + pull**2 / 4) / (1 + pull)
    return Estimate(mean, np.clip(centre - margin, 0, mean), np.clip(centre + margin, mean, 1))
