"""How large a job may be, and how long it may wait."""

import os
from collections.abc import Iterator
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

    allowed = _cgroup_limits("memory", ["memory.max"], ["memory.limit_in_bytes"])
    return int(min([psutil.virtual_memory().total, *(size for (size,) in allowed)]))


def usable_cores() -> int:
    """The same for cores. joblib knows this too, but importing it slows every command."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = _cgroup_limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min([cores or 1, *(-(-quota // period) for quota, period in quotas if quota > 0)])


def _cgroup_limits(controller: str, files: list[str], older: list[str]) -> Iterator[list[int]]:
    """The numbers in these files at each level above this process, in either version of cgroups."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            own, names = Path(group.lstrip("/")), older if controllers else files
            for level in (own, *own.parents):
                with suppress(OSError, ValueError):  # "max" is no limit
                    texts = [(_CGROUPS / controllers / level / name).read_text() for name in names]
                    yield [int(word) for word in " ".join(texts).split()]


def require_memory(needed: float, what: str) -> None:
    """Refuse a job whose estimated size, in bytes, exceeds the memory that it may use."""
    # Finding the limit takes a millisecond, which a small question would feel.
    if needed > 2**20 and needed > (total := total_memory()):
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
