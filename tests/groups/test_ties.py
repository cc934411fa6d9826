"""Ties, alone and beside other evidence."""

import numpy as np
import polars as pl
import pytest
from groups.planted import accuracy, choices, dataset, fit, notices, survey, ties, truth_of

from coterie.core.errors import InputError

TRUTH = truth_of(200, 130, 70)
SHARES = np.array([[0.6, 0.2, 0.2], [0.2, 0.6, 0.2], [0.2, 0.2, 0.6]])


@pytest.mark.parametrize(("inside", "outside"), [(0.08, 0.005), (0.002, 0.06)])
def test_ties_alone_find_groups_that_attract_or_repel(inside, outside):
    result = fit(dataset(ties=ties(TRUTH, inside, outside)), method="variational")
    assert result.run["groups"] == 3
    assert accuracy(result, TRUTH) > 0.95
    within = result.profiles.filter(variable="affinity", group="G1", value="G1")["mean"].item()
    assert (within > 1) == (inside > outside)


def test_random_ties_alone_are_one_group():
    assert fit(dataset(ties=ties(TRUTH, 0.02, 0.02)), method="variational").run["groups"] == 1


def test_ties_that_help_are_used_and_said_to():
    data = dataset(choices=choices(TRUTH, SHARES, 4), ties=ties(TRUTH, 0.035, 0.004))
    result, without = (
        fit(data, method="variational", max=4, use=use) for use in (None, ["choices"])
    )
    assert result.run["tiesHelped"]
    assert "The ties helped" in " ".join(result.summary()[0].text)
    assert accuracy(result, TRUTH) > accuracy(without, TRUTH) + 0.1


def test_noise_ties_change_nothing():
    data = dataset(choices=choices(TRUTH, SHARES, 12), ties=ties(TRUTH, 0.02, 0.02))
    result, without = (
        fit(data, method="variational", max=4, use=use) for use in (None, ["choices"])
    )
    assert not result.run["tiesHelped"]
    assert "left them out" in notices(result)
    assert result.tastes.equals(without.tastes)


def test_a_tie_typed_both_ways_or_twice_is_one_tie():
    once = ties(TRUTH, 0.05, 0.005)
    twice = pl.concat([once, once.select(source="target", target="source"), once.head(50)])
    first, second = (fit(dataset(ties=rows), method="variational", max=3) for rows in (once, twice))
    assert first.memberships.equals(second.memberships)


def test_weights_with_ties_are_refused():
    data = dataset(people=survey(TRUTH).with_columns(w=2), ties=ties(TRUTH, 0.02, 0.02))
    with pytest.raises(InputError, match="cannot be combined with ties"):
        fit(data, features={"weight": "w"})
