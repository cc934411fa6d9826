"""Learning beside LightGBM with neighbours' features, on several splits, with few and many labels.

python -m benchmarks.boosting [--splits 3] [FOLDER...]

A folder holds a study in input/ and the hidden types in truth.csv. Without one, three studies of
accounts are simulated. LightGBM is given what an analyst would build: a person's features, the
count, amounts and timing of their ties, their neighbours' means of all those, and their neighbours'
labels out of fold. It is the mean of five models, each stopped early on a fifth of the labels.
"""

import argparse
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

from benchmarks import labelled, simulated_alerts
from benchmarks.harness import print_table
from coterie.core.job import Job
from coterie.encoding import conduct
from coterie.encoding.features import encode
from coterie.encoding.ties import TieGraph
from coterie.models import types
from coterie.models.types import timing
from coterie.numerics import metrics

FEW_LABELS, FOLDS, MOST_TAGS = 200, 5, 300
PARAMETERS = {"learning_rate": 0.05, "num_leaves": 15, "feature_fraction": 0.5, "verbose": -1}


def _columns(network: labelled.Labelled, graph: TieGraph) -> np.ndarray:
    data, settings = network.data, network.settings
    features, clock = encode(data, settings.features), timing.clock_of(data, settings.types)
    measures = conduct.choose(data, settings.types.directed, ())
    tags = np.zeros((len(data), min(len(features.tags), MOST_TAGS)), np.float32)
    rank = np.argsort(np.argsort(-np.bincount(features.tag_indices)))[features.tag_indices]
    holders = np.repeat(np.arange(len(data)), np.diff(features.tag_indptr))
    tags[holders[rank < MOST_TAGS], rank[rank < MOST_TAGS]] = 1
    acts = conduct.measured(data, features, measures, clock).values
    own = np.hstack([features.numbers, features.codes, tags, graph.degrees.T, acts])
    means = (
        c.matrix @ np.nan_to_num(own) / np.maximum(c.degree, 1)[:, None] for c in graph.channels
    )
    return np.hstack([own, *means])


def by_lightgbm(network: labelled.Labelled) -> np.ndarray:
    graph, count = TieGraph.of(network.data, network.settings.types.directed), len(network.names)
    known, fixed = network.data.beliefs["person"].to_numpy(), _columns(network, graph)
    truth, fold = network.truth[known], np.arange(len(known)) % FOLDS

    def view(hidden: int) -> np.ndarray:
        seeds = np.zeros((graph.people, count))
        seeds[known[fold != hidden], truth[fold != hidden]] = 1
        votes = [channel.matrix @ seeds for channel in graph.channels]
        return np.hstack([fixed, *votes, *(own / (1 + own.sum(axis=1)[:, None]) for own in votes)])

    views = [view(hidden) for hidden in range(FOLDS)]
    rows = np.array([views[hidden][person] for hidden, person in zip(fold, known, strict=True)])
    parameters = PARAMETERS | {"objective": "multiclass", "num_class": count}
    parameters["min_data_in_leaf"] = int(np.clip(len(known) // 50, 5, 20))
    chances = []
    for hidden in range(FOLDS):
        shown, held = (
            lightgbm.Dataset(rows[m], truth[m]) for m in (fold != hidden, fold == hidden)
        )
        stop = lightgbm.early_stopping(30, verbose=False)
        trees = lightgbm.train(parameters, shown, 1000, [held], callbacks=[stop])
        chances.append(trees.predict(views[hidden]))
    return np.mean(chances, axis=0)


def _scores(network: labelled.Labelled) -> dict[str, float]:
    ours = types.fit(network.data, network.settings, Job()).people["typeProbabilities"].to_numpy()
    unknown, scores = network.unknown, {}
    truth = network.truth[unknown]
    rarest = np.bincount(truth).argmin()
    for name, chances in {"Coterie": ours, "LightGBM": by_lightgbm(network)}.items():
        scores[f"log-loss, {name}"] = metrics.measures(chances[unknown], truth)["log_loss"]
        precision = metrics.average_precision(chances[unknown, rarest], truth == rarest)
        scores[f"average precision, {name}"] = precision
    return dict(sorted(scores.items(), key=lambda item: item[0].startswith("average")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--splits", type=int, default=3)
    arguments, rows = parser.parse_args(), []
    networks = [labelled.from_folder(folder) for folder in arguments.folders]
    for network in networks or [simulated_alerts.accounts(seed)[0] for seed in (101, 102, 103)]:
        for labels in (FEW_LABELS, len(network.data.beliefs) or len(network.data) // 2):
            for split in range(arguments.splits):
                typed = np.flatnonzero(network.truth >= 0)
                known = np.random.default_rng(split).choice(typed, labels, replace=False)
                rows.append(
                    {"study": network.title, "labels": labels} | _scores(network.knowing(known))
                )
    means = pl.DataFrame(rows).group_by("study", "labels", maintain_order=True).mean()
    print_table("Means over the splits; average precision is of the rarest type", means.to_dicts())


if __name__ == "__main__":
    main()
