"""A person's games must keep time in one way, or they have no order."""

from collections.abc import Sequence
from itertools import product
from typing import cast

from coterie.core.errors import InputError
from coterie.core.tables import Table

# Since 1973, seconds since 1970 have been above the lower bound and milliseconds above the upper.
_SCALES = ((1e11, "milliseconds since 1970"), (1e8, "dates"), (0, "plain numbers"))


def require_one_clock(tables: Sequence[Table], others: Sequence[Table]) -> None:
    """Refuse games in `tables` that cannot be put in order with the same person's in `others`."""
    ours, theirs = (
        [(table, _clock(table)) for table in some if table.kind == "games" and len(table.rows)]
        for some in (tables, others)
    )
    for (table, clock), (other, other_clock) in product(ours, theirs):
        if clock != other_clock:
            players = table.rows["person"]
            if len(both := players.filter(players.is_in(other.rows["person"].implode()))):
                raise InputError(
                    f"{both[0]!r} has games in {table.name}, which {clock}, and in {other.name}, "
                    f"which {other_clock}, so their order is unknown. Give both files times of one "
                    "sort. A spreadsheet saves a date as a number such as 46063 unless its cell is "
                    "formatted as a date."
                )


def _clock(games: Table) -> str:
    if len(times := games.rows["time"].drop_nulls()):
        usual = cast(float, times.abs().median())
        return "has " + next(name for least, name in _SCALES if usual >= least) + " as its times"
    counted = [column for column in ("match", "round") if games.rows[column].count()]
    return f"has only the {counted[0]} for a time" if counted else "has no times"
