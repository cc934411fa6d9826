"""Moving data, beside the usual Neo4j recipe on the same warm server.

python -m benchmarks.store
"""

import time
from pathlib import Path

import numpy as np
import polars as pl

import coterie
from benchmarks import studies
from benchmarks.harness import measure, peer_python, print_table, run_peer
from benchmarks.propagation import PGMAX
from benchmarks.recipe import Recipe
from benchmarks.server import server_megabytes, warm_server
from coterie.findings import Findings, MemoryRecord
from coterie.store.runs import write_run

PEOPLE, LINKS = 100_000, 500_000


def _row(work: str, ours: float, usual: float, agreement: str) -> dict[str, object]:
    return {"work": work, "Coterie s": ours, "usual s": usual, "ratio": usual / ours, "": agreement}


def _write_people(study: coterie.Study, record: MemoryRecord) -> None:
    """What the recipe writes and no more, as a model's first run: a type and its probabilities."""
    people = record.people(properties=["type", "typeProbability", "typeProbabilities"])
    store = study._store()
    with store.writing() as writer:
        alone = MemoryRecord("types", Findings({}, people), record.dataset, record.settings, 0)
        write_run(writer, store.population(writer.state()), alone, None, None)


def stages(folder: Path) -> list[dict[str, object]]:
    study, recipe = coterie.Study("stages"), Recipe("Stages")
    usual = measure(lambda: recipe.ingest(folder))
    ours = measure(lambda: study.ingest(folder))
    rows = [_row("ingest", ours.seconds, usual.seconds, "")]

    data = measure(study.dataset, repeats=2)
    usual = measure(lambda: len(recipe.extract()[1]), repeats=2)
    pairs = data.answer.relations.select("source", "target").n_unique()
    agreement = f"{pairs:,} and {usual.answer:,} pairs"
    rows.append(_row("extract", data.seconds, usual.seconds, agreement))

    result = study.infer("types", dry_run=True)
    record, ids = result.record, data.answer.ids.to_list()
    assert isinstance(record, MemoryRecord)
    marginals = record.people()["typeProbabilities"].to_numpy()
    usual = measure(lambda: recipe.write(ids, result.run["types"], marginals))
    ours = measure(lambda: _write_people(study, record))
    recipe.close()
    return [*rows, _row("write marginals", ours.seconds, usual.seconds, "")]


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
    usual = time.perf_counter() - began
    recipe.close()
    agreement = f"within {np.abs(marginals - converged).max():.1e}"
    return _row("CSV to marginals, 2 types, with PGMax", ours.seconds, usual, agreement)


def main() -> None:
    python = peer_python("pgmax", PGMAX)
    with warm_server() as scratch:
        warming = Recipe("Warming")
        warming.ingest(studies.socionics(scratch / "warming", 20_000, 100_000))
        people, _ = warming.extract()
        warming.write([p[0] for p in people], ["a"] * 16, np.ones((len(people), 16)))
        warming.close()
        relations = studies.socionics(scratch / "relations", PEOPLE, LINKS)
        print_table("100,000 people and 500,000 relation beliefs", [whole_run(relations)])
        rows = stages(relations)
        rows.append(beside_pgmax(studies.declared(scratch / "ties", PEOPLE, LINKS, 2), python))
        print_table("Beside the usual recipe", rows)


if __name__ == "__main__":
    main()
