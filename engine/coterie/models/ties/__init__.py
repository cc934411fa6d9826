"""Ties: which pairs are probably tied, though no tie between them is recorded."""

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.findings import Findings, Record
from coterie.core.job import Job
from coterie.models.ties.fitted import FittedTies as load
from coterie.settings import Settings

__all__ = ["evaluate", "fit", "load", "memory"]


def fit(data: Dataset, settings: Settings, job: Job, previous: Record | None = None) -> Findings:
    from coterie.models.ties import inference

    return inference.fit(data, settings, job)


def memory(data: Dataset, settings: Settings) -> int:
    """The block model's messages, each person's embedding, and the pairs that are scored."""
    return 200 * len(data.ties) + (1_000 + 300 * (settings.ties.top + 2)) * len(data)


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    from coterie.models.ties import evaluation

    return evaluation.evaluate(data, settings, job, hide)
