"""The rows that are asked about, set among their people's stored games and then predicted."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.tables import COLUMNS, PAYOFFS, Table
from coterie.encoding.games import CLOCK, MATCHING, Games, has
from coterie.models.cooperation.predictor import Predictor
from coterie.numerics.arrays import Floats


def predict(
    predictors: Sequence[Predictor],
    told: Sequence[str],
    data: Dataset,
    asked: Table,
    payoffs: Sequence[float] | None,
) -> Floats:
    """P(C) for each row, from the person's stored games and their earlier rows.

    The first predictor learned from games whose matches were `told` by these columns, and the last
    from games without any.
    """
    ids, newcomers = data.ids, asked.people().sort()
    everyone = pl.Enum(pl.concat([ids, newcomers.filter(~newcomers.is_in(ids.implode()))]))
    rows = asked.rows.select(*COLUMNS["games"]).with_row_index("asked")
    rows = rows.with_columns(
        pl.col("person", "partner").cast(everyone).to_physical().cast(pl.Int32)
    )
    stored = data.games.select(*COLUMNS["games"]).join(
        rows, "person", "semi", maintain_order="left"
    )
    known = Games.of(stored, payoffs)
    # A column helps only if the games learned from and the rows asked about both have it.
    lacking = [name for name in MATCHING if name not in told or not has(rows, name)]
    predictor = predictors[0]
    if _loses_matches(known, lacking):
        predictor, lacking = predictors[-1], list(MATCHING)
    rows = _merged(known.rows, Games.of(rows, payoffs).rows)
    rows = rows.with_columns(pl.col(PAYOFFS).forward_fill().over("person"))
    wanted = rows["asked"].arg_sort(nulls_last=True)[: len(asked.rows)].to_numpy()
    return predictor.probabilities(Games(rows).without(lacking), wanted)


def _loses_matches(games: Games, lacking: Sequence[str]) -> bool:
    """Whether, without these columns, games look more like one long match than like themselves."""
    if len(lacking) in (0, len(MATCHING)) or not len(games):
        return len(lacking) == len(MATCHING)
    switched = games.without(lacking).switched
    missed = np.count_nonzero(switched != games.switched)
    return bool(missed > np.count_nonzero(switched & (games.by_person.position > 0)))


def _merged(stored: pl.DataFrame, asked: pl.DataFrame) -> pl.DataFrame:
    """Both in one order: by the clock that they share, and otherwise the stored games first."""
    clock: list[str] = []
    for column in CLOCK:
        if has(stored, column) != has(asked, column) and not clock:
            break
        if not (stored[column].has_nulls() or asked[column].has_nulls()):
            clock.append(column)
    key = ["person", *clock]
    if clock and not stored.select(key).is_duplicated().any():
        # A row that is also stored must not be predicted from its own copy.
        stored = stored.join(asked, key, "anti", maintain_order="left")
    return pl.concat([stored, asked], how="diagonal").sort(key, maintain_order=True)
