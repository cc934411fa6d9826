"""Reading and checking input files, beside pandas reading the same CSV as unchecked text.

python -m benchmarks.files [--full]
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from coterie import files

TIES = 1_000_000


def ties(count: int) -> pl.DataFrame:
    ends = np.random.default_rng(0).integers(count // 10, size=(2, count))
    frame = pl.DataFrame({"source": ends[0], "target": (ends[0] + ends[1] + 1)})
    return frame.select(("p" + pl.col(end).cast(pl.String)).alias(end) for end in frame.columns)


def survey(people: int, items: int) -> pl.DataFrame:
    answers = np.random.default_rng(1).integers(1, 6, size=(people, items))
    return pl.DataFrame(answers, [f"Q{i}" for i in range(items)]).with_row_index("person")


def purchases(count: int) -> pl.DataFrame:
    seconds = np.random.default_rng(2).integers(1_700_000_000, 1_800_000_000, count)
    time = pl.from_epoch(pl.Series(seconds)).dt.strftime("%F %T")
    return ties(count).select(person="source", option="target", time=time)


def inputs(full: bool) -> Iterator[tuple[str, str, pl.DataFrame]]:
    yield "ties", "csv", ties(TIES // 10)
    for suffix in ("csv", "csv.gz", "jsonl", "parquet"):
        yield "ties", suffix, ties(TIES)
    yield "ties", "xlsx", ties(TIES // 20)
    yield "dated choices", "csv", purchases(TIES)
    yield "people", "csv", survey(100_000, 20)
    yield "people", "csv", survey(500, 5_000)
    if full:
        yield "ties", "csv", ties(10 * TIES)


def read_once(reader: str, path: str) -> None:
    """Runs in a process of its own, so that its peak memory is that of the reading."""
    if reader == "pandas":
        import pandas as pd

        began = time.perf_counter()
        rows = len(pd.read_csv(path, dtype=str, keep_default_na=False))
    else:
        began = time.perf_counter()
        rows = len(files.read(path).tables[0].rows)
    print(json.dumps({"rows": rows, "seconds": time.perf_counter() - began}))


def main() -> None:
    from benchmarks.harness import print_table, run_peer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="also ten million ties")
    table = []
    with tempfile.TemporaryDirectory() as folder:
        for name, suffix, frame in inputs(parser.parse_args().full):
            path = Path(folder, f"{name}.{suffix}")
            files.write_table(frame, path)
            ours = run_peer(sys.executable, Path(__file__), "coterie", path)
            row = {
                "file": path.name,
                "rows": len(frame),
                "columns": frame.width,
                "rows read": ours.answer["rows"],
                "seconds": ours.answer["seconds"],
                "peak MB": ours.peak,
            }
            if suffix == "csv":
                theirs = run_peer(sys.executable, Path(__file__), "pandas", path)
                row["pandas seconds"] = theirs.answer["seconds"]
                row["ratio"] = theirs.answer["seconds"] / ours.answer["seconds"]
            table.append(row)
    print_table("Reading and checking a file", table)


if __name__ == "__main__":
    if __package__:
        main()
    else:
        read_once(*sys.argv[1:])
