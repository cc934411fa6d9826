"""Latent transitions: groups that are the same at every wave, and people who move between them."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.findings import Findings, Notice, Record
from coterie.core.job import Job
from coterie.core.waves import WAVE
from coterie.encoding.answers import NOT_AVAILABLE, meaning
from coterie.encoding.panel import Panel
from coterie.mixture.fit import Fit
from coterie.mixture.intervals import bootstrap, estimates, widened
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, Estimate, members_of
from coterie.mixture.posterior import Estimates
from coterie.mixture.selection import ModelSelection
from coterie.mixture.sequences import Sequences, chained, population_of
from coterie.mixture.survey import SurveyDesign
from coterie.models.groups.analyses import regressed
from coterie.models.groups.analyses.notices import MovesNotIdentified
from coterie.models.groups.analyses.preparing import survey_design
from coterie.models.groups.codec.waves import with_waves
from coterie.models.groups.codec.writing import findings
from coterie.models.groups.history import History, seen_in
from coterie.models.groups.inference import group_prior, prepare, require_evidence
from coterie.models.groups.naming import Earlier, named
from coterie.models.groups.notices import notices_of
from coterie.models.groups.outcome import Outcome
from coterie.models.groups.tastes import taste_rows
from coterie.numerics.arrays import Floats, Mask
from coterie.settings import Settings
from coterie.settings.features import DESIGN

_DESIGN = ("survey_weight", "cluster")


def infer_transitions(
    data: Dataset, settings: Settings, job: Job, previous: Record | None
) -> Findings:
    job.progress("Encoding", None)
    _require_possible(settings)
    panel = Panel.of(data, settings.groups.waves)
    aside = _set_aside(data, panel, settings)
    # The design is read for whole people, and not for their waves.
    ignored = {"ignore": (*settings.features.ignore, *aside), **dict.fromkeys(_DESIGN)}
    features = settings.features.model_copy(update=ignored)
    source, occasions, _ = prepare(
        panel.occasions, settings.model_copy(update={"features": features})
    )
    left = {name: aside.get(name.lower(), why) for name, why in source.features.left.items()}
    if not settings.groups.use:
        left |= {
            kind: "they have no wave" for kind in ("choices", "ties") if len(getattr(data, kind))
        }
    seen, frequencies = seen_in(panel, occasions), _frequencies(panel, occasions)
    require_evidence(bool(frequencies @ seen.any(axis=1)), left)
    design = survey_design(data, settings.features, frequencies * seen.any(axis=1))
    weights = design.weights

    population = population_of(occasions, seen, weights, job)
    prior = group_prior(settings.groups, population.n)
    selection = ModelSelection(prior, settings.groups, job, intervals=design.simple)
    fits = selection.fits(population)
    posterior = selection.posterior(population, fits)
    if not design.simple:
        best, everyone = selection.best(population, fits), chained(occasions, seen, weights)
        intervals = _by_design(everyone.variant(best.structure), seen, design, best, selection)
        posterior = replace(posterior, estimates=intervals)
    # Groups are ranked, and recognised, by all the waves at which people were seen.
    overall = History.of(occasions, seen, posterior.draws).memberships
    overall = np.average(
        overall, axis=1, weights=np.broadcast_to(seen[..., None] + 1e-12, overall.shape)
    )
    earlier = Earlier.of(previous, data.ids) if previous else None
    posterior = replace(posterior, memberships=overall)
    posterior, names = named(posterior, prior, earlier, weights * seen.sum(axis=1))
    history = History.of(occasions, seen, posterior.draws)
    posterior = replace(posterior, memberships=history.memberships[range(len(data)), history.last])

    notices: list[Notice] = []
    moves = posterior.estimates[SIZES]["transition"]
    if not _identified(population.pilot, seen, len(names)):
        notices.append(MovesNotIdentified())
        moves = Estimate(moves.mean, moves.low * np.nan, moves.high * np.nan)
    shares = np.average(history.memberships, axis=0, weights=weights)
    tables = _tables(moves, panel.waves, shares, frequencies @ seen)
    study = data.ids, frequencies, occasions.families, None, source.codebook, left
    tastes = taste_rows(occasions, posterior, job)
    members = members_of(history.memberships[seen], (weights[:, None] * seen)[seen])
    outcome = Outcome(*study, prior, posterior, names, tastes, tables, members > 0)
    found = findings(outcome, [*notices_of(outcome, settings.groups), *notices])
    return with_waves(found, names, panel.waves, history.memberships, seen)


def _by_design(
    occasions: Mixture, seen: Mask, design: SurveyDesign, fit: Fit, selection: ModelSelection
) -> Estimates:
    """Intervals from a bootstrap of whole people, or of their clusters."""
    people = Sequences.among(occasions, seen, design.weights, merge=False)
    start = occasions.initial(fit.groups) | fit.parameters
    errors = bootstrap(occasions, people, design, start, selection.prior, selection.job)
    trials = occasions.trials(fit.statistics)
    return estimates(fit.parameters, fit.params, trials, widened(errors, design))


def _require_possible(settings: Settings) -> None:
    groups = settings.groups
    asked = {
        'groups.method = "sampling"': groups.method == "sampling",
        'groups.sizes = "equal"': groups.sizes == "equal",
        "choices or ties in groups.use": set(groups.use or ()) - {"features"},
        "groups.attributes, options or directed": groups.attributes
        or groups.options
        or groups.directed,
        "covariates, outcomes or bootstrap tests": regressed(groups) or groups.bootstrap,
    }
    for what, wanted in asked.items():
        if wanted:
            raise InputError(
                f"People have several waves, and a model of transitions cannot take {what}. "
                "Change that setting, or ingest one wave alone."
            )


def _set_aside(data: Dataset, panel: Panel, settings: Settings) -> dict[str, str]:
    """What never changes would count again at every wave, and decide the groups by itself."""
    asked = {name.lower() for name in settings.features.use or ()}
    dated = {name.lower() for name in data.features.drop_nulls(WAVE)["feature"].unique()}
    aside = {
        name: "the same at every wave" if name in dated else "it has no wave"
        for name in panel.unchanging()
        if name not in asked
    }
    for key, name in settings.features.design().items():
        if key in _DESIGN:
            _require_one_each(data, key, name)
            aside[name.lower()] = DESIGN[key]
    return aside | {WAVE: "the waves"}


def _require_one_each(data: Dataset, key: str, name: str) -> None:
    cells = data.features.filter(pl.col("feature").str.to_lowercase() == name.lower())
    if cells.is_empty():
        raise InputError(f"features.{key} names {name!r}, but the study has no such feature.")
    given = cells.select("person", answer=meaning(pl.col("value"))["answer"]).filter(~NOT_AVAILABLE)
    people = given.unique()["person"]
    if len(differing := people.filter(people.is_duplicated()).sort()):
        raise InputError(
            f"features.{key} names {name!r}, which differs between the waves of "
            f"{data.ids[differing[0]]!r}. Give each person one value, such as their first wave's."
        )


def _frequencies(panel: Panel, occasions: Mixture) -> Floats:
    """Each person's frequency weight, which their waves must agree on."""
    given = occasions.weights.reshape(panel.present.shape)
    weights = given[range(len(given)), panel.present.argmax(axis=1)]
    if len(differing := np.flatnonzero((given != weights[:, None]) & panel.present)):
        raise InputError(
            f"The frequency weight of {panel.occasions.ids[int(differing[0])]!r} differs between "
            "waves. Give each person the same weight in all their rows."
        )
    return np.asarray(weights)


def _identified(occasions: Mixture, seen: Mask, groups: int) -> bool:
    """Two necessary conditions on categories: three answers a person, and enough free cells."""
    columns = [column for family in occasions.families.values() for column in family.columns]
    if groups == 1 or not all(column.coded for column in columns):
        return True
    cells = math.prod(len(column.values) for column in columns) ** int(seen.any(axis=0).sum())
    return bool(len(columns) * seen.sum(axis=1).max() > 2 and occasions.n_free(groups) < cells)


def _tables(
    moves: Estimate, waves: list[str], shares: Floats, seen: Floats
) -> Mapping[str, pl.DataFrame]:
    source, target = np.indices(moves.mean.shape).reshape(2, -1)
    ends = dict(zip(("probability", "low", "high"), map(np.ravel, moves), strict=True))
    wave, group = np.indices(shares.shape).reshape(2, -1)
    by_wave = {"wave": pl.Series(waves).gather(wave), "group": group, "share": shares.ravel()}
    return {
        "transitions": pl.DataFrame({"source": source, "target": target, **ends}),
        "prevalence": pl.DataFrame(by_wave | {"seen": seen[wave]}),
    }
