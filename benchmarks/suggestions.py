"""How many labels `suggest` needs for the log-loss that random picks reach.

python -m benchmarks.suggestions [FOLDER]... [--labels N] [--repeats N]

A folder is as for benchmarks.learning. Without one, the curves are geometric means over twelve
simulated networks. Each way of picking starts from the same random labels, and later labels record
how they were picked. The log-loss is over everyone, known or not.
"""

import argparse
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import entr
from scipy.stats import gmean

from benchmarks import labelled, simulated
from benchmarks.harness import print_table
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.models import types
from coterie.numerics.metrics import log_loss

Pick = Callable[[MemoryRecord, np.ndarray, int], np.ndarray]


def _chances(record: MemoryRecord) -> np.ndarray:
    return record.people()["typeProbabilities"].to_numpy()


def _at_random(record: MemoryRecord, shuffled: np.ndarray, count: int) -> np.ndarray:
    return shuffled[:count]


def _most_uncertain(record: MemoryRecord, shuffled: np.ndarray, count: int) -> np.ndarray:
    return shuffled[
        np.argsort(-entr(_chances(record)[shuffled]).sum(axis=1), kind="stable")[:count]
    ]


def _suggested(record: MemoryRecord, shuffled: np.ndarray, count: int) -> np.ndarray:
    return record.dataset.numbers(types.load(record).suggest(count)["person"])


PICKS: dict[str, Pick] = {
    "random": _at_random,
    "most uncertain": _most_uncertain,
    "suggest": _suggested,
}


def _losses(network: labelled.Labelled, pick: Pick, sizes: np.ndarray, seed: int) -> list[float]:
    shuffled = np.random.default_rng(seed).permutation(len(network.data))
    # Learning needs two labels each of two types.
    commonest = np.argsort(-np.bincount(network.truth))[:2]
    known = np.concatenate([shuffled[network.truth[shuffled] == type_][:2] for type_ in commonest])
    known = np.concatenate([known, shuffled[~np.isin(shuffled, known)]])[: sizes[0]]
    losses = []
    for more in [*np.diff(sizes).tolist(), 0]:
        later = "random" if pick is _at_random else "suggest"
        picked = pl.Series(np.where(np.arange(len(known)) < sizes[0], "random", later))
        data = network.knowing(known, picked).data
        findings = types.fit(data, network.settings, Job())
        record = MemoryRecord("types", findings, data, network.settings, 0)
        losses.append(log_loss(_chances(record)[np.arange(len(data)), network.truth]))
        if more:
            known = np.concatenate([known, pick(record, shuffled[~np.isin(shuffled, known)], more)])
    return losses


def _needed(losses: np.ndarray, sizes: np.ndarray, target: float) -> float | str:
    """Interpolated between the sizes tried."""
    if losses.min() > target:
        return f"over {sizes[-1]}"
    best = np.minimum.accumulate(losses)
    return float(np.exp(np.interp(-target, -best, np.log(sizes))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--labels", type=int, default=128, help="the most to pick")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    sizes = np.geomspace(options.labels / 8, options.labels, 4).round().astype(int)
    studies = {folder.name: [labelled.from_folder(folder)] for folder in options.folders}
    studies = studies or {"Simulated": [simulated.network(seed) for seed in range(3000, 3012)]}
    for title, networks in studies.items():
        starts = list(product(networks, range(options.repeats)))
        curves = {
            name: gmean([_losses(network, pick, sizes, seed) for network, seed in starts])
            for name, pick in PICKS.items()
        }
        rows = [
            {
                "picks": name,
                "labels for random's last": _needed(losses, sizes, curves["random"][-1]),
            }
            | {f"log-loss at {size}": loss for size, loss in zip(sizes, losses, strict=True)}
            for name, losses in curves.items()
        ]
        print_table(f"{title}: {options.repeats} starts", rows)


if __name__ == "__main__":
    main()
