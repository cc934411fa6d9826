"""Find the operating system's process that serves a home, and ask it to stop."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

from coterie.core.errors import DatabaseError
from coterie.core.limits import longest_wait
from coterie.server.home import Home

_POLL_SECONDS = 0.05
# Windows has no SIGTERM. Java stops cleanly on Ctrl-C, which only its own console can send.
_PRESS_CTRL_C = """
import ctypes, sys
windows = ctypes.windll.kernel32
windows.FreeConsole()
if not windows.AttachConsole(int(sys.argv[1])):
    sys.exit(1)
windows.SetConsoleCtrlHandler(None, True)
windows.GenerateConsoleCtrlEvent(0, 0)
"""


def arguments(home: Home) -> list[str]:
    return [f"--home-dir={home.path}", f"--config-dir={home.conf}", "--console-mode"]


def serves(pid: int, home: Home) -> bool:
    """Told by the command line, because a dead server's pid may go to any other program."""
    try:
        return set(arguments(home)) <= set(psutil.Process(pid).cmdline())
    except (psutil.Error, OSError):
        return False


def alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def find(home: Home) -> int | None:
    return next((pid for pid in psutil.pids() if serves(pid, home)), None)


def terminate(pid: int, *, at_once: bool = False) -> None:
    """Return once the server has let go of its files. Unless `at_once`, it saves its state."""
    with suppress(psutil.NoSuchProcess):
        if at_once:
            psutil.Process(pid).kill()
        elif sys.platform != "win32" or subprocess.call(
            [sys.executable, "-c", _PRESS_CTRL_C, str(pid)]
        ):
            psutil.Process(pid).terminate()
    for _ in while_alive(pid, "stopped"):
        pass


def while_alive(pid: int, awaited: str) -> Iterator[None]:
    """Poll the server. Its recovery after a crash, or its last checkpoint, can take minutes."""
    deadline = time.monotonic() + (seconds := longest_wait())
    while alive(pid):
        yield
        if time.monotonic() > deadline:
            raise DatabaseError(
                f"The local Neo4j (process {pid}) has not {awaited} in {seconds:,} s. Run the "
                "command again to wait longer. Killing it loses no finished write."
            )
        time.sleep(_POLL_SECONDS)
