"""Differences between treatments, allowing for whole clusters, such as sessions, to differ."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import softmax

from coterie.job import Job
from coterie.models.cooperation.minds import TAILS
from coterie.models.cooperation.motives import Moves
from coterie.models.cooperation.population import Population, fit, mean_trait
from coterie.models.cooperation.threads import Reals
from coterie.models.cooperation.treatments import Design

_DRAWS = 8000
# Quantiles of a half-Cauchy prior on the spread of clusters. With a handful of clusters, a scale
# below the true spread would make the intervals too narrow.
_SPREADS = 0.2 * np.tan(np.pi / 2 * (np.arange(128) + 0.5) / 128)
# How much of a cluster's effect is common to its treatments, where it holds several.
_IN_COMMON = (0.0, 0.6, 0.95)


@dataclass(frozen=True)
class _Option:
    """One hypothesis about the clusters, and the normal posterior of the treatments under it."""

    evidence: float
    spread: float
    mean: Reals
    covariance: Reals


def contrasts(moves: Moves, pooled: Population, design: Design, job: Job) -> pl.DataFrame:
    """For each pair of treatments, the second's mean trait less the first's."""
    population = fit(
        moves.regrouped(design.unit, len(design.cell)), job, pooled.parameters, design.cell
    )
    options = _options(population, design)
    rng = job.rng(1)
    counts = rng.multinomial(_DRAWS // 2, softmax([option.evidence for option in options]))
    draws = []
    for option, count in zip(options, counts, strict=True):
        noise = rng.standard_normal((count, len(option.mean)))
        noise = np.vstack([noise, -noise]) @ np.linalg.cholesky(option.covariance).T
        sd = np.sqrt(population.variance + option.spread**2)
        draws.append(mean_trait(option.mean + noise, sd, moves.bounds))
    means = population.scale(moves) * np.vstack(draws).T

    rows = []
    for (first, before), (second, after) in combinations(zip(design.names, means, strict=True), 2):
        low, middle, high = np.quantile(after - before, (TAILS[0], 0.5, TAILS[1]))
        rows.append((first, second, moves.motive, middle, low, high, population.converged))
    columns = ["first", "second", "parameter", "difference", "low", "high", "converged"]
    table = pl.DataFrame(rows, schema=columns, orient="row")
    return table.with_columns(pl.when(design.replicated).then(pl.col("low", "high")))


def _options(population: Population, design: Design) -> list[_Option]:
    """The cells' centres as a regression on treatment, with a random effect for the cluster."""
    cells = len(population.centres)
    error = population.covariance[-cells:, -cells:]
    whiten = np.linalg.inv(np.linalg.cholesky(error))
    columns = np.column_stack([np.eye(len(design.names))[design.treatment], population.centres])
    spreads = np.zeros(1) if design.cluster is None else _SPREADS
    together = (
        np.eye(cells) if design.cluster is None else design.cluster == design.cluster[:, None]
    )
    options = []
    for common in _IN_COMMON if together.sum() > cells else _IN_COMMON[:1]:
        kinship = common * together + (1 - common) * np.eye(cells)
        sizes, axes = np.linalg.eigh(whiten @ kinship @ whiten.T)
        rotated = axes.T @ (whiten @ columns)
        options += [_regress(rotated, 1 + s**2 * sizes, s) for s in spreads]
    return options


def _regress(columns: Reals, variances: Reals, spread: float) -> _Option:
    """Weighted least squares of the last column on the others, under a flat prior."""
    moments = columns.T @ (columns / variances[:, None])
    covariance = np.linalg.inv(moments[:-1, :-1]).astype(float)
    mean = covariance @ moments[:-1, -1]
    misfit = moments[-1, -1] - mean @ moments[:-1, -1]
    evidence = (np.linalg.slogdet(covariance)[1] - np.log(variances).sum() - misfit) / 2
    return _Option(evidence, spread, mean, covariance)
