"""Timing the real command, start-up included."""

import os
import sys
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from subprocess import DEVNULL

from benchmarks.harness import Measured, run_process


def run(
    *arguments: object, study: str = "default", python: str = sys.executable
) -> Measured[float]:
    """The answer is the longest time for which the command said nothing."""
    command = [python, "-m", "coterie", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as said:
        moments = {0: time.perf_counter()}

        def listen() -> None:
            moments.setdefault(os.fstat(said.fileno()).st_size, time.perf_counter())

        variables = os.environ | {"COTERIE_STUDY": study}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)
        try:
            done = run_process(command, listen, env=variables, stdout=DEVNULL, stderr=said)
        except Exception as error:
            said.seek(0)
            error.add_note(said.read())
            raise
    gaps = pairwise([*moments.values(), time.perf_counter()])
    return replace(done, answer=max(later - earlier for earlier, later in gaps))
