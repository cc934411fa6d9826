"""What was learned, in words."""

import re

import numpy as np
from learning.planted import Planted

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
