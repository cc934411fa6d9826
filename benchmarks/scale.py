"""A million people, ten million ties and four types, through the real command.

python -m benchmarks.scale [--people N]
"""

import argparse

import coterie
from benchmarks import command, studies
from benchmarks.harness import print_table
from benchmarks.server import server_megabytes, warm_server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1_000_000)
    people = parser.parse_args().people
    with warm_server() as scratch:
        folder = studies.declared(scratch / "study", people, 10 * people, 4)
        rows = []
        for stage, arguments in {
            "ingest": ("ingest", folder),
            "first infer": ("infer", "types"),
            "second infer": ("infer", "types"),
            "show": ("show", "p7"),
            "explain": ("explain", "p7"),
        }.items():
            done = command.run(*arguments)
            row = {"stage": stage, "seconds": done.seconds, "peak MB": done.peak}
            if arguments[0] == "infer":
                run = coterie.Study("default").result("types").run
                row |= {f"{part} s": run[f"{part}Seconds"] for part in ("read", "infer", "write")}
            rows.append(row | {"server MB": server_megabytes()})
        print_table(f"{people:,} people and {10 * people:,} ties", rows)


if __name__ == "__main__":
    main()
