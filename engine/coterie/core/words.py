"""Counts and lists in a sentence. They are here because every layer words its own errors."""

from collections.abc import Iterable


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
