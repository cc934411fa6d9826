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


def notices_of(
    data: Dataset, schema: Schema, solution: Solution, effort: float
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
