"""What every registered family must do. A family of feature columns needs no change here."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from groups.planted import dataset, fit, ids

from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.mixture.e_step import Patterns
from coterie.mixture.em import Stopping, fit_em
from coterie.mixture.family import Sampled
from coterie.mixture.mcmc.sampler import Chains
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, GroupPrior, combine, map_params, stack_draws
from coterie.mixture.registry import FAMILIES
from coterie.models.groups.inference import prepare
from coterie.numerics.arrays import softmax
from coterie.settings import Settings
from coterie.settings.features import KINDS

PEOPLE, COLUMNS = 400, 4
LABELS = np.arange(PEOPLE) % 2


def _studies():
    """The frames and settings of small studies, each with two groups and one kind of evidence."""
    rng, people = np.random.default_rng(0), {"person": ids(range(PEOPLE))}
    rates = np.array([[0.8, 0.7, 0.3, 0.2], [0.2, 0.3, 0.7, 0.8]])[LABELS]
    values = np.where(rng.random(rates.shape) < 0.1, np.nan, rng.binomial(5, rates))
    table = pl.DataFrame(people | {f"x{n}": values[:, n] for n in range(COLUMNS)}).fill_nan(None)
    for key in KINDS:
        for covariance in ("diagonal", "auto"):
            rows = table.with_columns(pl.exclude("person") + (key in ("skewed", "lognormal")))
            yield {"people": rows}, {"features": {key: "x*"}, "groups": {"covariance": covariance}}
    asked = np.minimum(rng.binomial(5, np.tile(rates, 2)) // 2, 2)
    dummies = {
        f"x{n} {level}": asked[:, n] == level for n in range(2 * COLUMNS) for level in (0, 2)
    }
    yield {"people": people | dummies}, {}
    ages = table.with_columns(age=rng.normal(40 + 5 * LABELS, 10))
    yield {"people": ages}, {"groups": {"covariates": "age"}}
    person, tag = np.nonzero(rng.random((PEOPLE, 3 * COLUMNS)) < np.tile(rates, 3))
    yield {"people": people, "features": {"person": ids(person), "feature": tag.astype(str)}}, {}
    person, option = np.nonzero(np.ones_like(rates))
    rows = pl.DataFrame({"person": ids(person), "option": option.astype(str)})
    hits = rng.binomial(6, rates).ravel()
    counts = {None: rng.poisson(6 * rates).ravel(), True: hits, False: 6 - hits}
    choices = pl.concat(
        rows.with_columns(reward=pl.lit(reward, pl.Boolean), count=count)
        for reward, count in counts.items()
    ).filter(pl.col("count") > 0)
    for taste in ("utility", "shares"):
        yield {"choices": choices}, {"groups": {"taste": taste}}
    person, task, option = np.indices((PEOPLE, 12, 3)).reshape(3, -1)
    price = rng.normal(size=len(person))
    utility = (price * (2 * LABELS[person] - 1.5) + rng.gumbel(size=len(price))).reshape(-1, 3)
    chosen = (utility == utility.max(axis=1, keepdims=True)).ravel()
    offers = {"person": ids(person), "task": task, "option": option, "price": price}
    yield {"choices": offers | {"chosen": chosen}}, {"groups": {"attributes": ["price"]}}


@cache
def study_of(kind):
    for frames, settings in _studies():
        mixture = prepare(dataset(**frames), Settings.of(settings))[1]
        if type(mixture.families.get(kind.block)) is kind:
            return frames, settings, mixture
    pytest.fail(f"No study has a family of {kind.__name__}. Add one to `_studies`.")


def fitted(mixture, prior=False):
    """By EM, from the true groups."""
    start = mixture.statistics_of(np.eye(2)[LABELS])
    found = fit_em(mixture, Patterns.of(mixture).e_step, start, Stopping(1e-6), prior=prior)
    assert found.converged.all()
    return mixture.m_step(found.statistics, prior=prior), found


def assert_alike(first, second, **tolerance):
    for name, values in first.items():
        assert values == pytest.approx(second[name], **tolerance), name


@pytest.fixture(params=FAMILIES, ids=lambda kind: kind.__name__)
def kind(request):
    return request.param


@pytest.fixture
def mixture(kind):
    return study_of(kind)[2]


@pytest.fixture
def family(kind, mixture):
    return mixture.families[kind.block]


@pytest.fixture
def p(kind, mixture):
    """Two draws."""
    return stack_draws([fitted(mixture, prior)[0] for prior in (False, True)])[kind.block]


def test_parameters_are_declared_and_keep_to_their_support(family, p):
    assert p.keys() == family.params.keys()
    for name, param in family.params.items():
        assert p[name].shape[: 1 + param.group_axes] == (2,) * (1 + param.group_axes)
        assert param.support == "real" or (p[name] > 0).all()
        assert param.support != "probability" or (p[name] <= 1).all()
    assert 0 < family.n_free(2) <= sum(values[0].size for values in p.values())


def test_parameters_are_recovered_from_simulated_data(family, mixture):
    truth, rng = fitted(mixture)[0], np.random.default_rng(1)
    fits = [
        fitted(mixture.including(family.simulate(truth[family.block], LABELS, rng)))[0]
        for _ in range(4)
    ]
    mean = combine(lambda parts: np.mean(parts, axis=0), fits)[family.block]
    # By likelihood, since a parameter that the data hardly fix need not come back.
    found, wanted = (
        family.log_likelihood(own)[0, LABELS, range(PEOPLE)] for own in (mean, truth[family.block])
    )
    assert np.abs(found - wanted).mean() < 0.15
    name = next(iter(family.params))
    assert mean[name] == pytest.approx(truth[family.block][name], abs=0.06, rel=0.15)


def test_the_fused_e_step_is_the_plain_one(family, mixture):
    params = stack_draws([fitted(mixture, prior)[0] for prior in (False, True)])
    found, joint = Patterns.of(mixture).e_step(params), mixture.log_joint(params)
    assert found.log_likelihood == pytest.approx(np.logaddexp.reduce(joint, axis=1).sum(axis=1))
    wanted = family.statistics(params[family.block], softmax(joint, axis=1))
    assert_alike(found.statistics[family.block], wanted)


def test_shards_add_up_and_join_again(family, p):
    resp = np.random.default_rng(0).random((2, 2, PEOPLE))
    cuts = slice(0, 150), slice(150, None)
    first, second = (family.take(cut) for cut in cuts)
    parts = first.statistics(p, resp[..., cuts[0]]), second.statistics(p, resp[..., cuts[1]])
    summed = {name: parts[0][name] + parts[1][name] for name in parts[0]}
    assert_alike(family.statistics(p, resp), summed)
    assert first.concatenate([second]).log_likelihood(p) == pytest.approx(family.log_likelihood(p))


def test_a_weight_of_two_is_a_repeated_row(family, mixture):
    params, people = fitted(mixture)[0], np.r_[:PEOPLE, :50]
    weighted = replace(mixture, weights=np.bincount(people).astype(float))
    first, second = (Patterns.of(one).e_step(params) for one in (weighted, mixture.take(people)))
    assert first.log_likelihood == pytest.approx(second.log_likelihood)
    assert_alike(first.statistics[family.block], second.statistics[family.block])


@pytest.mark.parametrize("exact", [False, True])
def test_contributions_add_up_to_the_log_likelihood(family, p, exact):
    for person in range(8):
        own = family.take(np.array([person]))
        parts = own.contributions(p, exact=exact)
        assert all(len(part.names) == part.terms.shape[-1] for part in parts)
        total = sum(part.terms.sum(axis=-1) for part in parts)
        total += np.log(p["share"]) if family.block == SIZES else 0
        wanted = own.exact_log_likelihood(p) if exact else own.log_likelihood(p)
        assert total == pytest.approx(wanted[..., 0], abs=1e-9)


def test_the_sampler_has_the_model_of_em_or_refuses_by_name(family):
    if family.block == SIZES:
        assert not isinstance(family, Sampled)  # The sampler's own moves draw the sizes.
        return
    alone = Mixture.of(np.ones(PEOPLE), family)
    if not isinstance(family, Sampled):
        with pytest.raises(InputError, match=f"cannot use the study's {family.block}"):
            Chains(alone, None, GroupPrior(2, 2, False), Job(), [2])
        return
    chains = Chains(alone, None, GroupPrior(2, 2, False), Job(), [2, 2])
    chains.warm_up()
    chains.extend(200)
    posterior = chains.posterior(*chains.assessed())
    mean = map_params(lambda estimate: estimate.mean[None], posterior.estimates)
    sampled, by_em = (
        np.logaddexp.reduce(alone.log_joint(params), axis=1).mean()
        for params in (mean, fitted(alone, prior=True)[0])
    )
    assert sampled == pytest.approx(by_em, abs=0.1 if family.approximate else 0.02)


def test_a_stored_run_describes_explains_and_places(kind, family):
    frames, settings, _ = study_of(kind)
    chosen = {"method": "variational", "min": 2, "max": 2, **settings.get("groups", {})}
    result = fit(dataset(**frames), features=settings.get("features"), **chosen)
    assert result.stored.draws[family.block].keys() == family.params.keys()
    described = result.covariates if family.block == SIZES and family.columns else result.profiles
    assert {column.name for column in family.columns} <= {*described["variable"]}
    placed = result.place(dataset(**frames))["probability"]
    assert placed.to_list() == pytest.approx(result.memberships["probability"].to_list())
    effects = result.explanation("p00003")
    assert "rest" not in effects["kind"]
    assert len(effects) > 1
