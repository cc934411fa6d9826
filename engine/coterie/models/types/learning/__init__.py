"""Evidence learned from the people whose type is known: from features and undeclared ties."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

if TYPE_CHECKING:
    from coterie.dataset import Dataset
    from coterie.findings import Findings, Record
    from coterie.job import Job
    from coterie.settings import Settings


@dataclass(frozen=True)
class Learned:
    """`log_evidence`, shape (people, types), stands in for the log prior of each person.

    It leaves out the person's own beliefs. `findings` is to be merged into those of the run.
    """

    log_evidence: NDArray[np.float32]
    findings: Findings


def learn(
    data: Dataset, settings: Settings, job: Job, previous: Record | None = None
) -> Learned | None:
    """None when the study has neither features nor undeclared ties."""
    return None


def learned_table(record: Record) -> pl.DataFrame:
    """What the run learned, for `export learned`."""
    raise NotImplementedError


def contributions(record: Record, person: str) -> pl.DataFrame:
    """Rows of `source, name, detail, effect` whose effects add up to the person's log evidence."""
    raise NotImplementedError


def supposed_evidence(
    record: Record, people: Sequence[str], supposed: Mapping[str, NDArray[np.float64]]
) -> NDArray[np.float64]:
    """The change in these people's log evidence, were others' beliefs multiplied as supposed."""
    raise NotImplementedError


def information(record: Record) -> pl.DataFrame:
    """Rows of `person, information`: what each unknown label would tell about others, in nats."""
    raise NotImplementedError
