"""Fits of one number of groups after another, each of which starts from those beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

from coterie.mixture.fit import Fit
from coterie.mixture.search import PilotFit, Search

# Set by hand: so many variants get a search of their own. The rest start from what those found.
_LEADERS = 2
# Set by hand: up to so many groups, random starts suffice where there is only one variant.
_FEW_GROUPS = 5


@dataclass
class Ladder:
    """`searches` has one for each variant, and `criterion` ranks their fits to the pilot."""

    searches: Sequence[Search]
    criterion: Callable[[Fit], float]
    _ranked: dict[int, list[Fit]] = field(default_factory=dict, init=False)

    def fit(self, groups: int) -> Fit:
        """The best variant's fit, which alone is finished on everyone."""
        below = self._ranked.get(max((k for k in self._ranked if k < groups), default=0), [])
        above = self._ranked.get(min((k for k in self._ranked if k > groups), default=0), [])
        leading = [fit.structure for fit in below[:_LEADERS]] if groups > 2 else []
        found: list[PilotFit] = []
        for search in sorted(self.searches, key=lambda one: one.mixture.structure not in leading):
            structure = search.mixture.structure
            near = [fit for fit in (*below, *above) if fit.structure == structure]
            rivals = sorted(map(attrgetter("fit"), found), key=self.criterion)[:_LEADERS]
            if leading and structure not in leading:
                found.append(search.on_pilot(groups, rivals[:1], at_random=False))
            elif len(self.searches) == 1 and groups <= _FEW_GROUPS:
                found.append(search.on_pilot(groups))
            else:
                found.append(search.on_pilot(groups, [*near, *rivals]))
        found.sort(key=lambda one: self.criterion(one.fit))
        self._ranked[groups] = [one.fit for one in found]
        best = found[0].search.finished(found[0])
        members = found[0].search.population.patterns.members(best.parameters)
        return replace(best, empty=not members.all())
