"""From a posterior to findings: which groups there are, their names, and what the user is told."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.findings import Findings, Links
from coterie.models.groups import profiles
from coterie.models.groups.codebook import Codebook
from coterie.models.groups.evidence import Floats, GroupPrior
from coterie.models.groups.naming import Earlier, arrange, cosines
from coterie.models.groups.posterior import Estimate, Posterior
from coterie.settings.groups import GroupsSettings

_FAINT = 0.01
_DUPLICATE = 0.9
_AT_THE_TOP, _HANDFUL = 0.2, 8
_AFFINITY_PAIRS_UP_TO = 24


@dataclass(frozen=True)
class Outcome:
    """All that a run has worked out. `degrees` is None if the study offered no ties."""

    ids: pl.Series
    weights: Floats
    degrees: Floats | None
    codebook: Codebook
    left: dict[str, str]
    prior: GroupPrior
    posterior: Posterior
    tastes: pl.DataFrame


def findings(outcome: Outcome, settings: GroupsSettings, earlier: Earlier | None) -> Findings:
    posterior, names = _named(outcome, earlier)
    outcome = replace(outcome, posterior=posterior)
    memberships, estimates = posterior.memberships, posterior.estimates
    members = np.bincount(memberships.argmax(axis=1), outcome.weights, len(names))
    groups = pl.DataFrame({"name": names, "members": members, "empty": members == 0}).with_columns(
        profiles.group_columns(estimates)
    )
    duplicates = _duplicates(posterior, names, members > 0)

    links = {"MEMBER_OF": _member_links(outcome.ids, names, memberships), "RESEMBLES": duplicates}
    if outcome.codebook.columns:
        links["HAS_PROFILE"] = profiles.feature_links(names, estimates, outcome.codebook)
    if outcome.codebook.taste:
        links["FAVOURS"] = profiles.option_links(names, estimates, outcome.codebook)
        links["HAS_TASTE"] = _taste_links(outcome)
    if "affinity" in estimates:
        every_pair = len(names) <= _AFFINITY_PAIRS_UP_TO
        links["HAS_AFFINITY"] = profiles.affinity_links(names, estimates["affinity"], every_pair)
    notices = _notices(outcome, settings, int((members == 0).sum()), len(duplicates.rows))
    return Findings(
        _run(outcome, notices),
        _people(outcome.ids, names, posterior),
        {"Group": groups},
        links,
        _arrays(outcome),
        tolerance=1e-4,
    )


def _named(outcome: Outcome, earlier: Earlier | None) -> tuple[Posterior, list[str]]:
    """Put the groups in order. One to which nobody is even faintly drawn gets no name."""
    posterior = outcome.posterior
    pull = posterior.memberships.max(axis=0)
    ranked = np.argsort(-pull, kind="stable")
    kept = max(int((pull >= min(_FAINT, pull.max())).sum()), outcome.prior.fewest)
    order, names = arrange(posterior.memberships[:, ranked[:kept]], earlier)
    named = ranked[order]
    every = np.r_[named, np.setdiff1d(range(posterior.draws["size"].shape[1]), named)]

    def pick(name: str, values: Floats, groups: NDArray[np.intp], axis: int) -> Floats:
        values = values.take(groups, axis)
        return values.take(groups, axis + 1) if name == "affinity" else values

    memberships, labels = posterior.memberships[:, named], posterior.labels
    return replace(
        posterior,
        memberships=memberships / memberships.sum(axis=1, keepdims=True),
        estimates={
            name: Estimate(*(pick(name, values, named, 0) for values in estimate))
            for name, estimate in posterior.estimates.items()
        },
        draws={name: pick(name, values, every, 1) for name, values in posterior.draws.items()},
        labels=None if labels is None else np.argsort(every).astype(np.uint8)[labels],
    ), names


def _duplicates(posterior: Posterior, names: list[str], occupied: NDArray[np.bool_]) -> Links:
    """Pairs of groups that draw the same people."""
    likeness = np.triu(cosines(posterior.memberships, posterior.memberships), 1)
    likeness *= np.outer(occupied, occupied)
    alike = likeness >= _DUPLICATE
    if posterior.diagnostics.get("fewerFitBetter") and occupied.all():
        alike |= (likeness == likeness.max()) & (likeness > 0)
    first, second = np.nonzero(alike)
    ends = {"start": pl.Series(names).gather(first), "end": pl.Series(names).gather(second)}
    return Links("Group", "Group", pl.DataFrame(ends | {"likeness": likeness[alike]}))


def _member_links(ids: pl.Series, names: list[str], memberships: Floats) -> Links:
    linked = memberships >= np.minimum(memberships.max(axis=1, keepdims=True), 5 * _FAINT)
    person, group = np.nonzero(linked)
    ends = {"start": ids.gather(person), "end": pl.Series(names).gather(group)}
    return Links("Person", "Group", pl.DataFrame(ends | {"probability": memberships[linked]}))


def _taste_links(outcome: Outcome) -> Links:
    tastes, options = outcome.tastes, outcome.codebook.options
    ends = {"start": outcome.ids.gather(tastes["person"]), "end": options.gather(tastes["option"])}
    return Links("Person", "Option", pl.DataFrame(ends).hstack(tastes.select("mean", "sd")))


def _people(ids: pl.Series, names: list[str], posterior: Posterior) -> pl.DataFrame:
    memberships = posterior.memberships
    columns: dict[str, Any] = {
        "id": ids,
        "group": pl.Series(names).gather(memberships.argmax(axis=1)),
        "groupProbability": memberships.max(axis=1),
        "groupProbabilities": np.ascontiguousarray(memberships),
    }
    if posterior.labels is not None:
        columns["groupDraws"] = [row.tobytes() for row in posterior.labels]
    if posterior.utilities:
        columns["utilities"] = posterior.utilities.mean
        columns["choiceProbabilities"] = posterior.utilities.choice
    if posterior.offsets is not None:
        columns["rewardOffset"] = posterior.offsets
    return pl.DataFrame(columns)


def _arrays(outcome: Outcome) -> dict[str, NDArray[Any]]:
    posterior = outcome.posterior
    arrays = outcome.codebook.arrays()
    arrays |= {f"parameter.{name}": values for name, values in posterior.draws.items()}
    arrays |= {f"trace.{name}": values for name, values in posterior.traces.items()}
    if posterior.draw_of_label is not None:
        arrays["draw_of_label"] = posterior.draw_of_label
    if "affinity" in posterior.estimates and outcome.degrees is not None:
        affinity = np.nan_to_num(posterior.estimates["affinity"].mean, nan=1)
        share = outcome.degrees @ posterior.memberships / outcome.degrees.sum()
        arrays |= {"affinity": affinity, "pull": affinity @ share}
    return arrays


def _run(outcome: Outcome, notices: list[str]) -> dict[str, Any]:
    posterior = outcome.posterior
    return {
        **posterior.diagnostics,
        **outcome.codebook.run_properties(),
        "method": posterior.method,
        "converged": posterior.converged,
        "notices": notices,
        "people": len(outcome.ids),
        "groups": posterior.memberships.shape[1],
        "minGroups": outcome.prior.fewest,
        "maxGroups": outcome.prior.most,
        "groupCountProbabilities": posterior.group_count.tolist(),
        "occupiedProbabilities": posterior.occupied.tolist(),
        "featuresLeft": list(outcome.left),
        "featuresLeftReasons": list(outcome.left.values()),
        "tiesUsed": "affinity" in posterior.estimates,
        "groupDraws": 0 if posterior.labels is None else posterior.labels.shape[1],
        "drawsAligned": posterior.aligned,
        "parameterNames": list(posterior.draws),
        "traceNames": list(posterior.traces),
    }


def _notices(outcome: Outcome, settings: GroupsSettings, empty: int, duplicates: int) -> list[str]:
    """They name no group, since groups can be renamed."""
    posterior, prior = outcome.posterior, outcome.prior
    notices = list(posterior.notices)
    if not posterior.converged and posterior.method != "sampling":
        notices.append("The fit did not converge: it was still moving when the run stopped it.")
    # Whoever sets max for a handful of people is posing a question, and is not guessing.
    roomy = outcome.weights.sum() > (max(prior.most, _HANDFUL) if settings.max else prior.most)
    if roomy and prior.fewest < prior.most and posterior.occupied[-1] > _AT_THE_TOP:
        notices.append(
            f"The run reached {'its' if settings.max else 'the default'} limit of {prior.most} "
            "groups, and there may be more. Raise groups.max to find out."
        )
    forced = prior.fewest > posterior.memberships.shape[1] - empty
    if empty and (forced or posterior.method != "sampling"):
        notices.append(f"Empty groups, which are nobody's likeliest: {empty}.")
    if duplicates:
        notices.append(
            f"Pairs of duplicate groups, which the data hardly tell apart: {duplicates}."
        )
    if forced or posterior.diagnostics.get("fewerFitBetter"):
        notices.append(f"The data hold fewer than {prior.fewest} groups. Lower groups.min.")
    if outcome.degrees is not None and "affinity" not in posterior.estimates:
        notices.append(
            "The ties did not help to predict features and choices, so the run left them out. "
            'To use them anyway, list "ties" in groups.use.'
        )
    return notices
