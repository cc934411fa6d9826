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
from coterie.encoding.panel import Panel
from coterie.mixture.model import Mixture
from coterie.mixture.params import SIZES, Estimate, members_of
from coterie.mixture.selection import ModelSelection
from coterie.mixture.sequences import population_of
from coterie.models.groups.analyses import analysed
from coterie.models.groups.analyses.notices import MovesNotIdentified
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


def infer_transitions(
    data: Dataset, settings: Settings, job: Job, previous: Record | None
) -> Findings:
    job.progress("Encoding", None)
    _require_possible(settings)
    panel = Panel.of(data, settings.groups.waves)
    aside = _set_aside(data, panel, settings)
    features = settings.features.model_copy(update={"ignore": (*settings.features.ignore, *aside)})
    source, occasions, _ = prepare(
        panel.occasions, settings.model_copy(update={"features": features})
    )
    left = {name: aside.get(name.lower(), why) for name, why in source.features.left.items()}
    if not settings.groups.use:
        left |= {
            kind: "they have no wave" for kind in ("choices", "ties") if len(getattr(data, kind))
        }
    seen, weights = seen_in(panel, occasions), _weights(panel, occasions)
    require_evidence(bool(weights @ seen.any(axis=1)), left)

    population = population_of(occasions, seen, weights, job)
    prior = group_prior(settings.groups, population.n)
    selection = ModelSelection(prior, settings.groups, job)
    posterior = selection.posterior(population, selection.fits(population))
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
    shares = np.average(history.memberships, axis=0, weights=weights * seen.any(axis=1))
    tables = _tables(moves, panel.waves, shares, weights @ seen)
    study = data.ids, weights, occasions.families, None, source.codebook, left
    tastes = taste_rows(occasions, posterior, job)
    members = members_of(history.memberships[seen], (weights[:, None] * seen)[seen])
    outcome = Outcome(*study, prior, posterior, names, tastes, tables, members > 0)
    found = findings(outcome, [*notices_of(outcome, settings.groups), *notices])
    return with_waves(found, names, panel.waves, history.memberships, seen)


def _require_possible(settings: Settings) -> None:
    groups = settings.groups
    asked = {
        'groups.method = "sampling"': groups.method == "sampling",
        'groups.sizes = "equal"': groups.sizes == "equal",
        "choices or ties in groups.use": set(groups.use or ()) - {"features"},
        "groups.attributes, options or directed": groups.attributes
        or groups.options
        or groups.directed,
        "covariates, outcomes, bootstrap tests or a survey's design": analysed(settings),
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
    return {
        name: "the same at every wave" if name in dated else "it has no wave"
        for name in panel.unchanging()
        if name not in asked
    } | {WAVE: "the waves"}


def _weights(panel: Panel, occasions: Mixture) -> Floats:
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
