"""The models on files and data frames, with no database."""

from typing import Any

import polars as pl

from coterie.api.jobs import GivenSettings, Stopwatch, job_for, require_room, settings_from
from coterie.api.labels import require_labels
from coterie.api.reading import read_inputs
from coterie.api.result import Result
from coterie.api.unused import Held, naming_unused
from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import MemoryRecord
from coterie.core.job import Progress, silent
from coterie.core.tables import KINDS
from coterie.files import ReadOptions
from coterie.models import DEFAULT_HIDDEN_SHARE, model_named
from coterie.settings import Settings


def infer(
    model: str,
    *sources: Any,
    settings: GivenSettings | None = None,
    seed: int | None = None,
    scheduler: str | None = None,
    options: ReadOptions | None = None,
    progress: Progress = silent,
    **tables_and_settings: Any,
) -> Result:
    """Infer types, groups, cooperation or missing ties, and store nothing.

    Sources are files, folders, data frames or NetworkX graphs. A keyword named for a kind of
    table gives that table; any other sets that key of the model's section of model.toml.

    >>> coterie.infer("types", ties=ties, beliefs=known).types
    """
    estimator, watch = model_named(model).estimator, Stopwatch()
    data, chosen, held = _prepared(model, sources, settings, options, tables_and_settings)
    require_room(model, data, chosen)
    watch.lap("read")
    with job_for(seed, scheduler, progress) as job:
        findings = estimator.fit(data, chosen, job)
    watch.lap("infer")
    findings = naming_unused(watch.stamped(model, findings), model, held, data, chosen)
    return Result(MemoryRecord(model, findings, data, chosen, job.seed))


def evaluate(
    model: str,
    *sources: Any,
    hide: float = DEFAULT_HIDDEN_SHARE,
    settings: GivenSettings | None = None,
    seed: int | None = None,
    scheduler: str | None = None,
    options: ReadOptions | None = None,
    progress: Progress = silent,
    **tables_and_settings: Any,
) -> pl.DataFrame:
    """Hide some labels, choices, moves or ties, and score the model beside baselines.

    The sources and keywords are those of `infer`. The rows are `target, method, measure, value`.

    >>> coterie.evaluate("types", "network/", hide=0.3)
    """
    estimator = model_named(model).estimator
    data, chosen, _ = _prepared(model, sources, settings, options, tables_and_settings)
    with job_for(seed, scheduler, progress) as job:
        return estimator.evaluate(data, chosen, job, checked_share(hide))


def place(
    result: Result, *sources: Any, options: ReadOptions | None = None, **frames: Any
) -> pl.DataFrame:
    """Score newcomers against a finished run, without refitting it.

    A run of groups gives their memberships. A run of cooperation takes their games, and gives the
    table `cooperation` for them.

    >>> coterie.place(result, "newcomers.csv")
    """
    from coterie.api.scoring import score_tables

    return score_tables([result], sources, frames, options)[result.model]


def checked_share(hide: float) -> float:
    if not 0 < hide < 1:
        raise InputError(f"The share to hide must lie between 0 and 1, not {hide}.")
    return hide


def _prepared(
    model: str,
    sources: tuple[Any, ...],
    settings: GivenSettings | None,
    options: ReadOptions | None,
    keywords: dict[str, Any],
) -> tuple[Dataset, Settings, Held]:
    frames = {k: v for k, v in keywords.items() if _is_table(k, v)}
    overrides = {key: value for key, value in keywords.items() if key not in frames}
    given = None if settings is None else settings_from(settings)

    def resolve(found: Settings | None) -> Settings:
        return (given or found or Settings()).overridden(model, overrides)

    inputs = read_inputs(sources, frames, options, resolve)
    data = Dataset.from_tables(inputs.tables, model_named(model).reads)
    require_labels(model, data, chosen := resolve(inputs.settings))
    held = [(table.kind, table.other_columns) for table in inputs.tables if len(table.rows)]
    return data, chosen, held


def _is_table(key: str, value: Any) -> bool:
    # `relations` and `ties` are also settings of types: a list, and a mapping of tables.
    return key in KINDS and (key, type(value)) not in (("relations", list), ("ties", dict))
