"""Intervals around a point estimate, by the sandwich where that is valid, or else the bootstrap.

The sandwich is the bootstrap's linear approximation, so the two agree where both can be used.
"""

from dataclasses import replace
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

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
from coterie.mixture.search import Population, pilot_of
from coterie.mixture.standard_errors import Uncertainty
from coterie.mixture.survey import SurveyDesign
from coterie.numerics.arrays import Floats

Z = NormalDist().inv_cdf((1 + INTERVAL) / 2)
# Set by hand: 60 to 200 replicates give a standard error to within 9% to 5% of itself, and a small
# study gets the most. A replicate stops within a fiftieth of a nat.
_BATCH, _FEWEST_BATCHES, _MOST_BATCHES = 20, 3, 10
_WORK = 300_000
_STOP = Stopping(0.02)
# Measured: with more parameters than this, the bootstrap is the quicker.
_FEW_PARAMETERS = 100
# A prior, and people in the wrong group, lift a rare answer's count by about so much. Chosen on
# simulated surveys, where it raises the coverage of probabilities under 0.05 from 68% to 94%.
_STRAYS = 3


class Errors(NamedTuple):
    """The standard errors of each parameter, and whether they are the `sandwich`'s."""

    values: Params
    sandwich: bool = False


def errors_of(mixture: Mixture, population: Population, fit: Fit, job: Job, prior: bool) -> Errors:
    """Of a fit to independent people. `mixture` is the variant of the pilot that it chose."""
    start, sample = mixture.initial(fit.groups) | fit.parameters, population.patterns
    # A panel's rows are whole people, and its mixture's are their waves.
    whole = type(sample) is Patterns and not population.everyone
    if whole and mixture.n_free(fit.groups) <= _FEW_PARAMETERS:
        uncertainty = Uncertainty.of(mixture, start, SurveyDesign(mixture.weights), prior=prior)
        if uncertainty.regular:
            return Errors(uncertainty.errors(), sandwich=True)
    return Errors(_scaled_bootstrap(mixture, sample, fit.members.sum(), start, prior, job))


def by_design(
    mixture: Mixture,
    posterior: Posterior,
    design: SurveyDesign,
    uncertainty: Uncertainty | None,
    job: Job,
) -> Posterior:
    """With intervals that keep to a survey's design, and use the fit's `uncertainty` if it has."""
    assert posterior.selection is not None
    start = mixture.initial(posterior.memberships.shape[1]) | posterior.draws
    if uncertainty and uncertainty.regular:
        errors = Errors(uncertainty.errors(), sandwich=True)
    else:
        errors = Errors(_bootstrap_by_design(mixture, posterior, design, start, job))
    own = {block: posterior.draws[block] for block in mixture.families}
    trials = mixture.trials(mixture.statistics_of(posterior.memberships, start))
    found = estimates(own, posterior.params, trials, widened(errors.values, design))
    selection = replace(posterior.selection, sandwich=errors.sandwich)
    return replace(posterior, estimates={**posterior.estimates, **found}, selection=selection)


def widened(errors: Params, design: SurveyDesign) -> Params:
    """So that normal intervals are Student's, where there are few clusters."""
    wider = stdtrit(design.degrees_of_freedom, (1 + INTERVAL) / 2) / Z
    return map_params(lambda values: values * wider, errors)


def _bootstrap_by_design(
    mixture: Mixture, posterior: Posterior, design: SurveyDesign, start: Params, job: Job
) -> Params:
    # This holds whatever couplings said of each person, and keeps equal rows from being merged.
    field = np.zeros_like(posterior.memberships)
    if posterior.draws.keys() - mixture.families.keys():
        field = np.log((posterior.memberships + TINY**2) / (mixture.memberships(start) + TINY**2))
    coupled, prior = mixture.including(Fixed((), field)), posterior.method != "em"
    start = start | {Fixed.block: {}}
    if not design.simple:
        return bootstrap(coupled, Patterns.of(coupled), design, start, prior, job)
    pilot = coupled.take(pilot_of(len(coupled)))
    return _scaled_bootstrap(pilot, Patterns.of(pilot), mixture.weights.sum(), start, prior, job)


def _scaled_bootstrap(
    mixture: Mixture, sample: Patterns, people: float, start: Params, prior: bool, job: Job
) -> Params:
    """From a sample of independent people, scaled to so many."""
    errors = bootstrap(mixture, sample, SurveyDesign(sample.weights[:, 0]), start, prior, job)
    scale = np.sqrt(sample.weights.sum() / people)
    return map_params(lambda values: values * scale, errors)


def bootstrap(
    mixture: Mixture, sample: Patterns, design: SurveyDesign, start: Params, prior: bool, job: Job
) -> Params:
    """Standard errors by the Bayesian bootstrap (Rubin, 1981). `design` has the sample's rows.

    Each replicate starts from the estimate, so its groups keep their order.
    """
    work = sample.work(shares_of(start).shape[1])
    batches = int(np.clip(_WORK // work, _FEWEST_BATCHES, _MOST_BATCHES))
    if not prior:
        # EM never leaves a probability of 0, so replicates begin at the prior's distance from it.
        pooled = replace(sample, weights=design.weights[:, None]).e_step(start)
        start = mixture.m_step(pooled.statistics, prior=True)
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
        return wilson(mean, trials[0], error, 0 if error is None else _STRAYS)
    margin = np.full_like(mean, np.nan) if error is None else Z * error
    if param.support == "positive":
        factor = np.exp(np.minimum(margin / mean, 10))
        return Estimate(mean, mean / factor, mean * factor)
    if param.support == "probability":
        return Estimate(mean, np.maximum(mean - margin, 0), np.minimum(mean + margin, 1))
    return Estimate(mean, mean - margin, mean + margin)


def wilson(mean: Floats, trials: Floats, error: Floats | None, strays: float = 0) -> Estimate:
    """Wilson's interval, which has width at 0 and 1 too, for the trials that the error implies.

    It also holds the interval of so many `strays` fewer of the rarer answer.
    """
    if error is not None:
        inside = np.maximum(np.minimum(mean, 1 - mean), np.minimum(2 * error, 0.5))
        trials = np.minimum(trials, (inside * (1 - inside) + TINY) / (error**2 + TINY**2))
    centres = np.stack([mean, np.clip(mean - strays * (1 - 2 * mean) / (trials + TINY), 0, 1)])
    pull = Z**2 / (trials + TINY)
    margin = np.sqrt(pull * centres * (1 - centres) + pull**2 / 4)
    low, high = ((centres + pull / 2 + side * margin) / (1 + pull) for side in (-1, 1))
    return Estimate(mean, np.clip(low.min(axis=0), 0, mean), np.clip(high.max(axis=0), mean, 1))
