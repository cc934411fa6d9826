"""The sampler against a sum over every assignment of five people to groups."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from benchmarks.exact_groups import events, exact
from benchmarks.simulated_groups import names
from scipy.sparse import csr_array

from coterie.core.job import Job
from coterie.mixture.couplings.channels import Channels
from coterie.mixture.families.bernoulli import Bernoulli
from coterie.mixture.families.categorical import Categorical
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.mixture.families.normal import Normal
from coterie.mixture.families.rewards import Rewards
from coterie.mixture.families.utility import Utility
from coterie.mixture.families.utility_integrals import from_moments
from coterie.mixture.mcmc import sampler, stopping
from coterie.mixture.mcmc.sampler import Chains, sample
from coterie.mixture.model import Mixture
from coterie.mixture.params import GroupPrior
from coterie.numerics.diagnostics import precision

PEOPLE = 5
CHOSEN = np.array([[4, 0, 1], [3, 1, 0], [0, 3, 0], [0, 0, 0], [0, 1, 2]], float)
HITS = np.array([[2, 0, 0], [0, 0, 0], [0, 0, 0], [0, 2, 0], [0, 0, 1]], float)
LOSSES = np.array([[0, 0, 1], [1, 0, 0], [0, 2, 0], [2, 0, 0], [0, 0, 0]], float)
GIVEN = np.array(
    [[1, 0, 0, 1, 0], [1, 0, 0, 1, 0], [0, 1, 0, 0, 1], [0] * 5, [0, 0, 1, 0, 1]], float
)
VALUES = np.array([[-1.2, 0.3], [-0.9, np.nan], [1.1, 0.1], [0.8, -1.5], [np.nan, 1.0]])
LINKED = np.array(
    [[0, 1, 1, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1], [0] * 5], float
)
LINKED += LINKED.T
PRIOR, BASE = np.array([1.5, 1.0, 0.5]), np.array([0.5, 0.0, -0.5])
KINDS = {
    "answers": Categorical((), csr_array(GIVEN), np.array([0, 3, 5])),
    "tags": Bernoulli((), csr_array(GIVEN)),
    "numbers": Normal((), VALUES, np.zeros(2), np.ones(2)),
    "utility": Utility((), names(3), CHOSEN, HITS, LOSSES, 0.3),
    "shares": DirichletMultinomial((), names(3), csr_array(CHOSEN), PRIOR, 6.0),
    "rewards": Rewards((), names(3), csr_array(2 * HITS), csr_array(2 * LOSSES), BASE),
}


def evidence_of(*kinds):
    mixture = Mixture.of(np.ones(PEOPLE), *(KINDS[kind] for kind in kinds if kind != "ties"))
    return mixture, Channels.of_adjacency(csr_array(LINKED)) if "ties" in kinds else None


@pytest.mark.parametrize(
    ("kinds", "prior"),
    [
        (["answers"], GroupPrior(1, 4, False)),
        (["tags"], GroupPrior(2, 3, True)),
        (["numbers"], GroupPrior(1, 3, False)),
        (["utility"], GroupPrior(1, 3, True)),
        (["shares"], GroupPrior(1, 3, False)),
        (["rewards"], GroupPrior(1, 3, True)),
        (["ties"], GroupPrior(1, 4, False)),
        (["ties", "answers", "utility"], GroupPrior(2, 3, False)),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, list) else "",
)
def test_each_move_keeps_the_exact_posterior(kinds, prior, monkeypatch):
    chances = exact(*evidence_of(*kinds), prior, 600_000 if "utility" in kinds else 200_000).chances
    for jumps, births in (0, 0), (3, 0), (0, 6):
        monkeypatch.setattr(sampler, "_JUMPS", jumps)
        monkeypatch.setattr(sampler, "_BIRTHS", births)
        chains = Chains(*evidence_of(*kinds), prior, Job(), [prior.fewest, prior.most])
        chains.warm_up()
        chains.extend(12_000)
        draws = chains.draws()
        traces = events(draws.labels, draws.groups, draws.occupied, prior.most)
        # The reference has a Monte Carlo error of its own.
        allowed = 4 * np.hypot(precision(traces).error, 0.002)
        assert (abs(traces.mean(axis=(1, 2)) - chances) < allowed).all(), (jumps, births)


def test_a_default_run_is_precise():
    evidence, prior = evidence_of("answers", "utility"), GroupPrior(1, 3, True)
    found = sample(*evidence, prior, Job())
    together = [(one == other).mean() for one, other in combinations(found.labels, 2)]
    assert found.converged
    assert found.chains.error < 0.004
    chances, moments = exact(*evidence, prior, 600_000)
    for name, values in from_moments(moments).items():
        assert found.personal["utility"][name] == pytest.approx(values, abs=0.01)
    assert [*together, *found.group_count, *found.occupied] == pytest.approx(chances, abs=0.015)


def test_a_weight_of_two_is_a_repeated_row(monkeypatch):
    monkeypatch.setattr(stopping, "_FOR_PRECISION", 0)
    prior, rows = GroupPrior(1, 3, False), [0, 0, 1, 2, 2, 2]

    def of(people, weights):
        answers = replace(KINDS["answers"], given=csr_array(GIVEN[people]))
        utility = Utility((), names(3), CHOSEN[people], HITS[people], LOSSES[people], 0.1)
        return sample(Mixture.of(np.array(weights), answers, utility), None, prior, Job())

    weighted, repeated = of([0, 1, 2], [2.0, 1.0, 3.0]), of(rows, [1.0] * 6)
    assert weighted.group_count == pytest.approx(repeated.group_count)
    assert weighted.personal["utility"]["mean"] == pytest.approx(
        repeated.personal["utility"]["mean"][[0, 2, 3]]
    )
    assert weighted.memberships[2] == pytest.approx(repeated.memberships[3:].mean(axis=0))
