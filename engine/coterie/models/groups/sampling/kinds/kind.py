"""What the sampler needs from a kind of evidence: its rows, and three kernels.

score(kind, first, last, people, scores)
    Add the log-likelihood of people[p] in each group g of first..last to scores[g, p].
    Whatever is hidden about a person stays as it is, and terms common to all groups may go.
propose(kind, rng, group, members, mode)
    Set the group's parameters from its members alone, as `mode` says. For DRAW and KEEP, return
    log(prior × likelihood / proposal), which for a conjugate kind is the marginal likelihood.
update(kind, rng, group, members, UPDATE)
    Move the group's parameters, and what is hidden about its members, keeping the posterior.
    Without members, draw from the prior. A conjugate kind's `propose` does this too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import exp, log, log1p
from typing import NamedTuple, cast

import numpy as np
from numba import typeof, types
from numpy.typing import NDArray
from scipy.sparse import csr_array

from coterie.models.groups.evidence import Floats
from coterie.numerics.native import caller, inlined, inner

Integers = NDArray[np.int64]
Random = np.random.Generator

# Not plain numbers, for each of which a kernel would be compiled again.
CENTRE, DRAW, KEEP, UPDATE = (cast("int", mode) for mode in np.arange(4))
"""Take a central estimate; draw a proposal; weigh the present values as if proposed; update."""


class Kind(NamedTuple):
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
class Description:
    """A kind as it begins. `parameters` gives each one's length, or None for a single number.

    `tallies` picks, from `cells` and `personal`, the planes that add up a value each sweep.
    """

    score: Callable[..., float]
    propose: Callable[..., float]
    update: Callable[..., float]
    parameters: dict[str, int | None]
    pattern: csr_array
    cells: Sequence[Floats] = ()
    personal: Sequence[Floats] = ()
    prior: Floats = field(default_factory=lambda: np.zeros(0))
    work_rows: int = 4
    tallies: Callable[[Floats, Floats], Floats] | None = None


_INTEGERS, _ROW, _TABLE = types.int64[::1], types.float64[::1], types.float64[:, ::1]
_KIND = types.NamedTuple(
    (_INTEGERS, _INTEGERS, _TABLE, _TABLE, _ROW, types.float64[:, :], _TABLE), Kind
)
SCORE = types.float64(_KIND, types.int64, types.int64, _INTEGERS, _TABLE)
MOVE = types.float64(_KIND, typeof(np.random.default_rng(0)), types.int64, _INTEGERS, types.int64)
call_score, call_move = caller(SCORE), caller(MOVE)


@inlined
def cells_of(kind: Kind, person: int) -> range:
    return range(kind.starts[person], kind.starts[person + 1])


@inner
def add_up(kind: Kind, members: Integers, values: Floats, sums: Floats) -> None:
    """Set `sums` to the total of the members' `values` in each column."""
    for column in range(kind.groups.shape[1]):
        sums[column] = 0.0
    for person in members:
        for cell in cells_of(kind, person):
            sums[kind.columns[cell]] += values[cell]


@inner
def add_products(
    kind: Kind, people: Integers, values: Floats, table: Floats, constant: float, scores: Floats
) -> None:
    """Score people whose log-likelihood is a constant plus their `values` times a table."""
    for place in range(len(people)):
        total = constant
        for cell in cells_of(kind, people[place]):
            total += values[cell] * table[kind.columns[cell]]
        scores[place] += total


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
