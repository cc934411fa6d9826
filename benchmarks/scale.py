"""A million people, ten million ties and four types, through the real command.

    python -m benchmarks.scale [--people N] [--beside OTHER_PYTHON]

The tie table is first declared. Then a tenth of the types become known, and it is learned. Then a
day brings 1% more ties and 100 labels. With `--beside`, another checkout infers first.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import coterie
from benchmarks import command, studies
from benchmarks.harness import print_table
from benchmarks.server import server_megabytes, warm_server

_TYPES, _LABELS_A_DAY = 4, 100
_PLANTED = "t" + (pl.first().str.slice(1).cast(pl.Int64) % _TYPES).cast(pl.String)
_WITHOUT_RESULTS = """
    MATCH (p:Person) WHERE p.study = $study
    CALL (p) { SET p = p {.study, .id, .name} } IN TRANSACTIONS OF 10000 ROWS
"""

Row = dict[str, object]


def _row(stage: str, *arguments: object, python: str = sys.executable) -> Row:
    done = command.run(*arguments, python=python)
    row = {"stage": stage, "seconds": done.seconds, "peak MB": done.peak, "silence s": done.answer}
    if arguments[0] == "infer":
        run = coterie.Study("default").result("types").run
        row |= {f"{part} s": run[f"{part}Seconds"] for part in ("read", "infer", "write")}
    print(f"{stage}: {done.seconds:.1f} s", file=sys.stderr)
    return row | {"server MB": server_megabytes()}


def _accuracy() -> float:
    found = coterie.Study("default").result("types").record.people(None, ["type", "typeKnown"])
    return float(found.filter(typeKnown=False).select((pl.col("type") == _PLANTED).mean()).item())


def _declared(folder: Path, beside: str | None) -> Iterator[Row]:
    yield _row("ingest", "ingest", folder)
    if beside:
        yield _row("first infer of the other checkout", "infer", "types", python=beside)
        study = coterie.Study("default")
        study.query("MATCH (r:Run {study: $study}) DETACH DELETE r", write=True)
        study.query(_WITHOUT_RESULTS, write=True)
    yield _row("first infer", "infer", "types")
    yield _row("second infer", "infer", "types")
    yield _row("show", "show", "p7")
    yield _row("explain", "explain", "p7")


def _write_day(folder: Path, people: int, known: pl.DataFrame) -> None:
    """The ties fall anywhere, so they reach as many people as so few ties can."""
    folder.mkdir()
    ties = studies.pairs(np.random.default_rng(2), people, people, "alike").head(people // 10)
    ties.write_csv(folder / "ties.csv")
    unknown = ties.select(person="source").join(known, on="person", how="anti")
    labels = unknown.sort("person").sample(_LABELS_A_DAY, seed=0)
    labels.with_columns(variable=pl.lit("type"), value=_PLANTED).write_csv(folder / "beliefs.csv")


def _learned(scratch: Path, people: int) -> Iterator[Row]:
    labels, no_table, day = (scratch / name for name in ("beliefs.csv", "learned.toml", "day"))
    known = studies.labels(people, _TYPES)
    known.write_csv(labels)
    no_table.write_text("[types]\n")
    _write_day(day, people, known)
    infer = "infer", "types", "--model", no_table
    yield _row("ingest labels", "ingest", labels)
    yield _row("infer, learning the table", *infer) | {"accuracy": _accuracy()}
    yield _row("a day: ingest", "ingest", day)
    yield _row("a day: rescore", *infer, "--set", "reuse=true") | {"accuracy": _accuracy()}
    listed = scratch / "changes.csv"
    yield _row("a day: changes", "export", "changes", "-o", listed) | {
        "moved": len(pl.read_csv(listed))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1_000_000)
    parser.add_argument("--beside", metavar="OTHER_PYTHON")
    chosen = parser.parse_args()
    people = chosen.people
    with warm_server() as scratch:
        folder = studies.declared(scratch / "study", people, 10 * people, _TYPES, "alike")
        rows = [*_declared(folder, chosen.beside), *_learned(scratch, people)]
        print_table(f"{people:,} people and {10 * people:,} ties", rows)


if __name__ == "__main__":
    main()
