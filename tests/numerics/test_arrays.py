import numpy as np
import pytest
from scipy import special

from coterie.numerics.arrays import softmax, softmax_and_logsumexp


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_softmax_agrees_with_scipy_at_any_scale(axis):
    logs = 1e4 + 300 * np.random.default_rng(0).standard_normal((3, 4, 5))
    logs[0, 0, 0] = -np.inf
    probabilities, log_total = softmax_and_logsumexp(logs, axis)
    np.testing.assert_allclose(probabilities, special.softmax(logs, axis))
    np.testing.assert_allclose(log_total, special.logsumexp(logs, axis))
    assert np.array_equal(softmax(logs, axis), probabilities)


def test_a_floor_keeps_logs_finite_in_single_precision():
    probabilities = softmax(np.array([0, -np.inf], np.float32), floor=-40)
    assert probabilities.dtype == np.float32
    assert np.log(probabilities) == pytest.approx([0, -40])
