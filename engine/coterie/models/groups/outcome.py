"""All that a run has worked out, before it is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from coterie.encoding.codebook import Codebook
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.family import Family
from coterie.mixture.params import GroupPrior, members_of
from coterie.mixture.posterior import Posterior
from coterie.numerics.arrays import Floats, Mask

# Set by hand: two groups are duplicates if their memberships have at least this cosine.
_DUPLICATE = 0.9


@dataclass(frozen=True)
class Outcome:
    """The posterior's groups are those of `names`. `families` may hold only some of the people.

    `ties` are those that the study offered. `tastes` has `person, option, mean, sd`, by number.
    `tables` hold estimates and tests, with groups given by their places. `once_occupied` marks the
    groups that had a member at some wave.
    """

    ids: pl.Series
    weights: Floats
    families: Mapping[str, Family]
    ties: Channels | None
    codebook: Codebook
    left: Mapping[str, str]
    prior: GroupPrior
    posterior: Posterior
    names: Sequence[str]
    tastes: pl.DataFrame
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    once_occupied: Mask | np.bool_ = np.False_

    @cached_property
    def members(self) -> Floats:
        return members_of(self.posterior.memberships, self.weights)

    @cached_property
    def empty(self) -> Mask:
        return np.asarray((self.members == 0) & ~self.once_occupied)

    @cached_property
    def duplicates(self) -> pl.DataFrame:
        """`start, end, likeness` of the pairs of groups that draw the same people."""
        memberships, selection = self.posterior.memberships, self.posterior.selection
        occupied = ~self.empty
        likeness = np.triu(cosines(memberships, memberships), 1) * np.outer(occupied, occupied)
        alike = likeness >= _DUPLICATE
        if selection and selection.fewer_fit_better and occupied.all():
            alike |= (likeness == likeness.max()) & (likeness > 0)
        first, second = (pl.Series(self.names).gather(end) for end in np.nonzero(alike))
        return pl.DataFrame({"start": first, "end": second, "likeness": likeness[alike]})


def cosines(first: Floats, second: Floats) -> Floats:
    """How alike each column of one table of memberships is to each column of another."""
    lengths = np.outer(np.linalg.norm(first, axis=0), np.linalg.norm(second, axis=0))
    return np.asarray(first.T @ second / (lengths + 1e-300))
