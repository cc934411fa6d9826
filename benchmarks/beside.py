"""Whole commands of this checkout beside those of another, on the same files and the same server.

    python -m benchmarks.beside OTHER_PYTHON [SHAPE]... [--people N] [--rounds N]

OTHER_PYTHON is the interpreter of an environment with another version of Coterie installed. The
two take turns, and each is credited with its best round, so a first round that compiles drops out.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import command
from benchmarks.harness import print_table
from benchmarks.server import warm_server
from benchmarks.width import SHAPES


def one_round(python: str, model: str, folder: Path) -> dict[str, float]:
    question = "show" if model == "cooperation" else "explain"
    lines = [("ingest", folder), ("infer", model), (question, "p0"), ("drop", "--yes")]
    return {
        str(line[0]): command.run(*line, study="beside", python=python).seconds for line in lines
    }


def compared(
    shape: str, people: int, other: str, rounds: int, scratch: Path
) -> Iterator[dict[str, object]]:
    model, make = SHAPES[shape]
    folder = make(scratch / shape, people)
    turns = [[one_round(p, model, folder) for p in (sys.executable, other)] for _ in range(rounds)]
    for work in turns[0][0]:
        ours, theirs = (min(one[work] for one in side) for side in zip(*turns, strict=True))
        yield {"shape": shape, "work": work, "this": ours, "other": theirs, "ratio": ours / theirs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other")
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    chosen = parser.parse_args()
    with warm_server() as scratch:
        for shape in chosen.shapes or SHAPES:
            rows = list(compared(shape, chosen.people, chosen.other, chosen.rounds, scratch))
            print_table(f"Seconds for {chosen.people:,} people", rows)


if __name__ == "__main__":
    main()
