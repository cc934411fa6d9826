"""Groups with ties: where to start from, and whether the ties help."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coterie.core.job import Job
from coterie.models.groups.evidence import Floats, Ties
from coterie.models.groups.fitting.coupled import CoupledFit, Schedule, settle
from coterie.models.groups.fitting.propagation import TieMessages, reverse_entries
from coterie.models.groups.kinds import Mixture

_ROUGH = Schedule(rounds=30, sweeps=2, change=2e-4)
_FINE = Schedule(rounds=100, sweeps=2, change=1e-5)
_GUIDED_SWEEPS = 10
_SMALL = 3_000
_POWER_STEPS = 40


@dataclass(frozen=True)
class Verdict:
    """By how many nats ties improve the foresight of features and choices, and its error."""

    gain: float
    error: float

    @classmethod
    def of(cls, gains: Floats, cost: float = 0) -> "Verdict":
        return cls(float(gains.sum() - cost), float(np.sqrt(len(gains)) * gains.std()))

    @property
    def helped(self) -> bool:
        return self.gain > 2 * self.error + 1

    @property
    def hurt(self) -> bool:
        return self.gain < -2 * self.error - 1

    def run_properties(self) -> dict[str, Any]:
        return {"tiesHelped": self.helped, "tiesGain": self.gain, "tiesGainError": self.error}


@dataclass
class BlockSearch:
    mixture: Mixture
    ties: Ties
    smooth: bool
    job: Job
    _last: CoupledFit | None = field(default=None, init=False)

    def fit(self, groups: int, known: Sequence[Floats]) -> CoupledFit:
        """The best of several starts, among them the `known` memberships of this many groups."""
        people, rng = len(self.ties.degrees), self.job.rng(groups)
        starts = [(start, 0) for start in known if start.shape[1] == groups]
        if groups == 1:
            starts = [(np.ones((people, 1)), 0)]
        else:
            starts.append((self._spectral(groups, rng), 0))
            if self._last and self._last.groups == groups - 1:
                starts.append((_split(self._last.memberships, rng), _GUIDED_SWEEPS // 2))
            for _ in range(4 if self.ties.linked.nnz < _SMALL else len(starts) < 3):
                starts.append((rng.dirichlet(np.full(groups, 5.0), people), _GUIDED_SWEEPS))
        work = partial(_settle, self.mixture, self.ties, self._reverse, self.smooth)
        found = self.job.map(partial(work, _ROUGH), starts, f"Fitting {groups} groups with ties")
        best = max(found, key=lambda fit: fit.log_likelihood)
        agreeing = sum(fit.log_likelihood > best.log_likelihood - 1e-3 * people for fit in found)
        best = work(_FINE, (best.memberships, 0))
        self._last = replace(best, starts=len(starts), agreeing=agreeing)
        return self._last

    @cached_property
    def _reverse(self) -> NDArray[np.int64]:
        return reverse_entries(self.ties)

    def _spectral(self, groups: int, rng: np.random.Generator) -> Floats:
        """Cluster people by the leading eigenvectors of the regularised, normalised ties.

        See Qin and Rohe (NeurIPS 2013). Negative eigenvalues count too, for opposites that link.
        """
        scale = (self.ties.degrees + self.ties.degrees.mean())[:, None] ** -0.5
        vectors = rng.normal(size=(len(scale), groups))
        for step in range(1, _POWER_STEPS + 1):
            vectors = scale * (self.ties.linked @ (scale * vectors))
            if step % 5 == 0:
                vectors = np.linalg.qr(vectors)[0]
        points = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)
        # Each centre is the point least like the earlier ones, and then the mean of its cluster.
        linked = points[self.ties.degrees >= np.median(self.ties.degrees[self.ties.degrees > 0])]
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


def _settle(
    mixture: Mixture,
    ties: Ties,
    reverse: NDArray[np.int64],
    smooth: bool,
    schedule: Schedule,
    start: tuple[Floats, int],
) -> CoupledFit:
    memberships, guided = np.ascontiguousarray(start[0]), start[1]
    messages = TieMessages(ties, reverse, memberships, guided)
    return settle(mixture, memberships, schedule, smooth, ties=messages)
