"""Finding hidden ties, beside Adamic-Adar and LightGBM on the usual scores of link prediction.

python -m benchmarks.missing_ties [--splits N] [FOLDER]...
python -m benchmarks.missing_ties --scale PEOPLE

Each folder holds a study, whose ties are taken as undirected and of one kind. A tenth of them are
hidden. Each hidden tie is ranked among 20 rivals for its target, of whom half are two steps from
its source and half are anyone.

Such a contest is best won by the probability of a tie over the chance of being drawn as a rival,
which is what a classifier learns from contests. So each method is scored twice: as a probability,
with LightGBM's sampling undone, and tilted, with Coterie's probability divided by that chance.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import eigsh

from benchmarks import labelled
from benchmarks.harness import measure, print_table
from coterie import files
from coterie.core.dataset import Dataset
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.encoding.ties import Sparse, TieGraph, Ties
from coterie.models import ties
from coterie.models.ties import candidates, sampling, training, walks
from coterie.models.ties.inference import encoded
from coterie.models.ties.pairs import Pairs
from coterie.numerics.arrays import Floats
from coterie.numerics.trees import Examples, Growth, boost
from coterie.settings import Settings

HIDDEN, RIVALS, CONTESTS = 0.1, 20, 2_000


@dataclass(frozen=True)
class Contests:
    """In `rest`, each hidden tie and then its rivals, with the log of their chance as rivals."""

    rest: TieGraph
    pairs: Pairs
    log_chance: Floats

    @classmethod
    def of(cls, graph: TieGraph, rng: np.random.Generator) -> "Contests":
        rest, hidden = sampling.hide(graph, HIDDEN, rng)
        known, truth = rest.adjacency(), graph.adjacency()
        has_ties = np.diff(known.indptr) > 0
        hidden = hidden[rng.permutation(len(hidden))].turned(rng.random(len(hidden)) < 0.5)
        hidden = hidden[has_ties[hidden.source] & has_ties[hidden.target]][:CONTESTS]
        targets, chances = [], []
        for source, target in zip(hidden.source, hidden.target, strict=True):
            near, free = np.zeros(graph.people, bool), has_ties.copy()
            near[(known[[source]] @ known).indices] = True
            free[[source, *truth[[source]].indices]] = False
            pools = [np.flatnonzero(pool) for pool in (near & free, free) if pool.any()]
            drawn = [rng.choice(pool, RIVALS // len(pools)) for pool in pools]
            targets.append(np.concatenate([[target], *drawn]))
            chances.append(near[targets[-1]] / len(pools[0]) + 1 / len(pools[-1]))
        sources = hidden.source.repeat(1 + RIVALS)
        pairs = Pairs(sources, np.concatenate(targets), np.zeros_like(sources))
        return cls(rest, pairs, np.log(np.concatenate(chances)))

    def scores(self) -> Floats:
        """The first column is Adamic-Adar's."""
        known: Sparse = self.rest.adjacency()
        ends, degree = (self.pairs.source, self.pairs.target), np.diff(known.indptr).clip(1)
        weights = np.column_stack([1 / np.log(degree.clip(2)), degree**0, 1 / degree])
        root = degree[:, None] ** -0.5
        scale = sparse.diags_array(root[:, 0])
        values, vectors = eigsh(scale @ known @ scale, 48, which="LA", v0=root[:, 0], tol=1e-3)
        products = vectors[ends[0]] * vectors[ends[1]]
        lengths = np.linalg.norm(vectors, axis=1) + 1e-12
        return np.column_stack(
            [
                walks.paths_either_way(*ends, known, known, weights),
                walks.paths(*ends, (known, known, known), root, root),
                *(degree[end] for end in ends),
                products @ values,
                products.sum(axis=1) / lengths[ends[0]] / lengths[ends[1]],
            ]
        )


def reciprocal_rank(scores: Floats) -> float:
    table = scores.reshape(-1, 1 + RIVALS)
    ahead = (table[:, 1:] > table[:, :1]) + (table[:, 1:] == table[:, :1]) / 2
    return float((1 / (1 + ahead.sum(axis=1))).mean())


def compared(data: Dataset, seed: int) -> dict[str, float]:
    job, (graph, traits) = Job(seed), encoded(data, Settings())
    low, high = sparse.triu(graph.adjacency(), format="csr").nonzero()
    graph = TieGraph.from_ties(len(data), {"tie": Ties(low, high, np.ones(len(low)), False)})
    asked = Contests.of(graph, job.rng(100))
    practice, usual = Contests.of(asked.rest, job.rng(101)), asked.scores()
    examples = Examples(practice.scores(), np.arange(len(practice.pairs)) % (1 + RIVALS) == 0)
    growth = Growth(learning_rate=0.05, num_iterations=200, num_leaves=15)
    theirs = boost(examples, 2, growth, seed).logits(usual)[:, 1]
    trained = training.train(asked.rest, traits, HIDDEN, job)
    ours = trained.predictor.log_rates(trained.network, asked.pairs, job)
    found = candidates.search(trained.network, trained.predictor, np.arange(len(data)), 3, job)
    first = slice(len(graph) - len(asked.rest))
    return {
        "Adamic-Adar": reciprocal_rank(usual[:, 0]),
        "LightGBM": reciprocal_rank(theirs + asked.log_chance),
        "Coterie": reciprocal_rank(ours),
        "LightGBM, tilted": reciprocal_rank(theirs),
        "Coterie, tilted": reciprocal_rank(ours - asked.log_chance),
        "likeliest: promised": float(found.probability[first].mean()),
        "likeliest: hidden": float(found.pairs[first].are_in(graph).mean()),
    }


def _simulated() -> dict[str, Dataset]:
    graphs = {
        "hubs and triangles": nx.powerlaw_cluster_graph(2_000, 4, 0.5, seed=0),
        "small world": nx.watts_strogatz_graph(2_000, 8, 0.3, seed=0),
    }
    edges = {
        title: pl.DataFrame([*g.edges], ["source", "target"], orient="row")
        for title, g in graphs.items()
    }
    studies = {title: Dataset.from_tables([Table.of("ties", "", e)]) for title, e in edges.items()}
    return studies | {"planted, with tags": labelled.planted(2_000, 10_000, 10).data}


def _scale(people: int) -> None:
    rows = []
    ties.fit(labelled.planted(2_000, 16_000).data, Settings(), Job())  # Loads the kernels.
    for size in (people // 10, people):
        data, began = labelled.planted(size, 8 * size).data, time.process_time()
        done = measure(lambda data=data: ties.fit(data, Settings(), Job()))  # type: ignore[misc]
        spent = {"seconds": done.seconds, "CPU seconds": time.process_time() - began}
        scored = {"pairs scored": done.answer.run["pairsScored"], "peak MB": done.peak}
        rows.append({"people": size, "ties": 8 * size, **spent, **scored})
    print_table("A run of ties in memory", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--scale", type=int, metavar="PEOPLE")
    given = parser.parse_args()
    if given.scale:
        _scale(given.scale)
        return
    studies = {str(f): Dataset.from_tables(files.read(f).tables) for f in given.folders}
    rows = [
        {"network": title, "people": len(data), "ties": len(data.ties)}
        | pl.DataFrame(compared(data, seed) for seed in range(given.splits))
        .mean()
        .row(0, named=True)
        for title, data in (studies or _simulated()).items()
    ]
    print_table(f"Mean reciprocal rank of hidden ties, over {given.splits} splits", rows)


if __name__ == "__main__":
    main()
