"""Hash sampling: draws that go by a person's id, so that newcomers leave a sample as it was."""

from hashlib import blake2b

import numpy as np
import polars as pl

from coterie.numerics.arrays import Floats, Integers

# Multiples of the golden ratio, modulo 1, are a low-discrepancy sequence.
_GOLDEN = (5**0.5 - 1) / 2


def hashed_uniforms(ids: pl.Series, seed: int) -> Floats:
    """A uniform number from 0 to 1 for each person."""
    digests = (blake2b(f"{seed} {id}".encode(), digest_size=8).digest() for id in ids.to_list())
    return np.asarray(np.frombuffer(b"".join(digests), "<u8") / 2.0**64)


def spread_evenly(uniforms: Floats, position: Integers) -> Floats:
    """A uniform number for each of a person's moves, or blocks of moves, from the person's own."""
    return np.asarray((uniforms + (position + 1) * _GOLDEN) % 1)


def ranks(values: Floats) -> Integers:
    return np.argsort(np.argsort(values))
