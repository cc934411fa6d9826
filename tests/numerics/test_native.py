"""Kernels that are called by their address."""

import pytest
from numba import njit, types

from coterie.numerics.native import address, caller

SIGNATURE = types.float64(types.float64, types.int64)
call = caller(SIGNATURE)


@njit
def share(whole, parts):
    if parts < 1:
        raise ValueError("There must be some parts.")
    return whole / parts


@njit
def twice(where, whole, parts):
    return 2 * call(where, (whole, parts))


def test_an_answer_and_an_error_both_reach_the_caller():
    where = address(share, SIGNATURE)
    assert twice(where, 6.0, 4) == 3
    with pytest.raises(ValueError, match="There must be some parts"):
        twice(where, 6.0, 0)
