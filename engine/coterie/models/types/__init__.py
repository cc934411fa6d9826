"""Types: a Markov network over people, each of whom has one of K types.

Each function imports what it needs, so that ingesting beliefs does not wait for the whole model.
"""

from typing import TYPE_CHECKING

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import Findings, Record
from coterie.core.job import Job
from coterie.models.types.labels import labelled
from coterie.models.types.schema import Schema
from coterie.settings import Settings

if TYPE_CHECKING:
    from coterie.models.types.fitted import FittedTypes


def fit(data: Dataset, settings: Settings, job: Job, previous: Record | None = None) -> Findings:
    from coterie.models.types import fitting

    return fitting.fit(data, settings, job, previous)


def load(record: Record) -> "FittedTypes":
    from coterie.models.types.fitted import FittedTypes

    return FittedTypes(record)


def memory(data: Dataset, settings: Settings) -> int:
    data, _ = labelled(data, settings.types)
    types = len(Schema.of(settings.types, data.beliefs))
    return types * (8 * (len(data.ties) + len(data.relations)) + 48 * len(data))


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    from coterie.models.types import evaluation

    return evaluation.evaluate(labelled(data, settings.types)[0], settings, job, hide)
