"""A million people, ten million ties and four types, through the real command.

    python -m benchmarks.scale [--people N]

The tie table is first declared. Then a tenth of the types become known, and it is learned.
"""

import argparse

import polars as pl

import coterie
from benchmarks import command, studies
from benchmarks.harness import print_table
from benchmarks.server import server_megabytes, warm_server

_TYPES = 4


def _row(stage: str, *arguments: object) -> dict[str, object]:
    done = command.run(*arguments)
    row = {"stage": stage, "seconds": done.seconds, "peak MB": done.peak, "silence s": done.answer}
    if arguments[0] == "infer":
        run = coterie.Study("default").result("types").run
        row |= {f"{part} s": run[f"{part}Seconds"] for part in ("read", "infer", "write")}
    return row | {"server MB": server_megabytes()}


def _accuracy() -> float:
    found = coterie.Study("default").result("types").record.people(None, ["type", "typeKnown"])
    planted = "t" + (pl.col("id").str.slice(1).cast(pl.Int64) % _TYPES).cast(pl.String)
    return float(found.filter(typeKnown=False).select((planted == pl.col("type")).mean()).item())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1_000_000)
    people = parser.parse_args().people
    with warm_server() as scratch:
        folder = studies.declared(scratch / "study", people, 10 * people, _TYPES, "alike")
        labels, no_table = scratch / "known-beliefs.csv", scratch / "learned.toml"
        studies.labels(people, _TYPES).write_csv(labels)
        no_table.write_text("[types]\n")
        rows = [
            _row("ingest", "ingest", folder),
            _row("first infer", "infer", "types"),
            _row("second infer", "infer", "types"),
            _row("show", "show", "p7"),
            _row("explain", "explain", "p7"),
            _row("ingest labels", "ingest", labels),
            _row("infer, learning the table", "infer", "types", "--model", no_table),
        ]
        rows[-1]["accuracy"] = _accuracy()
        print_table(f"{people:,} people and {10 * people:,} ties", rows)


if __name__ == "__main__":
    main()
