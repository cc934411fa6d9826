"""What a method answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from coterie.numerics.arrays import Floats, Integers


@dataclass(frozen=True)
class Diagnostics:
    """How the approximate methods fared; over several components, the worst of each measure.

    residuals: the largest change of a marginal in each sweep of propagation.
    standard_error: the largest Monte Carlo standard error of a sampled marginal.
    settled: whether the estimated errors are as small as `Stopping` asks.
    """

    propagation_converged: bool = True
    residuals: tuple[float, ...] = ()
    warm_start: bool = False
    draws: int = 0
    standard_error: float = 0.0
    settled: bool = True

    @property
    def converged(self) -> bool:
        return self.propagation_converged and self.settled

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
            settled=all(part.settled for part in every),
        )


@dataclass(frozen=True)
class Solution:
    """marginals: (nodes, K). relation_marginals: (queried edges, relations).

    errors, relation_errors: for each of those rows, a standard error that holds for all of its
    probabilities. It is 0 where they are exact, and NaN where nothing measured it.
    """

    marginals: Floats
    relation_marginals: Floats
    errors: Floats
    relation_errors: Floats
    diagnostics: Diagnostics = Diagnostics()

    @staticmethod
    def exact(marginals: Floats, relation_marginals: Floats) -> "Solution":
        errors = np.zeros(len(marginals)), np.zeros(len(relation_marginals))
        return Solution(marginals, relation_marginals, *errors)

    @property
    def worst_error(self) -> float:
        return float(self.relation_errors.max(initial=self.errors.max()))

    def put(self, nodes: Integers, rows: Integers, part: "Solution") -> None:
        """Take a part's answers for these nodes and queried edges."""
        self.marginals[nodes], self.errors[nodes] = part.marginals, part.errors
        self.relation_marginals[rows] = part.relation_marginals
        self.relation_errors[rows] = part.relation_errors


def one_hot(assignment: Integers, n_states: int) -> Floats:
    """Marginals that are sure of each node's state."""
    return np.eye(n_states)[assignment]
