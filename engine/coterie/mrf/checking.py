"""Propagation that is not taken on trust: rival fixed points and short chains put it to a test."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coterie.core.job import Job
from coterie.mrf.drift import Trial, trials
from coterie.mrf.fixed_points import Arrangement, converge_to_best
from coterie.mrf.graph import components
from coterie.mrf.loopy_bp import Propagation, Start, has_one_fixed_point
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solution import Solution
from coterie.numerics.arrays import Floats, Integers, Mask, softmax

# All chosen by hand, and tried on networks that can be solved exactly.
_MOST_HANDED_OVER = 0.3  # of a component; past that, all of it is
_NEAR_MISS = 2.5  # times the error that is tolerated
_FINEST_ERROR = 0.001
_TAILS = 1.5  # A few nodes hold most of the error, and short chains show only part of it.
_IN_WEIGHT = 0.5
# A spot check looks around so many nodes, if that takes in no more than this share of the nodes.
_SPOTS, _MOST_IN_SPOTS = 500, 0.4
# The messages from outside hold a spot in place: on teams and grids, it showed half the bias.
_SPOT_MARGIN = 2


class Checked(NamedTuple):
    """Propagation's solution, which holds except at the `doubted` nodes.

    remainder: the network of those nodes, with the others' messages in their potentials.
    inherited: for each of them, the error of those messages.
    """

    solution: Solution
    doubted: Mask
    remainder: Network
    inherited: Floats


class _Verdict(NamedTuple):
    """The nodes to be handed over, and the solution with its errors for all others.

    shared: for each node, the part of its error that its whole component has.
    """

    doubted: Mask
    shared: Floats
    solution: Solution


def propagate_and_check(
    network: Network, feasible: Integers, options: Options, job: Job, start: Start | None = None
) -> Checked:
    propagation, nobody = Propagation(network, options, job), np.zeros(len(network), np.bool_)
    rivals: list[Arrangement] = []
    if has_one_fixed_point(network):
        diagnostics, contested = propagation.converge(start), nobody
    else:
        diagnostics, contested, rivals = converge_to_best(propagation, network, options, job)
    check = _Check(propagation, network, contested, feasible, options, job)
    lost = Checked(check.solution, ~nobody, network, np.zeros(len(network)))
    if not diagnostics.propagation_converged:
        return lost
    if rivals:
        if (mixed := _mixed(rivals, propagation, network, feasible, options, job)) is None:
            return lost
        settled = options.stopping.excess(mixed.errors.mean(), mixed.worst_error) <= 1
        mixed = replace(mixed, diagnostics=replace(diagnostics, settled=settled))
        return lost._replace(solution=mixed, doubted=nobody)
    if check.is_lost():
        return lost
    doubted, shared, solution = check.in_spots() or check.everywhere()
    settled = bool(shared.max() <= options.stopping.mean_error)
    solution = replace(solution, diagnostics=replace(diagnostics, settled=settled))
    return Checked(solution, doubted, propagation.conditioned_on_outside(doubted), shared[doubted])


def _mixed(
    arrangements: list[Arrangement],
    propagation: Propagation,
    network: Network,
    feasible: Integers,
    options: Options,
    job: Job,
) -> Solution | None:
    """The mean of fixed points by their Bethe weights, if chains stay at each of them.

    Chains cannot cross between such points, so sampling could not weigh them.
    """
    parts, logs, nobody = [], [], np.zeros(len(network), np.bool_)
    shares = softmax(np.array([one.log_weight for one in arrangements]))
    for one, share in zip(arrangements, shares, strict=True):
        propagation.start_from(one.marginals)
        if not (propagation.run()[1] and one.is_near(propagation.marginals())):
            return None
        budget = replace(options.budget, checking=options.budget.checking * share**0.5)
        check = _Check(propagation, network, nobody, feasible, replace(options, budget=budget), job)
        verdict = check.in_spots() or check.everywhere()
        if verdict.doubted.any():
            return None
        parts.append(verdict.solution)
        logs.append(propagation.bethe_terms().sum())
    shares = softmax(np.array(logs))
    # What chains show of each node's error also enters the weights, where it adds up as noise does.
    log_error = _IN_WEIGHT * np.linalg.norm(parts[shares.argmax()].errors)

    def mean(values: list[Floats], errors: list[Floats]) -> tuple[Floats, Floats]:
        total = np.tensordot(shares, values, 1)
        swing = np.sqrt(np.tensordot(shares**2, (values - total) ** 2, 1)).max(axis=1, initial=0)
        return total, np.hypot(shares @ errors, log_error * swing)

    nodes = mean([one.marginals for one in parts], [one.errors for one in parts])
    edges = mean([one.relation_marginals for one in parts], [one.relation_errors for one in parts])
    return Solution(nodes[0], edges[0], nodes[1], edges[1])


class _Check:
    """Short chains on a propagation's answer. At the `contested` nodes it has a rival."""

    def __init__(
        self,
        propagation: Propagation,
        network: Network,
        contested: Mask,
        feasible: Integers,
        options: Options,
        job: Job,
    ) -> None:
        self.solution, self._component = propagation.solution(), components(network)
        self._propagation, self._network, self._contested = propagation, network, contested
        self._feasible, self._options, self._job = feasible, options, job
        self._tolerated = options.stopping.standard_error**2 / max(options.budget.effort, 1)

    def is_lost(self) -> bool:
        """Whether so much of every component is contested that no chain could save it."""
        return bool(self._crowded(self._contested).all())

    def in_spots(self) -> _Verdict | None:
        """Pass a large network if chains find nothing wrong around some nodes drawn at random.

        For equal work, long chains on a few nodes measure the mean error better than short ones
        on all. The spots hold every loop of three or four edges through their centres.
        """
        network, budget = self._network, self._options.budget
        if network.n_edges < budget.edges_for_spot_check or self._component.any():
            return None
        watched = np.zeros(len(network), np.bool_)
        watched[self._job.rng(5).integers(len(network), size=int(budget.effort * _SPOTS) + 1)] = (
            True
        )
        watched |= network.around(watched) > 0
        inside = watched | (network.around(watched) > 1)
        suspects = _loopy_regions(network, self._contested)
        if inside.mean() > _MOST_IN_SPOTS or self._crowded(suspects | self._contested).any():
            return None
        part, rows = self._propagation.conditioned_on_outside(inside), network.queried_among(inside)
        claimed = self.solution.marginals[inside], self.solution.relation_marginals[rows]
        trial = next(trials(part, claimed, self._feasible[inside], self._options, self._job))
        counted, errors = (watched & ~suspects)[inside], []
        for drift, kept in ((trial.nodes, counted), (trial.edges, part.queried_among(counted))):
            bias, noise, allowed = drift.pooled(np.zeros(len(kept), np.int64), kept, 1)
            slow = noise > allowed + self._tolerated
            if _SPOT_MARGIN * bias > self._tolerated or slow or drift.stands_out[kept].any():
                return None
            errors.append(_rounded_up(np.sqrt(bias)))
        shared = errors[0].repeat(len(network))
        return self._verdict(suspects, shared, shared, errors[1].repeat(len(rows)))

    def everywhere(self) -> _Verdict:
        claimed = self.solution.marginals, self.solution.relation_marginals
        for trial in trials(self._network, claimed, self._feasible, self._options, self._job):
            verdict, near_miss = self._judge(trial)
            # A near miss may only show that the chains had not warmed up, so it gets longer ones.
            if not near_miss:
                break
        return verdict

    def _judge(self, trial: Trial) -> tuple[_Verdict, bool]:
        """A region is handed over alone only if the rest, which its messages reach, passes."""
        component, budget = self._component, self._options.budget
        source, flagged = self._network.queried_pairs()[0], self._contested | trial.nodes.stands_out
        flagged[source[trial.edges.stands_out]] = True
        suspects = _loopy_regions(self._network, flagged)
        crowded = self._crowded(suspects | flagged)
        # Propagation is also kept if sampling, with the whole of its budget, would do no better.
        shrinking = trial.spent / (budget.effort * budget.sampling)
        fails, errors = crowded.copy(), []
        for drift, owner in ((trial.nodes, slice(None)), (trial.edges, source)):
            bias, noise, allowed = drift.pooled(component[owner], ~suspects[owner], len(fails))
            fails |= bias > np.maximum(self._tolerated, noise * shrinking)
            fails |= noise > allowed + self._tolerated
            errors.append(np.sqrt(bias))
        near = np.maximum(*errors) < _NEAR_MISS * self._options.stopping.standard_error
        shared = np.where(fails, 0, _rounded_up(errors[0]))[component]
        verdict = self._verdict(
            suspects | fails[component],
            shared,
            np.hypot(shared, trial.nodes.excess),
            np.hypot(_rounded_up(errors[1])[component[source]], trial.edges.excess),
        )
        return verdict, bool((near & fails & ~crowded).any())

    def _verdict(self, doubted: Mask, shared: Floats, nodes: Floats, edges: Floats) -> _Verdict:
        return _Verdict(
            doubted, shared, replace(self.solution, errors=nodes, relation_errors=edges)
        )

    def _crowded(self, nodes: Mask) -> Mask:
        """For each component, whether too many of its nodes are among these."""
        sizes = np.bincount(self._component)
        return np.asarray(np.bincount(self._component, nodes) > _MOST_HANDED_OVER * sizes)


def _rounded_up(errors: Floats) -> Floats:
    """To a doubling of the finest, so that a rerun seldom has to store everyone's error again."""
    doublings = np.ceil(np.log2(np.maximum(_TAILS * errors / _FINEST_ERROR, 1)))
    return np.asarray(_FINEST_ERROR * 2**doublings)


def _loopy_regions(network: Network, suspects: Mask) -> Mask:
    """The suspects with their neighbours, where those hold a loop: a tree would not change."""
    if not suspects.any():
        return suspects
    inside = suspects | (network.around(suspects) > 0)
    part = network.among(inside)
    region = components(part)
    nodes = np.bincount(region)
    inside[inside] = (np.bincount(region[part.first], minlength=len(nodes)) >= nodes)[region]
    return inside
