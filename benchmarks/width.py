"""Every command, API call and saved query, on studies of several shapes at two sizes.

    python -m benchmarks.width [SHAPE]... [--people N]

The sizes are ten times apart, and each small study lies beside large ones. A call runs in this
warm process; a command is a process of its own, on a second copy of the study.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

import coterie
from benchmarks import command, studies
from benchmarks.harness import measure, print_table
from benchmarks.server import warm_server
from coterie.store.saved import saved_queries

Maker = Callable[[Path, int], Path]
Stage = tuple[str, Callable[[], object]]
"""A command's arguments, and the same as a call."""


def _ties(types: int, shape: str) -> Maker:
    return lambda folder, people: studies.declared(folder, people, 3 * people, types, shape)


SHAPES: dict[str, tuple[str, Maker]] = {
    "power-law-3-types": ("types", _ties(3, "power-law")),
    "hub-7-types": ("types", _ties(7, "hub")),
    "triangles-40-types": ("types", _ties(40, "triangles")),
    "learned": ("types", lambda folder, people: studies.labelled(folder, people, 3 * people)),
    "survey": ("groups", studies.survey),
    "catalogue": ("groups", studies.catalogue),
    "games": ("cooperation", studies.games),
}
_TABLES = {"types": "types", "groups": "memberships", "cooperation": "cooperation"}
_PARAMETERS = {"person": "p0", "relation": "none", "type": "t0", "group": "G1"}


@dataclass(frozen=True)
class Case:
    """Files are named from the current folder. Whoever is `p0` has the most ties."""

    shape: str
    study: coterie.Study

    @property
    def model(self) -> str:
        return SHAPES[self.shape][0]

    def stages(self) -> Iterator[Stage]:
        study, model, table = self.study, self.model, _TABLES[self.model]
        yield "ingest study", lambda: study.ingest("study")
        yield f"infer {model}", lambda: study.infer(model)
        yield f"export {table}", lambda: study.export(table)
        yield "export inputs -o copy", lambda: study.export_inputs("another-copy")
        yield "show p0", lambda: study.show("p0")
        yield "show p1 p2", lambda: study.show("p1", "p2")
        yield "report", study.report
        yield from self._questions()
        if not self.shape.endswith("types"):
            yield f"evaluate {model}", lambda: study.evaluate(model)

    def changes(self) -> Iterator[Stage]:
        study, model = self.study, self.model
        if model == "types":
            yield "label p3 t0", lambda: study.label("p3", "t0")
        yield "ingest new", lambda: study.ingest("new")
        yield f"infer {model} --seed 0", lambda: study.infer(model)
        yield "runs", study.runs
        yield "forget p5", lambda: study.forget("p5")

    def _questions(self) -> Iterator[Stage]:
        study = self.study
        if self.model == "types":
            yield "explain p0", lambda: study.explain("p0")
            yield "show p1 --given p2:type=t0", lambda: study.show("p1", given=["p2:type=t0"])
            yield "suggest", study.suggest
        elif self.model == "groups":
            yield "explain p0", lambda: study.explain("p0")
            yield "show p1 --given p2:group=G1", lambda: study.show("p1", given=["p2:group=G1"])
            yield "place new", lambda: study.place("new")
            yield "rename G2 Second", lambda: study.rename("G2", "Second")
        else:
            yield "predict moves asked.csv", lambda: study.predict("moves", "asked.csv")
            yield "simulate --rounds 10", lambda: study.simulate(rounds=10)
        if self.shape == "catalogue":
            yield "predict choices asked.csv", lambda: study.predict("choices", "asked.csv")

    def queries(self) -> Iterator[tuple[str, float]]:
        for name, query in saved_queries().items():
            if query.model == self.model:
                values = {k: _PARAMETERS[k] for k in query.parameters if k not in query.defaults}
                yield name, measure(partial(self.study.query, name, values), repeats=3).seconds


def _write_more_rows(folder: Path) -> None:
    """The first rows of the largest table again: to predict, and as the rows of newcomers."""
    largest = max((folder / "study").glob("*.csv"), key=lambda path: path.stat().st_size)
    rows = pl.read_csv(largest, n_rows=5, infer_schema=False)
    rows.write_csv(folder / "asked.csv")
    (folder / "new").mkdir()
    rows.with_columns(pl.first() + "new").write_csv(folder / "new" / f"new-{largest.name}")


def measured(shape: str, people: int, scratch: Path) -> dict[str, dict[str, float]]:
    folder = scratch / f"{shape}-{people}"
    SHAPES[shape][1](folder / "study", people)
    _write_more_rows(folder)
    case = Case(shape, coterie.Study(folder.name))

    def timed(stages: Iterator[Stage]) -> Iterator[tuple[str, dict[str, float]]]:
        for line, call in stages:
            done = command.run(*line.split(), study=f"{folder.name}-by-command")
            seconds = measure(call).seconds
            yield line, {"call s": seconds, "command s": done.seconds, "MB": done.peak}

    with chdir(folder):
        rows = dict(timed(case.stages()))
        rows |= {f"query {name}": {"call s": seconds} for name, seconds in case.queries()}
        rows |= dict(timed(case.changes()))
    return rows | {"drop": {"call s": measure(case.study.drop).seconds}}


def compared(shape: str, people: int, scratch: Path) -> Iterator[dict[str, object]]:
    # The large study goes first, so that the small one meets a warm server and a large neighbour.
    large, small = (measured(shape, size, scratch) for size in (people, people // 10))
    for work, figures in large.items():
        row: dict[str, object] = {"work": work.replace("--seed 0", "again")}
        for name, value in figures.items():
            tenth = small[work][name]
            row |= {f"{name}, a tenth": tenth, name: value, f"× {name}": value / tenth}
        yield row


def on_the_demo() -> Iterator[dict[str, object]]:
    coterie.demo("socionics")
    for line in ("--help", "infer types", "show Itu", "explain Itu", "export types", "studies"):
        runs = [command.run(*line.split(), study="demo-socionics") for _ in range(3)]
        yield {"command": line, "seconds": min(run.seconds for run in runs), "MB": runs[0].peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=", ".join(SHAPES))
    parser.add_argument("--people", type=int, default=100_000)
    chosen = parser.parse_args()
    with warm_server() as scratch:
        for shape in chosen.shapes or SHAPES:
            rows = list(compared(shape, chosen.people, scratch))
            print_table(f"{shape}: {chosen.people:,} people, and a tenth of that", rows)
        print_table("The ten-person demo, beside those studies", list(on_the_demo()))


if __name__ == "__main__":
    main()
