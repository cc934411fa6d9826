"""Timing the real command, start-up included."""

import os
import subprocess
import sys
import time

from benchmarks.harness import MEGABYTE, Measured


def run(*arguments: object, study: str = "default") -> Measured[None]:
    command = [sys.executable, "-m", "coterie", *map(str, arguments)]
    variables, began = os.environ | {"COTERIE_STUDY": study}, time.perf_counter()
    child = subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MEGABYTE
    return Measured(None, seconds, peak, peak)
