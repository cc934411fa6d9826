"""A model's first `coterie infer`, with an empty cache of kernels, beside a later one.

    python -m benchmarks.first_use [JOB]...

The two runs have a study each, of the same files, so that they write the same. Each job begins
with a cache of its own, and nothing is compiled ahead.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import coterie
from benchmarks import command, studies
from benchmarks.harness import print_table
from benchmarks.server import warm_server

PEOPLE = 10_000


def _network(folder: Path, people: int = PEOPLE) -> Path:
    folder.mkdir(parents=True)
    ties = studies.pairs(np.random.default_rng(0), people, 4 * people, "alike")
    ties.write_csv(folder / "ties.csv")
    return folder


def _numbers(folder: Path) -> Path:
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(PEOPLE, 4)) + 3 * np.eye(4)[rng.integers(3, size=PEOPLE)]
    pl.DataFrame(values, orient="row").with_row_index("person").write_csv(folder / "people.csv")
    return folder


def _mixed(folder: Path) -> Path:
    """A loopy network beside many small ones, which needs the kernels of every method."""
    studies.declared(folder, 3 * PEOPLE, 9 * PEOPLE, 3, "power-law")
    apart = studies.pairs(np.random.default_rng(1), PEOPLE, 3 * PEOPLE, "triangles")
    apart.with_columns(pl.col("source", "target") + "x").write_csv(folder / "more-ties.csv")
    return folder


JOBS: dict[str, tuple[str, Callable[[Path], Path]]] = {
    "declared-small": ("types", lambda folder: studies.declared(folder, 30, 45, 3)),
    "declared-loopy": ("types", lambda folder: studies.declared(folder, PEOPLE, 3 * PEOPLE, 3)),
    "declared-mixed": ("types", _mixed),
    "learned": ("types", lambda folder: studies.labelled(folder, PEOPLE, 3 * PEOPLE)),
    "sampled": ("groups", lambda _: Path(coterie.__file__).parent / "demos/several-groups"),
    "survey": ("groups", lambda folder: studies.survey(folder, PEOPLE)),
    "numbers": ("groups", _numbers),
    "network": ("groups", _network),
    "catalogue": ("groups", lambda folder: studies.catalogue(folder, PEOPLE)),
    "games": ("cooperation", lambda folder: studies.games(folder, PEOPLE)),
    "missing-ties": ("ties", lambda folder: _network(folder, PEOPLE // 5)),
}


def compared(job: str, scratch: Path) -> dict[str, object]:
    model, make = JOBS[job]
    folder, cache = make(scratch / job), scratch / f"{job}-kernels"
    inputs = [*folder.glob("*.csv"), *folder.glob("model.toml")]
    names = f"{job}-first", f"{job}-later"
    for name in names:
        coterie.Study(name).ingest(*inputs)
    os.environ["NUMBA_CACHE_DIR"] = str(cache)
    first, later = (command.run("infer", model, study=name).seconds for name in names)
    kernels = len(list(cache.rglob("*.nbc")))
    return {"job": job, "kernels": kernels, "first": first, "later": later, "more": first - later}


if __name__ == "__main__":
    with warm_server() as scratch:
        rows = [compared(job, scratch) for job in sys.argv[1:] or JOBS]
    print_table("Seconds for `coterie infer`", rows)
