"""Counts and lists in a sentence. They are here because every layer words its own errors."""

from collections.abc import Iterable
from datetime import datetime, timedelta

_SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def plural(count: int, one: str, many: str = "") -> str:
    """The form of a word that goes with a count. `many` is needed unless it is `one` and an s."""
    return one if count == 1 else many or one + "s"


def counted(count: int, one: str, many: str = "") -> str:
    """A count with its noun, such as "1 tie" or "2,400 ties"."""
    return f"{count:,} {plural(count, one, many)}"


def people(count: int) -> str:
    return counted(count, "person", "people")


def listed(names: Iterable[str], most: int = 12) -> str:
    """The first names and how many are left, such as "a, b, c and 7 more"."""
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def duration(length: float, *, dated: bool = True) -> str:
    """Seconds as "3 days", in the largest unit that fits. Without dates, there is no unit."""
    if not dated:
        return f"{length:,.4g}"
    unit = next((unit for unit, seconds in _SECONDS.items() if abs(length) >= seconds), "second")
    return counted(round(length / _SECONDS[unit]), unit)


def moment(time: float, *, dated: bool = True) -> str:
    """Seconds since 1970 as a date, with the time of day unless that is midnight."""
    if not dated:
        return f"{time:.12g}"
    when = datetime(1970, 1, 1) + timedelta(seconds=round(time))
    return when.isoformat(" ").removesuffix(" 00:00:00")
