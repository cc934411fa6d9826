"""Model selection: fit each number of groups, choose one by a criterion, and give it intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

import numpy as np

from coterie.core.job import Job
from coterie.mixture.couplings.coupled import CoupledFit
from coterie.mixture.fit import Fit
from coterie.mixture.intervals import Errors, errors_of, estimates
from coterie.mixture.ladder import Ladder
from coterie.mixture.model import Mixture
from coterie.mixture.params import GroupPrior
from coterie.mixture.posterior import Posterior, SelectionInfo
from coterie.mixture.score import differs_from_bic, score
from coterie.mixture.search import Population, Search, pilot_of
from coterie.numerics.arrays import Floats, softmax
from coterie.settings.groups import GroupsSettings

SomeFit = TypeVar("SomeFit", bound=Fit)

# Chosen by hand: how far past the best number of groups fitting goes, and how many starts it
# takes to see whether one group fewer than the least allowed would do better.
_PATIENCE, _CHECKING_STARTS = 2, 6
# Chosen by hand. Past so many groups, each step adds this share of them.
_ONE_BY_ONE, _STRIDE = 12, 0.25
# One of K equal, distinct groups adds about 1 / ln K of what the average one does: over a sixth.
_SLIVER = 0.1


@dataclass(frozen=True)
class ModelSelection:
    """Turn `intervals` off if the caller finds the standard errors itself."""

    group_prior: GroupPrior
    settings: GroupsSettings
    job: Job
    intervals: bool = True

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
        pilot = population.of_pilot() if population.everyone else population
        return self.each_size(population, Ladder(searches, partial(self.criterion, pilot)).fit)

    def each_size(self, population: Population, fit: Callable[[int], SomeFit]) -> list[SomeFit]:
        """Stop once more groups no longer pay, but give EM up to a set `max` its whole table.

        Among many groups the steps grow, and the gaps beside the best are then halved.
        """
        fewest, most = self.group_prior.fewest, self.group_prior.most
        if not self.prior and self.settings.max is not None:
            return [fit(groups) for groups in range(fewest, most + 1)]
        fits = [fit(fewest)]
        while (last := fits[-1].groups) < most:
            best = self.best(population, fits)
            if sum(one.groups > best.groups for one in fits) >= _PATIENCE or _slivers(fits):
                break
            step = 1 if last < _ONE_BY_ONE else round(_STRIDE * last)
            fits.append(fit(min(last + step, most)))
        while True:
            best = self.best(population, fits)
            gaps = [
                (first.groups + second.groups) // 2
                for first, second in pairwise(fits)
                if second.groups - first.groups > 1 and (best is first or best is second)
            ]
            if not gaps or (best is fits[-1] and _slivers(fits)):
                return fits
            fits = sorted([*fits, *map(fit, gaps)], key=attrgetter("groups"))

    def criterion(self, population: Population, fit: Fit) -> float:
        """Lower is better."""
        name, n = self._name(population), population.n
        if name != "score":
            return fit.criterion(name, n)
        return score(population.pilot.variant(fit.structure), fit, n)

    def _name(self, population: Population) -> str:
        if self.settings.criterion != "auto":
            return self.settings.criterion
        return "score" if self.prior and differs_from_bic(population.pilot) else "bic"

    def best(self, population: Population, fits: Sequence[SomeFit]) -> SomeFit:
        return min(fits, key=lambda fit: (self._passed_over(fit), self.criterion(population, fit)))

    def _passed_over(self, fit: Fit) -> bool:
        """A group that is nobody's likeliest is no group, unless `min` leaves no choice."""
        return fit.empty and fit.groups > self.group_prior.fewest

    def posterior(self, population: Population, fits: Sequence[Fit]) -> Posterior:
        """All but what concerns single people."""
        best = self.best(population, fits)
        mixture = population.pilot.variant(best.structure)
        errors = Errors({})
        if self.intervals:
            errors = errors_of(mixture, population, best, self.job, self.prior)
        # A criterion is taken as -2 log evidence.
        criteria = np.array([self.criterion(population, fit) for fit in fits])
        group_count = np.zeros(self.settings.max or max(fit.groups for fit in fits))
        open_to_choice = np.where([*map(self._passed_over, fits)], np.inf, criteria)
        group_count[[fit.groups - 1 for fit in fits]] = softmax(-open_to_choice / 2)
        trials, name = mixture.trials(best.statistics), self._name(population)
        return Posterior(
            method="variational" if self.prior else "em",
            converged=best.converged,
            memberships=np.empty((0, best.groups)),
            params=best.params,
            estimates=estimates(best.parameters, best.params, trials, errors.values | best.errors),
            draws=best.parameters,
            group_count=group_count,
            occupied=group_count,
            approximated=mixture.approximated(),
            selection=SelectionInfo(
                name,
                best.groups,
                [fit.row(population.n, population.log_jacobian) for fit in fits],
                self._fewer_fit_better(population, mixture, best),
                best.structure,
                (criteria - 2 * population.log_jacobian).tolist() if name == "score" else (),
                errors.sandwich,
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
            pilot = population.of_pilot()
            if not better_among(pilot, pilot.patterns.e_step(best.parameters).log_likelihood[0]):
                return False
        return better_among(population, best.log_likelihood)


def _slivers(fits: Sequence[Fit]) -> bool:
    """Whether the last two steps only sliced a continuum finer, which can go on without end.

    They then add more doubt about who is where than they explain, and far less than those before.
    """
    if len(fits) <= 2 * _PATIENCE + 2:
        return False
    first, before, last = fits[0], fits[-1 - _PATIENCE], fits[-1]
    gain = last.log_likelihood - before.log_likelihood
    average = (last.log_likelihood - first.log_likelihood) / (last.groups - first.groups)
    slight = gain / (last.groups - before.groups) < _SLIVER * average
    return slight and gain < last.entropy - before.entropy


def with_people(
    posterior: Posterior, mixture: Mixture, memberships: Floats | None = None
) -> Posterior:
    """Add what concerns single people to a point estimate."""
    if memberships is None:
        memberships = mixture.memberships(posterior.draws)
    personal = mixture.personal(posterior.draws, memberships)
    return replace(posterior, memberships=memberships, personal=personal)
