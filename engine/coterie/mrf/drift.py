"""How far short chains drift from the answer that they start at.

If the answer is right they stay there, but for a noise that is known. A few scans say little of one
node, but much of the average over many.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coterie.core.job import Job
from coterie.mrf.chains import Chains, run, start_near
from coterie.mrf.fixed_points import STAGE
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.numerics.arrays import Floats, Integers, Mask, log

# All chosen by hand, and tried on networks that can be solved exactly.
_CHAINS, _FEWEST_SCANS, _MOST_SCANS = 4, 4, 1000
_EDGES_FOR_HALF_THE_CHAINS = 3_000_000
# Chains that need more scans than this for each independent draw cannot vouch for anything.
_SLOWEST = 4.0
# A node stands out if it is off by so much, and by so many of the chains' standard errors more.
_NOTICEABLE, _STANDARD_ERRORS = 0.01, 5.0


class Drift(NamedTuple):
    """For each node, or queried edge. Squares are of distances between distributions.

    bias: an unbiased estimate of the square of the answer's error.
    noise: the variance of the chains' mean. allowed: the most that is to be expected of it.
    excess: the part of the distance that noise cannot explain.
    """

    bias: Floats
    noise: Floats
    allowed: Floats
    excess: Floats
    stands_out: Mask

    def pooled(self, component: Integers, kept: Mask, count: int) -> tuple[Floats, Floats, Floats]:
        """The means of the first three in each component; the bias with a standard error more."""
        component = component[kept]
        sizes = np.maximum(np.bincount(component, minlength=count), 1)
        bias, square, noise, allowed = (
            np.bincount(component, values[kept], count) / sizes
            for values in (self.bias, self.bias**2, self.noise, self.allowed)
        )
        return np.maximum(bias, 0) + np.sqrt(square / sizes), noise, allowed


class Trial(NamedTuple):
    """`spent` is the work of the scans that were counted. A `glance` is part of the warm-up."""

    nodes: Drift
    edges: Drift
    spent: float
    glance: bool


def trials(
    network: Network,
    claimed: tuple[Floats, Floats],
    feasible: Integers,
    options: Options,
    job: Job,
) -> Iterator[Trial]:
    """Ever longer trials of these marginals and relation marginals."""
    rng, logs = job.rng(4), log(claimed[0] + np.float32(1e-30))
    number = _CHAINS if network.n_edges < _EDGES_FOR_HALF_THE_CHAINS else _CHAINS // 2
    # The largest of these is a draw from the marginal.
    draws = (logs - log(rng.standard_exponential(logs.shape, np.float32)) for _ in range(number))
    chains = Chains(network, [start_near(network, one, feasible, job) for one in draws], job)

    def count(scans: float) -> None:
        chains.forget()
        while chains.counted < max(scans - 1, 1):
            job.progress(STAGE, None)
            chains.take(job.map(run, chains.tasks(scans - chains.counted)))

    affordable = options.budget.checking / chains.cost
    scans = options.budget.effort**0.5 * np.clip(affordable, _FEWEST_SCANS, _MOST_SCANS)
    glances = [scans / 4] * bool(scans >= 4 * _FEWEST_SCANS)
    count(scans / 12 if glances else scans / 3)
    for length in (*glances, scans, 2 * scans):
        count(length)
        both = zip(claimed, chains.averages(), strict=True)
        nodes, edges = (_drift(*pair, number * chains.counted) for pair in both)
        yield Trial(nodes, edges, chains.counted * chains.cost, bool(length < scans))


def _drift(claimed: Floats, averages: Floats, draws: int) -> Drift:
    gap = averages.mean(axis=0) - claimed
    # Halved, so that with two states these are the squares for either probability.
    square = np.einsum("nk,nk->n", gap, gap) / 2
    noise = averages.var(axis=0, ddof=1).sum(axis=1) / (2 * len(averages))
    # If propagation is right, this is the variance of independent draws, rare events included.
    independent = ((1 - np.einsum("nk,nk->n", claimed, claimed)) / 2 + 2 / draws) / draws
    # So few chains cannot measure one node's noise, so it is taken from the noisier nodes.
    slowness = min(np.quantile(noise / independent, 0.9), _SLOWEST) if len(gap) else 0
    usual = np.sqrt(slowness * independent)
    stands_out = np.sqrt(square) > _NOTICEABLE + _STANDARD_ERRORS * usual
    # The largest of so many normal deviates is about the square root of this.
    by_chance = 2 * np.log(4 * len(gap) + 1)
    excess = np.sqrt(np.maximum(square - by_chance * np.maximum(usual**2, noise), 0))
    return Drift(square - noise, noise, _SLOWEST * independent, excess, stands_out)
