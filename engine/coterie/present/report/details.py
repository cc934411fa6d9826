"""What a card holds besides its bars: reasons, neighbours and the belief path."""

import numpy as np
import polars as pl

from coterie.present.report.chapter import Details
from coterie.present.report.network import Sociogram

MOST_PEOPLE = 10_000
"""A larger run has cards without details, which would make the file too large to send."""

_MOST_REASONS, _MOST_NEIGHBOURS = 6, 12
_FAINT = 0.005  # Anything less would be shown as 0.


def of_classes(network: Sociogram, reasons: pl.DataFrame) -> Details:
    """For types or groups. Known and sure neighbours are listed first."""
    classes, (own, other) = network.classes, network.linked.nonzero()
    order = np.lexsort((-classes.sureness[other].round(9), ~classes.known[other], own))
    pairs = pl.DataFrame({"person": classes.ids[own], "other": classes.ids[other]})
    verdicts = [classes.verdict(person) for person in range(len(classes))]
    people = pl.DataFrame({"person": classes.ids, "verdict": verdicts})
    return Details(people, "Neighbours", first_neighbours(pairs[order]), reasons)


def first_neighbours(pairs: pl.DataFrame) -> pl.DataFrame:
    """The first few rows of each `person`, with their `degree`, which counts them all."""
    counted = pairs.select("person", "other", degree=pl.len().over("person"))
    return counted.filter(pl.int_range(pl.len()).over("person") < _MOST_NEIGHBOURS)


def largest(reasons: pl.DataFrame) -> pl.DataFrame:
    """Each person's largest effects, then the others as one."""
    size = pl.col("effect").abs()
    rows = reasons.select("person", "heading", "other", "text", "effect")
    rows = rows.sort("person", -size.round(9), maintain_order=True)
    shown = (pl.int_range(pl.len()).over("person") < _MOST_REASONS) & (size >= _FAINT)
    rest = rows.filter(~shown).group_by("person", "heading", maintain_order=True)
    others = rest.agg(pl.sum("effect"), text=pl.format("{} more", pl.len())).filter(size >= _FAINT)
    return pl.concat([rows.filter(shown), others], how="diagonal")
