"""Differences between treatments, allowing for whole clusters, such as sessions, to differ.

Each treatment has its own centre in the population. The interval is cluster-robust: it comes
from how hard each cluster influence on the estimate, scaled up for the cluster's own leverage and
read against Student's t, so that it holds with a handful of clusters.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtrit

from coterie.core.job import Job
from coterie.models.cooperation.minds import TAILS
from coterie.models.cooperation.motives import Moves
from coterie.models.cooperation.population import fit, scores
from coterie.models.cooperation.quadrature import Population
from coterie.models.cooperation.treatments import Design
from coterie.numerics.arrays import Floats

# Of the finite differences by which the delta method carries errors over to the means.
_STEP = 1e-5


def contrasts(moves: Moves, pooled: Population, design: Design, job: Job) -> pl.DataFrame:
    """For each pair of treatments, the second's mean trait less the first's."""
    moves, arm = moves.regrouped(design.unit, len(design.cell)), design.treatment[design.cell]
    population = fit(moves, job, pooled.parameters, arm)
    means = population.means(moves)
    stepped = population.parameters + _STEP * np.eye(len(population.parameters))
    jacobian = (
        np.array([replace(population, parameters=p).means(moves) for p in stepped]) - means
    ) / _STEP
    response = population.covariance @ jacobian

    first, second = np.triu_indices(len(means), 1)

    def sd(covariance: Floats) -> Floats:
        own = covariance.diagonal()
        return np.asarray(np.sqrt(np.abs(own[first] + own[second] - 2 * covariance[first, second])))

    share = np.bincount(design.cell) / np.bincount(arm)[design.treatment]
    influence = _influence(scores(moves, population, arm, job), response, share, design)
    # Welch's degrees of freedom, for the case in which clusters are all that varies.
    weight = np.bincount(design.treatment, share**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        term = weight**3 / (1 - weight)
        dof = (weight[first] + weight[second]) ** 2 / (term[first] + term[second])
    dof = np.minimum(dof, len(influence) - 1)
    # Clusters that happen to agree cannot make it surer than independent people would.
    margin = np.maximum(
        stdtrit(dof, TAILS[1]) * sd(influence.T @ influence),
        ndtri(TAILS[1]) * sd(jacobian.T @ response),
    )
    difference, names = means[second] - means[first], pl.Series(design.names)
    columns = {
        "first": names.gather(first),
        "second": names.gather(second),
        "parameter": moves.motive,
        "difference": difference,
        "low": difference - margin,
        "high": difference + margin,
        "converged": population.converged,
    }
    return pl.DataFrame(columns, nan_to_null=True)


def _influence(by_unit: Floats, response: Floats, share: Floats, design: Design) -> Floats:
    """How far each cluster (rows) moves each treatment's mean. `share` is of a cell's treatment."""
    by_cell = np.array([np.bincount(design.cell, score) for score in by_unit])
    totals = np.array([np.bincount(design.treatment, score) for score in by_cell])
    by_cell = (by_cell - share * totals[:, design.treatment]) / np.sqrt(np.maximum(1 - share, 1e-9))
    common, own = np.split(response, [len(by_cell) - 1])
    moved = by_cell[:-1].T @ common + by_cell[-1, :, None] * own[design.treatment]
    return np.column_stack([np.bincount(design.cluster, column) for column in moved.T])
