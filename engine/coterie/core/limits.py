"""How large a job may be, and how long it may wait."""

import os
from contextlib import suppress
from pathlib import Path

from coterie.core.errors import InputError, LimitError

MOST_TYPES = 256
MOST_GROUPS = 255
MOST_OPTIONS = 5_000_000
LONGEST_LINE = 16 * 2**20
LARGEST_UNPACKED_FILE = 8 * 2**30
LONGEST_NAME = 4_000
"""In bytes. A key of a Neo4j index holds about 8,100, and the study and two names may share it."""

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(f"There are {count:,} {what}; the limit is {limit:,}.")


def total_memory() -> int:
    """The machine's memory in bytes, or what a container or a batch job is allowed of it."""
    import psutil

    allowed = [psutil.virtual_memory().total]
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controller, group = line.split(":", 2)
            file = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
            own = Path(group.lstrip("/"))
            for level in (own, *own.parents) if file else ():
                with suppress(OSError, ValueError):  # "max" is no limit
                    allowed.append(int((_CGROUPS / controller / level / str(file)).read_text()))
    return int(min(allowed))


def require_memory(needed: float, what: str) -> None:
    """Refuse a job whose estimated size, in bytes, exceeds the memory that it may use."""
    total = total_memory()
    if needed > total:
        raise LimitError(
            f"{what} would need about {needed / 2**30:,.1f} GB of memory, "
            f"and this machine has {total / 2**30:,.1f} GB."
        )


def longest_wait() -> int:
    """The seconds for which to wait on another command, or on a server that is busy."""
    return whole_number_from("COTERIE_WAIT", most=1_000_000) or 3600


def whole_number_from(variable: str, most: int) -> int | None:
    """The value of an environment variable, if it is set."""
    if not (text := os.environ.get(variable)):
        return None
    if not (text.isdecimal() and 1 <= float(text) <= most):
        raise InputError(f"{variable} must be a whole number from 1 to {most:,}, not {text!r:.40}.")
    return int(text)
