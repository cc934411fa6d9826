"""The three models. Each is a package that offers what `Model` lists."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from coterie.errors import InputError, did_you_mean

if TYPE_CHECKING:
    import polars as pl

    from coterie.dataset import Dataset
    from coterie.findings import Findings, Record
    from coterie.job import Job
    from coterie.result import Result
    from coterie.settings import Settings
    from coterie.tables import Kind

TABLES = {
    "types": ("types", "relations", "assignment", "ranking", "learned"),
    "groups": ("memberships", "together", "tastes", "group-count", "profiles", "fit"),
    "cooperation": ("cooperation", "contrasts", "rivals"),
}

DEFAULT_HIDDEN_SHARE = 0.2


class Model(Protocol):
    KINDS: tuple[Kind, ...]
    """The kinds of row that the model reads."""

    def infer(
        self, data: Dataset, settings: Settings, job: Job, previous: Record | None = None
    ) -> Findings:
        """`previous` is the study's last run of this model: a warm start, and names to keep."""

    def result(self, record: Record) -> Result: ...

    def evaluate(self, data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
        """Scores on a hidden share of the data, as rows of `target, method, measure, value`."""


def model_named(name: str) -> Model:
    if name not in TABLES:
        raise InputError(f"There is no model {name!r}.{did_you_mean(name, TABLES)}")
    return cast("Model", import_module(f"coterie.models.{name}"))
