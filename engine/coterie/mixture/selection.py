"""Model selection: fit each number of groups, choose one by a criterion, and give it intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from coterie.core.job import Job
from coterie.mixture.couplings.coupled import CoupledFit
from coterie.mixture.fit import Fit
from coterie.mixture.intervals import bootstrap, estimates
from coterie.mixture.model import Mixture
from coterie.mixture.params import GroupPrior
from coterie.mixture.posterior import Posterior, SelectionInfo
from coterie.mixture.search import Population, Search, pilot_of
from coterie.numerics.arrays import Floats, softmax
from coterie.settings.groups import GroupsSettings

SomeFit = TypeVar("SomeFit", bound=Fit)

# Chosen by hand: how far past the best number of groups fitting goes, and how many starts it
# takes to see whether one group fewer than the least allowed would do better.
_PATIENCE, _CHECKING_STARTS = 2, 6


@dataclass(frozen=True)
class ModelSelection:
    group_prior: GroupPrior
    settings: GroupsSettings
    job: Job

    @property
    def prior(self) -> bool:
        """Whether M steps add the priors' counts."""
        return self.settings.method != "em"

    def independent(self, mixture: Mixture, warm: Floats | None = None) -> Posterior:
        """The whole job, for people whom nothing joins. `warm` has their earlier memberships."""
        population = Population.of(mixture, self.job)
        fits = self.fits(population, None if warm is None else warm[pilot_of(len(mixture))])
        return with_people(self.posterior(population, fits), mixture)

    def fits(self, population: Population, warm: Floats | None = None) -> list[Fit]:
        """The best variant for each number of groups. `warm` concerns the pilot."""
        searches = [
            Search(population, variant, self.prior, self.settings.starts, self.job, warm)
            for variant in population.pilot.variants()
        ]
        return self.each_size(
            population, lambda groups: self.best(population, [s.fit(groups) for s in searches])
        )

    def each_size(self, population: Population, fit: Callable[[int], SomeFit]) -> list[SomeFit]:
        """Stop once more groups no longer pay, but give EM up to a set `max` its whole table."""
        whole_table = not self.prior and self.settings.max is not None
        fits: list[SomeFit] = []
        for groups in range(self.group_prior.fewest, self.group_prior.most + 1):
            fits.append(fit(groups))
            if not whole_table and groups - self.best(population, fits).groups >= _PATIENCE:
                break
        return fits

    def criterion(self, population: Population, fit: Fit) -> float:
        return fit.criterion(self.settings.criterion, population.n)

    def best(self, population: Population, fits: Sequence[SomeFit]) -> SomeFit:
        return min(fits, key=partial(self.criterion, population))

    def posterior(self, population: Population, fits: Sequence[Fit]) -> Posterior:
        """All but what concerns single people."""
        best = self.best(population, fits)
        mixture = population.pilot.variant(best.structure)
        errors = bootstrap(mixture, population.patterns, best, self.job, prior=self.prior)
        # A criterion is taken as -2 log evidence.
        criteria = np.array([self.criterion(population, fit) for fit in fits])
        group_count = np.zeros(self.group_prior.most)
        group_count[[fit.groups - 1 for fit in fits]] = softmax(-criteria / 2)
        trials = mixture.trials(best.statistics)
        return Posterior(
            method="variational" if self.prior else "em",
            converged=best.converged,
            memberships=np.empty((0, best.groups)),
            params=best.params,
            estimates=estimates(best.parameters, best.params, trials, errors | best.errors),
            draws=best.parameters,
            group_count=group_count,
            occupied=group_count,
            approximated=mixture.approximated(),
            selection=SelectionInfo(
                self.settings.criterion,
                [fit.row(population.n, population.log_jacobian) for fit in fits],
                self._fewer_fit_better(population, mixture, best),
                best.structure,
            ),
        )

    def _fewer_fit_better(self, population: Population, mixture: Mixture, best: Fit) -> bool:
        """Has `min` forced more groups on the data than they hold?"""
        forced = best.groups == self.group_prior.fewest > 1
        if not forced or mixture.frozen or isinstance(best, CoupledFit):
            return False

        def better_among(people: Population, log_likelihood: float) -> bool:
            fewer = Search(people, mixture, True, _CHECKING_STARTS, self.job).fit(best.groups - 1)
            chosen = replace(best, log_likelihood=log_likelihood)
            return self.criterion(people, fewer) < self.criterion(people, chosen)

        # What a pilot sample can tell apart, everyone can.
        if population.everyone:
            pilot = replace(population, everyone=None, n=mixture.weights.sum())
            if not better_among(pilot, pilot.patterns.e_step(best.parameters).log_likelihood[0]):
                return False
        return better_among(population, best.log_likelihood)


def with_people(
    posterior: Posterior, mixture: Mixture, memberships: Floats | None = None
) -> Posterior:
    """Add what concerns single people to a point estimate."""
    if memberships is None:
        memberships = mixture.memberships(posterior.draws)
    personal = mixture.personal(posterior.draws, memberships)
    return replace(posterior, memberships=memberships, personal=personal)
