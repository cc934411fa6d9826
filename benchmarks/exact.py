"""Exact marginals beside pyAgrum and pgmpy. `--small` only checks that the script runs.

Each side starts from its built network, and chooses its own order of elimination.
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.harness import measure, peer_python, print_table
from benchmarks.networks import Study, ask_peer, related, tree, triangles
from coterie.core.job import Job
from coterie.models.types import fit
from coterie.models.types.fitting import problem_of
from coterie.mrf.options import Options
from coterie.mrf.solve import solve

PYAGRUM = ["pyagrum"]


def compare(name: str, study: Study, component: int, peers: list[str]) -> list[dict[str, object]]:
    job = Job()
    network = problem_of(*study, job).network
    network = replace(
        network, queried=np.zeros_like(network.queried)
    )  # The peers give no relations.
    ours = measure(lambda: solve(network, Options("exact"), job), 4)
    whole = measure(lambda: fit(*study, job), 2)
    rows: list[dict[str, object]] = []
    for peer in peers:
        if peer == "pgmpy":
            run, theirs = ask_peer(sys.executable, "pgmpy_types.py", network)
        else:
            python = peer_python("pyagrum", PYAGRUM)
            run, theirs = ask_peer(python, "pyagrum_types.py", network, component)
        rows.append(
            {
                "work": name,
                "peer": peer,
                "Coterie s": ours.seconds,
                "peer s": run.answer["seconds"],
                "ratio": run.answer["seconds"] / ours.seconds,
                "from rows s": whole.seconds,
                "largest difference": float(np.abs(ours.answer.marginals - theirs).max()),
                "our process MB": ours.peak,
                "their process MB": run.peak,
            }
        )
    return rows


def main() -> None:
    people, count = (60, 300) if "--small" in sys.argv else (1_000, 30_000)
    rows = compare(f"tree of {people:,}", related(tree(people)), people, ["pyAgrum", "pgmpy"])
    rows += compare(f"{count:,} triangles", related(triangles(count)), 3, ["pyAgrum"])
    print_table("Exact marginals, 16 types", rows)


if __name__ == "__main__":
    main()
