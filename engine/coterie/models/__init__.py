"""The registry of models. Nothing of a model is imported until it is used."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from coterie.core.errors import InputError, did_you_mean
from coterie.models.groups.analyses import TABLES
from coterie.models.groups.reads import READS

if TYPE_CHECKING:
    import polars as pl

    from coterie.core.dataset import Dataset
    from coterie.core.findings import Findings, Record
    from coterie.core.job import Job
    from coterie.core.tables import Kind
    from coterie.models.model import AnyFitted
    from coterie.settings import Settings

DEFAULT_HIDDEN_SHARE = 0.2
_GROUP_TABLES = ("memberships", "together", "tastes", "group-count", "profiles", "fit", "waves")


class Estimator(Protocol):
    """What the package of each model offers."""

    def fit(
        self, data: Dataset, settings: Settings, job: Job, previous: Record | None = None
    ) -> Findings:
        """`previous` is the study's last run of this model: a warm start, and names to keep."""

    def load(self, record: Record) -> AnyFitted: ...

    def evaluate(self, data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
        """Scores on a hidden share of the data, as rows of `target, method, measure, value`."""

    def memory(self, data: Dataset, settings: Settings) -> int:
        """Roughly the bytes that a fit needs beside the rows themselves."""


@dataclass(frozen=True)
class Model:
    """`reads` are kinds of row, `tables` what `export` gives, `predicts` what `predict` does."""

    name: str
    reads: tuple[Kind, ...]
    tables: tuple[str, ...]
    predicts: tuple[str, ...] = ()

    @property
    def estimator(self) -> Estimator:
        return cast("Estimator", import_module(f"coterie.models.{self.name}"))


MODELS = {
    model.name: model
    for model in (
        Model(
            "types",
            reads=("features", "beliefs", "relations", "ties", "choices"),
            tables=("types", "relations", "assignment", "ranking", "learned"),
        ),
        Model(
            "groups",
            reads=READS,
            tables=(*_GROUP_TABLES, *TABLES),
            predicts=("choices", "rewards"),
        ),
        Model(
            "cooperation",
            # A treatment or a session may be a feature of the people.
            reads=("games", "features"),
            tables=("cooperation", "contrasts", "rivals", "strategies"),
            predicts=("moves",),
        ),
        Model("ties", reads=("features", "ties"), tables=("likely-ties",), predicts=("ties",)),
    )
}


def model_named(name: str) -> Model:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}.{did_you_mean(name, MODELS)}")
    return MODELS[name]
