"""Propagation that is not taken on trust: rival fixed points, and short chains, put it to the test.

The chains start from its answer. If that is right they stay there, but for a noise that is known;
if not they drift away. A few scans say little of one node, but much of the average over many.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coterie.core.job import Job
from coterie.mrf.chains import Averages, Chains, run, start_near
from coterie.mrf.fixed_points import move_to_best
from coterie.mrf.graph import components
from coterie.mrf.loopy_bp import Propagation, Start, has_one_fixed_point
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solution import Solution
from coterie.numerics.arrays import Floats, Integers, Mask, log

# All chosen by hand, and tried on networks that can be solved exactly.
_CHAINS, _FEWEST_SCANS, _MOST_SCANS = 4, 4, 1000
_EDGES_FOR_HALF_THE_CHAINS = 3_000_000
# Chains that need more scans than this for each independent draw cannot vouch for anything.
_SLOWEST = 4.0
# A node stands out if it is off by so much, and by so many of the chains' standard errors more.
_NOTICEABLE, _STANDARD_ERRORS = 0.01, 5.0
_MOST_HANDED_OVER = 0.3  # of a component; past that, all of it is
_NEAR_MISS = 2.5  # times the error that is tolerated
_FINEST_ERROR = 0.001
_TAILS = 1.5  # A few nodes hold most of the error, and short chains show only part of it.


@dataclass(frozen=True)
class Checked:
    """Propagation's solution, which holds except at the `doubted` nodes.

    remainder: the network of those nodes, with the others' messages in their potentials.
    inherited: for each of them, the error of those messages.
    """

    solution: Solution
    doubted: Mask
    remainder: Network
    inherited: Floats


class _Comparison(NamedTuple):
    """For each node, or queried edge. Squares are of distances between distributions.

    bias: an unbiased estimate of the square of propagation's error.
    noise: the variance of the chains' mean. allowed: the most that is to be expected of it.
    excess: the part of the distance that noise cannot explain.
    """

    bias: Floats
    noise: Floats
    allowed: Floats
    excess: Floats
    stands_out: Mask


class _Verdict(NamedTuple):
    """suspects: the nodes of regions to be handed over. For each component, whether all of it
    `fails`, and the error that its nodes share, and that its queried edges do.
    """

    suspects: Mask
    fails: Mask
    error: Floats
    relation_error: Floats


def propagate_and_check(
    network: Network, feasible: Integers, options: Options, job: Job, start: Start | None = None
) -> Checked:
    propagation, unique = Propagation(network, options, job), has_one_fixed_point(network)
    diagnostics = propagation.converge(start if unique else None)
    contested, converged = np.zeros(len(network), np.bool_), diagnostics.propagation_converged
    if converged and not unique:
        contested, converged = move_to_best(propagation, network, options, job)
    solution = propagation.solution()
    if not converged:
        return Checked(solution, np.ones(len(network), np.bool_), network, np.zeros(len(network)))
    component, source = components(network), network.queried_pairs()[0]
    for averages, draws, spent in _short_chains(network, solution, feasible, options, job):
        nodes = _compare(solution.marginals, averages.marginals, draws)
        edges = _compare(solution.relation_marginals, averages.relation_marginals, draws)
        verdict = _judge(network, component, contested, nodes, edges, spent, options)
        # A near miss may only show that the chains had not warmed up, so it gets longer ones.
        error = np.maximum(verdict.error, verdict.relation_error)[verdict.fails]
        if not (error < _NEAR_MISS * options.stopping.standard_error).any():
            break
    doubted = verdict.suspects | verdict.fails[component]
    error = np.where(verdict.fails, 0, _rounded_up(verdict.error))
    solution = replace(
        solution,
        errors=np.hypot(error[component], nodes.excess),
        relation_errors=np.hypot(
            _rounded_up(verdict.relation_error)[component[source]], edges.excess
        ),
        diagnostics=replace(diagnostics, settled=bool(error.max() <= options.stopping.mean_error)),
    )
    remainder = propagation.conditioned_on_outside(doubted)
    return Checked(solution, doubted, remainder, error[component[doubted]])


def _short_chains(
    network: Network, claimed: Solution, feasible: Integers, options: Options, job: Job
) -> Iterator[tuple[Averages, int, float]]:
    """Their averages, their draws in all, and the work that those took; then the same, longer."""
    rng, logs = job.rng(4), log(claimed.marginals + np.float32(1e-30))
    number = _CHAINS if network.n_edges < _EDGES_FOR_HALF_THE_CHAINS else _CHAINS // 2
    # The largest of these is a draw from the marginal.
    draws = (logs - log(rng.standard_exponential(logs.shape, np.float32)) for _ in range(number))
    chains = Chains(network, [start_near(network, one, feasible, job) for one in draws], job)

    def count(scans: float) -> tuple[int, float]:
        chains.forget()
        while chains.counted < max(scans - 1, 1):
            job.progress("Checking propagation", None)
            chains.take(job.map(run, chains.tasks(scans - chains.counted)))
        return number * chains.counted, chains.counted * chains.cost

    affordable = options.budget.checking / chains.cost
    scans = options.budget.effort**0.5 * np.clip(affordable, _FEWEST_SCANS, _MOST_SCANS)
    count(scans / 3)
    for length in (scans, 2 * scans):
        work = count(length)
        yield chains.averages(), *work


def _judge(
    network: Network,
    component: Integers,
    contested: Mask,
    nodes: _Comparison,
    edges: _Comparison,
    spent: float,
    options: Options,
) -> _Verdict:
    """A region is handed over alone only if the rest, which its messages reach, passes."""
    source, flagged = network.queried_pairs()[0], contested | nodes.stands_out
    flagged[source[edges.stands_out]] = True
    suspects, sizes = _loopy_regions(network, flagged), np.bincount(component)
    crowded = np.bincount(component, suspects | flagged) > _MOST_HANDED_OVER * sizes
    # Propagation is also kept if sampling, with the whole of its budget, would do no better.
    shrinking = spent / (options.budget.effort * options.budget.sampling)
    tolerated = options.stopping.standard_error**2 / max(options.budget.effort, 1)
    fails, errors = crowded.copy(), []
    for compared, owner in ((nodes, slice(None)), (edges, source)):
        bias, noise, allowed = _pooled(compared, component[owner], ~suspects[owner], len(sizes))
        fails |= (bias > np.maximum(tolerated, noise * shrinking)) | (noise > allowed + tolerated)
        errors.append(np.where(crowded, 1.0, np.sqrt(bias)))
    return _Verdict(suspects, fails, *errors)


def _compare(claimed: Floats, averages: Floats, draws: int) -> _Comparison:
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
    return _Comparison(square - noise, noise, _SLOWEST * independent, excess, stands_out)


def _pooled(
    compared: _Comparison, component: Integers, kept: Mask, count: int
) -> tuple[Floats, Floats, Floats]:
    """Means in each component. That of the bias is raised by its own standard error."""
    component = component[kept]
    sizes = np.maximum(np.bincount(component, minlength=count), 1)
    bias, square, noise, allowed = (
        np.bincount(component, values[kept], count) / sizes
        for values in (compared.bias, compared.bias**2, compared.noise, compared.allowed)
    )
    return np.maximum(bias, 0) + np.sqrt(square / sizes), noise, allowed


def _rounded_up(errors: Floats) -> Floats:
    """To a doubling of the finest, so that a rerun seldom has to store everyone's error again."""
    doublings = np.ceil(np.log2(np.maximum(_TAILS * errors / _FINEST_ERROR, 1)))
    return np.asarray(_FINEST_ERROR * 2**doublings)


def _loopy_regions(network: Network, suspects: Mask) -> Mask:
    """The suspects with their neighbours, where those hold a loop: a tree would not change."""
    if not suspects.any():
        return suspects
    inside, touched = suspects.copy(), suspects[network.first] | suspects[network.second]
    inside[network.first[touched]] = inside[network.second[touched]] = True
    part = network.among(inside)
    region = components(part)
    nodes = np.bincount(region)
    inside[inside] = (np.bincount(region[part.first], minlength=len(nodes)) >= nodes)[region]
    return inside
