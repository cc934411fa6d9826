"""Propagation's other fixed points, which chains that start from its answer would not find.

Where strong ties make whole regions fall into line, propagation settles in whichever arrangement
is nearest its start. It is therefore started again with all nodes in one state, and at random.
Wherever a region ends otherwise, the Bethe free energy says which arrangement weighs more.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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


@dataclass
class Arrangement:
    """A fixed point. `aligned` has an entry for each start that led to it: was it aligned?"""

    marginals: Floats
    log_weight: float
    aligned: list[bool]

    def is_near(self, marginals: Floats) -> bool:
        return bool(np.abs(marginals - self.marginals).max() <= _DIFFERENT)


class Contest:
    """The weightiest fixed point so far, region by region.

    contested: the nodes at which a rival may weigh as much.
    """

    def __init__(self, propagation: Propagation, network: Network) -> None:
        self._propagation, self._network = propagation, network
        self.best, self._terms = propagation.marginals(), propagation.bethe_terms()
        self.contested = np.zeros(len(network), np.bool_)
        self._close = [Arrangement(self.best, self._terms.sum(), [])]

    def enter(self, aligned: bool) -> bool:
        """Weigh the propagation's present point. Returns whether it is the best everywhere."""
        network, rival = self._network, self._propagation.marginals()
        met = [one for one in self._close if one.is_near(rival)]
        for one in met:
            one.aligned.append(aligned)
        if not (differs := np.abs(rival - self.best).max(axis=1) > _DIFFERENT).any():
            return True
        theirs = self._propagation.bethe_terms()
        # Neighbours count too: their terms change, though their marginals hardly do.
        touched = differs[network.first] | differs[network.second]
        region = components(network if touched.all() else network.with_edges(touched))
        gain, differing = np.bincount(region, theirs - self._terms), np.bincount(region, differs)
        decided = ((differing >= _LARGE_REGION) & (np.abs(gain) > _DECISIVE_NATS))[region]
        better, open_ = ((gain > 0) & (differing > 0))[region], differs & ~decided
        self.contested = (self.contested & ~(decided & better)) | open_
        self.best = np.where(better[:, None], rival, self.best)
        self._terms[better] = theirs[better]
        at_best, sizes = bool(better[differs].all()), np.bincount(region)[differing > 0]
        if not self.contested.any() and better.any():
            self._close = [Arrangement(self.best, self._terms.sum(), [aligned and at_best])]
        elif open_.any() and (len(sizes) > 1 or sizes[0] < _LARGE_REGION):
            self._close = []
        elif open_.any() and self._close and not met:
            self._close.append(Arrangement(rival, theirs.sum(), [aligned]))
        return at_best

    def arrangements(self) -> list[Arrangement]:
        """All that have weight, if one large region is contested and they seem to be all.

        Had a random start found one of its own, there would be others that no start has found.
        The first point, if no start comes back to it, was only balanced between the others.
        """
        found = [one for one in self._close if one.aligned or one.is_near(self.best)]
        if not self.contested.any() or not all(any(one.aligned) for one in found):
            return []
        return [one for one in found if one.log_weight > self._terms.sum() - _DECISIVE_NATS]


def converge_to_best(
    propagation: Propagation, network: Network, options: Options, job: Job
) -> tuple[Diagnostics, Mask, list[Arrangement]]:
    """Run to the weightiest fixed point that is found, and say what contests it."""
    rough = replace(options.stopping, tolerance=_TOLERANCE)
    residuals, converged = propagation.run(rough)
    if not converged:
        return Diagnostics(False, tuple(residuals)), np.zeros(len(network), np.bool_), []
    contest, at_best = Contest(propagation, network), True
    for start in _starts(network, options, job):
        propagation.start_from(start)
        _, converged = propagation.run(replace(rough, max_sweeps=_MOST_SWEEPS), STAGE)
        at_best = converged and contest.enter(aligned=len(start) == 1)
    if not at_best:
        propagation.start_from(contest.best)
    last, converged = propagation.run()
    return Diagnostics(converged, (*residuals, *last)), contest.contested, contest.arrangements()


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
