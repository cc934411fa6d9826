"""Conditional and latent-class logit, against closed forms and a likelihood written out here."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from benchmarks import panels
from benchmarks.panels import ATTRIBUTES, offers
from groups.planted import dataset, fit, notices, tables
from scipy.optimize import approx_fprime, minimize
from scipy.special import log_expit, logsumexp, softmax

import coterie
from coterie.core.errors import InputError

ROWS = offers(0, people=120)


def logit(rows, attributes=ATTRIBUTES, groups=1, **settings):
    chosen = {"min": groups, "max": groups, "method": "em", "starts": 6, **settings}
    return fit(dataset(choices=rows), attributes=attributes, **chosen)


@cache
def two_groups():
    return logit(ROWS, groups=2)


def test_two_classes_have_the_maximum_and_the_curvature_of_their_likelihood():
    task = ROWS.select(pl.struct("person", "task").rle_id()).to_series().to_numpy()
    x, taken = ROWS[ATTRIBUTES].to_numpy(), ROWS["chosen"].to_numpy()
    person = ROWS["person"].to_numpy()[taken]

    def loss(theta):
        joint = [
            log_expit(sign * theta[6])
            + np.bincount(person, x[taken] @ beta - np.log(np.bincount(task, np.exp(x @ beta))))
            for sign, beta in ((1, theta[:3]), (-1, theta[3:6]))
        ]
        return -logsumexp(joint, axis=0).sum()

    best, found = minimize(loss, [*panels.WANTS.ravel(), 0.4]), two_groups().preferences
    hessian = approx_fprime(best.x, lambda theta: approx_fprime(theta, loss, 1e-4), 1e-4)
    covariance = np.linalg.inv(hessian)
    assert two_groups().fit["log_likelihood"][0] == pytest.approx(-best.fun, abs=1e-4)
    assert found["estimate"].to_numpy() == pytest.approx(best.x[:6], abs=1e-3)
    assert found["se"].to_numpy() == pytest.approx(np.sqrt(covariance.diagonal()[:6]), rel=0.01)
    slope = approx_fprime(best.x, lambda theta: -theta[4] / theta[3])
    wanted = -best.x[4] / best.x[3], np.sqrt(slope @ covariance @ slope)
    assert found["wtp", "wtp_se"].row(4) == pytest.approx(wanted, rel=0.01)


def test_constants_for_options_are_the_log_odds_of_their_counts():
    counts = {"bus": 10, "car": 30, "walk": 5}
    rows = [
        {"person": taken, "option": option, "chosen": option == taken, "count": count}
        for taken, count in counts.items()
        for option in counts
    ]
    found = logit(pl.DataFrame(rows), ["option"]).preferences
    assert found["attribute"].to_list() == ["option=car", "option=walk"]
    assert found["estimate"].to_numpy() == pytest.approx(np.log([3, 0.5]), abs=1e-5)
    assert found["se"].to_numpy() ** 2 == pytest.approx([1 / 10 + 1 / 30, 1 / 10 + 1 / 5], rel=1e-3)


def test_units_spelling_and_the_order_of_rows_change_nothing():
    organic = pl.when(organic=1).then(pl.lit("Yes")).otherwise(pl.lit("no"))
    rows = ROWS.sample(fraction=1, shuffle=True, seed=0)
    rows = rows.with_columns(pl.col("price") * 1e6, organic=organic)
    found, wanted = logit(rows, groups=2).preferences, two_groups().preferences
    assert found["attribute"][2] == "organic=Yes"
    for column in ("estimate", "se"):
        rescaled = found[column].to_numpy() * np.tile([1e6, 1, 1], 2)
        assert rescaled == pytest.approx(wanted[column].to_numpy(), rel=2e-3)


def test_choices_under_other_prices_mix_the_groups_logits():
    result, x = two_groups(), np.array([[9.0, 1, 1], [2.0, 0, 0], [3.0, -1, 1]])
    asked = pl.DataFrame(x, ATTRIBUTES, orient="row").with_columns(
        option=pl.Series(["a", "b", "c"])
    )
    asked = asked.join(pl.DataFrame({"person": ["7", "11"]}), how="cross", maintain_order="left")
    by_group = softmax(x @ result.preferences["estimate"].to_numpy().reshape(2, 3).T, axis=0)
    wanted = by_group @ result.stored.memberships(["7", "11"]).T
    found = result.probabilities("choices", tables(choices=asked)[0])
    assert found.to_numpy() == pytest.approx(wanted.ravel())
    with pytest.raises(InputError, match="line 2: this is the only option of its task"):
        result.probabilities("choices", tables(choices=asked.head(2))[0])


THAT = (pl.col("person") == 3) & (pl.col("task") == 2)
ONE_CELL = pl.when(THAT & (pl.col("option") == 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"chosen": pl.col("chosen") & ~THAT}, "Task '2' of '3' has no chosen option"),
        ({"chosen": pl.col("chosen") | THAT}, r"Task '2' of '3' has \d chosen options"),
        ({"price": ONE_CELL.then(None).otherwise("price")}, "Task '2' of '3': price is empty"),
        ({"price": ONE_CELL.then(pl.lit("$4")).otherwise("price")}, "should be a number"),
        ({"quality": pl.col("person")}, "'quality' is the same for all the options"),
        ({"organic": None}, "names 'organic', but the choices have no such column"),
        ({"chosen": None}, "needs choices with a row for each option on offer"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=message):
        logit(ROWS.with_columns(**change))


@pytest.mark.parametrize("method", ["auto", "em"])
@pytest.mark.parametrize(
    ("extra", "unfixed"),
    [
        (pl.col("chosen") & (pl.col("person") < 4), {"extra"}),
        (pl.col("chosen"), {"extra", *ATTRIBUTES}),
        (2 * pl.col("quality"), {"extra", "quality"}),
    ],
)
def test_errors_are_withheld_under_separation_and_collinearity(method, extra, unfixed):
    rows = ROWS.with_columns(extra=extra.cast(pl.Float64))
    result = logit(rows, [*ATTRIBUTES, "extra"], method=method)
    assert set(result.preferences.filter(pl.col("se").is_null())["attribute"]) == unfixed
    assert result.preferences["estimate"].is_finite().all()
    assert "standard errors of the preferences are withheld" in notices(result)


def test_without_attributes_only_what_was_chosen_counts():
    whole, taken = (
        fit(dataset(choices=rows), method="em", max=1)
        for rows in (ROWS, ROWS.filter("chosen")["person", "option"])
    )
    assert whole.tastes["mean"].to_numpy() == pytest.approx(taken.tastes["mean"].to_numpy())
    assert whole.info.left["price"] == "not in groups.attributes"


def test_groups_foresee_hidden_tasks_better_than_one_group_does():
    scores = coterie.evaluate("groups", choices=ROWS, attributes=ATTRIBUTES, min=2, max=2)
    losses = dict(scores.filter(measure="log_loss")["method", "value"].iter_rows())
    assert losses["groups"] < losses["one group"] < losses["chance"]


def test_intervals_cover_the_truth():
    found = panels.coverage(panels.preferences_covered, 12)
    assert all(0.85 <= share < 1 for share in found.values()), found
