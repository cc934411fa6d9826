"""What the user should hear about a run of the declared model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import Notice
from coterie.models.types.evidence import tie_kinds
from coterie.models.types.schema import Schema
from coterie.mrf.solution import Solution
from coterie.numerics.arrays import Mask

# Among so many people, a share is off by this much in under one sample in a thousand.
_ENOUGH_PEOPLE, _TAKEOVER = 50, 0.25


@dataclass(frozen=True)
class PropagationNotConverged(Notice):
    sweeps: int
    residual: float


@dataclass(frozen=True)
class ErrorsTooLarge(Notice):
    """The budget was spent first. `effort` is the setting that the run had."""

    mean_error: float
    worst_error: float
    effort: float


@dataclass(frozen=True)
class SelfLinksLeftOut(Notice):
    """Rows from a person to themselves. `example` is the id of one such person."""

    kind: Literal["relations", "ties"]
    rows: int
    example: str


@dataclass(frozen=True)
class TablesUnused(Notice):
    """Kinds of tie that have a table and no ties."""

    kinds: tuple[str, ...]


@dataclass(frozen=True)
class TypeTakesOver(Notice):
    """Declared ties give a type a far larger `share` of the unknown people than of the known."""

    type: str
    share: float
    known_share: float


def notices_of(
    data: Dataset, schema: Schema, solution: Solution, known: Mask, effort: float
) -> Iterator[Notice]:
    diagnostics = solution.diagnostics
    if not diagnostics.propagation_converged:
        yield PropagationNotConverged(len(diagnostics.residuals), diagnostics.residuals[-1])
    if not diagnostics.settled:
        yield ErrorsTooLarge(float(solution.errors.mean()), solution.worst_error, effort)
    looped = pl.col("source") == pl.col("target")
    for kind in ("relations", "ties"):
        people = getattr(data, kind).lazy().filter(looped).select("source").collect()["source"]
        if len(people):
            yield SelfLinksLeftOut(kind, len(people), data.ids[people.min()])
    if schema.ties and (unused := schema.ties.keys() - tie_kinds(data.ties, schema).keys()):
        yield TablesUnused(tuple(sorted(unused)))
    if schema.ties and min(known.sum(), (~known).sum()) >= _ENOUGH_PEOPLE:
        shares, of_known = (solution.marginals[who].mean(axis=0) for who in (~known, known))
        top = int(shares.argmax())
        if shares[top] > max(of_known[top], schema.prior[top]) + _TAKEOVER:
            yield TypeTakesOver(schema.names[top], float(shares[top]), float(of_known[top]))
