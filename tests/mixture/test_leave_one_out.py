"""The compiled sweep over a catalogue, beside the same update written out."""

import numpy as np
import polars as pl
import pytest
from groups.planted import dataset
from scipy.special import softmax

from coterie.mixture.couplings.leave_one_out import LeaveOneOut
from coterie.mixture.families.dirichlet_multinomial import DirichletMultinomial
from coterie.models.groups.inference import prepare
from coterie.settings import Settings


@pytest.mark.kernels
@pytest.mark.parametrize("groups", [3, 16, 21])
def test_a_sweep_scores_each_person_against_everyone_else(groups):
    rng, mass = np.random.default_rng(groups), 7.0
    rows = pl.DataFrame({"person": rng.geometric(0.05, 900), "option": rng.geometric(0.02, 900)})
    shares = prepare(dataset(choices=rows), Settings())[1].find(DirichletMultinomial)
    tried, popularity = shares.counts.toarray() > 0, shares.prior / shares.prior.sum()
    weights, outside = rng.choice([0.5, 1, 3], len(tried)), rng.normal(size=(len(tried), groups))
    memberships = rng.dirichlet(np.ones(groups), len(tried))
    coupling = LeaveOneOut(shares, weights, memberships, mass)
    coupling.step(outside)

    field = np.empty_like(memberships)
    for person, own in enumerate(tried):
        others = weights - np.minimum(weights, 1) * (np.arange(len(tried)) == person)
        seen = tried.T @ (memberships * others[:, None])
        chances = (seen + mass * popularity[:, None]) / (seen.sum(0) + mass + (own.sum() - 1) / 2)
        field[person] = np.log(chances[own]).sum(axis=0)
        memberships[person] = softmax(field[person] + outside[person])
    assert coupling.log_field == pytest.approx(field, abs=5e-3)
