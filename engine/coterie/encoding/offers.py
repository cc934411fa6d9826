"""Choice sets as arrays: what was on offer in each task, and which offer was taken."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.limits import require_at_most, require_memory
from coterie.core.tables import COLUMNS
from coterie.encoding.answers import NOT_AVAILABLE, meaning
from coterie.encoding.columns import Column, natural
from coterie.numerics.arrays import Floats, Integers, Mask

MOST_TERMS = 200
"""Each step of the fit takes the square of the terms, for each offer and group."""

Where = Callable[[dict[str, Any]], str]
"""Names a row in a message."""

# The declared columns that can describe an offer, such as a journey's time.
_DESCRIBING = ("option", "time")
_TASK = ("person", "task")


class Tasks(NamedTuple):
    """Tasks in the order of their people. `repeats` says how often each was answered so.

    `gaps`, shape (most other offers, tasks, terms), has each other offer less the one that was
    taken. `offered`, shape (most other offers, tasks), says which of those are real.
    """

    person: Integers
    names: pl.Series
    repeats: Floats
    gaps: Floats
    offered: Mask


def terms_of(attributes: Sequence[Column]) -> list[tuple[str, str | None]]:
    """A number is one term, and a category has one for each value but its first."""
    return [(one.name, value) for one in attributes for value in one.values[1:] or [None]]


def attributes_of(data: Dataset, names: Sequence[str]) -> list[Column]:
    """An attribute is a number if most of its cells are, and otherwise a category."""
    if not names:
        return []
    if not _has_tasks(data):
        raise InputError(
            "groups.attributes needs choices with a row for each option on offer, and a column "
            "`chosen` that says which was taken. This run has none."
        )
    attributes = []
    for name in dict.fromkeys(_column(data.choices, name) for name in names):
        given = _cells(data.choices, name).drop_nulls("answer")
        if name != "option" and 2 * given["number"].count() >= len(given):
            attributes.append(Column(name, "numeric"))
            continue
        values = given.group_by("answer").agg(pl.min("cell"))["cell"]
        if len(values) == 1:
            raise _constant(name)
        attributes.append(Column(name, "categorical", tuple(sorted(values, key=natural))))
    require_at_most(len(terms_of(attributes)), MOST_TERMS, "attributes and values of attributes")
    return attributes


def unused_attributes(data: Dataset, attributes: Sequence[Column]) -> dict[str, str]:
    """The columns that describe offers but are no evidence, and why."""
    if not _has_tasks(data):
        return {}
    used = {*COLUMNS["choices"], *(one.name for one in attributes)}
    unused = [name for name in data.choices.columns if name not in used]
    left = dict.fromkeys(unused, "not in groups.attributes")
    if not attributes:
        return left | {"task": "choice sets need groups.attributes"}
    return left | ({"reward": "no part of a choice set"} if data.choices["reward"].count() else {})


def design(rows: pl.DataFrame, attributes: Sequence[Column], where: Where) -> Floats:
    """Shape (rows, terms). An attribute that an option never has, as for "none", is 0."""
    parts = []
    for one in attributes:
        cells = _cells(rows, _column(rows, one.name))
        values = cells["number"]
        if one.values:
            known = _cells(pl.DataFrame({one.name: one.values}), one.name)["answer"]
            values = cells["answer"].cast(pl.Enum(known), strict=False).to_physical()
        expected = "one that the run knows" if one.values else "a number"
        if len(wrong := (values.is_null() & cells["answer"].is_not_null()).arg_true()):
            row, cell = rows.row(wrong[0], named=True), cells["cell"][wrong[0]]
            raise InputError(
                f"{where(row)}: {one.name} should be {expected}, but is {cell!r}."
                + (did_you_mean(cell, one.values) if one.values else "")
            )
        having = rows["option"].filter(values.is_not_null()).unique().implode()
        if len(blank := rows.filter(values.is_null() & rows["option"].is_in(having))):
            row = blank.row(0, named=True)
            raise InputError(
                f"{where(row)}: {one.name} is empty for {row['option']!r}, which has it "
                "elsewhere. Fill it in, or remove the whole task."
            )
        own = values.fill_null(0).to_numpy()[:, None]
        parts.append(own == np.arange(1, len(one.values)) if one.values else own)
    return np.hstack(parts, dtype=np.float64)


def task_numbers(rows: pl.DataFrame) -> Integers:
    """From 0, in the order of the people. A person's rows without a task are one task."""
    keys = rows.select(pl.struct("person", pl.col("task").fill_null("")).rank("dense"))
    return keys.to_series().to_numpy().astype(np.intp) - 1


def tasks_of(data: Dataset, attributes: Sequence[Column]) -> Tasks:
    def where(row: dict[str, Any]) -> str:
        person = repr(data.ids[row["person"]])
        return f"Task {row['task']!r} of {person}" if row["task"] else f"The one task of {person}"

    rows = data.choices.sort(*_TASK, "option", pl.exclude(*_TASK, "option"))
    _require_one_choice(rows, where)
    x, task = design(rows, attributes, where), task_numbers(rows)
    taken = rows["chosen"].to_numpy()
    others = task[~taken]
    place = np.arange(len(others)) - np.searchsorted(others, others)
    shape = int(place.max(initial=0)) + 1, int(taken.sum())
    require_memory(8 * shape[0] * shape[1] * x.shape[1], "The choice sets")
    gaps, offered = np.zeros((*shape, x.shape[1])), np.zeros(shape, bool)
    gaps[place, others], offered[place, others] = x[~taken] - x[taken][others], True
    name = pl.concat_str("task " + pl.col("task"), "option", separator=": ", ignore_nulls=True)
    person, names, count = rows.filter("chosen").select(
        "person", name=name, count=pl.col("count").fill_null(1).cast(pl.Float64)
    )
    return Tasks(person.to_numpy().astype(np.intp), names, count.to_numpy(), gaps, offered)


def require_variation(attributes: Sequence[Column], varies: Mask) -> None:
    """`varies` says of each term whether it ever differs within a task."""
    names = np.array([name for name, _ in terms_of(attributes)])
    for one in attributes:
        if not varies[names == one.name].any():
            raise _constant(one.name)


def _has_tasks(data: Dataset) -> bool:
    return "chosen" in data.choices.columns and data.choices["chosen"].count() > 0


def _constant(name: str) -> InputError:
    return InputError(
        f"{name!r} is the same for all the options of each task, so it cannot explain a choice. "
        "Take it out of groups.attributes. What describes a person belongs in a table of people."
    )


def _require_one_choice(rows: pl.DataFrame, where: Where) -> None:
    counts = rows.group_by(_TASK, maintain_order=True).agg(pl.sum("chosen"))
    if len(wrong := counts.filter(pl.col("chosen") != 1)):
        row = wrong.row(0, named=True)
        others = f", and {len(wrong) - 1:,} more have not exactly one" * (len(wrong) > 1)
        advice = (
            "Give each set of options a `task` of its own."
            if row["chosen"]
            else 'Remove its rows, or add a chosen row for an option such as "none".'
        )
        raise InputError(
            f"{where(row)} has {row['chosen'] or 'no'} chosen option{'s' * bool(row['chosen'])}"
            f"{others}. {advice}"
        )


def _column(rows: pl.DataFrame, name: str) -> str:
    others = [c for c in rows.columns if c in _DESCRIBING or c not in (*COLUMNS["choices"], "line")]
    spelled = {column.lower(): column for column in others if rows[column].count()}
    if name.strip().lower() not in spelled:
        raise InputError(
            f"groups.attributes names {name!r}, but the choices have no such column."
            + did_you_mean(name, sorted(spelled.values()))
        )
    return spelled[name.strip().lower()]


def _cells(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """`cell, number, answer`, where the answer is null for a blank."""
    cells = rows.select(cell=pl.col(name).cast(pl.String))
    if name == "option":
        return cells.with_columns(number=None, answer="cell")
    read = cells.unique().with_columns(**meaning(pl.col("cell"))).filter(~NOT_AVAILABLE)
    return cells.join(read, on="cell", how="left", maintain_order="left")
