"""Laboratory experiments: simulating one, and loading one that was run in oTree or z-Tree."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import polars as pl

from coterie.api.ingesting import Designations, IngestingStudy
from coterie.api.jobs import job_for
from coterie.api.result import Result
from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Progress, silent
from coterie.core.tables import Kind, Table
from coterie.settings import Settings

if TYPE_CHECKING:
    from coterie.files import ReadOptions
    from coterie.files.otree import Game
    from coterie.models.cooperation.simulation import Simulation

log = logging.getLogger("coterie")

_SIMULATED = "simulated games"


class Source(Protocol):
    """The part of a `Study` from which a simulation takes its people and ties."""

    def result(self, model: str) -> Result: ...

    def _settings(self) -> Settings: ...

    def _extract(self, kinds: Sequence[Kind]) -> tuple[Dataset, Settings]: ...


def simulate(
    agents: Mapping[str, int] | None = None,
    *,
    study: Source | None = None,
    partners: Literal["random", "ties"] = "random",
    into: IngestingStudy | None = None,
    replace: bool = False,
    seed: int | None = None,
    progress: Progress = silent,
    **plan: Any,
) -> "Simulation":
    """Let agents learn and play, and perhaps store their games in the study `into`.

    `agents` gives the number of each mind in a session; without it, the study's fitted people
    play. The plan's keys are `rounds`, `payoffs` (reward, sucker, temptation and punishment, or a
    list of such games), `match_length` or `continuation`, `sessions`, `session_spread`,
    `sharpness`, `error` and `treatment`. `study` and `into` are each a `Study`.

    >>> coterie.simulate({"self-absorbed:0.5": 40, "objective": 10}, rounds=200).rates
    """
    from coterie.models.cooperation import automata
    from coterie.models.cooperation.fitted import FittedCooperation
    from coterie.models.cooperation.simulation import experiment
    from coterie.models.cooperation.simulation.agents import fitted_agents, is_built_in
    from coterie.models.cooperation.simulation.plan import Plan

    if partners not in ("random", "ties"):
        raise InputError(f"Partners are 'random' or 'ties', not {partners!r}.")
    wants_fitted = not agents or "fitted" in agents
    fitted, network, declared = None, None, []
    usual: dict[str, Any] = {}
    if study is None and (wants_fitted or partners == "ties"):
        raise InputError("Fitted minds and ties come from a study; use Study.simulate.")
    if study and partners == "ties":
        network, settings = study._extract(["ties"])
        usual["payoffs"] = settings.cooperation.game
    if study and wants_fitted:
        result = FittedCooperation(study.result("cooperation").record)
        fitted, usual["payoffs"] = fitted_agents(result), result.info.payoffs
        declared = automata.chosen(result.record.settings.cooperation.strategies or [])
        fit = result.info.fit or result.info.strategies
        if fit and partners == "random" and plan.get("continuation") is None:
            usual["match_length"] = round(fit.match_length)
    elif study and not all(map(is_built_in, agents or ())):
        declared = automata.chosen(study._settings().cooperation.strategies or [])
    stated = [*usual.items(), *plan.items()]
    chosen = Plan.of({key: value for key, value in stated if value is not None}, "the simulation")
    if into and (real := [t.name for t in _stored(into) if not t.name.startswith(_SIMULATED)]):
        raise InputError(
            f"The study {into.name!r} holds {real[0]}. Simulated games go in a study of their own."
        )
    with job_for(seed, None, progress) as job:
        simulation = experiment.simulate(agents, chosen, job, fitted, network, declared)
    if into:
        name = f"{_SIMULATED} ({chosen.treatment})" if chosen.treatment else _SIMULATED
        into.ingest(Table.of("games", name, simulation.games), replace=replace)
    return simulation


def ingest_games(
    study: IngestingStudy,
    tool: Literal["oTree", "z-Tree"],
    *paths: str | Path,
    decision: str,
    cooperate: str | int,
    defect: str | int | None = None,
    apps: Sequence[str] = (),
    treatment: str | None = None,
    match: str | None = None,
    timeout: str | None = None,
    payoffs: "Game | Mapping[str, Game] | None" = None,
    options: "ReadOptions | None" = None,
    replace: bool = False,
    append: bool = False,
    instead_of: Designations = (),
    share: bool = False,
) -> pl.DataFrame:
    """See `Study.ingest_otree` and `Study.ingest_ztree`."""
    from coterie.files import ReadOptions
    from coterie.files.otree import Fields, read_otree
    from coterie.files.ztree import read_ztree

    if not paths:
        raise InputError(f"Name at least one file from {tool}.")
    other = None if defect is None else str(defect)
    names = [apps] if isinstance(apps, str) else apps
    fields = Fields(decision, str(cooperate), other, names, treatment, match, timeout)
    files = list(dict.fromkeys(Path(path) for path in paths))
    read = read_otree if tool == "oTree" else read_ztree
    tables, notices = read(files, fields, payoffs, options or ReadOptions())
    return study._ingest_games(
        tables, notices, replace=replace, append=append, instead_of=instead_of, share=share
    )


def _stored(study: IngestingStudy) -> list[Table]:
    return study.inputs()[0] if study._store().state().has_data else []
