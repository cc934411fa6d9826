"""How long `coterie report` takes, and how large its file is, as a study grows."""

import argparse
import tempfile
from pathlib import Path

import coterie
from benchmarks import command, studies
from benchmarks.harness import MEGABYTE, print_table

_TIES_EACH, _TYPES = 2, 16


def _measured(people: int, folder: Path) -> dict[str, object]:
    study, page = coterie.Study("benchmark-report"), folder / "report.html"
    try:
        study.ingest(studies.declared(folder / "input", people, _TIES_EACH * people, _TYPES))
        study.infer("types")
        run = command.run("report", "-o", page, study=study.name)
    finally:
        study.drop()
    sizes = {"peak MB": run.peak, "file MB": page.stat().st_size / MEGABYTE}
    return {"people": people, "ties": _TIES_EACH * people, "seconds": run.seconds, **sizes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    rows = []
    for people in parser.parse_args().people:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(_measured(people, Path(folder)))
    print_table(f"coterie report on {_TYPES} types, from Neo4j, start-up included", rows)


if __name__ == "__main__":
    main()
