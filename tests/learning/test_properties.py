"""Laws that hold for any small study, however odd."""

import numpy as np
import polars as pl
import pytest
from learning.planted import Planted, column, ids

from coterie.models.types import learning


def odd_study(seed):
    """Few people; kinds with one tie or with no weight; constant and mostly missing features."""
    rng = np.random.default_rng(seed)
    people, types = rng.integers(8, 40), rng.integers(2, 12)
    labels = rng.integers(6, people)
    truth = np.r_[0, 1, 0, 1, 1, 1, rng.integers(types, size=people - 6)]
    study = Planted(truth, labels, seed, {"people": pl.DataFrame({"person": ids(range(people))})})
    study = study.knowing(np.arange(labels))
    for kind, count in zip("abc", rng.choice([1, 3, 60], 3), strict=True):
        source = rng.integers(people, size=count)
        ends = {
            "source": ids(source),
            "target": ids((source + rng.integers(1, people, count)) % people),
        }
        weight = rng.choice([[0.0, 0.0], [1.0, 1.0], [1e-200, 1e200], [0.5, 7.0]]).take(source % 2)
        study = study.adding("ties", pl.DataFrame(ends | {"kind": kind, "weight": weight}))
    if seed % 2:
        size = pl.Series(rng.normal(size=people) * 1e12).scatter(
            rng.integers(people, size=20), None
        )
        study = study.described(size=size, same=pl.lit("x"), town=rng.choice(["p", "q"], people))
    settings = {"names": [f"t{type_}" for type_ in range(types)], "directed": ["b"]}
    if seed % 3 == 0:
        settings |= {"background": "t0", "prior": rng.dirichlet(np.ones(types)).tolist()}
    return study, settings


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_answers_are_probabilities_and_explanations_add_up(seed):
    study, settings = odd_study(seed)
    result = study.infer(**settings)
    chances, last = column(result), ids(len(study.truth) - 1)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (chances[np.arange(study.labels), study.truth[: study.labels]] == 1).all()
    assert (chances[study.labels :] > 0).all()
    effects = np.array(learning.contributions(result.record, last[0])["effect"].to_list())
    assert np.ptp(effects.sum(axis=0) - column(result, "typeEvidence", last)) < 1e-3
    idle = {ids(0)[0]: np.ones(chances.shape[1])}
    assert learning.supposed_evidence(result.record, last, idle) == pytest.approx(0, abs=1e-5)
    assert sorted(result.suggest(100)["person"]) == ids(range(study.labels, len(study.truth)))
