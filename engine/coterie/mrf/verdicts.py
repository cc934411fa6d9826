"""Whether a fixed point of propagation passes its trial by chains, and with what errors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coterie.core.job import Job
from coterie.mrf.drift import Trial, trials
from coterie.mrf.graph import components
from coterie.mrf.loopy_bp import Propagation
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solution import Solution
from coterie.numerics.arrays import Floats, Integers, Mask

# All chosen by hand, and tried on networks that can be solved exactly.
_MOST_HANDED_OVER = 0.3  # of a component; past that, all of it is
_NEAR_MISS = 2.5  # times the error that is tolerated
_FINEST_ERROR, _SPOTLESS = 0.001, 0.002
_TAILS = 1.5  # A few nodes hold most of the error, and short chains show only part of it.
# A spot check looks around so many nodes, if that takes in no more than this share of the nodes.
_SPOTS, _MOST_IN_SPOTS = 500, 0.4
# The messages from outside hold a spot in place: on teams and grids, it showed half the bias.
_SPOT_MARGIN = 2


class Verdict(NamedTuple):
    """The nodes to be handed over, and the solution with its errors for all others.

    shared: for each node, the part of its error that its whole component has.
    """

    doubted: Mask
    shared: Floats
    solution: Solution


class Check:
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

    def verdict(self) -> Verdict:
        return self._in_spots() or self._everywhere()

    def _in_spots(self) -> Verdict | None:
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
        tried = trials(part, claimed, self._feasible[inside], self._options, self._job)
        trial = next(one for one in tried if not one.glance)
        counted, errors = (watched & ~suspects)[inside], []
        for drift, kept in ((trial.nodes, counted), (trial.edges, part.queried_among(counted))):
            bias, noise, allowed = drift.pooled(np.zeros(len(kept), np.int64), kept, 1)
            slow = noise > allowed + self._tolerated
            if _SPOT_MARGIN * bias > self._tolerated or slow or drift.stands_out[kept].any():
                return None
            errors.append(_rounded_up(np.sqrt(bias)))
        shared = errors[0].repeat(len(network))
        return self._verdict(suspects, shared, shared, errors[1].repeat(len(rows)))

    def _everywhere(self) -> Verdict:
        claimed = self.solution.marginals, self.solution.relation_marginals
        for trial in trials(self._network, claimed, self._feasible, self._options, self._job):
            verdict, near_miss = self._judge(trial)
            # A near miss may only show that the chains had not warmed up, so it gets longer ones.
            spotless = not verdict.doubted.any() and verdict.solution.worst_error <= _SPOTLESS
            if spotless or not (near_miss or trial.glance):
                break
        return verdict

    def _judge(self, trial: Trial) -> tuple[Verdict, bool]:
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

    def _verdict(self, doubted: Mask, shared: Floats, nodes: Floats, edges: Floats) -> Verdict:
        return Verdict(doubted, shared, replace(self.solution, errors=nodes, relation_errors=edges))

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
