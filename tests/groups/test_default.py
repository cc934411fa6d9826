"""What `auto` does: which method, how many groups, and what it says of them."""

import numpy as np
import polars as pl
import pytest
from groups.planted import accuracy, dataset, fit, ids, notices, survey, truth_of

from coterie.mixture.mcmc import stopping
from coterie.models.groups import inference


def kinds(count, each, items):
    """Each group has answers of its own, which nine in ten of its people's follow."""
    rng, truth = np.random.default_rng(0), truth_of(*[each] * count)
    usual = rng.integers(6, size=(count, items))[truth]
    answers = np.where(rng.random(usual.shape) < 0.9, usual, rng.integers(6, size=usual.shape))
    return dataset(
        people=pl.DataFrame(answers).with_columns(person=pl.Series(ids(range(len(truth)))))
    )


def test_a_fit_has_no_cap_on_the_number_of_groups():
    result = fit(kinds(17, 40, 20))
    assert len(result.groups) == 17
    assert accuracy(result, truth_of(*[40] * 17)) > 0.99
    assert result.group_count.sort("probability")["groups"][-1] == 17
    assert not notices(result)


def test_the_sampler_widens_its_prior_until_the_groups_fit_in():
    result = fit(kinds(8, 6, 30))
    assert (result.info.method, len(result.groups)) == ("sampling", 8)


def test_chains_that_do_not_soon_agree_give_way_to_the_best_fit(monkeypatch):
    monkeypatch.setattr(stopping, "LEAST_EFFECTIVE_SIZE", 1e9)
    monkeypatch.setattr(inference, "_PATIENCE", 0.05)
    result = fit(dataset(people=survey(truth_of(30, 30))))
    assert (result.info.method, result.info.converged) == ("variational", True)
    assert "best single fit" in notices(result)


def test_a_sampled_run_has_one_count():
    result = fit(dataset(people=survey(truth_of(30, 30), items=5, loyalty=0.7)))
    section, count = result.summary()[0], result.record.people()["group"].n_unique()
    assert result.group_count["occupied"][count:].sum() > 0.05
    assert f"in {count} groups, by sampling" in section.text[0]
    for table in section.rows, result.memberships, result.profiles:
        assert table["group"].n_unique() == count
    assert result.memberships["probability"].sum() == pytest.approx(60)


def test_a_battery_of_ratings_is_said_to_be_a_continuum():
    rng = np.random.default_rng(0)
    ratings = np.clip(rng.normal(size=(2_000, 1)) + rng.normal(3, 0.5, (2_000, 12)), 1, 5).round()
    people = pl.DataFrame(ratings).with_columns(person=pl.Series(ids(range(2_000))))
    result = fit(dataset(people=people))
    gains = result.fit["log_likelihood"] - result.fit["log_likelihood"][0]
    held = gains[2] / gains[len(result.groups) - 1]
    assert f"Three groups hold {held:.0%}" in " ".join(result.summary()[1].text)


def test_the_default_finds_faint_groups_of_a_small_survey_that_bic_misses():
    surveys = [survey(truth_of(120, 100, 80), 6, 0.37, seed) for seed in range(8)]
    default, by_bic = (
        [len(fit(dataset(people=people), criterion=criterion).groups) for people in surveys]
        for criterion in ("auto", "bic")
    )
    assert default.count(3) >= 6 >= 2 * by_bic.count(3)
    assert max(default) == 3
