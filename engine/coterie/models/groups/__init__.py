"""Groups: who belongs together, how many groups there are, and what each person would like.

The model is a finite mixture, which `coterie.mixture` fits. This package encodes a study for it,
names the groups, stores them, and answers questions about them.

Each function imports what it needs, so that reading a stored run does not wait for numba.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    import polars as pl

    from coterie.core.dataset import Dataset
    from coterie.core.findings import Findings, Record
    from coterie.core.job import Job
    from coterie.models.groups.fitted import FittedGroups
    from coterie.settings import Settings


def memory(data: Dataset, settings: Settings) -> int:
    return 48 * (settings.groups.max or 16) * len(data)


def fit(data: Dataset, settings: Settings, job: Job, previous: Record | None = None) -> Findings:
    from threadpoolctl import threadpool_limits

    from coterie.encoding.panel import has_waves
    from coterie.models.groups.inference import infer_whole
    from coterie.models.groups.transitions import infer_transitions

    infer = infer_transitions if has_waves(data, settings) else infer_whole
    # The job has threads of its own, and those of BLAS would spin on the same cores.
    with threadpool_limits(1, "blas"):
        return infer(data, settings, job, previous)


def infer_sharded(
    shards: Sequence[Callable[[], Dataset]],
    settings: Settings,
    job: Job,
    previous: Record | None = None,
) -> Findings:
    """EM over people whom only workers read. Each shard is a run of the sorted ids, in order."""
    from coterie.models.groups.sharded import infer_shards

    return infer_shards(shards, settings, job, previous)


def load(record: Record) -> FittedGroups:
    from coterie.models.groups.fitted import FittedGroups

    return FittedGroups(record)


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    from coterie.models.groups.evaluation import scores

    return scores(data, settings, job, hide)
