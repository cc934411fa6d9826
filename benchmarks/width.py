"""Every stage and question on studies of several shapes, each at two sizes ten times apart.

    python -m benchmarks.width [--people N]

Each study lies beside the earlier ones. The last table times the real command on a demo.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

import coterie
from benchmarks import command, studies
from benchmarks.harness import measure, print_table
from benchmarks.server import warm_server
from coterie.store.saved import saved_queries

Maker = Callable[[Path, int], Path]


def _ties(types: int, shape: str) -> Maker:
    return lambda folder, people: studies.declared(folder, people, 3 * people, types, shape)


SHAPES: dict[str, tuple[str, Maker]] = {
    "power-law, 3 types": ("types", _ties(3, "power-law")),
    "a hub, 7 types": ("types", _ties(7, "hub")),
    "triangles, 40 types": ("types", _ties(40, "triangles")),
    "a catalogue": ("groups", studies.catalogue),
    "games": ("cooperation", studies.games),
}
_TABLES = {"types": "types", "groups": "memberships", "cooperation": "cooperation"}


def _slowest_query(study: coterie.Study, model: str) -> float:
    examples = {"person": "p0", "relation": "none", "type": "t0", "group": "G1"}
    seconds = []
    for name, query in saved_queries().items():
        if query.model == model:
            values = {key: examples[key] for key in query.parameters if key not in query.defaults}
            seconds.append(measure(partial(study.query, name, values), repeats=2).seconds)
    return max(seconds)


def seconds_of(shape: str, people: int, scratch: Path) -> dict[str, object]:
    (model, make), name = SHAPES[shape], f"{shape} {people}"
    folder, study = make(scratch / name, people), coterie.Study(name)
    newcomer = pl.DataFrame({"person": ["newcomer"]})
    stages = {
        "ingest": lambda: study.ingest(folder),
        "infer": lambda: study.infer(model),
        "rerun": lambda: (study.ingest(people=newcomer), study.infer(model)),
        "export": lambda: study.export(_TABLES[model]),
        "show": lambda: study.show("p0"),
        "pair": lambda: study.show("p1", "p2"),
        "report": lambda: study.report(scratch / "report.html"),
    }
    if model != "cooperation":
        stages["explain"] = lambda: study.explain("p1")
    if model == "types":
        stages["what if"] = lambda: study.show("p1", given=["p2:type=t0"])
        stages["suggest"] = study.suggest
    measured = {stage: measure(work) for stage, work in stages.items()}
    return {
        "study": shape,
        "people": people,
        **{stage: round(done.seconds, 2) for stage, done in measured.items()},
        "query": round(_slowest_query(study, model), 2),
        "MB": round(measured["infer"].grown),
    }


def commands() -> list[dict[str, object]]:
    coterie.demo("socionics")
    lines = ["--help", "infer types", "show Itu", "explain Itu", "export types", "studies"]
    return [
        {
            "command": line,
            "seconds": min(
                command.run(*line.split(), study="demo-socionics").seconds for _ in range(3)
            ),
        }
        for line in lines
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100_000)
    people = parser.parse_args().people
    with warm_server() as scratch:
        for shape in SHAPES:
            sizes = (people // 10, people)
            print_table("Seconds", [seconds_of(shape, size, scratch) for size in sizes])
        print_table("The ten-person demo", commands())


if __name__ == "__main__":
    main()
