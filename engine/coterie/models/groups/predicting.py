"""Choices, rewards and newcomers' groups, from a finished run."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.findings import matrix
from coterie.core.tables import Table
from coterie.models.groups.codebook import ties_of
from coterie.models.groups.evidence import Floats
from coterie.models.groups.forecast import Beliefs, Forecast
from coterie.models.groups.kinds import normalised
from coterie.models.groups.placing import memberships_of
from coterie.models.groups.stored import StoredGroups, label_matrix

# Past this share of a study's people, one scan is cheaper than a look-up for each.
_SCAN_FROM = 0.2


def predict(groups: StoredGroups, what: str, table: Table, new: bool) -> Floats:
    record, codebook, rows = groups.record, groups.codebook, table.rows
    if rows.is_empty():
        return np.empty(0)
    places = codebook.places(rows["option"])
    if len(unknown := rows.filter(places.is_null())):
        raise InputError(
            f"{table.name}, line {unknown['line'][0]}: the run knows no option "
            f"{unknown['option'][0]!r}.{did_you_mean(unknown['option'][0], codebook.options)} "
            "An option that nobody has chosen can be declared in groups.options."
        )
    ids = rows["person"].unique().sort()
    person, option = ids.search_sorted(rows["person"]).to_numpy(), places.to_numpy()

    def stored(name: str) -> pl.Series:
        try:
            return record.people(ids.to_list(), [name])[name]
        except InputError:
            known = ids.gather(groups.known(ids)[0])
            stranger = rows.filter(~pl.col("person").is_in(known.implode())).row(0, named=True)
            raise InputError(
                f"{table.name}, line {stranger['line']}: nobody in this run has the id "
                f"{stranger['person']!r}. Ingest them and rerun, or use `place` for their group."
            ) from None

    if codebook.taste == "utility":
        name = "utilities" if what == "rewards" else "choiceProbabilities"
        chances = matrix(stored(name), len(codebook.options))
        if new and what == "choices":
            chances *= _counts(groups, ids).toarray() == 0
            chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1e-300)
        return np.asarray(chances[person, option])
    if what == "rewards" and not len(codebook.reward_base):
        raise InputError(
            "This run saw no rewards. Ingest choices with a `reward` column and rerun."
        )
    if groups.has_labels:
        labels = label_matrix(stored("groupDraws"))
        beliefs = Beliefs(np.empty((0, 0)), labels, record.array("draw_of_label"))
    else:
        beliefs = Beliefs(matrix(stored("groupProbabilities"), len(groups)))
    forecast = Forecast(groups.every_draw, beliefs, _counts(groups, ids))
    if what == "rewards":
        return forecast.rewards(person, option, stored("rewardOffset").to_numpy())
    return forecast.choices(person, option, new)


def _counts(groups: StoredGroups, ids: pl.Series) -> csr_array:
    """How often each of these people has chosen each option."""
    few = len(ids) < _SCAN_FROM * groups.record.run["people"]
    data = groups.record.data(["choices"], ids.to_list() if few else None)
    chosen, hits, losses = groups.codebook.counts(data)
    return (chosen + hits + losses)[data.numbers(ids)]


def place(groups: StoredGroups, newcomers: Dataset) -> tuple[pl.Series, Floats]:
    evidence = groups.evidence(newcomers)
    ties = ties_of(newcomers) if groups.record.run["tiesUsed"] else None
    if not replace(evidence, ties=ties).informed().any():
        used = [column.name for column in groups.codebook.columns]
        used += ["choices of known options"] * bool(groups.codebook.taste)
        used += ["ties"] * groups.record.run["tiesUsed"]
        raise InputError(
            f"The newcomers have nothing that the run used, which is: {', '.join(used[:20])}."
        )
    memberships = memberships_of(evidence, groups.draws_for(len(newcomers)), groups.sampled)
    if ties is None:
        return newcomers.ids, memberships
    beliefs, (known, settled) = memberships.copy(), groups.known(newcomers.ids)
    beliefs[known] = settled
    field = ties.linked @ groups.tie_terms(beliefs)
    memberships = normalised(np.log(memberships + 1e-300) + field, axis=1)[0]
    new = np.setdiff1d(np.arange(len(newcomers)), known)
    return newcomers.ids.gather(new), memberships[new]
