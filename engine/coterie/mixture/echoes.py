"""Ties that only echo other ties, and fits that do not count them again.

The block model explains spare triangles by cutting a network into small groups or, where it may
not, by being sure of arbitrary ones. If tight teams explain those triangles, the ties within a team
give way to its leaning. Otherwise they are put down to closure, and the ties are thinned.
"""

from dataclasses import dataclass, replace

import numpy as np

from coterie.mixture.couplings.block_search import BlockFit, BlockSearch
from coterie.mixture.couplings.closure import closure_rate, without_closures
from coterie.mixture.couplings.partition import find_partition
from coterie.mixture.couplings.teams import between_teams, tight_teams
from coterie.numerics.arrays import Floats, Integers

# Set by hand. With fewer teams, there is too little to learn what they have in common.
_FEWEST_TEAMS, _TEAMS_A_GROUP = 16, 4
# So many thinnings are averaged, as far as this many ends of ties times groups allow.
_THINNINGS, _THINNING_WORK = 4, 4_000_000


@dataclass(frozen=True)
class Echoes:
    """`whole` searches all ties. `teams` explain the triangles, or else a `rate` of closure."""

    whole: BlockSearch
    rate: float
    teams: Integers | None

    @classmethod
    def of(cls, search: BlockSearch, fit: BlockFit, limited: bool) -> "Echoes | None":
        """None if the fit stands. Its groups are `limited` by a `max`, or by other evidence."""
        if not (rate := search.closure(fit)):
            return None
        ties, rng = search.ties, search.job.rng(7)
        found = find_partition(ties, search.job, form="planted")
        teams = tight_teams(ties, found.labels)
        sizes = np.bincount(teams[ties.degree > 0])
        if 2 * sizes[sizes > 1].sum() < sizes.sum() or closure_rate(ties, found.labels, True, rng):
            return cls(search, rate, None)
        left = between_teams(ties, teams)
        # The ties that are missing within T teams pass for groups if T³ / 4 are left between them.
        enough = max(_FEWEST_TEAMS, _TEAMS_A_GROUP * fit.groups, (2 * left.ends.sum()) ** (1 / 3))
        return cls(search, rate, teams) if limited and left.teams >= enough else None

    def search(self, draw: int = 0) -> BlockSearch:
        """Among the ties that are left."""
        whole = self.whole
        if self.teams is not None:
            return replace(whole, ties=between_teams(whole.ties, self.teams), teams=self.teams)
        return replace(whole, ties=without_closures(whole.ties, self.rate, whole.job.rng(8, draw)))

    def averaged(self, fit: BlockFit) -> Floats:
        """The memberships of a fit to the first thinning, with those under other thinnings."""
        work = len(self.whole.ties.far_ends) * fit.groups
        draws = 1 if self.teams is not None else np.clip(_THINNING_WORK // work, 1, _THINNINGS)
        total = fit.memberships.copy()
        for draw in range(1, draws):
            search = self.search(draw)
            total += search.checked(search.among(np.arange(fit.groups), fit)).memberships
        return np.asarray(total / draws)
