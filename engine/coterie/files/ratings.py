"""Ratings among choices. A low one is no endorsement, and only the user knows what is low."""

import re
from collections.abc import Mapping

from coterie.core.errors import InputError
from coterie.files.headers import NO_COLUMN, squashed
from coterie.files.numbers import plain
from coterie.files.options import ReadOptions
from coterie.files.sheet import Sheet

_RATING = re.compile(".*ratings?|stars?|score|overall")


def settled(sheet: Sheet, found: Mapping[str, str], options: ReadOptions) -> dict[str, str]:
    """`found`, with the column of ratings as the reward if `options.liked` can make it one."""
    named = (n for n in sheet.header if _RATING.fullmatch(squashed(n)) and n not in found.values())
    name = found.get("reward") or next(named, None)
    if name is None or options.columns.get("reward") == NO_COLUMN:
        return dict(found)
    values = plain(sheet.cells[name].drop_nulls().unique().str.replace(",", ".")).drop_nulls()
    if not len(values) or ("reward" in found and values.is_in([0.0, 1.0]).all()):
        return dict(found)
    if options.liked is not None:
        sheet.rated = True
        return {**found, "reward": name}
    if squashed(name) == "reward":  # Its bad rows are reported by line.
        return dict(found)
    low, high = values.sort()[0], values.sort()[-1]
    raise InputError(
        f"{name} holds ratings from {low:g} to {high:g}, and a low one is no liking. Say "
        "--liked N to make N or more a reward of 1, and less a reward of 0. If the ratings "
        "do not matter, say --column reward=none"
    )
