"""Studies with too few labels, or with nothing left to infer."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from learning.planted import ALIKE, Planted, column

import coterie
from coterie.core.errors import ModelError
from coterie.core.job import Job
from coterie.models import types
from coterie.models.types.codec import marginals_in

PLANTED = Planted.of(60, [0.5, 0.5], 0).tied(ALIKE, 150)


def notices(result):
    return " ".join(result.run["notices"])


def test_a_single_type_is_refused_with_the_settings_that_mend_it():
    with pytest.raises(ModelError, match=r"only type is 'fraud'.*names.*background.*prior"):
        PLANTED.knowing(np.arange(9), ["fraud"] * 9).infer()


def test_no_types_at_all_are_refused():
    with pytest.raises(ModelError, match="no types"):
        coterie.infer("types", ties=PLANTED.frames["ties"])


def test_nobody_unknown_is_refused():
    with pytest.raises(ModelError, match=r"nothing to infer.*background"):
        PLANTED.knowing(np.arange(60)).infer()


def test_too_few_labels_leave_the_prior_and_say_what_would_help():
    result = PLANTED.knowing(np.arange(2), ["a", "b"]).infer()
    assert (column(result)[2:] == 0.5).all()
    assert "Too few labels" in notices(result)
    assert "[types.ties]" in notices(result)
    assert result.learned.is_empty()


def test_labels_of_one_of_two_types_point_to_background():
    result = PLANTED.knowing(np.arange(9), ["b"] * 9).infer(names=["a", "b"])
    assert (column(result)[9:] == 0.5).all()
    assert "background" in notices(result)


def test_few_labels_are_used_with_a_caution():
    result = PLANTED.knowing(np.arange(4), ["a", "a", "b", "b"]).infer()
    assert result.run["learned"]
    assert "only 4 labels" in notices(result)
    assert column(result)[4:].max() < 0.99


def test_names_are_no_reason_to_learn():
    people = pl.DataFrame({"person": ["a", "b"], "name": ["Ann", "Bo"]})
    beliefs = pl.DataFrame({"person": ["a"], "variable": "type", "value": "x"})
    result = coterie.infer("types", people=people, beliefs=beliefs, names=["x", "y"])
    assert "learned" not in result.run


def test_stored_ties_of_weight_zero_leave_the_shares_of_the_labels():
    record = PLANTED.knowing(np.arange(40), ["a"] * 30 + ["b"] * 10).infer().record
    data = replace(record.data(), ties=record.data().ties.with_columns(weight=0.0))
    marginals = marginals_in(types.fit(data, record.settings, Job()))
    # Of forty labels, the shares are drawn a little towards equal ones.
    assert marginals[40:, 0] == pytest.approx(0.73, abs=0.03)
