"""What a large catalogue says of each person's group, with their own choices left out.

Plain EM lets a person's rare choices vouch for the group that they are already in. This is the
collapsed variational update (CVB0) of Asuncion, Welling, Smyth and Teh (UAI 2009). It approximates
`DirichletMultinomial`: repeats of an option tell of the person and hardly of the group, so each
option counts once for memberships and group tastes.
"""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import digamma

from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.params import Arrays, Param
from coterie.numerics.arrays import Floats
from coterie.numerics.jit import kernel


class LeaveOneOut:
    """A `Coupling` in the place of `shares`. Its field is of each person's set of options.

    `mass` is the weight of popularity in each group's taste, in choices.
    """

    params: ClassVar = {**DirichletMultinomial.params, "support": Param("positive")}
    n_free, correction, settled = 0, 0.0, True

    def __init__(
        self, shares: DirichletMultinomial, weights: Floats, memberships: Floats, mass: float
    ) -> None:
        self.shares, self.weights, self.mass = shares, weights, mass
        self.popularity = shares.prior / shares.prior.sum()
        self.memberships = memberships.copy()
        members = (memberships * weights[:, None]).astype(np.float32)
        self.seen = np.ascontiguousarray(shares.counts.sign().astype(np.float32).T @ members)
        self.log_field = np.zeros_like(memberships)

    def step(self, log_outside: Floats) -> None:
        counts = self.shares.counts
        odds = np.exp(_below_best(np.ascontiguousarray(log_outside)))
        scale = _sweep(
            counts.indptr.astype(np.int64, copy=False),
            counts.indices.astype(np.int64, copy=False),
            self.weights,
            self.popularity,
            self.mass,
            self.seen,
            (np.diff(counts.indptr) * self.weights) @ self.memberships,
            self.memberships,
            odds,
        )
        self.log_field = np.log(odds) + scale[:, None]

    def parameters(self) -> Arrays:
        """`support` is how many choices, real and supposed, lie behind each group's taste."""
        counts = np.maximum(self.seen, 0) + (self.mass * self.popularity[:, None]).astype(
            np.float32
        )
        support = counts.sum(axis=0, dtype=np.float64)
        counts /= support
        return {
            "taste": counts.T[None],
            "concentration": self._concentration()[None],
            "support": support[None],
        }

    def standard_errors(self) -> Arrays:
        return {}

    def _concentration(self) -> Floats:
        """The value at which people would repeat themselves as often as they do, by bisection."""
        counts, members = self.shares.counts, self.memberships * self.weights[:, None]
        totals, which = np.unique(counts.sum(axis=1), return_inverse=True)
        by_total = (csr_array((np.ones(len(which)), (which, np.arange(len(which))))) @ members).T
        fresh = np.diff(counts.indptr) @ members
        low, high = np.full_like(fresh, 1e-3), np.full_like(fresh, 1e12)
        for _ in range(16):
            guess = np.sqrt(low * high)
            exposure = by_total * (digamma(guess[:, None] + totals) - digamma(guess[:, None]))
            rising = self.shares.concentration(fresh, exposure.sum(axis=1)) > guess
            low, high = np.where(rising, guess, low), np.where(rising, high, guess)
        return np.asarray(low)


@kernel
def _below_best(logs: Floats) -> NDArray[np.float32]:
    """Each row less its largest, within single precision. NumPy is slow along so short an axis."""
    below = np.empty(logs.shape, np.float32)
    for person in range(len(logs)):
        best = logs[person, 0]
        for group in range(logs.shape[1]):
            best = max(best, logs[person, group])
        for group in range(logs.shape[1]):
            below[person, group] = max(logs[person, group] - best, -80)
    return below


@kernel
def _sweep(
    starts: NDArray[np.int64],
    options: NDArray[np.int64],
    weights: Floats,
    popularity: Floats,
    mass: float,
    seen: NDArray[np.float32],
    totals: Floats,
    memberships: Floats,
    odds: NDArray[np.float32],
) -> Floats:
    """`odds` comes in as all other evidence and goes out as this one's, over the returned scale."""
    people, groups = memberships.shape
    scales = np.zeros(people)
    product, rate, own = np.empty(groups), np.empty(groups), np.empty(groups)
    for person in range(people):
        first, chosen = starts[person], starts[person + 1] - starts[person]
        for group in range(groups):
            own[group] = memberships[person, group] * min(weights[person], 1.0)
            rate[group] = 1 / (totals[group] - chosen * own[group] + mass + (chosen - 1) / 2)
            product[group] = 1.0
        for step in range(chosen):
            option = np.uint64(options[first + step])
            prior = mass * popularity[option]
            for group in range(groups):
                product[group] *= (max(seen[option, group] - own[group], 0) + prior) * rate[group]
            if step % 12 == 11 or step == chosen - 1:
                total = 0.0
                for group in range(groups):
                    total += product[group]
                scales[person] += np.log(total)
                for group in range(groups):
                    product[group] = max(product[group] / total, 1e-150)
        total = 0.0
        for group in range(groups):
            product[group] = max(product[group], 1e-37)
            rate[group] = product[group] * odds[person, group]
            odds[person, group] = product[group]
            total += rate[group]
        for group in range(groups):
            own[group] = (rate[group] / total - memberships[person, group]) * weights[person]
            memberships[person, group] = rate[group] / total
            totals[group] += chosen * own[group]
        for step in range(chosen):
            option = np.uint64(options[first + step])
            for group in range(groups):
                seen[option, group] += own[group]
    return scales
