"""Numbers as they come: correlated, with gaps, skewed, heaped, often zero, or mistyped."""

import numpy as np
import polars as pl
import pytest
from groups.planted import accuracy, dataset, fit, ids, notices, tables, truth_of
from scipy import optimize, stats
from sklearn.mixture import GaussianMixture

from coterie.core.errors import InputError
from coterie.mixture.families import moments
from coterie.mixture.families.covariances import Structure, outer
from coterie.models.groups.inference import prepare
from coterie.numerics.scales import LOG, Bounded
from coterie.settings import Settings

TRUTH = truth_of(180, 120)
COVARIANCE = np.array([[1, 0.8, 0.5], [0.8, 1, 0.6], [0.5, 0.6, 1]])


def table(values):
    rows = pl.DataFrame(values, [f"x{n}" for n in range(values.shape[1])], orient="row")
    return rows.fill_nan(None).with_columns(person=pl.Series(ids(range(len(values)))))


def fit_table(values, **settings):
    return fit(dataset(people=table(values)), **settings)


def correlated(seed=0, apart=1.0, lacking=0.0):
    rng = np.random.default_rng(seed)
    values = rng.multivariate_normal([0, 0, 0], COVARIANCE, len(TRUTH))
    values += apart * TRUTH[:, None] * [3, -2, 4]
    return np.where(rng.random(values.shape) < lacking, np.nan, values)


def marginal_log_density(values, distribution):
    """`distribution` gives that of the columns which a row has."""
    known = ~np.isnan(values)
    return [
        distribution(k).logpdf(x[k]) if k.any() else 0 for x, k in zip(values, known, strict=True)
    ]


@pytest.mark.parametrize("paired", [0, 5_000])
def test_the_density_with_missing_cells_is_the_marginal_t(paired, monkeypatch):
    monkeypatch.setattr(moments, "_MOST_ROWS_PAIRED", paired)
    values = correlated(lacking=0.4)[:60]
    family = prepare(dataset(people=table(values)), Settings.of({}))[1].families["numbers"]
    mean, sd = np.array([0.3, -0.2, 0.1]), np.array([0.5, 1.0, 2.0])
    p = {"mean": mean, "sd": sd, "correlation": COVARIANCE, "tail": np.array(1 / 5)}
    shape = COVARIANCE * np.outer(sd, sd) * 3 / 5
    wanted = marginal_log_density(
        family.values, lambda k: stats.multivariate_t(mean[k], shape[np.ix_(k, k)], 5)
    )
    found = family.log_likelihood({name: own[None, None] for name, own in p.items()})
    assert found[0, 0] == pytest.approx(wanted)


@pytest.mark.parametrize("paired", [0, 5_000])
def test_em_with_missing_cells_reaches_the_maximum(paired, monkeypatch):
    monkeypatch.setattr(moments, "_MOST_ROWS_PAIRED", paired)
    values = correlated(apart=0, lacking=0.3)[:80]
    patterns = np.unique(~np.isnan(values), axis=0)

    def loss(theta):
        factor, total = np.zeros((3, 3)), 0.0
        factor[np.tril_indices(3)] = theta[3:]
        for known in patterns[patterns.any(axis=1)]:
            rows = values[(~np.isnan(values) == known).all(axis=1)][:, known]
            own = factor[known] @ factor[known].T
            total -= stats.multivariate_normal(theta[:3][known], own).logpdf(rows).sum()
        return total

    best = optimize.minimize(loss, [0, 0, 0, 1, 0.8, 0.6, 0.5, 0.3, 0.8])
    found = fit_table(values, method="em", max=1, covariance="full").fit
    assert found.row(0)[:3] == (1, pytest.approx(-best.fun, abs=1e-3), 9)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("diagonal", "diag"), ("shared", "tied"), ("full", "full")]
)
def test_maximum_likelihoods_are_those_of_scikit_learn(ours, theirs):
    values = correlated()
    peer = GaussianMixture(2, covariance_type=theirs, tol=1e-9, reg_covar=0, random_state=0)
    found = fit_table(values, method="em", min=2, max=2, covariance=ours, starts=6).fit
    assert found["bic"][0] == pytest.approx(peer.fit(values).bic(values), abs=0.01)


def test_heavy_tails_are_estimated_and_make_no_group():
    values = stats.multivariate_t([0, 0, 0], COVARIANCE, 5).rvs(2_000, random_state=0)
    result = fit_table(values)
    assert len(result.groups) == 1
    assert 1 / result.stored.draws["numbers"]["tail"].item() == pytest.approx(5, abs=1)
    deviations = result.profiles.filter(value="sd")["mean"].to_numpy()
    assert deviations == pytest.approx(np.sqrt(5 / 3), rel=0.1)


@pytest.mark.parametrize("seed", range(2))
def test_correlation_makes_no_group_and_hides_none(seed):
    assert len(fit_table(correlated(seed, apart=0)).groups) == 1
    result = fit_table(correlated(seed, lacking=0.1))
    assert accuracy(result, TRUTH) > 0.97
    assert result.info.selection.structure == {"numbers": "shared"}
    assert result.fit["score"].arg_min() == 1


def test_many_columns_take_a_low_rank():
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(2, 2, 16))[TRUTH]
    values = np.einsum("pf,pfc->pc", rng.normal(size=(300, 2)), loadings)
    result = fit_table(values + rng.normal(TRUTH[:, None], 0.7, values.shape), max=3)
    assert result.info.selection.structure == {"numbers": "rank 2"}
    assert accuracy(result, TRUTH) > 0.95


def test_more_columns_than_people_are_not_correlated():
    result = fit_table(np.random.default_rng(0).normal(size=(40, 60)), method="variational")
    assert (len(result.groups), result.info.selection.structure) == (1, {})


def heaped(rng, shape):
    ratings = rng.normal(5, 2.5, shape).clip(0, 10)
    return np.where(rng.random(shape) < 0.6, 5 * (ratings / 5).round(), ratings.round())


SHAPES = {
    "ordinal": heaped,
    "dispersed count": lambda rng, shape: 1.0 * rng.negative_binomial(1, 0.2, shape),
    "amount": lambda rng, shape: (rng.random(shape) < 0.3) * rng.lognormal(3, 1, shape),
    "lognormal": lambda rng, shape: rng.lognormal(3, 1, shape),
    "skewed": lambda rng, shape: rng.gamma(2, 10, shape),
}


@pytest.mark.parametrize("kind", SHAPES)
def test_one_population_of_any_shape_is_one_group(kind):
    values = SHAPES[kind](np.random.default_rng(0), (500, 3))
    result = fit_table(values)
    assert {column.kind for column in result.info.columns} == {kind}
    assert len(result.groups) == 1
    assert "Read as" in " ".join(result.summary()[0].text)
    if kind != "ordinal":
        means, deviations = (result.profiles.filter(value=v)["mean"] for v in ("mean", "sd"))
        assert means.to_numpy() == pytest.approx(values.mean(axis=0), rel=0.1)
        assert deviations.to_numpy() == pytest.approx(values.std(axis=0), rel=0.3)
    plain = prepare(dataset(people=table(values)), Settings.of({"features": {"numeric": "x*"}}))
    assert {column.kind for column in plain[0].codebook.columns} == {"numeric"}


@pytest.mark.parametrize("apart", [0, 1])
def test_ages_and_shares_that_stop_at_a_bound_make_no_group(apart):
    rng, truth = np.random.default_rng(0), truth_of(600, 400)
    ages, shares = rng.integers(18, 80, 1_000), rng.beta(3, 1, 1_000)
    values = np.c_[ages, shares, rng.normal(5 * apart * truth)]
    result = fit_table(values)
    assert [bool(column.bounded) for column in result.info.columns] == [True, True, False]
    assert len(result.groups) == 1 + apart
    assert "stop at a bound: x0, x1" in " ".join(result.summary()[0].text)
    for value, wanted in {"mean": values.mean(axis=0), "sd": values.std(axis=0)}.items():
        found = result.profiles.filter(group="G1", value=value)["mean"]
        assert found[:2].to_numpy() == pytest.approx(wanted[:2], rel=0.06)
    oldest, older = (
        result.fitted.score(dataset(people=table(np.array([[age, 0.5, 2.5]]))))["probability"]
        for age in (79.0, 95.0)
    )
    assert older.to_list() == pytest.approx(oldest.to_list())


def test_a_bounded_scale_has_the_moments_of_its_density():
    scale, given = Bounded(10, 10, 30, 30), np.linspace(10, 30, 20_001)[1:-1]
    scaled = scale.forward(given)
    chances = stats.norm(0.4, 0.7).pdf(scaled) * np.exp(scale.log_slope(scaled)) / 1_000
    mean = chances @ given
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    assert scale.back(scaled) == pytest.approx(given)
    wanted = mean, np.sqrt(chances @ (given - mean) ** 2)
    assert scale.moments(np.array([0.4, 0.7])) == pytest.approx(wanted, rel=1e-3)


def test_a_runaway_deviation_is_held_and_the_shared_correlations_stay():
    sd, count = np.array([[1, 2, 0.5], [1, 1e6, 1]]), np.full((1, 2, 1, 1), 50.0)
    scatter = count * COVARIANCE * outer(sd)
    found = Structure("scaled").estimate(scatter, count, np.full(3, 0.01), prior=False)
    assert found[0] == pytest.approx(COVARIANCE * outer(np.array([[1, 2, 0.5], [1, 5, 1]])))


def test_a_log_normal_far_past_any_real_size_has_finite_moments():
    assert np.isfinite(LOG.moments(np.array([800.0, 50.0])) ** 2).all()


def test_a_column_of_totals_hides_no_group():
    values = np.random.default_rng(0).normal(2.5 * TRUTH[:, None], 1, (300, 3)).round(1)
    assert accuracy(fit_table(np.c_[values, values.sum(axis=1).round(1)]), TRUTH) > 0.97


def test_measurements_that_people_round_make_no_group():
    heights = 170 + 7 * np.vstack([correlated(seed, apart=0) for seed in range(3)])
    rounded = np.random.default_rng(0).random(heights.shape) < 0.5
    assert len(fit_table(np.where(rounded, 5 * (heights / 5).round(), heights.round())).groups) == 1


def test_a_few_people_with_close_values_are_no_group():
    """Thirty pairs of near twins, in two clear groups."""
    rng, truth = np.random.default_rng(0), truth_of(15, 15).repeat(2)
    values = rng.normal(size=(30, 6)).repeat(2, axis=0) + rng.normal(
        4 * truth[:, None], 0.4, (60, 6)
    )
    assert len(fit_table(values).groups) == 2


def test_likelihoods_on_other_scales_are_of_the_numbers_as_given():
    values = SHAPES["amount"](np.random.default_rng(0), (200, 1))
    positive = values[values > 0]
    of_logs = stats.lognorm(*stats.lognorm.fit(positive, floc=0)).logpdf(positive).sum()
    of_zeros = stats.bernoulli(len(positive) / 200).logpmf(values > 0).sum()
    roots = np.cbrt(positive)
    of_roots = (stats.norm(*stats.norm.fit(roots)).logpdf(roots) - np.log(3 * roots**2)).sum()
    for key, rows, wanted in (
        ("amounts", values, of_logs + of_zeros),
        ("lognormal", positive[:, None], of_logs),
        ("skewed", positive[:, None], of_roots),
    ):
        found = fit_table(rows, method="em", max=1, features={key: "x0"}).fit
        assert found["log_likelihood"][0] == pytest.approx(wanted)


def test_dispersed_counts_have_the_likelihood_of_a_hurdle_and_a_negative_binomial():
    values = SHAPES["dispersed count"](np.random.default_rng(0), (400, 1))
    more = values[values > 0] - 1
    wanted = stats.nbinom(1, 1 / (1 + more.mean())).logpmf(more).sum()
    wanted += stats.bernoulli(len(more) / 400).logpmf(values > 0).sum()
    assert fit_table(values, method="em", max=1).fit["log_likelihood"][0] == pytest.approx(wanted)


def test_declared_ordinal_items_lean_by_group_and_need_an_order():
    rng, words = np.random.default_rng(0), np.array(["never", "rarely", "sometimes", "often"])
    answers = words[rng.binomial(3, 0.25 + 0.5 * TRUTH[:, None], (300, 6))]
    people = pl.DataFrame(answers, orient="row").with_columns(person=pl.Series(ids(range(300))))
    result = fit(dataset(people=people), features={"ordinal": "column*"})
    assert accuracy(result, TRUTH) > 0.97
    assert result.fit["parameters"][1] == 1 + 6 * (3 + 1)
    logs = np.log(result.profiles.filter(variable="column_0")["mean"].to_numpy()).reshape(2, 4)
    steps = np.diff(logs[1] - logs[0])
    assert steps == pytest.approx([steps[0]] * 3)
    assert steps[0] == pytest.approx(2 * np.log(3), rel=0.25)
    unordered = people.with_columns(pl.col("column_0").replace("often", "blue"))
    with pytest.raises(InputError, match=r"'column_0' is in features\.ordinal, but the order"):
        fit(dataset(people=unordered), features={"ordinal": "column*"})


def test_strays_and_codes_count_as_missing_and_are_named(study):
    values = (50 + 5 * correlated()).round(1)
    blank = values.copy()
    values[::9, 0], values[7, 1], values[::40, 2] = -99, 4_870, 999
    blank[::9, 0] = blank[7, 1] = blank[::40, 2] = np.nan
    study.ingest(*tables(people=table(values)))
    result, clean = study.infer("groups"), fit_table(blank)
    assert list(result.info.left) == ["x0=-99.0", "x1=4870.0", "x2=999.0"]
    wanted = clean.memberships["probability"].to_numpy()
    assert result.memberships["probability"].to_numpy() == pytest.approx(wanted, abs=1e-4)
    placed = study.result("groups").score(dataset(people=table(values)))
    assert placed["probability"].to_numpy() == pytest.approx(wanted, abs=1e-4)
    study.forget("p00007")
    assert not any("4870" in name for name in study.result("groups").run["featuresLeft"])


@pytest.mark.parametrize(
    ("usual", "others", "strays"),
    [
        (np.arange(1, 6), [99] * 9, ["99"]),
        (np.arange(1, 6), [-9] * 9 + [-8] * 5, ["-8", "-9"]),
        (np.arange(1, 6), [-1] * 9, ["-1"]),
        (np.arange(0, 11), [98] * 9 + [99] * 9, ["98", "99"]),
        (np.arange(18, 90), [9_000] * 30, ["9000"]),
        (np.arange(-3, 4), [], []),
        (np.arange(-9, 10, 3), [], []),
        (np.array([-1, 1, 3]), [], []),
        (np.arange(1, 6), [8] * 4 + [9] * 9, ["8", "9"]),
        (np.arange(1, 8), [9] * 9, []),
        (np.array([1, 3, 5]), [9] * 9, []),
        (np.arange(300, 400), [0] * 4, ["0"]),
        (np.arange(1, 100), [0] * 4, []),
        (np.arange(0, 100), [99] * 9, []),
        (np.arange(18, 90), range(500, 520), []),
        (np.arange(300, 400), [0] * 50, []),
        (np.array([40]), range(300, 320), []),
    ],
)
def test_what_is_a_stray(usual, others, strays):
    people = table(np.r_[np.resize(usual, 200), others][:, None]).cast({"x0": pl.Int64})
    for settings, wanted in ({}, strays), ({"keep_strays": "x0"}, []):
        source = prepare(dataset(people=people), Settings.of({"features": settings}))[0]
        assert list(source.features.left) == [f"x0={value}" for value in wanted]


@pytest.mark.parametrize("dropped", [0, 1])
def test_dummies_are_the_question_that_they_came_from(dropped):
    rng = np.random.default_rng(0)
    items = table(1 * (rng.random((300, 5)) < 0.2 + 0.6 * TRUTH[:, None]) + 0.0)
    region = rng.choice(["east", "north", "west"], 300)
    names = ["east", "north", "west"][dropped:]
    coded = items.with_columns(pl.Series(name, region == name) for name in names)
    whole, result = (
        fit(dataset(people=rows), method="em", max=2, starts=4)
        for rows in (items.with_columns(region=region), coded)
    )
    assert f"two of {', '.join(names)}, so they were read as one question" in notices(result)
    assert result.fit["bic"].to_list() == pytest.approx(whole.fit["bic"].to_list())
    found = result.profiles.filter(variable="west", value="true")["mean"].to_list()
    assert found == pytest.approx(whole.profiles.filter(value="west")["mean"].to_list(), abs=1e-3)
