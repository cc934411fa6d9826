"""Fit each number of groups, choose one, and give it intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from coterie.job import Job
from coterie.models.groups.evidence import Evidence, Floats, GroupPrior
from coterie.models.groups.fitting.blocks import BlockSearch, Verdict
from coterie.models.groups.fitting.classes import Population, Search, pilot_of
from coterie.models.groups.fitting.coupled import CoupledFit
from coterie.models.groups.fitting.expectation import Patterns
from coterie.models.groups.fitting.fit import Fit, ascending, fit_lists, group_count
from coterie.models.groups.fitting.intervals import bootstrap, estimates
from coterie.models.groups.kinds import Mixture, log_likelihood, normalised
from coterie.models.groups.placing import memberships_of, personal
from coterie.models.groups.posterior import Posterior
from coterie.settings.groups import GroupsSettings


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
        return ascending(self._sizes(), search.fit, self._stopping_cost(population))

    def posterior(self, population: Population, fits: Sequence[Fit]) -> Posterior:
        """All but what concerns single people."""
        costs = [self._cost(population, fit) for fit in fits]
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
        return _with_people(self.posterior(population, fits), evidence, None)

    def with_ties(self, evidence: Evidence, warm: Floats | None) -> Posterior:
        """Unless `use` names them, ties that are noise or spoil the forecasts are left out."""
        population, plain, tied, verdict = self._weigh_ties(evidence, warm)
        best, without = (min(fits, key=partial(self._cost, population)) for fits in (tied, plain))
        noise = self._cost(population, best) >= self._cost(population, without)
        if verdict and not self.settings.use and (noise or spoil(verdict, evidence, without)):
            posterior, memberships = self.posterior(population, plain), None
        else:
            assert isinstance(best, CoupledFit) and best.tie_field is not None
            pilot = pilot_of(len(evidence))
            given_ties = Mixture(
                evidence.of_people(pilot), self.prior.equal_sizes, best.tie_field[pilot]
            )
            population = replace(population, pilot=Patterns.of(given_ties))
            posterior, memberships = self.posterior(population, tied), best.memberships
        found = verdict.run_properties() if verdict else {}
        posterior = replace(posterior, diagnostics={**posterior.diagnostics, **found})
        return _with_people(posterior, evidence, memberships)

    def judge_ties(self, evidence: Evidence) -> tuple[Verdict | None, bool]:
        """What ties add, if there is other evidence, and whether to leave them out."""
        if not evidence.of_people(slice(None)).informed().any():
            return None, False
        population, plain, _, verdict = self._weigh_ties(evidence, None)
        without = min(plain, key=partial(self._cost, population))
        return verdict, bool(
            verdict and not self.settings.use and spoil(verdict, evidence, without)
        )

    def _weigh_ties(
        self, evidence: Evidence, warm: Floats | None
    ) -> tuple[Population, list[Fit], list[Fit], Verdict | None]:
        assert evidence.ties is not None
        population = Population.of(evidence, self.prior.equal_sizes, self.job)
        mixture, cost = Mixture(evidence, self.prior.equal_sizes), partial(self._cost, population)
        others = bool(evidence.of_people(slice(None)).informed().any())
        plain = self.fits(population, None) if others else []
        search = BlockSearch(mixture, evidence.ties, self.smooth, self.job)

        def fit(groups: int) -> Fit:
            known = [
                memberships_of(evidence, one.parameters) for one in plain if one.groups == groups
            ]
            return search.fit(groups, known if warm is None else [warm, *known])

        tied = ascending(self._sizes(), fit, self._stopping_cost(population))
        if not others:
            return population, tied, tied, None
        best, without = min(tied, key=cost), min(plain, key=cost)
        assert isinstance(best, CoupledFit)
        alone = normalised(log_likelihood(mixture, without.parameters)[0], axis=0)[1]
        return population, plain, tied, Verdict.of(best.foreseen - alone, best.free - without.free)

    def _sizes(self) -> range:
        return range(self.prior.fewest, self.prior.most + 1)

    def _cost(self, population: Population, fit: Fit) -> float:
        return fit.criterion(self.settings.criterion, population.informed)

    def _stopping_cost(self, population: Population) -> "partial[float] | None":
        """Whoever asks for EM up to a number of groups wants the whole fit table."""
        whole_table = not self.smooth and self.settings.max is not None
        return None if whole_table else partial(self._cost, population)

    def _fewer_fit_better(self, population: Population, best: Fit) -> bool:
        """Has `min` forced more groups on the data than they hold?"""
        if best.groups > self.prior.fewest or best.groups == 1 or isinstance(best, CoupledFit):
            return False
        pilot = replace(population, expect=None, informed=population.pilot.weights.sum())
        fewer = Search(pilot, self.smooth, 6, self.job).fit(best.groups - 1)
        on_pilot = float(pilot.pilot.expect(best.parameters).log_likelihood[0])
        return self._cost(pilot, fewer) < self._cost(pilot, replace(best, log_likelihood=on_pilot))


def spoil(verdict: Verdict, evidence: Evidence, without: Fit) -> bool:
    """Do ties spoil forecasts of choices that the groups would otherwise improve?"""
    return verdict.hurt and without.groups > 1 and bool(evidence.shares or evidence.utility)


def _with_people(posterior: Posterior, evidence: Evidence, memberships: Floats | None) -> Posterior:
    return replace(posterior, **personal(evidence, posterior.draws, memberships)._asdict())
