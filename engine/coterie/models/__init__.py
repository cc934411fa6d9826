"""The registry of models. Nothing of a model is imported until it is used."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from coterie.core.errors import InputError, did_you_mean
from coterie.models.groups.analyses import TABLES
from coterie.models.groups.reads import READS

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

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
    """`reads` are kinds of row, `tables` what `export` gives, `predicts` what `predict` does.

    A run names what it does not use. That is the declared columns in `ignores`, all undeclared
    ones, and with `features_by_name` all features, but for the `named_columns` of its settings.
    """

    name: str
    reads: tuple[Kind, ...]
    tables: tuple[str, ...]
    predicts: tuple[str, ...] = ()
    ignores: Mapping[Kind, tuple[str, ...]] = field(default_factory=dict, hash=False)
    features_by_name: bool = False
    named_columns: Callable[[Settings], Iterable[str | None]] = lambda settings: ()

    @property
    def estimator(self) -> Estimator:
        return cast("Estimator", import_module(f"coterie.models.{self.name}"))


def _treatment_and_cluster(settings: Settings) -> Iterable[str | None]:
    own = settings.cooperation
    return (own.by, own.cluster or "session") if own.by or own.mind == "strategies" else ()


MODELS = {
    model.name: model
    for model in (
        Model(
            "types",
            reads=("features", "beliefs", "relations", "ties", "choices"),
            tables=("types", "relations", "assignment", "ranking", "learned"),
            ignores={"choices": ("task",)},
        ),
        Model(
            "groups",
            reads=READS,
            tables=(*_GROUP_TABLES, *TABLES),
            predicts=("choices", "rewards"),
            ignores={"ties": ("time",), "choices": ("time",)},
            named_columns=lambda settings: settings.groups.attributes,
        ),
        Model(
            "cooperation",
            # A treatment or a session may be a feature of the people.
            reads=("games", "features"),
            tables=("cooperation", "contrasts", "rivals", "strategies"),
            predicts=("moves",),
            features_by_name=True,
            named_columns=_treatment_and_cluster,
        ),
        Model(
            "ties",
            reads=("features", "ties"),
            tables=("likely-ties",),
            predicts=("ties",),
            ignores={"ties": ("weight", "time")},
        ),
    )
}


def model_named(name: str) -> Model:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}.{did_you_mean(name, MODELS)}")
    return MODELS[name]
