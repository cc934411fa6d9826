"""How an experiment was laid out: which moves belong to which treatment and cluster."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.limits import require_at_most
from coterie.core.tables import PERSON_COLUMNS
from coterie.models.cooperation.games import Games, has
from coterie.models.cooperation.threads import Mask, Numbers

MOST_TREATMENTS = 50
_USUAL_CLUSTER = "session"
_UNEQUAL_LENGTHS = 1.2


@dataclass(frozen=True)
class Design:
    """A cell is one treatment in one cluster, and a unit is one person in one cell.

    `unit` has an entry per priced move (-1 if it has no treatment), `cell` one per unit, and
    `treatment` and `cluster` one per cell. Where there are no clusters, each person is one.
    """

    names: list[str]
    unit: Numbers
    cell: Numbers
    treatment: Numbers
    cluster: Numbers
    clustered_by: str | None
    notices: list[str]


def design(games: Games, data: Dataset, by: str, cluster: str | None) -> Design:
    """`by` and `cluster` name columns of the games or features of the people."""
    known = [column for column in games.rows.columns if has(games.rows, column)]
    known += data.features["feature"].unique().sort().to_list()
    if cluster is None and by.casefold() != _USUAL_CLUSTER:
        cluster = next((name for name in known if name.casefold() == _USUAL_CLUSTER), None)
    everything = games.rows.select(
        "person",
        treatment=_column(games, data, by, known),
        cluster=_column(games, data, cluster, known) if cluster else pl.lit(""),
        opens=pl.Series(games.matches.place == 0),
    ).filter(games.priced)
    rows = everything.with_row_index("move").drop_nulls()

    names = rows["treatment"].unique().sort()
    if not (numbers := names.cast(pl.Float64, strict=False)).has_nulls():
        names = names.gather(numbers.arg_sort())
    if len(names) < 2:
        raise InputError(f"Comparing treatments takes two values of {by!r}; found {len(names)}.")
    require_at_most(len(names), MOST_TREATMENTS, f"values of {by!r}")
    treatment = rows["treatment"].cast(pl.Enum(names)).to_physical().to_numpy()

    notices = _unequal_matches(games, names, treatment, rows["opens"].to_numpy())
    if unplaced := len(everything) - len(rows):
        lacking = f"{by!r} or {cluster!r}" if cluster else repr(by)
        notices.append(f"{unplaced:,} moves have no {lacking} and are left out of the contrasts.")
    if rows["cluster"].n_unique() == 1:
        advice = "If they played in sessions, name that column with --cluster."
        why = f"All of them are in one {cluster}." if cluster else advice
        notices.append(f"The contrasts take people as independent. {why}")
        cluster = None

    clusters = rows["cluster" if cluster else "person"].rank("dense").to_numpy() - 1
    (treatments, clusters), cell = _pairs(treatment, clusters)
    (cells, _), units = _pairs(cell, rows["person"].to_numpy())
    unit = np.full(len(everything), -1)
    unit[rows["move"].to_numpy()] = units
    if len(lone := names.filter(np.bincount(treatments) == 1)):
        notices.append(
            f"A single {cluster or 'person'} makes up {', '.join(map(repr, lone))}. Its effect and "
            "the treatment's cannot be told apart, so those contrasts have no interval."
        )
    return Design(names.to_list(), unit, cells, treatments, clusters, cluster, notices)


def _column(games: Games, data: Dataset, wanted: str, known: list[str]) -> pl.Series:
    """The value for each game, as text."""
    name = next((name for name in known if name.casefold() == wanted.casefold()), None)
    if name is None:
        hint = did_you_mean(wanted, known)
        raise InputError(f"Neither the games nor the people have a column {wanted!r}.{hint}")
    if name in games.rows.columns and has(games.rows, name):
        values = games.rows[name]
        text = (
            data.ids.gather(values) if name in PERSON_COLUMNS["games"] else values.cast(pl.String)
        )
        return text.str.strip_suffix(".0") if values.dtype.is_float() else text
    held = data.features.filter(pl.col("feature") == name).select("person", "value").unique()
    if len(torn := held.filter(pl.col("person").is_duplicated())):
        person = data.ids[int(torn["person"].sort()[0])]
        raise InputError(f"{person!r} has several values of {name!r}; make it a column of games.")
    return games.rows.select("person").join(held, "person", "left", maintain_order="left")["value"]


def _pairs(first: Numbers, second: Numbers) -> tuple[tuple[Numbers, Numbers], Numbers]:
    """The distinct pairs of values, and which of them each row has."""
    base = int(second.max()) + 1
    codes, which = np.unique(first.astype(np.int64) * base + second, return_inverse=True)
    return np.divmod(codes, base), which


def _unequal_matches(games: Games, names: pl.Series, treatment: Numbers, opens: Mask) -> list[str]:
    lengths = np.bincount(treatment) / np.maximum(np.bincount(treatment, opens), 1)
    told = any(has(games.rows, column) for column in ("match", "round", "partner"))
    if not told or lengths.max() < _UNEQUAL_LENGTHS * lengths.min():
        return []
    shortest, longest = int(lengths.argmin()), int(lengths.argmax())
    return [
        f"Matches last {lengths[shortest]:.1f} rounds on average in {names[shortest]!r} and "
        f"{lengths[longest]:.1f} in {names[longest]!r}. α soaks up the length of matches, so a "
        "difference in α need not be one in self-absorption."
    ]
