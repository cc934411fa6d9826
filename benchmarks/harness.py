"""What the benchmarks share: timing, peak memory, peers' environments and printed tables."""

import json
import os
import subprocess
import sys
import threading
import time
import venv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import psutil
from rich.console import Console
from rich.table import Table

Answer = TypeVar("Answer")

PEERS = Path(__file__).parent / ".peers"
MEGABYTE = 2**20


@dataclass(frozen=True)
class Measured(Generic[Answer]):
    """`peak` is the process's largest resident size, `grown` its rise over the start; in MB."""

    answer: Answer
    seconds: float
    peak: float
    grown: float


def measure(work: Callable[[], Answer], repeats: int = 1) -> Measured[Answer]:
    """The last answer, the least time and the most memory of some runs of `work`."""
    process = psutil.Process()
    sizes = [process.memory_info().rss]
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.05):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    times = []
    try:
        for _ in range(repeats):
            began = time.perf_counter()
            answer = work()
            times.append(time.perf_counter() - began)
            sizes.append(process.memory_info().rss)
    finally:
        finished.set()
        watcher.join()
    return Measured(answer, min(times), max(sizes) / MEGABYTE, (max(sizes) - sizes[0]) / MEGABYTE)


def peer_python(name: str, requirements: Sequence[str]) -> Path:
    """The interpreter of a peer's own environment, which is installed on first use."""
    folder = PEERS / name
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    installed, wanted = folder / "requirements.txt", "\n".join(requirements)
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing {name} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True)
        install = ["-m", "pip", "--python", str(python), "install", "--quiet", "--no-compile"]
        subprocess.run([sys.executable, *install, *requirements], check=True)
        installed.write_text(wanted)
    return python


def run_peer(python: Path | str, script: Path, *arguments: object) -> Measured[Any]:
    """Run a script in a process of its own. Its answer is its last line of output, as JSON.

    `seconds` covers the whole process, so a script that should be timed in part times itself.
    """
    command = [str(python), str(script), *map(str, arguments)]
    done = run_process(command, stdout=subprocess.PIPE, text=True)
    return replace(done, answer=json.loads(done.answer.splitlines()[-1]))


def run_process(
    command: Sequence[str], meanwhile: Callable[[], None] = lambda: None, **options: Any
) -> Measured[Any]:
    """The answer is its output. The system's own record of its peak would include this process."""
    peak, began = 0, time.perf_counter()
    with psutil.Popen(command, **options) as process:
        while True:
            try:
                output, _ = process.communicate(timeout=0.02)
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, process.memory_info().rss)
                meanwhile()
    seconds = time.perf_counter() - began
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Measured(output, seconds, peak / MEGABYTE, peak / MEGABYTE)


def print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    """One column for each key. Beside each ratio belongs how well the answers agree."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    table = Table(*columns, title=title, title_justify="left")
    for row in rows:
        table.add_row(*(_shown(row.get(column, "")) for column in columns))
    Console(width=200, markup=False, highlight=False).print(table)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
