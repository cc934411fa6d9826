"""Fits of one number of groups after another, each of which starts from those beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import call

from coterie.core.words import counted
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
        if len(self.searches) == 1:
            near = [*below, *above] if groups > _FEW_GROUPS else []
            found = [self.searches[0].on_pilot(groups, near)]
        else:
            found = self._among_variants(groups, below, above)
        self._ranked[groups] = [one.fit for one in found]
        search = next(one for one in self.searches if _is_of(found[0].fit, one))
        best = search.finished(found[0])
        return replace(best, empty=not search.population.patterns.members(best.parameters).all())

    def _among_variants(self, groups: int, below: list[Fit], above: list[Fit]) -> list[PilotFit]:
        """Each variant's best fit, in order. The leaders search, and the rest follow the winner."""
        job, stage = self.searches[0].job, f"Fitting {counted(groups, 'group')}"
        searches = [one.portable() for one in self.searches]
        leading = below[:_LEADERS] if groups > 2 else []
        leaders = [one for one in searches if any(_is_of(fit, one) for fit in leading)]
        tasks = [
            partial(one.on_pilot, groups, [fit for fit in (*below, *above) if _is_of(fit, one)])
            for one in leaders or searches
        ]
        found = job.map(call, tasks, stage)
        winner = min((one.fit for one in found), key=self.criterion)
        tasks = [
            partial(one.on_pilot, groups, [winner], at_random=False)
            for one in searches
            if groups > 1 and not _is_of(winner, one)
        ]
        found += job.map(call, tasks)
        best: dict[str, PilotFit] = {}
        for one in sorted(found, key=lambda one: self.criterion(one.fit)):
            best.setdefault(str(one.fit.structure), one)
        return list(best.values())


def _is_of(fit: Fit, search: Search) -> bool:
    return fit.structure == search.mixture.structure
