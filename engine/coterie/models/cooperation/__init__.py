"""Cooperation: what each person expects of others, what they should do, and what they will do."""

import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.job import Job
from coterie.models.cooperation.fitted import FittedCooperation as load
from coterie.models.cooperation.inference import fit
from coterie.settings import Settings

__all__ = ["evaluate", "fit", "load", "memory"]


def memory(data: Dataset, settings: Settings) -> int:
    return 96 * len(data)


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    from coterie.models.cooperation import evaluation

    return evaluation.evaluate(data, settings, job, hide)
