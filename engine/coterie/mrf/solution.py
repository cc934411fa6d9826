"""What a method answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from coterie.numerics.arrays import Floats, Integers

# Chosen by hand: probabilities are shown to the nearest point.
_ACCEPTABLE_STANDARD_ERROR = 0.01


@dataclass(frozen=True)
class Diagnostics:
    """How the approximate methods fared; over several components, the worst of each measure.

    residuals: the largest change of a marginal in each sweep of propagation.
    standard_error: the largest Monte Carlo standard error of a sampled marginal.
    """

    propagation_converged: bool = True
    residuals: tuple[float, ...] = ()
    warm_start: bool = False
    draws: int = 0
    standard_error: float = 0.0

    @property
    def sampling_converged(self) -> bool:
        return self.standard_error < _ACCEPTABLE_STANDARD_ERROR

    @property
    def converged(self) -> bool:
        return self.propagation_converged and self.sampling_converged

    @classmethod
    def worst_of(cls, parts: Iterable["Diagnostics"]) -> "Diagnostics":
        every = [cls(), *parts]
        sweeps = zip_longest(*(part.residuals for part in every), fillvalue=0.0)
        return cls(
            propagation_converged=all(part.propagation_converged for part in every),
            residuals=tuple(map(max, sweeps)),
            warm_start=any(part.warm_start for part in every),
            draws=min((part.draws for part in every if part.draws), default=0),
            standard_error=max(part.standard_error for part in every),
        )


@dataclass(frozen=True)
class Solution:
    """marginals: (nodes, K). relation_marginals: (queried edges, relations)."""

    marginals: Floats
    relation_marginals: Floats
    diagnostics: Diagnostics = Diagnostics()


def one_hot(assignment: Integers, n_states: int) -> Floats:
    """Marginals that are sure of each node's state."""
    return np.eye(n_states)[assignment]
