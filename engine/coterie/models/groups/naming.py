"""Groups keep their names, and their order, from one run to the next."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Record
from coterie.mixture.params import (
    Estimate,
    GroupPrior,
    members_of,
    select_groups,
    shares_of,
    take_groups,
)
from coterie.mixture.posterior import Posterior
from coterie.models.groups.codec.reading import StoredGroups
from coterie.models.groups.outcome import cosines
from coterie.numerics.arrays import Floats, Integers

# Set by hand: a group takes an old one's name if their memberships have this cosine.
_LEAST_LIKENESS = 0.3


@dataclass(frozen=True)
class Earlier:
    """The last run's groups, and the memberships that it gives to the people of this run.

    `telling` picks the people by whom old groups are recognised.
    """

    names: list[str]
    memberships: Floats
    telling: Integers | slice

    @classmethod
    def of(cls, previous: Record, people: Dataset | pl.Series) -> "Earlier":
        """Newcomers get the groups' shares; if they are most of a dataset, they are placed."""
        groups = StoredGroups(previous)
        ids = people.ids if isinstance(people, Dataset) else people
        known, believed = groups.known(ids)
        telling: Integers | slice = known
        sizes = groups.shares.mean
        memberships = np.tile(sizes / sizes.sum(), (len(ids), 1))
        if isinstance(people, Dataset) and len(known) < len(ids) / 2:
            # Today's rows may lack what the last run read, such as its attributes.
            with suppress(InputError):
                memberships = groups.mixture(people).memberships(groups.draws_for(len(ids)))
                telling = slice(None)
        memberships[known] = believed
        return cls(groups.names, memberships, telling)


def named(
    posterior: Posterior, prior: GroupPrior, earlier: Earlier | None, weights: Floats
) -> tuple[Posterior, list[str]]:
    """Put the groups in order. Those that only some draws have, and nobody is in, get no name.

    As many are named as `min` asks for. Model selection leaves no other empty group in a fit.
    """
    pull = posterior.memberships.max(axis=0)
    occupied = members_of(posterior.memberships, weights) > 0
    ranked = np.lexsort((-pull, ~occupied))
    wanted = len(pull) if posterior.selection else max(int(occupied.sum()), prior.fewest)
    order, names = _arranged(posterior.memberships[:, ranked[:wanted]], weights, earlier)
    kept = ranked[order]
    every = np.r_[kept, np.setdiff1d(range(shares_of(posterior.draws).shape[1]), kept)]
    memberships, labels, params = posterior.memberships[:, kept], posterior.labels, posterior.params
    if posterior.catalogue:
        count = np.eye(len(posterior.group_count))[len(kept) - 1]
        posterior = replace(posterior, group_count=count, occupied=count)
    return replace(
        posterior,
        memberships=memberships / memberships.sum(axis=1, keepdims=True),
        estimates={
            block: {
                name: Estimate(
                    *(take_groups(end, params[block][name], kept, 0) for end in estimate)
                )
                for name, estimate in estimates.items()
            }
            for block, estimates in posterior.estimates.items()
        },
        draws=select_groups(posterior.draws, params, every),
        labels=None if labels is None else np.argsort(every).astype(np.uint8)[labels],
    ), names


def _arranged(
    members: Floats, weights: Floats, earlier: Earlier | None
) -> tuple[list[int], list[str]]:
    """An order for the columns of `members`, and their names in that order.

    Groups that resemble earlier ones come first, as they were. The rest follow by size, under
    names that the last run did not use.
    """
    chosen: dict[int, str] = {}
    if earlier:
        from scipy.optimize import linear_sum_assignment

        likeness = cosines(earlier.memberships[earlier.telling], members[earlier.telling])
        for old, new in zip(*linear_sum_assignment(likeness, maximize=True), strict=True):
            if likeness[old, new] >= _LEAST_LIKENESS:
                chosen[int(new)] = earlier.names[old]
    taken = {name.casefold() for name in earlier.names} if earlier else set()
    fresh = (f"G{number}" for number in count(1) if f"g{number}" not in taken)
    for group in np.argsort(-weights @ members, kind="stable").tolist():
        if group not in chosen:
            chosen[group] = next(fresh)
    return list(chosen), list(chosen.values())
