"""From the outcome of a run to the properties, nodes, relationships and arrays that are kept."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.findings import Findings, Links, Notice
from coterie.encoding.columns import to_lists
from coterie.mixture.params import TIES, Estimate
from coterie.mixture.posterior import Posterior
from coterie.models.groups import codec
from coterie.models.groups.codec import profiles, ties
from coterie.models.groups.codec.attributes import attribute_properties
from coterie.models.groups.codec.tables import table_properties
from coterie.models.groups.outcome import Outcome

# Set by hand: a person is linked to their likeliest group, and to any other this probable.
_LINKED_FROM = 0.05


def findings(outcome: Outcome, notices: Sequence[Notice]) -> Findings:
    names, codebook = outcome.names, outcome.codebook
    estimates = {
        codec.parameter_name(block, name): estimate
        for block, own in outcome.posterior.estimates.items()
        for name, estimate in own.items()
    }
    groups = pl.DataFrame({"name": names, "members": outcome.members, "empty": outcome.empty})
    links = {
        "MEMBER_OF": _member_links(outcome),
        "RESEMBLES": Links("Group", "Group", outcome.duplicates),
    }
    run, arrays = _run(outcome), _arrays(outcome, estimates)
    described = profiles.family_rows(names, outcome.families, outcome.posterior.estimates)
    of_features = pl.col("variable").is_in([column.name for column in codebook.columns])
    if codebook.columns:
        links["HAS_PROFILE"] = profiles.feature_links(described.filter(of_features))
    if len(others := described.filter(~of_features)):
        run["otherProfileRows"] = len(others)
        arrays["other_profiles"] = profiles.packed(others, names)
    if codebook.taste:
        links["FAVOURS"] = profiles.option_links(names, estimates, codebook)
        links["HAS_TASTE"] = _taste_links(outcome)
    if (affinities := outcome.posterior.estimates.get(TIES)) and outcome.ties:
        used = outcome.posterior.ties or outcome.ties
        run |= ties.tie_properties(used)
        links["HAS_AFFINITY"] = ties.affinity_links(names, used.layers, affinities)
        arrays |= ties.affinity_arrays(used, affinities, outcome.posterior.memberships)
    nodes = {"Group": groups.with_columns(profiles.group_columns(estimates))}
    return Findings(run, _people(outcome), nodes, links, arrays, tolerance=1e-4, notices=notices)


def _member_links(outcome: Outcome) -> Links:
    memberships = outcome.posterior.memberships
    linked = memberships >= np.minimum(memberships.max(axis=1, keepdims=True), _LINKED_FROM)
    person, group = np.nonzero(linked)
    ends = {"start": outcome.ids.gather(person), "end": pl.Series(outcome.names).gather(group)}
    return Links("Person", "Group", pl.DataFrame(ends | {"probability": memberships[linked]}))


def _taste_links(outcome: Outcome) -> Links:
    tastes, options = outcome.tastes, outcome.codebook.options
    ends = {"start": outcome.ids.gather(tastes["person"]), "end": options.gather(tastes["option"])}
    return Links("Person", "Option", pl.DataFrame(ends).hstack(tastes.select("mean", "sd")))


def _people(outcome: Outcome) -> pl.DataFrame:
    posterior = outcome.posterior
    columns: dict[str, Any] = {
        "id": outcome.ids,
        "group": pl.Series(outcome.names).gather(posterior.memberships.argmax(axis=1)),
        "groupProbability": posterior.memberships.max(axis=1),
        "groupProbabilities": np.ascontiguousarray(posterior.memberships),
    }
    if posterior.labels is not None:
        columns["groupDraws"] = [row.tobytes() for row in posterior.labels]
    for block, arrays in posterior.personal.items():
        for name, values in arrays.items():
            if stored := codec.personal_name(block, name):
                columns[stored] = values
    return pl.DataFrame(columns)


def _arrays(outcome: Outcome, estimates: dict[str, Estimate]) -> dict[str, NDArray[Any]]:
    posterior, codebook = outcome.posterior, outcome.codebook
    arrays: dict[str, NDArray[Any]] = {
        "options": np.frombuffer(json.dumps(codebook.options.to_list()).encode(), np.uint8),
        **{stored: getattr(codebook, field) for field, stored in codec.CODEBOOK_ARRAYS.items()},
        **{f"parameter.{name}": own for name, own in codec.flattened(posterior.draws).items()},
        **{f"trace.{name}": own for name, own in _traces(posterior).items()},
        **{f"estimate.{name}": np.array(own) for name, own in estimates.items() if "." in name},
    }
    for block, totals in codebook.totals.items():
        arrays |= {f"total.{block}.{name}": np.asarray(own) for name, own in totals.items()}
    if posterior.draw_of_label is not None:
        arrays["draw_of_label"] = posterior.draw_of_label
    return arrays


def _traces(posterior: Posterior) -> dict[str, NDArray[Any]]:
    return {**posterior.traces, **codec.flattened(posterior.parameter_traces)}


def _run(outcome: Outcome) -> dict[str, Any]:
    posterior, codebook = outcome.posterior, outcome.codebook
    # Format 1 began without these, so each is left unset when it is empty.
    later = {
        "approximated": list(posterior.approximated),
        "totalNames": [f"{block}.{name}" for block, own in codebook.totals.items() for name in own],
        "squareParameters": [
            f"{block}.{name}"
            for block, params in posterior.params.items()
            for name, param in params.items()
            if param.group_axes == 2 and (block, name) not in codec.PARAMETERS
        ],
    }
    return {
        **_diagnostics(posterior),
        **to_lists(codebook.columns),
        **attribute_properties(codebook.attributes),
        **table_properties(outcome.tables),
        **{name: values for name, values in later.items() if values},
        "taste": codebook.taste,
        "options": len(codebook.options),
        "method": posterior.method,
        "converged": posterior.converged,
        "people": len(outcome.ids),
        "groups": len(outcome.names),
        "minGroups": outcome.prior.fewest,
        "maxGroups": outcome.prior.most,
        "groupCountProbabilities": posterior.group_count.tolist(),
        "occupiedProbabilities": posterior.occupied.tolist(),
        "featuresLeft": list(outcome.left),
        "featuresLeftReasons": list(outcome.left.values()),
        "tiesUsed": TIES in posterior.estimates,
        "groupDraws": 0 if posterior.labels is None else posterior.labels.shape[1],
        "drawsAligned": posterior.aligned,
        "parameterNames": list(codec.flattened(posterior.draws)),
        "traceNames": list(_traces(posterior)),
    }


def _diagnostics(posterior: Posterior) -> dict[str, Any]:
    run: dict[str, Any] = {}
    if chains := posterior.chains:
        run |= {stored: getattr(chains, field) for field, stored in codec.CHAINS.items()}
    if selection := posterior.selection:
        run |= {"criterion": selection.criterion, "fewerFitBetter": selection.fewer_fit_better}
        for field, stored in codec.FIT_TABLE.items():
            run[stored] = [getattr(row, field) for row in selection.rows]
        if selection.sandwich:
            run["sandwich"] = True
        if selection.scores:
            run["fitScores"] = list(selection.scores)
        if selection.structure:
            run["structure"] = [f"{block}={name}" for block, name in selection.structure.items()]
    if catalogue := posterior.catalogue:
        run |= {"runsAveraged": catalogue.runs, "popularityWeight": catalogue.popularity_weight}
    if gain := posterior.tie_gain:
        run |= {"tiesHelped": gain.helped, "tiesGain": gain.gain, "tiesGainError": gain.error}
    return run
