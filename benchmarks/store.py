"""Moving data, beside the usual Neo4j recipe on the same warm server.

python -m benchmarks.store [--rounds N]
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import coterie
from benchmarks import studies
from benchmarks.harness import Measured, measure, peer_python, print_table, run_peer
from benchmarks.propagation import PGMAX
from benchmarks.recipe import Recipe
from benchmarks.server import server_megabytes, warm_server
from coterie.core.findings import Findings, MemoryRecord
from coterie.store.run_writing import write_run

PEOPLE, LINKS = 100_000, 500_000


Pair = tuple[Measured[Any], Measured[Any]]
"""Coterie's run, and the recipe's."""


def _row(work: str, rounds: Sequence[Pair], agreement: str) -> dict[str, object]:
    ours, usual = (min(run.seconds for run in side) for side in zip(*rounds, strict=True))
    row = {"work": work, "Coterie s": ours, "usual s": usual, "ratio": usual / ours}
    return row | {"peak MB": max(run.peak for run, _ in rounds), "agreement": agreement}


def _write_people(study: coterie.Study, record: MemoryRecord) -> None:
    """What the recipe writes and no more, as a model's first run: a type and its probabilities."""
    people = record.people(properties=["type", "typeProbability", "typeProbabilities"])
    store = study._store()
    with store.writing() as writer:
        alone = MemoryRecord("types", Findings({}, people), record.dataset, record.settings, 0)
        write_run(writer, store.population(writer.state()), alone, None, None)


def _round(folder: Path, number: int) -> list[tuple[Pair, str]]:
    study, recipe = coterie.Study(f"stages-{number}"), Recipe(f"Stages{number}")
    ingest = measure(lambda: study.ingest(folder)), measure(lambda: recipe.ingest(folder))
    extract = measure(study.dataset, repeats=2), measure(lambda: len(recipe.extract()[1]))
    data, record = extract[0].answer, study.infer("types", dry_run=True).record
    assert isinstance(record, MemoryRecord)
    ids, marginals = data.ids.to_list(), record.people()["typeProbabilities"].to_numpy()
    write = (
        measure(lambda: _write_people(study, record)),
        measure(lambda: recipe.write(ids, record.run["types"], marginals)),
    )
    recipe.close()
    equal = study.query(
        f"MATCH (theirs:Stages{number}) MATCH (ours:Person {{study: $study, id: theirs.id}}) "
        "WHERE ours.typeProbabilities = theirs.typeProbabilities RETURN count(*)"
    ).item()
    pairs = f"{len(data.relations):,} and {extract[1].answer:,} pairs"
    return [(ingest, ""), (extract, pairs), (write, f"equal for {equal:,} people")]


def stages(folder: Path, count: int) -> list[dict[str, object]]:
    """Each side's best of some rounds, each on nodes of its own: Java is still compiling."""
    rounds = zip(*(_round(folder, number) for number in range(count)), strict=True)
    return [
        _row(work, [pair for pair, _ in results], results[-1][1])
        for work, results in zip(("ingest", "extract", "write marginals"), rounds, strict=True)
    ]


def whole_run(folder: Path) -> dict[str, object]:
    """From CSV to marginals on people and the likeliest relation on every pair."""
    study = coterie.Study("whole")
    ingest = measure(lambda: study.ingest(folder))
    infer = measure(lambda: study.infer("types"))
    run = infer.answer.run
    return {
        "ingest s": ingest.seconds,
        "extract s": run["readSeconds"],
        "infer s": run["inferSeconds"],
        "write s": infer.seconds - run["readSeconds"] - run["inferSeconds"],
        "total s": ingest.seconds + infer.seconds,
        "peak MB": max(ingest.peak, infer.peak),
        "server MB": server_megabytes(),
    }


def beside_pgmax(folder: Path, python: Path) -> dict[str, object]:
    """PGMax is told when it is close enough, which spares it a test of convergence."""
    study, recipe, names = coterie.Study("pgmax"), Recipe("Pgmax"), ["t0", "t1"]
    ours = measure(lambda: (study.ingest(folder), study.infer("types"))[1])
    found = ours.answer.record.people()

    began = time.perf_counter()
    recipe.ingest(folder)
    people, links = recipe.extract()
    ids = sorted(person[0] for person in people)
    number = {id: place for place, id in enumerate(ids)}
    logs = np.zeros((len(ids), len(names)))
    for id, believed, weight in people:
        if believed:
            logs[number[id], names.index(believed)] = np.log(weight)
    ends = np.unique(np.sort([(number[a], number[b]) for a, b, *_ in links]), axis=0)
    converged = found.filter(pl.col("id").is_in(ids))["typeProbabilities"].to_numpy()
    tables = np.log(studies.tie_table(len(names)))[None]
    network, answer = folder / "network.npz", folder / "marginals.npy"
    np.savez(
        network, logs=logs, first=ends[:, 0], second=ends[:, 1], tables=tables, converged=converged
    )
    run_peer(python, Path(__file__).parent / "peers" / "pgmax_types.py", network, answer)
    marginals = np.load(answer)
    recipe.write(ids, names, marginals)
    usual = Measured(None, time.perf_counter() - began, 0, 0)
    recipe.close()
    agreement = f"within {np.abs(marginals - converged).max():.1e}"
    return _row("CSV to marginals, 2 types, with PGMax", [(ours, usual)], agreement)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    python = peer_python("pgmax", PGMAX)
    with warm_server() as scratch:
        relations = studies.socionics(scratch / "relations", PEOPLE, LINKS)
        print_table("100,000 people and 500,000 relation beliefs", [whole_run(relations)])
        rows = stages(relations, rounds)
        rows.append(beside_pgmax(studies.declared(scratch / "ties", PEOPLE, LINKS, 2), python))
        print_table("Beside the usual recipe", rows)


if __name__ == "__main__":
    main()
