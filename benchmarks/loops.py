"""Error beside time on networks with short loops, against long chains and PGMax.

    python -m benchmarks.loops [--people N]... [--no-peer]

A person's error is the largest difference over their types from the reference. The reference is
plain Swendsen-Wang, written here with SciPy so that it shares no code with Coterie; "its noise"
is half the mean difference between its two chains. Coterie is timed from rows to results, and
PGMax for its sweeps alone.
"""

import argparse
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.harness import PEERS, Measured, measure, peer_python, print_table
from benchmarks.networks import Study, ask_peer, neighbours, teams, tied
from benchmarks.propagation import PGMAX
from coterie.core.job import Job
from coterie.models.types import fit
from coterie.models.types.codec import marginals_in
from coterie.models.types.fitting import problem_of
from coterie.mrf.loopy_bp import propagate
from coterie.mrf.network import Network
from coterie.mrf.options import Options
from coterie.numerics.arrays import Floats, softmax

# The shape, the number of types, and how many times likelier a tie is between the alike.
NETWORKS = {
    "teams, weak": (teams, 2, 1.1),
    "teams, strong": (teams, 2, 2.0),
    "neighbours, weak": (neighbours, 3, 1.2),
    "neighbours, strong": (neighbours, 3, 2.0),
}
SWEEPS_TIMES_PEOPLE, FEWEST_SWEEPS = 4e6, 400
STRONG, TIMES_LONGER = 1.5, 4


def long_chain(network: Network, alike: float, seed: int) -> Floats:
    """Swendsen and Wang's sampler for a Potts model, less its first tenth."""
    rng, size = np.random.default_rng(seed), len(network)
    sweeps = int(max(SWEEPS_TIMES_PEOPLE / size, FEWEST_SWEEPS)) * (
        TIMES_LONGER if alike > STRONG else 1
    )
    states, sums = rng.integers(network.n_states, size=size), 0 * network.log_potentials
    for sweep in range(sweeps):
        bonded = states[network.first] == states[network.second]
        bonded &= rng.random(network.n_edges, np.float32) > 1 / alike
        ends = network.first[bonded], network.second[bonded]
        bonds = coo_array((np.ones(len(ends[0])), ends), shape=(size, size))
        cluster = connected_components(bonds, directed=False)[1]
        logs = np.array([np.bincount(cluster, own) for own in network.log_potentials.T])
        chances = softmax(logs, axis=0)
        states = (chances.cumsum(axis=0)[:-1] < rng.random(logs.shape[1])).sum(axis=0)[cluster]
        sums += (sweep >= sweeps // 10) * chances.T[cluster]
    return sums / sums.sum(axis=1, keepdims=True)


def reference(name: str, network: Network, alike: float) -> Floats:
    """Two chains. They are kept, as they take longer than all else."""
    kept = PEERS / f"long chains of {name}, {len(network)}.npy"
    if not kept.exists():
        PEERS.mkdir(exist_ok=True)
        np.save(kept, [long_chain(network, alike, seed) for seed in (0, 1)])
    return np.asarray(np.load(kept))


def distance(one: Floats, other: Floats) -> float:
    return float(np.abs(one - other).max(axis=1).mean())


def by_pgmax(network: Network) -> tuple[Measured[Any], Floats]:
    converged = propagate(network, Options("propagation"), Job()).marginals
    return ask_peer(peer_python("pgmax", PGMAX), "pgmax_types.py", network, converged=converged)


def compare(name: str, study: Study, alike: float, with_peer: bool) -> dict[str, object]:
    data, settings = study
    network = problem_of(data, settings, Job()).network
    chains = reference(name, network, alike)
    ours = measure(lambda: fit(data, settings, Job()))
    truth, run = chains.mean(axis=0), ours.answer.run
    row = {
        "network": name,
        "people": len(network),
        "method": run["method"],
        "converged": str(run["converged"]),
        "seconds": ours.seconds,
        "peak MB": ours.peak,
        "error": distance(marginals_in(ours.answer), truth),
        "stated": run["meanError"],
        "its noise": distance(*chains) / 2,
    }
    if with_peer:
        peer, theirs = by_pgmax(network)
        row |= {"PGMax s": peer.answer["seconds"], "PGMax error": distance(theirs, truth)}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, action="append")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    for types in (2, 3):  # Compile, or load, the kernels.
        fit(*tied(neighbours(3000, 12), types, 1.05), Job())
    rows = [
        compare(name, tied(shape(people), types, alike), alike, not arguments.no_peer)
        for people in arguments.people or (1_000, 10_000, 100_000)
        for name, (shape, types, alike) in NETWORKS.items()
    ]
    print_table("Short loops", rows)


if __name__ == "__main__":
    main()
