"""Fit the block model from several starts: spectral, random, and the last fit with a group split.

The schedules and the numbers of starts were tuned by hand.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from coterie.core.job import Job
from coterie.core.words import counted
from coterie.mixture.couplings.block_model import BlockModel
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.couplings.coupled import CoupledFit, Schedule, fit_coupled
from coterie.mixture.model import Mixture
from coterie.mixture.params import TIES
from coterie.numerics.arrays import Floats

_ROUGH = Schedule(cycles=30, sweeps=2, tolerance=2e-4)
_FINE = Schedule(cycles=100, sweeps=2, tolerance=1e-5)
_GUIDED_SWEEPS = 10
_SMALL = 3_000
_POWER_STEPS = 40


@dataclass
class BlockSearch:
    mixture: Mixture
    ties: Channels
    prior: bool
    job: Job
    _last: CoupledFit | None = field(default=None, init=False)

    def fit(self, groups: int, known: Sequence[Floats]) -> CoupledFit:
        """The best of several starts, among them the `known` memberships of this many groups."""
        people, rng = len(self.ties.degree), self.job.rng(groups)
        starts = [(start, 0) for start in known if start.shape[1] == groups]
        if groups == 1:
            starts = [(np.ones((people, 1)), 0)]
        else:
            starts.append((self._spectral(groups, rng), 0))
            if self._last and self._last.groups == groups - 1:
                starts.append((_split(self._last.memberships, rng), _GUIDED_SWEEPS // 2))
            for _ in range(4 if self.ties.adjacency.nnz < _SMALL else len(starts) < 3):
                starts.append((rng.dirichlet(np.full(groups, 5.0), people), _GUIDED_SWEEPS))
        work = partial(_fit, self.mixture, self.ties, self.prior)
        found = self.job.map(
            partial(work, _ROUGH), starts, f"Fitting {counted(groups, 'group')} with ties"
        )
        best = max(found, key=lambda fit: fit.log_likelihood)
        agreeing = sum(fit.log_likelihood > best.log_likelihood - 1e-3 * people for fit in found)
        best = work(_FINE, (best.memberships, 0))
        self._last = replace(best, starts=len(starts), starts_at_best=agreeing)
        return self._last

    def _spectral(self, groups: int, rng: np.random.Generator) -> Floats:
        """Cluster people by the leading eigenvectors of the regularised, normalised ties.

        See Qin and Rohe (NeurIPS 2013). Negative eigenvalues count too, for opposites that link.
        """
        scale = (self.ties.degree + self.ties.degree.mean())[:, None] ** -0.5
        vectors = rng.normal(size=(len(scale), groups))
        for step in range(1, _POWER_STEPS + 1):
            vectors = scale * (self.ties.adjacency @ (scale * vectors))
            if step % 5 == 0:
                vectors = np.linalg.qr(vectors)[0]
        return clustered(vectors, self.ties.degree, groups, rng)


def clustered(vectors: Floats, degree: Floats, groups: int, rng: np.random.Generator) -> Floats:
    """Soft memberships, by k-means on the directions of people's vectors."""
    points = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)
    # Each centre is the point least like the earlier ones, and then the mean of its cluster.
    linked = points[degree >= np.median(degree[degree > 0])]
    centres = linked[rng.integers(len(linked), size=1)]
    while len(centres) < groups:
        centres = np.vstack([centres, linked[(linked @ centres.T).max(axis=1).argmin()]])
    for _ in range(10):
        members = np.eye(groups)[(points @ centres.T).argmax(axis=1)]
        centres = members.T @ points
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-300
    return np.asarray(0.9 * members + 0.1 / groups)


def _split(memberships: Floats, rng: np.random.Generator) -> Floats:
    """Divide the largest group at random."""
    largest = memberships.sum(axis=0).argmax()
    moved = memberships[:, largest] * rng.beta(2, 2, len(memberships))
    wider = np.column_stack([memberships, moved])
    wider[:, largest] -= moved
    return wider


def _fit(
    mixture: Mixture, ties: Channels, prior: bool, schedule: Schedule, start: tuple[Floats, int]
) -> CoupledFit:
    memberships, guided = np.ascontiguousarray(start[0]), start[1]
    couplings = {TIES: BlockModel(ties, memberships, guided)}
    return fit_coupled(mixture, couplings, memberships, schedule, prior=prior)
