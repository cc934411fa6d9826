"""Types: a Markov network over people, each of whom has one of K types."""

import polars as pl

from coterie.dataset import Dataset
from coterie.job import Job
from coterie.models.types.checks import check
from coterie.models.types.exports import to_networkx, to_pgmpy
from coterie.models.types.inference import infer
from coterie.models.types.results import TypesResult as result
from coterie.settings import Settings
from coterie.tables import Kind

__all__ = ["KINDS", "check", "evaluate", "infer", "result", "to_networkx", "to_pgmpy"]

KINDS: tuple[Kind, ...] = ("features", "beliefs", "relations", "ties")


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    from coterie.models.types import evaluation

    return evaluation.evaluate(data, settings, job, hide)
