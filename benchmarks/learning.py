"""Learning and inference beside a tuned two-layer graph convolutional network.

python -m benchmarks.learning [FOLDER]

The folder holds a study in input/ and the hidden types in truth.csv. Without one, a network of
22,000 people is planted. Neither side's time includes reading files or importing libraries.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import labelled
from benchmarks.harness import measure, peer_python, print_table, run_peer
from coterie.core.job import Job
from coterie.encoding.features import encode
from coterie.models import types
from coterie.numerics.metrics import measures


def _by_gcn(network: labelled.Labelled) -> tuple[np.ndarray, float, float]:
    data, python = network.data, peer_python("gcn", ["scipy>=1.15"])
    features, known = encode(data, network.settings.features), data.beliefs["person"].to_numpy()
    with tempfile.TemporaryDirectory() as scratch:
        given, found = Path(scratch, "given.npz"), Path(scratch, "found.npy")
        np.savez(
            given,
            ties=data.ties.select("source", "target").to_numpy(),
            tag_indptr=features.tag_indptr,
            tag_indices=features.tag_indices,
            known=known,
            labels=network.truth[known],
            types=len(network.names),
        )
        done = run_peer(python, Path(__file__).parent / "peers" / "scipy_gcn.py", given, found)
        return np.load(found), done.answer["seconds"], done.peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    network = labelled.from_folder(folder) if folder else labelled.planted(22_000, 170_000, 14)
    ours = measure(lambda: types.fit(network.data, network.settings, Job()), repeats=2)
    sides = {
        "Coterie": (ours.answer.people["typeProbabilities"].to_numpy(), ours.seconds, ours.peak),
        "tuned GCN": _by_gcn(network),
    }
    unknown = network.unknown
    rows = [
        {
            "method": name,
            "seconds": seconds,
            "times Coterie's": seconds / ours.seconds,
            "peak MB": peak,
        }
        | measures(chances[unknown], network.truth[unknown])
        for name, (chances, seconds, peak) in sides.items()
    ]
    data = network.data
    print_table(f"{network.title}: {len(data):,} people and {len(data.ties):,} ties", rows)


if __name__ == "__main__":
    main()
