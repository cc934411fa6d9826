"""A column of counts, from the settings to the report."""

import numpy as np
import polars as pl
import pytest
from groups.planted import accuracy, dataset, fit, ids, tables, truth_of
from scipy.stats import poisson

from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.mixture import registry
from coterie.models import groups
from coterie.settings import Settings

TRUTH = truth_of(200, 100)
RATES = np.array([[1.0, 9.0, 2.0], [7.0, 2.0, 6.0]])
COUNTS = np.random.default_rng(0).poisson(RATES[TRUTH])
NAMES = ["calls", "letters", "visits"]
PEOPLE = pl.DataFrame(COUNTS, NAMES).with_columns(person=pl.Series(ids(range(300))))
FEATURES = {"counts": NAMES}


@pytest.fixture(scope="module")
def result():
    return fit(dataset(people=PEOPLE), features=FEATURES)


def test_the_default_fits_counts_by_em(result):
    assert result.info.method == "variational"
    assert accuracy(result, TRUTH) > 0.98
    rates = result.profiles.filter(value="mean")
    assert rates["mean"].to_numpy() == pytest.approx(RATES.ravel(), rel=0.15)
    error = np.sqrt(RATES / [[200], [100]]).ravel()
    assert (rates["high"] - rates["low"]).to_numpy() == pytest.approx(2 * 1.96 * error, rel=0.3)
    assert "calls ≈" in " ".join(result.summary()[0].rows["what sets it apart"])


def test_the_likelihood_of_one_group_is_poissons():
    table = fit(dataset(people=PEOPLE), features=FEATURES, method="em", max=1).fit
    wanted = poisson.logpmf(COUNTS, COUNTS.mean(axis=0)).sum()
    assert table.row(0)[:3] == (1, pytest.approx(wanted), 3)


def test_sampling_refuses_counts_by_name():
    with pytest.raises(InputError, match="Sampling cannot use the study's counts"):
        fit(dataset(people=PEOPLE), features=FEATURES, method="sampling")


def test_a_column_without_a_family_is_refused(monkeypatch):
    monkeypatch.setattr(registry, "FAMILIES", [f for f in registry.FAMILIES if f.block != "counts"])
    with pytest.raises(InputError, match="cannot use 'calls', a count feature"):
        fit(dataset(people=PEOPLE), features=FEATURES)


@pytest.mark.parametrize("wrong", [-99, 2.5])
def test_what_is_no_count_is_refused(wrong):
    people = PEOPLE.with_columns(calls=PEOPLE["calls"].cast(pl.Float64).scatter(7, wrong))
    with pytest.raises(InputError, match=f"'calls' is in features.counts.*'p00007' has {wrong}"):
        fit(dataset(people=people), features=FEATURES)


def test_a_supposed_count_and_a_newcomer_follow_bayes_rule(result):
    rates = result.profiles.filter(value="mean")["mean"].to_numpy().reshape(2, 3)
    joint = result.groups["size"].to_numpy() * poisson.pmf([4, 5, 3], rates).prod(axis=1)
    new = dataset(people={"person": ["new"], "calls": [4], "letters": [5], "visits": [3]})
    facts = ["p00000:calls=4", "p00000:letters=5", "p00000:visits=3"]
    assert result.place(new)["probability"].to_numpy() == pytest.approx(joint / joint.sum())
    assert result.query(["p00000"], facts).memberships[0] == pytest.approx(joint / joint.sum())


def test_hidden_counts_are_predicted_nearly_as_well_as_by_the_truth():
    settings = Settings.of({"features": FEATURES})
    rows = groups.evaluate(dataset(people=PEOPLE), settings, Job(), 0.2).filter(target="counts")
    losses = dict(rows.select("method", "value").iter_rows())
    for method, rates in {"groups": RATES[TRUTH], "one group": COUNTS.mean(axis=0)}.items():
        assert losses[method] == pytest.approx(-poisson.logpmf(COUNTS, rates).mean(), abs=0.25)


def test_counts_are_stored_explained_and_reported(study, result, tmp_path):
    study.ingest(*tables(people=PEOPLE), settings={"features": FEATURES})
    study.infer("groups")
    stored = study.result("groups")
    assert stored.profiles["mean"].to_list() == pytest.approx(result.profiles["mean"].to_list())
    assert f"calls={COUNTS[0, 0]}" in stored.explanation("p00000")["evidence"]
    page = study.report(tmp_path / "report.html").read_text("utf-8")
    assert "letters" in page[page.index("Group profiles") :]
