"""Standard errors beside derivatives of likelihoods that are written out here, and refits."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from groups.planted import choices, dataset, ids
from scipy.special import expit, gammaln, log_softmax, logit, logsumexp
from scipy.stats import chi2, norm

from coterie.core.job import Job
from coterie.mixture.e_step import Patterns
from coterie.mixture.em import Stopping, fit_em
from coterie.mixture.families.logit_sizes import LogitSizes
from coterie.mixture.intervals import bootstrap
from coterie.mixture.standard_errors import Uncertainty
from coterie.mixture.survey import SurveyDesign
from coterie.mixture.three_step import Classification
from coterie.mixture.wald import Estimated
from coterie.models.groups.inference import prepare
from coterie.settings import Settings

PEOPLE = 300
RNG = np.random.default_rng(0)
AGE = RNG.normal(40, 10, PEOPLE)
TRUTH = 1 * (RNG.random(PEOPLE) < expit(0.08 * (AGE - 42)))
YES = 1.0 * (RNG.random((PEOPLE, 4)) < 0.2 + 0.55 * TRUTH[:, None])
YES[RNG.random(YES.shape) < 0.1] = np.nan
VISITS, SCORE = RNG.poisson(2 + TRUTH), RNG.normal(TRUTH)
ITEMS = pl.DataFrame(YES, [f"q{n}" for n in range(4)], nan_to_null=True).with_columns(
    person=pl.Series(ids(range(PEOPLE)))
)


def mixture_of(people, features=None, **groups):
    return prepare(
        dataset(people=people), Settings.of({"groups": groups, "features": features or {}})
    )[1]


def optimum(mixture, labels=TRUTH):
    start = mixture.statistics_of(0.1 + 0.8 * np.eye(labels.max() + 1)[labels])
    found = fit_em(mixture, Patterns.of(mixture).e_step, start, Stopping(1e-13), prior=False)
    return mixture.m_step(found.statistics, prior=False)


def hessian(function, at, step=1e-4):
    def curvature(a, b):
        corners = [s * t * function(at + s * a + t * b) for s in (1, -1) for t in (1, -1)]
        return sum(corners) / (4 * step**2)

    steps = step * np.eye(len(at))
    return np.array([[curvature(a, b) for a in steps] for b in steps])


def log_odds(mixture):
    return lambda params: mixture.families["sizes"].log_odds(params["sizes"])


def test_the_sandwich_and_the_bootstrap_agree_unless_an_estimate_is_on_the_boundary():
    mixture = mixture_of(ITEMS.with_columns(visits=VISITS), {"counts": "visits"})
    params, sample = optimum(mixture), Patterns.of(mixture)
    uncertainty = Uncertainty.of(mixture, params, SurveyDesign(mixture.weights))
    drawn = bootstrap(mixture, sample, SurveyDesign(sample.weights[:, 0]), params, False, Job())
    assert uncertainty.regular
    for block, errors in uncertainty.errors().items():
        for name, error in errors.items():
            assert error == pytest.approx(drawn[block][name], rel=0.2)
    telling = mixture_of(ITEMS.with_columns(tell=TRUTH, again=TRUTH))
    assert not Uncertainty.of(telling, optimum(telling), SurveyDesign(telling.weights)).regular


def test_errors_are_those_of_the_likelihoods_own_hessian():
    people = ITEMS.with_columns(age=AGE, visits=VISITS)
    mixture = mixture_of(people, {"counts": "visits"}, covariates="age")
    params = optimum(mixture)

    def free(p):
        yes = logit(p["answers"]["probability"][..., 1::2])
        parts = log_odds(mixture)(p), yes, np.log(p["counts"]["rate"])
        return np.hstack([part.reshape(len(part), -1) for part in parts])

    def log_likelihood(theta):
        yes, rate = expit(theta[2:10]).reshape(2, 1, 4), np.exp(theta[10:, None])
        prior = log_softmax(np.array([[0, 0], theta[:2]]) @ [np.ones(PEOPLE), AGE], axis=0)
        answers = np.nansum(YES * np.log(yes) + (1 - YES) * np.log1p(-yes), axis=-1)
        return logsumexp(prior + answers + VISITS * np.log(rate) - rate, axis=0).sum()

    found = Uncertainty.of(mixture, params, SurveyDesign(mixture.weights)).estimated(free)
    wanted = np.linalg.inv(-hessian(log_likelihood, found.values))
    assert not found.withheld.any()
    assert found.covariance == pytest.approx(wanted, rel=1e-2, abs=1e-5)


def test_an_m_step_that_is_only_a_fixed_point_is_iterated():
    rows = choices(TRUTH, np.array([[0.75, 0.25], [0.3, 0.7]]), each=12, concentration=15)
    counts = rows.pivot("option", index="person", values="count").fill_null(0).sort("person")
    counts = counts.select("o000", "o001").to_numpy()
    mixture = prepare(dataset(choices=rows), Settings())[1]

    def free(p):
        own = p["shares"]
        parts = p["sizes"]["share"][:, :1], own["taste"][..., 0], np.log(own["concentration"])
        return np.hstack(parts)

    def log_posterior(theta):
        whole = np.exp(theta[3:, None])
        own = (whole * np.column_stack([theta[1:3], 1 - theta[1:3]]))[:, None]
        each = (gammaln(own + counts) - gammaln(own)).sum(-1) + gammaln(whole) - gammaln(whole + 12)
        prior = (np.log(whole) - whole / 20).sum()
        return logsumexp(each + np.log([[theta[0]], [1 - theta[0]]]), axis=0).sum() + prior

    found = Uncertainty.of(mixture, optimum(mixture), SurveyDesign(mixture.weights)).estimated(free)
    wanted = np.sqrt(np.linalg.inv(-hessian(log_posterior, found.values)).diagonal())
    assert found.se == pytest.approx(wanted, rel=0.02)


@pytest.mark.parametrize("what", ["one step", "three steps", "outcome"])
def test_the_sandwich_is_the_infinitesimal_jackknife_of_the_whole_analysis(what):
    clusters, sampling = np.arange(PEOPLE) % 6, np.random.default_rng(1).uniform(0.5, 1.5, PEOPLE)
    design = SurveyDesign(np.ones(PEOPLE), sampling, clusters)
    whole = mixture_of(ITEMS.with_columns(age=AGE), covariates="age")
    sizes, scores = whole.find(LogitSizes), np.where(AGE > 52, np.nan, SCORE)[:, None]

    def analysed(weights):
        mixture = replace(whole if what == "one step" else mixture_of(ITEMS), weights=weights)
        params = optimum(mixture)
        uncertainty = Uncertainty.of(mixture, params, design)
        later = Classification(mixture.memberships(params), weights, design, uncertainty)
        if what == "one step":
            return uncertainty.estimated(log_odds(mixture))
        return later.regression(sizes) if what == "three steps" else later.means(scores)

    def pull(cluster):
        up, down = (analysed(sampling * (1 + s * (clusters == cluster))) for s in (0.01, -0.01))
        return (up.values - down.values).ravel() / 0.02

    pulls, found = np.array([pull(cluster) for cluster in range(6)]), analysed(sampling)
    assert found.covariance == pytest.approx(pulls.T @ pulls * 6 / 5, rel=0.02)
    assert found.dof == 5


def test_only_what_is_not_identified_is_withheld():
    mixture = mixture_of(ITEMS.select("person", "q0", "q1"))
    found = Uncertainty.of(mixture, optimum(mixture), SurveyDesign(mixture.weights))
    assert found.estimated(lambda p: p["sizes"]["share"]).withheld.all()

    def overall(p):
        return (p["sizes"]["share"] * p["answers"]["probability"][..., 1]).sum(1, keepdims=True)

    yes = np.nanmean(YES[:, 0])
    binomial = np.sqrt(yes * (1 - yes) / (~np.isnan(YES[:, 0])).sum())
    assert found.estimated(overall).se == pytest.approx([binomial], rel=0.02)


def test_wald_tests_and_intervals_follow_the_normal_or_students_t():
    found = Estimated(np.array([1.0, 3.0]), np.diag([0.25, 4.0]), np.zeros(2, bool))
    assert found.p == pytest.approx(2 * norm.sf([2, 1.5]))
    assert found.test(np.eye(2)) == pytest.approx((6.25, 2, chi2.sf(6.25, 2)))
    clustered = replace(found, dof=5)
    assert clustered.margin == pytest.approx(2.5706 * found.se, rel=1e-4)
    assert clustered.test(np.eye(2)[:1]).p == pytest.approx(clustered.p[0])
    assert np.isnan(replace(found, withheld=np.array([True, False])).test(np.eye(2)).p)
