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
from coterie.numerics.simd import (
    broadcast,
    exp2,
    load,
    log2,
    maximum,
    prefetch,
    reduce_max,
    reduce_sum,
    store,
)

Singles = NDArray[np.float32]

# Groups go sixteen to a vector, so that one compiled kernel serves any number of them.
_LANES = 16
_LIKE = (0,) * _LANES
# So many factors, each within 10⁹ of 1, have a product within single precision.
_FACTORS = 4
_CHOICES_AHEAD = 16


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
        self.groups, tried = memberships.shape[1], shares.counts.sign()
        self._memberships = _in_lanes(memberships, 0)
        members = self._memberships * weights.astype(np.float32)[:, None]
        self._seen = np.ascontiguousarray(tried.astype(np.float32).T @ members)
        self._popular = tried @ np.log(self.popularity)
        self._field = np.zeros_like(self._memberships)
        self._outside = memberships, self._field

    @property
    def log_field(self) -> Floats:
        nats = self._field[:, : self.groups] * np.float32(np.log(2))
        return np.asarray(nats + self._popular[:, None])

    def step(self, log_outside: Floats) -> None:
        # With no other coupling, the sweeps of a cycle are all given the same array.
        if log_outside is not self._outside[0]:
            self._outside = log_outside, _in_lanes(log_outside / np.log(2), -np.inf)
        counts = self.shares.counts
        choices = (np.diff(counts.indptr) * self.weights).astype(np.float32)
        _sweep(
            counts.indptr.astype(np.int64, copy=False),
            counts.indices.astype(np.int64, copy=False),
            self.weights,
            1 / self.popularity,
            self.mass,
            self._seen,
            choices @ self._memberships,
            self._memberships,
            self._outside[1],
            self._field,
        )

    def parameters(self) -> Arrays:
        """`support` is how many choices, real and supposed, lie behind each group's taste."""
        supposed = (self.mass * self.popularity[:, None]).astype(np.float32)
        counts = np.maximum(self._seen[:, : self.groups], 0) + supposed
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
        counts = self.shares.counts
        members = self._memberships[:, : self.groups] * self.weights[:, None]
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


def _in_lanes(values: Floats, padding: float) -> Singles:
    """With as many more groups as fill the last vector."""
    people, groups = values.shape
    padded = np.full((people, -(-groups // _LANES) * _LANES), padding, np.float32)
    padded[:, :groups] = values
    return padded


@kernel
def _sweep(
    starts: NDArray[np.int64],
    options: NDArray[np.int64],
    weights: Floats,
    rarity: Floats,
    mass: float,
    seen: Singles,
    totals: Singles,
    memberships: Singles,
    outside: Singles,
    field: Singles,
) -> None:
    """In bits, `outside` is all other evidence, and `field` becomes this one's, less popularity."""
    vectors = memberships.shape[1] // _LANES
    zero, one, supposed = broadcast(0.0, _LIKE), broadcast(1.0, _LIKE), broadcast(mass, _LIKE)
    odds = np.empty_like(totals)
    for person in range(len(memberships)):
        first, end, row = starts[person], starts[person + 1], person * vectors
        chosen, top = broadcast(end - first, _LIKE), broadcast(-np.inf, _LIKE)
        for part in range(vectors):
            own = load(memberships, row + part, _LIKE) * broadcast(min(weights[person], 1.0), _LIKE)
            others = maximum(load(totals, part, _LIKE) - chosen * own, zero)
            rate = one / (others + broadcast(mass + (end - first - 1) / 2, _LIKE))
            bits, product = zero, one
            for at in range(first, end):
                soon = options[min(at + _CHOICES_AHEAD, len(options) - 1)]
                prefetch(seen, soon * vectors + part, _LIKE)
                count = maximum(load(seen, options[at] * vectors + part, _LIKE) - own, zero)
                product *= (count * broadcast(rarity[options[at]], _LIKE) + supposed) * rate
                if (end - 1 - at) % _FACTORS == 0:
                    bits, product = bits + log2(product), one
            store(field, row + part, bits)
            top = maximum(top, bits + load(outside, row + part, _LIKE))
        top, total = reduce_max(top), zero
        for part in range(vectors):
            each = exp2(load(field, row + part, _LIKE) + load(outside, row + part, _LIKE) - top)
            store(odds, part, each)
            total += each
        total = reduce_sum(total)
        for part in range(vectors):
            new = load(odds, part, _LIKE) / total
            change = (new - load(memberships, row + part, _LIKE)) * broadcast(
                weights[person], _LIKE
            )
            store(memberships, row + part, new)
            store(totals, part, load(totals, part, _LIKE) + chosen * change)
            for at in range(first, end):
                place = options[at] * vectors + part
                store(seen, place, load(seen, place, _LIKE) + change)
