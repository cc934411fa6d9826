"""The vector helpers against NumPy. These kernels are not cached, so each tests today's source."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from coterie.numerics import simd


@njit
def apply_each(one, other, places, answers, like):
    simd.prefetch(answers, 0, like)
    x, y = simd.load(one, 1, like), simd.load(other, 1, like)
    summed = simd.to_double(x)
    summed += simd.to_double(y)
    summed -= simd.to_double(x)
    simd.store(answers, 0, x + y)
    simd.store(answers, 1, x - y)
    simd.store(answers, 2, x * y)
    simd.store(answers, 3, x / y)
    simd.store(answers, 4, simd.maximum(x, y))
    simd.store(answers, 5, simd.reduce_max(x))
    simd.store(answers, 6, simd.reduce_sum(y))
    simd.store(answers, 7, simd.broadcast(simd.first(x), like))
    simd.store(answers, 8, simd.to_single(summed))
    simd.store(answers, 9, simd.take(x, simd.load(places, 0, like)))


@njit
def exp2_and_log2(values, like):
    powers, logs = np.empty_like(values), np.empty_like(values)
    for row in range(len(values) // len(like)):
        simd.store(powers, row, simd.exp2(simd.load(values, row, like)))
        simd.store(logs, row, simd.log2(simd.load(values, row, like)))
    return powers, logs


@pytest.mark.parametrize("width", [2, 4, 8, 24, 40])
def test_arithmetic_and_reductions_agree_with_numpy(width):
    rng = np.random.default_rng(width)
    one = (1e4 * rng.standard_normal((3, width))).astype(np.float32)
    other = rng.uniform(0.1, 1, (3, width)).astype(np.float32)
    answers = np.full((11, width), np.nan, np.float32)
    places = rng.integers(width, size=width, dtype=np.int32)
    apply_each(one, other, places, answers, (0,) * width)
    x, y = one[1], other[1]
    # In single precision x + y - x would lose most of y. The last row must be left alone.
    expected = [x + y, x - y, x * y, x / y, np.maximum(x, y), x.max(), y.sum(), x[0], y]
    expected += [x[places], np.nan]
    np.testing.assert_allclose(answers, np.broadcast_arrays(*expected), rtol=1e-6)


def test_exp2_and_log2_are_good_to_single_precision():
    exponents = np.linspace(-125, 125, 80_000, dtype=np.float32)
    powers = np.exp2(exponents.astype(float))
    np.testing.assert_allclose(exp2_and_log2(exponents, (0,) * 8)[0], powers, rtol=5e-7)
    logs = exp2_and_log2(powers.astype(np.float32), (0,) * 8)[1]
    np.testing.assert_allclose(logs, exponents, rtol=2e-7, atol=3e-7)


def test_a_weight_of_zero_stays_exact():
    values = np.array([-np.inf, -1e30, -200, 0, 1, 1, 1, 1], np.float32)
    powers, logs = exp2_and_log2(values, (0,) * 8)
    assert powers[:4].tolist() == [0, 0, 0, 1]
    assert logs[3:5].tolist() == [-127, 0]


def test_exp_is_good_to_double_precision():
    exp = njit(lambda log: simd.exp(log))
    logs = np.linspace(-700, 1, 5_000)
    np.testing.assert_allclose([exp(log) for log in logs], np.exp(logs), rtol=2e-13)
    assert [exp(log) for log in (-np.inf, -800.0, 0.0)] == [0, 0, 1]


_OUT_OF_BOUNDS = """
import numpy as np, pytest
from coterie.numerics import simd
from coterie.numerics.tiers import compiled, helper

@helper
def cell(rows, row):
    return rows[row, 0]

scalar = compiled(lambda rows, row: cell(rows, row))
vector = compiled(lambda rows, row: simd.first(simd.load(rows, row, (0, 0))))
rows = np.ones((9, 2), np.float32)[2:5]  # What lies just outside is safe to read.
for kernel, bad in ((scalar, 3), (vector, 3), (vector, -1)):
    assert kernel(rows, 2) == 1
    pytest.raises(IndexError, kernel, rows, bad)
"""


def test_bounds_checking_reaches_helpers_and_vectors():
    checking = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    subprocess.run([sys.executable, "-c", _OUT_OF_BOUNDS], env=checking, check=True)
