"""How large a job may be."""

from coterie.core.errors import LimitError

MOST_TYPES = 256
MOST_GROUPS = 255
MOST_OPTIONS = 5_000_000
LONGEST_LINE = 16 * 2**20
LARGEST_UNPACKED_FILE = 8 * 2**30


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(f"There are {count:,} {what}; the limit is {limit:,}.")


def require_memory(needed: float, what: str) -> None:
    """Refuse a job whose estimated size, in bytes, exceeds the machine's memory."""
    import psutil

    total = psutil.virtual_memory().total
    if needed > total:
        raise LimitError(
            f"{what} would need about {needed / 2**30:,.1f} GB of memory, "
            f"and this machine has {total / 2**30:,.1f} GB."
        )
