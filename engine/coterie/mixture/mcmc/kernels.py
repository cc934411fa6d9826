"""What the sampler needs from a family: its data, and three kernels.

A kernel is compiled anew when anything that its module imports changes. So a `NAME_gibbs` module
is handed plain arrays and priors, and does not import its family.

score(family, first, last, people, scores)
    Add the log-likelihood of people[p] in each group g of first..last to scores[g, p].
    Whatever is hidden about a person stays as it is, and terms common to all groups may go.
propose(family, rng, group, members, mode)
    Set the group's parameters from its members alone, as `mode` says. For DRAW and KEEP, return
    log(prior × likelihood / proposal), which for a conjugate family is the marginal likelihood.
update(family, rng, group, members, UPDATE)
    Move the group's parameters, and what is hidden about its members, keeping the posterior.
    Without members, draw from the prior. A conjugate family's `propose` does this too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import exp, lgamma, log, log1p
from typing import NamedTuple, cast

import numpy as np
from numba import typeof, types
from scipy.sparse import csr_array

from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.native import caller, inlined, inner

Random = np.random.Generator

# Not plain numbers, for each of which a kernel would be compiled again.
CENTRE, DRAW, KEEP, UPDATE = (cast("int", mode) for mode in np.arange(4))
"""Take a central estimate; draw a proposal; weigh the present values as if proposed; update."""


class FamilyState(NamedTuple):
    """Person i has the cells `starts[i]:starts[i + 1]`; each cell belongs to a column.

    cells: (planes, cells), and personal: (planes, people), hold data and what is hidden.
    groups: (groups, parameters). work: (rows, at least people or parameters), for any use.
    """

    starts: Integers
    columns: Integers
    cells: Floats
    personal: Floats
    prior: Floats
    groups: Floats
    work: Floats


@dataclass(frozen=True)
class GibbsSpec:
    """A family as it begins. `shapes` gives the shape of each parameter in one group.

    `pattern`, shape (people, columns), has an entry for each cell.
    `running_sums` picks, from `cells` and `personal`, the planes that add up a value each sweep.
    `summarise` turns their means, given the number of people, into the family's `personal` values.
    """

    score: Callable[..., float]
    propose: Callable[..., float]
    update: Callable[..., float]
    shapes: dict[str, tuple[int, ...]]
    pattern: csr_array
    cells: Sequence[Floats] = ()
    personal: Sequence[Floats] = ()
    prior: Floats = field(default_factory=lambda: np.zeros(0))
    work_rows: int = 4
    running_sums: Callable[[Floats, Floats], Floats] | None = None
    summarise: Callable[[Floats, int], dict[str, Floats]] | None = None


_INTEGERS, _ROW, _TABLE = types.int64[::1], types.float64[::1], types.float64[:, ::1]
_STATE = types.NamedTuple(
    (_INTEGERS, _INTEGERS, _TABLE, _TABLE, _ROW, types.float64[:, :], _TABLE), FamilyState
)
SCORE = types.float64(_STATE, types.int64, types.int64, _INTEGERS, _TABLE)
MOVE = types.float64(_STATE, typeof(np.random.default_rng(0)), types.int64, _INTEGERS, types.int64)
call_score, call_move = caller(SCORE), caller(MOVE)


@inlined
def cells_of(family: FamilyState, person: int) -> range:
    return range(family.starts[person], family.starts[person + 1])


@inner
def add_up(family: FamilyState, members: Integers, values: Floats, sums: Floats) -> None:
    """Set `sums` to the total of the members' `values` in each column."""
    for column in range(family.groups.shape[1]):
        sums[column] = 0.0
    for person in members:
        for cell in cells_of(family, person):
            sums[family.columns[cell]] += values[cell]


@inner
def add_products(
    family: FamilyState,
    people: Integers,
    values: Floats,
    table: Floats,
    constant: float,
    scores: Floats,
) -> None:
    """Score people whose log-likelihood is a constant plus their `values` times a table."""
    for place in range(len(people)):
        total = constant
        for cell in cells_of(family, people[place]):
            total += values[cell] * table[family.columns[cell]]
        scores[place] += total


@inner
def dirichlet(
    rng: Random, counts: Floats, prior: Floats, probabilities: Floats, mode: int
) -> float:
    """Set `probabilities` as `mode` says. For DRAW and KEEP, return the log marginal likelihood."""
    seen, mass, total, weight = 0.0, 0.0, 0.0, 0.0
    for level in range(len(counts)):
        shape = prior[level] + counts[level]
        seen += counts[level]
        mass += prior[level]
        if mode != KEEP:
            probabilities[level] = (
                shape if mode == CENTRE else max(rng.standard_gamma(shape), 1e-30)
            )
            total += probabilities[level]
        if mode in (DRAW, KEEP) and counts[level]:
            weight += lgamma(shape) - lgamma(prior[level])
    if mode != KEEP:
        for level in range(len(counts)):
            probabilities[level] /= total
    return weight + lgamma(mass) - lgamma(mass + seen) if mode in (DRAW, KEEP) else 0.0


# A logistic curve of this scale is closest to a standard normal one. Its heavier tails cover
# any log-concave posterior.
_LOGISTIC_SCALE = 0.58


@inlined
def draw_near(rng: Random, centre: float, width: float) -> float:
    return centre + _LOGISTIC_SCALE * width * log(1 / rng.random() - 1)


@inlined
def log_density_near(value: float, centre: float, width: float) -> float:
    distance = abs(value - centre) / (_LOGISTIC_SCALE * width)
    return -distance - 2 * log1p(exp(-distance)) - log(_LOGISTIC_SCALE * width)
