"""Fit a study with its ties and without, and decide whether to use them."""

from dataclasses import dataclass, replace
from functools import partial

from coterie.models.groups.evidence import Evidence, Floats, Ties
from coterie.models.groups.fitting.blocks import BlockSearch, Verdict
from coterie.models.groups.fitting.choosing import Choosing, with_people
from coterie.models.groups.fitting.classes import Population, pilot_of
from coterie.models.groups.fitting.coupled import CoupledFit
from coterie.models.groups.fitting.expectation import Patterns
from coterie.models.groups.fitting.fit import Fit
from coterie.models.groups.kinds import Mixture, log_likelihood, normalised
from coterie.models.groups.placing import memberships_of
from coterie.models.groups.posterior import Posterior

# Fewer ties than this are never called noise: the fit could not tell.
_ENOUGH_TIES = 100


@dataclass(frozen=True)
class Weighing:
    """`verdict` is None if ties are the only evidence."""

    choosing: Choosing
    evidence: Evidence
    population: Population
    plain: list[Fit]
    tied: list[CoupledFit]
    verdict: Verdict | None
    use_ties: bool

    @classmethod
    def of(
        cls, choosing: Choosing, evidence: Evidence, ties: Ties, warm: Floats | None
    ) -> "Weighing":
        """Unless `use` names them, ties that are noise or spoil forecasts of choices are left."""
        equal_sizes = choosing.prior.equal_sizes
        population = Population.of(evidence, equal_sizes, choosing.job)
        mixture, cost = Mixture(evidence, equal_sizes), partial(choosing.cost, population)
        plain = choosing.fits(population, None) if evidence.has_more_than_ties() else []
        search = BlockSearch(mixture, ties, choosing.smooth, choosing.job)

        def fit(groups: int) -> CoupledFit:
            alike = [one.parameters for one in plain if one.groups == groups]
            known = [memberships_of(evidence, parameters) for parameters in alike]
            return search.fit(groups, known if warm is None else [warm, *known])

        tied = choosing.each_size(population, fit)
        if not plain:
            return cls(choosing, evidence, population, plain, tied, None, True)
        best, without = min(tied, key=cost), min(plain, key=cost)
        alone = normalised(log_likelihood(mixture, without.parameters)[0], axis=0)[1]
        verdict = Verdict.of(best.foreseen - alone, best.free - without.free)
        # Ties that say nothing add 0 to the log-likelihood, so the two costs compare.
        noise = cost(best) >= cost(without) - 1 and ties.linked.nnz >= 2 * _ENOUGH_TIES
        spoil = verdict.hurt and without.groups > 1 and (evidence.shares or evidence.utility)
        use_ties = bool(choosing.settings.use) or verdict.helped or not (noise or spoil)
        return cls(choosing, evidence, population, plain, tied, verdict, use_ties)

    def posterior(self) -> Posterior:
        choosing, evidence = self.choosing, self.evidence
        if not self.use_ties:
            return with_people(choosing.posterior(self.population, self.plain), evidence, None)
        best = min(self.tied, key=partial(choosing.cost, self.population))
        assert best.tie_field is not None
        # The bootstrap takes what ties say of each person as known.
        pilot, equal_sizes = pilot_of(len(evidence)), choosing.prior.equal_sizes
        given_ties = Mixture(evidence.of_people(pilot), equal_sizes, best.tie_field[pilot])
        population = replace(self.population, pilot=Patterns.of(given_ties))
        return with_people(choosing.posterior(population, self.tied), evidence, best.memberships)
