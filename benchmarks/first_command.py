"""The README's first command, in a fresh clone with empty caches, on a Python with no packages.

python -m benchmarks.first_command [OTHER_CHECKOUT]...

Each checkout's last commit is cloned and timed in turn. It needs the network.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.harness import print_table

# How a line on standard error begins, and the stage that has ended by then.
MILESTONES = {"Downloading Neo4j Community": "install", "Started the local Neo4j": "server"}


def first_command(checkout: Path, scratch: Path) -> dict[str, object]:
    clone = scratch / "clone"
    subprocess.run(["git", "clone", "--quiet", checkout, clone], check=True)
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=clone, text=True)
    ours = ("NEO4J_", "COTERIE_", "NUMBA_", "PYTHON")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    for name in ("XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "COTERIE_HOME"):
        variables[name] = str(scratch / name.lower())
    run = [Path(sys.base_prefix, "bin/python3"), "run.py"]
    options = {"cwd": clone, "env": variables, "text": True}

    row: dict[str, object] = {"checkout": checkout, "commit": commit.strip()}
    began, spent, said = time.perf_counter(), _children_seconds(), []
    try:
        with subprocess.Popen(
            [*run, "demo", "socionics"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            **options,
        ) as command:
            for line in command.stderr:
                said.append(line)
                for start, stage in MILESTONES.items():
                    if line.startswith(start):
                        row[f"{stage} done at, s"] = time.perf_counter() - began
        row["answer at, s"] = time.perf_counter() - began
        if command.returncode:
            sys.exit("".join(said))
        row["CPU of Python, s"] = _children_seconds() - spent
        status = subprocess.check_output([*run, "db", "status"], **options).split()
        server = psutil.Process(int(status[status.index("Process") + 1]))
        row["CPU of Neo4j, s"] = sum(server.cpu_times()[:2])
    finally:
        subprocess.run([*run, "db", "stop"], capture_output=True, **options)
    return row


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


if __name__ == "__main__":
    rows = []
    for checkout in [*map(Path, sys.argv[1:]), Path(__file__).parents[1]]:
        with tempfile.TemporaryDirectory(prefix="coterie-benchmark-") as scratch:
            rows.append(first_command(checkout.resolve(), Path(scratch)))
    print_table("python run.py demo socionics, for the first time", rows)
