"""What a run of groups answers with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from coterie.encoding.columns import Column
from coterie.encoding.layers import Layer
from coterie.mixture.posterior import CatalogueInfo, ChainInfo, Method, SelectionInfo, TieGain
from coterie.numerics.arrays import Floats
from coterie.settings.groups import Taste


@dataclass(frozen=True)
class GroupsInfo:
    """How a run went. Each of the last four is None where it does not apply.

    columns, left: the features that were used, and why each other one was not.
    group_count, occupied: the probability of 1, 2, ... groups, and of so many with a member.
    tie_layers: the sorts of tie that have affinities of their own.
    ties_counted, tie_teams: the share of ties that echo no others, and the tight teams found.
    approximated: the blocks of evidence whose likelihood the method approximated.
    """

    method: Method
    converged: bool
    people: int
    min_groups: int
    max_groups: int
    group_count: Sequence[float]
    occupied: Sequence[float]
    columns: Sequence[Column]
    left: Mapping[str, str]
    taste: Taste | None
    options: int
    ties_used: bool
    tie_layers: Sequence[Layer]
    ties_counted: float
    tie_teams: int
    approximated: Sequence[str]
    tie_gain: TieGain | None
    chains: ChainInfo | None
    selection: SelectionInfo | None
    catalogue: CatalogueInfo | None


@dataclass(frozen=True)
class Beliefs:
    """What is believed of one or two people. `memberships` has a row for each.

    `together` is given for a pair, and `tastes`, with `option, mean, sd`, for one person.
    """

    people: Sequence[str]
    memberships: Floats
    together: float | None
    tastes: pl.DataFrame | None


@dataclass(frozen=True)
class Explanation:
    """`effects` has `kind, evidence, effect`, which add up to the probability of the group."""

    person: str
    group: str
    effects: pl.DataFrame
