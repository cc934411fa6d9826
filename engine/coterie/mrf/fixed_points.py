"""Propagation's other fixed points, which chains that start from its answer would not find.

Where strong ties make whole regions fall into line, propagation settles in whichever arrangement
is nearest its start. It is therefore started again with all nodes in one state, and at random.
Wherever a region ends otherwise, the Bethe free energy says which arrangement weighs more.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from coterie.core.job import Job
from coterie.mrf.graph import components
from coterie.mrf.loopy_bp import Propagation
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.mrf.solution import Diagnostics, one_hot
from coterie.numerics.arrays import Floats, Mask

STAGE = "Checking propagation"
# All chosen by hand. A rival need only be near enough its fixed point to be told apart and weighed.
_TOLERANCE, _MOST_SWEEPS, _DIFFERENT = 3e-3, 60, 0.03
_MOST_ALIGNED, _MOST_RANDOM, _TOO_LARGE_FOR_RANDOM = 16, 8, 3_000_000
_NANOSECONDS_A_START = 40  # for each edge, times six more than the states
# The Bethe free energy is within a few nats only where loops are long, which takes a large region.
# The chains then test whether they are.
_LARGE_REGION, _DECISIVE_NATS = 500, 7.0


def converge_to_best(
    propagation: Propagation, network: Network, options: Options, job: Job
) -> tuple[Diagnostics, Mask]:
    """Run to the weightiest fixed point found. Marks the nodes where a rival may weigh as much."""
    rough = replace(options.stopping, tolerance=_TOLERANCE)
    residuals, converged = propagation.run(rough)
    contested, at_best = np.zeros(len(network), np.bool_), True
    if not converged:
        return Diagnostics(False, tuple(residuals)), contested
    best, log_weights = propagation.marginals(), propagation.bethe_terms()
    for start in _starts(network, options, job):
        propagation.start_from(start)
        _, converged = propagation.run(replace(rough, max_sweeps=_MOST_SWEEPS), STAGE)
        rival = propagation.marginals()
        differs = np.abs(rival - best).max(axis=1) > _DIFFERENT
        at_best = not differs.any()
        if at_best or not converged:
            continue
        theirs = propagation.bethe_terms()
        # Neighbours count too: their terms change, though their marginals hardly do.
        touched = differs[network.first] | differs[network.second]
        region = components(network if touched.all() else network.with_edges(touched))
        gain = np.bincount(region, theirs - log_weights)
        large = np.bincount(region, differs) >= _LARGE_REGION
        decided = (large & (np.abs(gain) > _DECISIVE_NATS))[region]
        better = decided & (gain > 0)[region]
        contested = (contested & ~better) | (differs & ~decided)
        best[better], log_weights[better] = rival[better], theirs[better]
        at_best = not (differs & ~better).any()
    if not at_best:
        propagation.start_from(best)
    last, converged = propagation.run()
    return Diagnostics(converged, (*residuals, *last)), contested


def _starts(network: Network, options: Options, job: Job) -> Iterator[Floats]:
    """Random starts find the single regions that could go either way, so there are several.

    The state that the nodes favour comes last, so that propagation can most often go on from it.
    """
    n_states, rng = network.n_states, job.rng(3)
    affordable = options.budget.checking / (_NANOSECONDS_A_START * network.n_edges * (n_states + 6))
    for _ in range(int(np.clip(affordable, network.n_edges < _TOO_LARGE_FOR_RANDOM, _MOST_RANDOM))):
        yield one_hot(rng.integers(n_states, size=len(network)), n_states)
    for state in np.argsort(np.maximum(network.log_potentials, -20).sum(axis=0))[-_MOST_ALIGNED:]:
        yield one_hot(np.full(1, state), n_states)
