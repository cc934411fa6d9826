"""Random draws that go by a person's id, so that newcomers leave a sample much as it was."""

from hashlib import blake2b

import numpy as np
import polars as pl

from coterie.models.cooperation.threads import Numbers, Reals

_GOLDEN = (5**0.5 - 1) / 2


def lots_of(ids: pl.Series, seed: int) -> Reals:
    """A uniform number from 0 to 1 for each person."""
    digests = (blake2b(f"{seed} {id}".encode(), digest_size=8).digest() for id in ids.to_list())
    return np.asarray(np.frombuffer(b"".join(digests), "<u8") / 2.0**64)


def later_lots(lots: Reals, place: Numbers) -> Reals:
    """The lot of a person's nth move or stretch. One person's lots are spread evenly."""
    return np.asarray((lots + (place + 1) * _GOLDEN) % 1)


def turns(lots: Reals) -> Numbers:
    """Each lot's place, from the lowest."""
    return np.argsort(np.argsort(lots))
