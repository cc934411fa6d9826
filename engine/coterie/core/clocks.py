"""A person's games in several files must have one order."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, cast

from coterie.core.errors import InputError
from coterie.core.tables import Table

_COLUMNS = ("time", "match", "round")
# Since 1973, seconds since 1970 have been above the lower bound and milliseconds above the upper.
_SCALES = ((1e11, "milliseconds since 1970"), (1e8, "dates"), (0, "plain numbers"))


class _Clock(NamedTuple):
    """`rank` is the place of the first column that a file fills. Games sort by it."""

    rank: int
    described: str


def require_one_order(tables: Sequence[Table], new: Sequence[Table] | None = None) -> None:
    """Refuse files whose clocks cannot be compared, or would put a later file's games first.

    With `new`, only pairs that include one of those tables are checked.
    """
    games = [(t, _clock(t)) for t in tables if t.kind == "games" and len(t.rows)]
    for (first, clock), (second, other) in combinations(games, 2):
        if clock == other or clock.rank < other.rank:
            continue
        if new is not None and not any(table is first or table is second for table in new):
            continue
        players = first.rows["person"]
        timed = second.rows.drop_nulls(_COLUMNS[other.rank])["person"]
        if len(both := players.filter(players.is_in(timed.implode()))):
            raise InputError(
                f"{both[0]!r} has games in {first.name}, which has {clock.described}, and in "
                f"{second.name}, which has {other.described}, so their order is unknown. Give both "
                "files times of one sort. A spreadsheet saves a date as a number such as 46063 "
                "unless its cell is formatted as a date."
            )


def _clock(games: Table) -> _Clock:
    for rank, column in enumerate(_COLUMNS):
        if not games.rows[column].count():
            continue
        if column != "time":
            return _Clock(rank, f"only the {column} for a time")
        usual = cast(float, games.rows[column].abs().median())
        return _Clock(rank, next(f"{name} as times" for least, name in _SCALES if usual >= least))
    return _Clock(len(_COLUMNS), "no times")
