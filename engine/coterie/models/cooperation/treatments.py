"""How an experiment was laid out: which moves belong to which treatment and cluster."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError, did_you_mean
from coterie.core.findings import Notice
from coterie.core.limits import require_at_most
from coterie.core.tables import PERSON_COLUMNS
from coterie.encoding.games import Games, has
from coterie.models.cooperation.notices import (
    MovesLeftOut,
    NoClusters,
    SingleCluster,
    UnequalMatches,
)
from coterie.numerics.arrays import Integers, Mask

MOST_TREATMENTS = 50
ONLY_TREATMENT = "all"
_USUAL_CLUSTER = "session"
# Set by hand: the user hears when matches are a fifth longer in one treatment than in another.
_UNEQUAL_LENGTHS = 1.2


@dataclass(frozen=True)
class Design:
    """A cell is one treatment in one cluster, and a unit is one person in one cell.

    `unit` has an entry per move that counts (-1 if it has no treatment), `cell` one per unit, and
    `treatment` and `cluster` one per cell. Where there are no clusters, each person is one.
    """

    names: list[str]
    unit: Integers
    cell: Integers
    treatment: Integers
    cluster: Integers
    clustered_by: str | None
    notices: list[Notice]


def design(games: Games, data: Dataset, by: str | None, cluster: str | None, kept: Mask) -> Design:
    """`by` and `cluster` name columns of the games or features of the people.

    Only the `kept` games count. Without `by`, they are all of one treatment.
    """
    known = [column for column in games.rows.columns if has(games.rows, column)]
    known += data.features["feature"].unique().sort().to_list()
    if cluster is None and (by or "").casefold() != _USUAL_CLUSTER:
        cluster = next((name for name in known if name.casefold() == _USUAL_CLUSTER), None)
    everything = games.rows.select(
        "person",
        treatment=_column(games, data, by, known) if by else pl.lit(ONLY_TREATMENT),
        cluster=_column(games, data, cluster, known) if cluster else pl.lit(""),
        opens=pl.Series(games.by_match.position == 0),
    ).filter(kept)
    columns = [name for name in (by, cluster) if name]
    rows = everything.with_row_index("move").drop_nulls()

    names = rows["treatment"].unique().sort()
    if not (numbers := names.cast(pl.Float64, strict=False)).has_nulls():
        names = names.gather(numbers.arg_sort())
    if names.is_empty():
        raise InputError(f"No game has a value of {' and '.join(map(repr, columns))}.")
    require_at_most(len(names), MOST_TREATMENTS, f"values of {by!r}")
    treatment = rows["treatment"].cast(pl.Enum(names)).to_physical().to_numpy()

    notices = _unequal_matches(games, names, treatment, rows["opens"].to_numpy())
    if unplaced := len(everything) - len(rows):
        notices.append(MovesLeftOut(unplaced, columns))
    if rows["cluster"].n_unique() == 1:
        notices.append(NoClusters(cluster))
        cluster = None

    clusters = rows["cluster" if cluster else "person"].rank("dense").to_numpy() - 1
    (treatments, clusters), cell = _pairs(treatment, clusters)
    (cells, _), units = _pairs(cell, rows["person"].to_numpy())
    unit = np.full(len(everything), -1)
    unit[rows["move"].to_numpy()] = units
    if len(lone := names.filter(np.bincount(treatments) == 1)):
        notices.append(SingleCluster(cluster, lone.to_list()))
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


def _pairs(first: Integers, second: Integers) -> tuple[tuple[Integers, Integers], Integers]:
    """The distinct pairs of values, and which of them each row has."""
    base = int(second.max()) + 1
    codes, which = np.unique(first.astype(np.int64) * base + second, return_inverse=True)
    return np.divmod(codes, base), which


def _unequal_matches(
    games: Games, names: pl.Series, treatment: Integers, opens: Mask
) -> list[Notice]:
    lengths = np.bincount(treatment) / np.maximum(np.bincount(treatment, opens), 1)
    if not games.tells_matches or lengths.max() < _UNEQUAL_LENGTHS * lengths.min():
        return []
    ends = int(lengths.argmin()), int(lengths.argmax())
    return [UnequalMatches(*((names[end], float(lengths[end])) for end in ends))]
