"""The engine's other joints: a non-linear family, variants, frozen blocks and stored totals."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from groups.planted import dataset, fit, survey
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax

from coterie.core.job import Job
from coterie.mixture import registry
from coterie.mixture.families.normal import Normal
from coterie.mixture.family import Contributions, Family, Profile
from coterie.mixture.params import SIZES, GroupPrior, Param
from coterie.mixture.selection import ModelSelection
from coterie.models.groups.inference import prepare
from coterie.settings import Settings

RNG = np.random.default_rng(0)
AGE = RNG.normal(40, 10, 600)
TRUTH = 1 * (RNG.random(600) < expit(-0.7 + 0.12 * (AGE - 40)))
ANSWERS = survey(TRUTH, loyalty=0.95)


@dataclass(frozen=True, eq=False)
class Logit(Family):
    """A multinomial logit of the groups on one number."""

    block, per_person = SIZES, ("x",)
    params: ClassVar = {"share": Param("probability"), "beta": Param("real")}
    x: np.ndarray

    @classmethod
    def totals(cls, source):
        return {"sums": np.array([len(source.data), source.features.numbers.sum()])}

    @classmethod
    def encode(cls, source):
        (count, total), numbers = (
            source.codebook.totals[SIZES]["sums"],
            source.numbers_of("numeric"),
        )
        return cls(
            numbers.columns, np.c_[np.ones(len(source.data)), numbers.values - total / count]
        )

    def observed(self):
        return np.zeros(len(self.x), bool)

    def n_free(self, groups):
        return 2 * (groups - 1)

    def initial(self, groups):
        return {"beta": np.zeros((1, groups, 2))}

    def log_likelihood(self, p):
        return log_softmax(p["beta"] @ self.x.T, axis=1)

    def statistics(self, p, resp):
        weight = resp.sum(axis=1, keepdims=True)
        # Böhning's bound on the information.
        information = np.einsum("dp,pi,pj->dij", weight[:, 0] / 2, self.x, self.x)
        pull = p["beta"] @ information + (resp - weight * np.exp(self.log_likelihood(p))) @ self.x
        return {"members": resp.sum(axis=2), "information": information, "pull": pull}

    def m_step(self, s, *, prior):
        share = s["members"] / s["members"].sum(axis=1, keepdims=True)
        return {"share": share, "beta": s["pull"] @ np.linalg.inv(s["information"])}

    def contributions(self, p, *, exact=False):
        terms = self.log_likelihood(p) - np.log(p["share"])[..., None]
        return [Contributions("covariate", ["age"], terms)]

    def profile(self, estimates):
        return Profile([("log-odds", "constant"), ("log-odds", "age")], estimates["beta"])

    def simulate(self, p, labels, rng):
        return self


@pytest.mark.kernels
def test_a_non_linear_family_of_sizes_is_fitted_stored_and_used(monkeypatch):
    others = [family for family in registry.FAMILIES if family.block != Normal.block]
    monkeypatch.setattr(registry, "FAMILIES", [*others, Logit])
    result = fit(dataset(people=ANSWERS.with_columns(age=AGE)), method="em", min=2, max=2, starts=3)
    x = np.c_[np.ones(600), AGE - AGE.mean()]
    wanted = minimize(lambda beta: -log_expit((2 * TRUTH - 1) * (x @ beta)).sum(), [0, 0]).x
    beta = result.stored.estimate(SIZES, "beta")
    assert beta.mean[1] - beta.mean[0] == pytest.approx(wanted, abs=1e-3)
    assert ((beta.low < beta.mean) & (beta.mean < beta.high)).all()
    assert result.profiles.filter(variable="log-odds")["mean"].to_list() == [*beta.mean.ravel()]
    new = result.place(dataset(people={"person": ["a", "b"], "age": [60, 20], "q0": ["a0", None]}))
    assert new["probability"][3] == pytest.approx(expit(wanted @ [1, 20 - AGE.mean()]), abs=1e-3)
    assert "rest" not in result.explanation("p00000")["kind"]


@dataclass(frozen=True, eq=False)
class MaybePooled(Normal):
    pooled: bool = False

    def variants(self):
        return {"own": replace(self, pooled=False), "pooled": replace(self, pooled=True)}

    def n_free(self, groups):
        return groups + (1 if self.pooled else groups)

    def m_step(self, s, *, prior):
        p = super().m_step(s, prior=prior)
        if self.pooled:
            variance = np.average(p["sd"] ** 2, axis=1, weights=s["count"], keepdims=True)
            p["sd"] = np.broadcast_to(np.sqrt(variance), p["sd"].shape)
        return p


@pytest.mark.parametrize(("sds", "structure"), [([1, 1], "pooled"), ([1, 3], "own")])
def test_selection_chooses_among_a_familys_variants(sds, structure, monkeypatch):
    monkeypatch.setattr(registry, "FAMILIES", [*registry.FAMILIES, MaybePooled])
    score = np.random.default_rng(1).normal(8 * TRUTH, np.array(sds)[TRUTH])
    result = fit(dataset(people=ANSWERS.with_columns(score=score)), method="variational", max=2)
    assert result.info.selection.structure == {"numbers": structure}
    found = result.profiles.filter(pl.col("value") == "sd")["mean"]
    assert found.to_list() == pytest.approx(sds, rel=0.15)


def test_frozen_blocks_stay_while_an_outcome_is_fitted():
    settings = Settings.of(
        {"groups": {"method": "em", "min": 2, "max": 2, "starts": 3, "covariance": "diagonal"}}
    )
    selection = ModelSelection(GroupPrior(2, 2, False), settings.groups, Job())
    both = prepare(dataset(people=ANSWERS.with_columns(age=AGE)), settings)[1]
    first = selection.independent(both.without("numbers"))
    outcome = both.without("numbers").including(both.families["numbers"], "outcome")
    second = selection.independent(replace(outcome, frozen=first.draws))
    assert np.array_equal(*(one.draws["answers"]["probability"] for one in (first, second)))
    assert second.selection.best.parameters == 4
    means = second.estimates["outcome"]["mean"].mean[:, 0] * AGE.std() + AGE.mean()
    assert sorted(means) == pytest.approx([AGE[g == TRUTH].mean() for g in (0, 1)], abs=0.05)
