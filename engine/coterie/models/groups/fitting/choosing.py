"""Fit each number of groups, choose one, and give it intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from coterie.core.job import Job
from coterie.models.groups.evidence import Evidence, Floats, GroupPrior
from coterie.models.groups.fitting.classes import Population, Search, pilot_of
from coterie.models.groups.fitting.coupled import CoupledFit
from coterie.models.groups.fitting.fit import Fit, Found, ascending, fit_lists, group_count
from coterie.models.groups.fitting.intervals import bootstrap, estimates
from coterie.models.groups.placing import personal
from coterie.models.groups.posterior import Posterior
from coterie.settings.groups import GroupsSettings

_CHECKING_STARTS = 6


@dataclass(frozen=True)
class Choosing:
    """`shift` turns a log-likelihood of standardised numbers into one of the numbers as given."""

    prior: GroupPrior
    settings: GroupsSettings
    job: Job
    shift: float

    @property
    def smooth(self) -> bool:
        return self.settings.method != "em"

    def fits(self, population: Population, warm: Floats | None) -> list[Fit]:
        """`warm` holds the pilot's memberships in an earlier run."""
        search = Search(population, self.smooth, self.settings.starts, self.job, warm)
        return self.each_size(population, search.fit)

    def posterior(self, population: Population, fits: Sequence[Fit]) -> Posterior:
        """All but what concerns single people."""
        costs = [self.cost(population, fit) for fit in fits]
        best, pilot = fits[int(np.argmin(costs))], population.pilot
        people = best.statistics["members"].sum()
        errors = bootstrap(pilot, best.parameters, people, self.smooth, self.job)
        errors |= best.errors if isinstance(best, CoupledFit) else {}
        chances = group_count(fits, costs, self.prior.most)
        notices = []
        if not self.smooth and best.starts > 8 and best.agreeing == 1:
            notices.append(
                f"Only one of {best.starts} starts reached the best fit of {best.groups} groups, "
                "so a better one may exist. Raise groups.starts, or allow fewer groups."
            )
        return Posterior(
            "variational" if self.smooth else "em",
            best.converged,
            np.empty((0, best.groups)),
            estimates(best.parameters, pilot.mixture.trials(best.statistics), errors),
            best.parameters,
            chances,
            chances,
            diagnostics={
                "criterion": self.settings.criterion,
                "fewerFitBetter": self._fewer_fit_better(population, best),
                **fit_lists(fits, population.informed, self.shift),
            },
            notices=notices,
        )

    def without_ties(self, evidence: Evidence, warm: Floats | None) -> Posterior:
        population = Population.of(evidence, self.prior.equal_sizes, self.job)
        fits = self.fits(population, None if warm is None else warm[pilot_of(len(evidence))])
        return with_people(self.posterior(population, fits), evidence, None)

    def each_size(self, population: Population, fit: Callable[[int], Found]) -> list[Found]:
        """Whoever asks for EM up to a number of groups wants the whole fit table."""
        whole_table = not self.smooth and self.settings.max is not None
        sizes = range(self.prior.fewest, self.prior.most + 1)
        return ascending(sizes, fit, None if whole_table else partial(self.cost, population))

    def cost(self, population: Population, fit: Fit) -> float:
        return fit.criterion(self.settings.criterion, population.informed)

    def _fewer_fit_better(self, population: Population, best: Fit) -> bool:
        """Has `min` forced more groups on the data than they hold?"""
        if best.groups > self.prior.fewest or best.groups == 1 or isinstance(best, CoupledFit):
            return False

        def better_among(people: Population, log_likelihood: float) -> bool:
            fewer = Search(people, True, _CHECKING_STARTS, self.job).fit(best.groups - 1)
            chosen = replace(best, log_likelihood=log_likelihood)
            return self.cost(people, fewer) < self.cost(people, chosen)

        # What a pilot sample can tell apart, everyone can.
        if population.expect:
            pilot = Population(population.pilot, None, population.pilot.weights.sum())
            if not better_among(pilot, pilot.pilot.expect(best.parameters).log_likelihood[0]):
                return False
        return better_among(population, best.log_likelihood)


def with_people(posterior: Posterior, evidence: Evidence, memberships: Floats | None) -> Posterior:
    return replace(posterior, **personal(evidence, posterior.draws, memberships)._asdict())
