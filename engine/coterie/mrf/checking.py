"""Propagation that is not taken on trust: rival fixed points and short chains put it to a test."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coterie.core.job import Job
from coterie.mrf.fixed_points import Arrangement, converge_to_best
from coterie.mrf.loopy_bp import Propagation, Start, has_one_fixed_point
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solution import Solution
from coterie.mrf.verdicts import Check
from coterie.numerics.arrays import Floats, Integers, Mask, softmax

# All chosen by hand. Chains seldom turn a node with so many edges, and a case this rare is skipped.
_HUB, _NEGLIGIBLE = 1_000, 1e-5
# The error of a Bethe weight, as a share of the nodes' errors added up as noise is.
_IN_WEIGHT = 0.5


class Checked(NamedTuple):
    """Propagation's solution, which holds except at the `doubted` nodes.

    remainder: the network of those nodes, with the others' messages in their potentials.
    inherited: for each of them, the error of those messages.
    """

    solution: Solution
    doubted: Mask
    remainder: Network
    inherited: Floats


class _Case(NamedTuple):
    """One of several that exclude each other. `share` is a first guess at its probability."""

    network: Network
    start: Arrangement
    share: float


def propagate_and_check(
    network: Network, feasible: Integers, options: Options, job: Job, start: Start | None = None
) -> Checked:
    propagation, nobody = Propagation(network, options, job), np.zeros(len(network), np.bool_)
    rivals: list[Arrangement] = []
    if has_one_fixed_point(network):
        diagnostics, contested = propagation.converge(start), nobody
    else:
        diagnostics, contested, rivals = converge_to_best(propagation, network, options, job)
    check = Check(propagation, network, contested, feasible, options, job)
    checked = Checked(check.solution, ~nobody, network, np.zeros(len(network)))
    if not diagnostics.propagation_converged:
        return checked
    cases = []
    if rivals:
        cases = _by_hub(network, rivals, ~nobody) or _by_arrangement(network, rivals)
    elif not check.is_lost():
        doubted, shared, solution = check.verdict()
        settled = bool(shared.max() <= options.stopping.mean_error)
        solution = replace(solution, diagnostics=replace(diagnostics, settled=settled))
        remainder = propagation.conditioned_on_outside(doubted)
        checked = Checked(solution, doubted, remainder, shared[doubted])
        if doubted.any() and not contested.any():
            cases = _by_hub(network, [Arrangement(solution.marginals, 0, [])], doubted)
    del propagation, check
    if not cases or (mixed := _mixed(cases, network, feasible, options, job)) is None:
        return checked
    settled = options.stopping.excess(mixed.errors.mean(), mixed.worst_error) <= 1
    mixed = replace(mixed, diagnostics=replace(diagnostics, settled=settled))
    return checked._replace(solution=mixed, doubted=nobody)


def _by_arrangement(network: Network, points: list[Arrangement]) -> list[_Case]:
    shares = softmax(np.array([point.log_weight for point in points]))
    return [_Case(network, *pair) for pair in zip(points, shares.tolist(), strict=True)]


def _by_hub(network: Network, points: list[Arrangement], doubted: Mask) -> list[_Case]:
    """A case for each state of the largest doubted hub, if its state tells the points apart."""
    degrees = network.degrees() * doubted
    hub = int(degrees.argmax())
    chances = np.array([c.share * c.start.marginals[hub] for c in _by_arrangement(network, points)])
    apart = len(set(chances.argmax(axis=1))) == len(points)
    # With zeros in a table, a state of the hub might leave no assignment for chains to start from.
    if degrees[hub] < _HUB or not apart or np.isinf(network.factors.bases).any():
        return []
    cases = []
    for state in np.flatnonzero(chances.sum(axis=0) > _NEGLIGIBLE):
        logs, shares = network.log_potentials.copy(), chances[:, state]
        logs[hub, np.arange(network.n_states) != state] = -np.inf
        held = replace(network, log_potentials=logs)
        cases.append(_Case(held, points[shares.argmax()], float(shares.sum())))
    return cases


def _mixed(
    cases: list[_Case], whole: Network, feasible: Integers, options: Options, job: Job
) -> Solution | None:
    """The mean of the cases' fixed points by their Bethe weights, if chains stay at each of them.

    Chains cannot cross between such points, so sampling could not weigh them.
    """
    parts, logs, nobody = [], [], np.zeros(len(whole), np.bool_)
    for network, start, share in cases:
        propagation = Propagation(network, options, job)
        propagation.start_from(start.marginals)
        if not propagation.run()[1] or (
            network is whole and not start.is_near(propagation.marginals())
        ):
            return None
        budget = replace(options.budget, checking=options.budget.checking * share**0.5)
        check = Check(propagation, network, nobody, feasible, replace(options, budget=budget), job)
        if (verdict := check.verdict()).doubted.any():
            return None
        parts.append(verdict.solution)
        logs.append(propagation.bethe_terms().sum())
    shares = softmax(np.array(logs))
    log_error = _IN_WEIGHT * np.linalg.norm(parts[shares.argmax()].errors)

    def mean(values: list[Floats], errors: list[Floats]) -> tuple[Floats, Floats]:
        total = np.tensordot(shares, values, 1)
        swing = np.sqrt(np.tensordot(shares**2, (values - total) ** 2, 1)).max(axis=1, initial=0)
        return total, np.hypot(shares @ errors, log_error * swing)

    nodes = mean([one.marginals for one in parts], [one.errors for one in parts])
    edges = mean([one.relation_marginals for one in parts], [one.relation_errors for one in parts])
    return Solution(nodes[0], edges[0], nodes[1], edges[1])
