"""Which offer a person would take, under any prices."""

import numpy as np
import polars as pl

from coterie.core.errors import InputError
from coterie.core.tables import Table
from coterie.encoding.offers import Where, design, task_numbers
from coterie.mixture.families.conditional_logit import ConditionalLogit
from coterie.models.groups.codec.reading import StoredGroups
from coterie.numerics.arrays import Floats


def predict_offers(groups: StoredGroups, what: str, table: Table, new: bool) -> Floats:
    if what != "choices" or new:
        raise InputError(
            "This run is of choice sets, so it predicts only which of a task's options is chosen."
        )
    rows = table.rows
    if rows.is_empty():
        return np.empty(0)

    def where(row: dict[str, object]) -> str:
        return f"{table.name}, line {row['line']}"

    if len(strangers := rows.filter(~groups.record.knows(rows["person"]))):
        row = strangers.row(0, named=True)
        raise InputError(
            f"{where(row)}: nobody in this run has the id {row['person']!r}. "
            "Ingest them and rerun, or use `place` for their group."
        )
    if len(alone := rows.filter(np.bincount(task := task_numbers(rows))[task] == 1)):
        raise InputError(
            f"{where(alone.row(0, named=True))}: this is the only option of its task. Give a row "
            "for each option on offer, with the same person and task."
        )
    return chances(groups, rows, where)


def chances(groups: StoredGroups, rows: pl.DataFrame, where: Where) -> Floats:
    """Of each row within its task: each group's logit, weighted by the person's memberships."""
    ids, task = rows["person"].unique().sort(), task_numbers(rows)
    memberships = groups.memberships(ids.to_list())[ids.search_sorted(rows["person"]).to_numpy()]
    coefficients = groups.draws[ConditionalLogit.block]["coefficients"][0]
    utility = design(rows, groups.codebook.attributes, where) @ coefficients.T
    log_totals = np.full((task.max() + 1, len(groups)), -np.inf)
    np.logaddexp.at(log_totals, task, utility)
    return np.asarray((np.exp(utility - log_totals[task]) * memberships).sum(axis=1))
