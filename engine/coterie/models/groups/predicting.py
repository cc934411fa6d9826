"""Choices, rewards and newcomers' groups, from a finished run."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.tables import Table
from coterie.core.words import listed
from coterie.mixture.families.logit_sizes import LogitSizes
from coterie.mixture.forecast import Forecast, GroupBeliefs
from coterie.models.groups.codec.reading import StoredGroups
from coterie.models.groups.neighbours import Neighbours
from coterie.numerics.arrays import Floats, Integers, softmax

# Past this share of a study's people, one scan is cheaper than a look-up for each.
_SCAN_FROM = 0.2


def predict(groups: StoredGroups, what: str, table: Table, new: bool) -> Floats:
    codebook, rows = groups.codebook, table.rows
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

    if what == "rewards" and codebook.taste == "shares" and not len(codebook.reward_base):
        raise InputError(
            "This run saw no rewards. Ingest choices with a `reward` column and rerun."
        )
    try:
        return _predicted(groups, what, ids, person, option, new)
    except InputError:
        known = ids.gather(groups.known(ids)[0])
        if len(known) == len(ids):
            raise
        stranger = rows.filter(~pl.col("person").is_in(known.implode())).row(0, named=True)
        raise InputError(
            f"{table.name}, line {stranger['line']}: nobody in this run has the id "
            f"{stranger['person']!r}. Ingest them and rerun, or use `place` for their group."
        ) from None


def _predicted(
    groups: StoredGroups, what: str, ids: pl.Series, person: Integers, option: Integers, new: bool
) -> Floats:
    people = ids.to_list()
    if groups.info.taste == "utility":
        table = groups.personal(people, "utility", "mean" if what == "rewards" else "choice")
        if new and what == "choices":
            table *= _counts(groups, ids).toarray() == 0
            table /= np.maximum(table.sum(axis=1, keepdims=True), 1e-300)
        return np.asarray(table[person, option])
    if (labels := groups.labels(people)) is not None:
        beliefs = GroupBeliefs(np.empty((0, 0)), labels, groups.draw_of_label())
    else:
        beliefs = GroupBeliefs(groups.memberships(people))
    forecast = Forecast(groups.every_draw, beliefs, _counts(groups, ids))
    if what == "rewards":
        return forecast.rewards(person, option, groups.personal(people, "rewards", "offset"))
    return forecast.choices(person, option, new)


def _counts(groups: StoredGroups, ids: pl.Series) -> csr_array:
    """How often each of these people has chosen each option."""
    few = len(ids) < _SCAN_FROM * groups.info.people
    data = groups.record.data(["choices"], ids.to_list() if few else None)
    chosen, hits, losses = groups.codebook.counts(data)
    return (chosen + hits + losses)[data.numbers(ids)]


def place(groups: StoredGroups, newcomers: Dataset) -> tuple[pl.Series, Floats]:
    mixture, ties = groups.mixture(newcomers), Neighbours.of(groups, newcomers)
    sizes = mixture.find(LogitSizes)
    if not (ties or mixture.observed().any() or (sizes and sizes.complete.any())):
        used = [column.name for column in groups.codebook.columns]
        used += ["choices of known options"] * bool(groups.info.taste)
        used += ["choice sets"] * bool(groups.codebook.attributes)
        used += ["ties"] * groups.info.ties_used
        raise InputError(
            f"The newcomers have nothing that the run used, which is: {listed(used, 20)}."
        )
    memberships = mixture.memberships(groups.draws_for(len(newcomers)), exact=groups.sampled)
    if not ties:
        return newcomers.ids, memberships
    beliefs, (known, settled) = memberships.copy(), groups.known(newcomers.ids)
    beliefs[known] = settled
    field = sum(own.adjacency @ own.log_messages(beliefs) for own in ties)
    memberships = softmax(np.log(memberships + 1e-300) + field)
    new = np.setdiff1d(np.arange(len(newcomers)), known)
    return newcomers.ids.gather(new), memberships[new]
