"""Cooperation: what each person expects of others, what they should do, and what they will do."""

import polars as pl

from coterie.dataset import Dataset
from coterie.job import Job
from coterie.models.cooperation.answers import CooperationResult
from coterie.models.cooperation.inference import infer
from coterie.settings import Settings
from coterie.tables import Kind

__all__ = ["KINDS", "CooperationResult", "evaluate", "infer", "result"]

KINDS: tuple[Kind, ...] = ("games", "features")
"""A treatment or a session may be a feature of the people."""

result = CooperationResult


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    from coterie.models.cooperation import evaluation

    return evaluation.evaluate(data, settings, job, hide)
