"""Types: a Markov network over people, each of whom has one of K types."""

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.job import Job
from coterie.models.types.checks import check
from coterie.models.types.exports import to_networkx, to_pgmpy
from coterie.models.types.fitted import FittedTypes as load
from coterie.models.types.fitting import fit
from coterie.models.types.labels import labelled
from coterie.models.types.schema import Schema
from coterie.settings import Settings

__all__ = ["check", "evaluate", "fit", "load", "memory", "to_networkx", "to_pgmpy"]


def memory(data: Dataset, settings: Settings) -> int:
    data, _ = labelled(data, settings.types)
    types = len(Schema.of(settings.types, data.beliefs))
    return types * (8 * (len(data.ties) + len(data.relations)) + 48 * len(data))


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    from coterie.models.types import evaluation

    return evaluation.evaluate(labelled(data, settings.types)[0], settings, job, hide)
