"""Loopy propagation to 1e-3 beside PGMax. `--small` only checks that the script runs.

Both sides are timed for their sweeps alone, by the median of runs in a row. PGMax is told when it
is within 1e-3, while Coterie finds that out itself, a sweep later; "stopped alike" tells it too.
"From rows" is Coterie's whole inference.
"""

import sys
import tracemalloc

import numpy as np

from benchmarks.harness import MEGABYTE, measure, peer_python, print_table
from benchmarks.networks import Study, ask_peer, random_pairs, related, tied
from coterie.core.job import Job
from coterie.models.types import fit
from coterie.models.types.fitting import problem_of
from coterie.mrf.loopy_bp import Propagation, propagate
from coterie.mrf.network import Network
from coterie.mrf.options import Options, Stopping

PGMAX = ["pgmax==0.6.1", "jax==0.4.30", "jaxlib==0.4.30", "numpy<2"]
REPEATS = 15


def _to_within(tolerance: float) -> Options:
    return Options("propagation", stopping=Stopping(tolerance))


def _sweeping_seconds(network: Network, options: Options, job: Job) -> float:
    runs = [measure(Propagation(network, options, job).run) for _ in range(REPEATS)]
    return float(np.median([run.seconds for run in runs]))


def compare(name: str, study: Study) -> dict[str, object]:
    data, settings = study
    job, options = Job(), _to_within(1e-3)
    network = problem_of(data, settings, job).network
    converged = propagate(network, _to_within(1e-6), job).marginals
    enough = next(
        options
        for options in (_to_within(10.0**-digits) for digits in (1, 1.5, 2, 2.5, 3, 4))
        if np.abs(propagate(network, options, job).marginals - converged).max() <= 1e-3
    )
    seconds, alike = (_sweeping_seconds(network, each, job) for each in (options, enough))
    ours = propagate(network, options, job)
    settings = settings.overridden("types", {"method": "propagation", "tolerance": 1e-3})
    whole = measure(lambda: fit(data, settings, job), 3)
    tracemalloc.start()
    fit(data, settings, job)
    memory = tracemalloc.get_traced_memory()[1] / MEGABYTE
    tracemalloc.stop()
    python = peer_python("pgmax", PGMAX)
    peer, theirs = ask_peer(python, "pgmax_types.py", network, REPEATS, converged=converged)
    return {
        "work": name,
        "Coterie s": seconds,
        "PGMax s": peer.answer["seconds"],
        "ratio": peer.answer["seconds"] / seconds,
        "stopped alike s": alike,
        "its ratio": peer.answer["seconds"] / alike,
        "from rows s": whole.seconds,
        "sweeps": f"{len(ours.diagnostics.residuals)} and {peer.answer['sweeps']}",
        "our error": float(np.abs(ours.marginals - converged).max()),
        "their error": float(np.abs(theirs - converged).max()),
        "our arrays MB": memory,
        "their rise MB": peer.peak - peer.answer["idle"],
    }


def main() -> None:
    scale = 20 if "--small" in sys.argv else 1
    sixteen = related(random_pairs(10_000 // scale, 30_000 // scale))
    two = tied(random_pairs(100_000 // scale, 500_000 // scale), 2)
    rows = [compare("16 types, relation beliefs", sixteen), compare("2 types, ties", two)]
    print_table("Loopy propagation", rows)


if __name__ == "__main__":
    main()
