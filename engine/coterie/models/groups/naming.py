"""Groups keep their names, and their order, from one run to the next."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.dataset import Dataset
from coterie.core.findings import Record
from coterie.models.groups.evidence import Floats
from coterie.models.groups.stored import StoredGroups

_LEAST_LIKENESS = 0.3


@dataclass(frozen=True)
class Earlier:
    """The last run's groups, and the memberships that it gives to the people of this run.

    `telling` picks the people by whom old groups are recognised.
    """

    names: list[str]
    memberships: Floats
    telling: NDArray[np.uint32] | slice

    @classmethod
    def of(cls, previous: Record, people: Dataset | pl.Series) -> "Earlier":
        """Newcomers get the groups' shares; if they are most of a dataset, they are placed."""
        groups = StoredGroups(previous)
        ids = people.ids if isinstance(people, Dataset) else people
        known, believed = groups.known(ids)
        telling: NDArray[np.uint32] | slice = known
        if isinstance(people, Dataset) and len(known) < len(ids) / 2:
            from coterie.models.groups.placing import memberships_of

            evidence, telling = groups.evidence(people), slice(None)
            memberships = memberships_of(evidence, groups.draws_for(len(ids)))
        else:
            sizes = groups.nodes["size"].to_numpy()
            memberships = np.tile(sizes / sizes.sum(), (len(ids), 1))
        memberships[known] = believed
        return cls(groups.names, memberships, telling)


def arrange(members: Floats, earlier: Earlier | None) -> tuple[list[int], list[str]]:
    """An order for the columns of `members`, and their names in that order.

    Groups that resemble earlier ones come first, as they were. The rest follow by size, under
    names that the last run did not use.
    """
    named: dict[int, str] = {}
    if earlier:
        from scipy.optimize import linear_sum_assignment

        likeness = cosines(earlier.memberships[earlier.telling], members[earlier.telling])
        for old, new in zip(*linear_sum_assignment(likeness, maximize=True), strict=True):
            if likeness[old, new] >= _LEAST_LIKENESS:
                named[int(new)] = earlier.names[old]
    taken = {name.casefold() for name in earlier.names} if earlier else set()
    fresh = (f"G{number}" for number in count(1) if f"g{number}" not in taken)
    for group in np.argsort(-members.sum(axis=0), kind="stable").tolist():
        if group not in named:
            named[group] = next(fresh)
    return list(named), list(named.values())


def cosines(first: Floats, second: Floats) -> Floats:
    """How alike each column of one table of memberships is to each column of another."""
    lengths = np.outer(np.linalg.norm(first, axis=0), np.linalg.norm(second, axis=0))
    return np.asarray(first.T @ second / (lengths + 1e-300))
