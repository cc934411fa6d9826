"""The names under which a run's answers are kept, and how they are read back."""

import numpy as np
import polars as pl

from coterie.models.types.arrays import Reals

RELATES_TO = "RELATES_TO"


def attribute_property(attribute: str) -> str:
    """With a prefix, so that no attribute can take the place of `id`, `name` or `group`."""
    return f"likely{attribute[0].upper()}{attribute[1:]}"


def matrix(lists: pl.Series, width: int) -> Reals:
    """(rows, width) from a column of lists."""
    return np.asarray(lists.cast(pl.Array(pl.Float64, width)).to_numpy()).reshape(-1, width)
