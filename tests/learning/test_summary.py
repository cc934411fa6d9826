"""What was learned, in words."""

import re

import numpy as np
import pytest
from learning.planted import NOISE, Planted

from coterie.models.types.learning import codec
from coterie.present.types import learned


def test_the_summary_names_what_was_planted():
    planted = Planted.of(500, [1 / 3] * 3, 250)
    planted = planted.tied([[1, 9, 1], [1, 1, 1], [1, 1, 1]], 900, "pays")
    flag = np.random.default_rng(5).random(500) < np.where(planted.truth == 2, 0.6, 0.01)
    result = planted.described(flag=np.where(flag, "yes", "no")).infer(directed=["pays"])
    count, hidden, ties, feature = learned.summary(codec.info(result.run))
    assert count == "Learned from 250 labels."
    right, loss = re.match(
        r"Hidden in turn, (\d+) of 250 .*log-loss ([\d.]+); 1\.[01]", hidden
    ).groups()
    assert int(right) > 175
    assert float(loss) < 0.7
    assert ties.startswith("Ties of kind pays run from t0 to t1 ")
    assert feature.startswith("The most telling feature, flag = yes, makes t2 ")


def test_a_kind_of_tie_that_only_one_type_has_is_said_to_be_theirs():
    planted = Planted.of(400, [0.9, 0.1], 90).tied(NOISE, 600, "pays")
    planted = planted.tied([[0, 0], [0, 1]], 300, "card")
    result = planted.infer()
    [card, _] = result.info.learning.tie_findings
    assert card.holder_factor == pytest.approx(1 / planted.truth.mean(), rel=0.2)
    said = " ".join(learned.summary(result.info.learning))
    assert "card are commonest among people of type t1" in said
    assert "card join no pair" not in said


def test_what_the_trees_found_is_exported():
    planted, rng = Planted.of(600, [0.5, 0.5], 400), np.random.default_rng(0)
    stripe = 2 * rng.integers(4, size=600) + planted.truth + rng.random(600)
    table = planted.described(stripe=stripe, noise=rng.normal(size=600)).infer().learned
    factors = dict(table.filter(evidence="trees").select("name", "factor").rows())
    assert factors["stripe"] > 10 * factors.get("noise", 1)
