"""PGMax on a saved network. Only its sweeps are timed, once built and compiled.

It runs undamped, which is its fastest here, for the fewest sweeps that bring every marginal
within 1e-3 of `converged`.
"""

import json
import os
import subprocess
import sys
import time

import jax
import numpy as np
from pgmax import fgraph, fgroup, infer, vgroup

MOST_SWEEPS = 200


def propagator(logs, first, second, tables):
    """The first messages, one compiled sweep, and the marginals that messages give."""
    people = vgroup.NDVarArray(num_states=logs.shape[1], shape=(len(logs),))
    graph = fgraph.FactorGraph(variable_groups=people)
    pairs = [[people[a], people[b]] for a, b in zip(first.tolist(), second.tolist(), strict=True)]
    potentials = tables[0] if len(tables) == 1 else tables
    graph.add_factors(fgroup.PairwiseFactorGroup(pairs, log_potential_matrix=potentials))
    inferer = infer.build_inferer(graph.bp_state, backend="bp")
    sweep = jax.jit(lambda state: inferer.run(state, num_iters=1, damping=0.0, temperature=1.0))

    def marginals(state):
        return np.asarray(infer.get_marginals(inferer.get_beliefs(state))[people])

    return inferer.init(evidence_updates={people: logs}), sweep, marginals


def main(source, target, repeats=1):
    idle = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024
    saved = np.load(source)
    state, sweep, marginals = propagator(*(saved[k] for k in ("logs", "first", "second", "tables")))
    converged = saved["converged"]
    jax.block_until_ready(sweep(state))
    times, start = [], state
    for _ in range(int(repeats)):
        state, sweeps = start, 0
        while sweeps < MOST_SWEEPS and np.abs(marginals(state) - converged).max() > 1e-3:
            began = time.perf_counter()
            state, sweeps = jax.block_until_ready(sweep(state)), sweeps + 1
            times.append(time.perf_counter() - began)
    np.save(target, marginals(state))
    print(json.dumps({"seconds": float(np.median(times)) * sweeps, "sweeps": sweeps, "idle": idle}))


if __name__ == "__main__":
    main(*sys.argv[1:])
