"""Leiden's modularity, with weights and directions, and a layer for each kind of tie.

python leiden_groups.py TIES.npz

It is told that every kind after the first is hostile.
"""

import json
import sys
import time

import igraph
import leidenalg
import numpy as np

ties = np.load(sys.argv[1])
layers = []
for kind in np.unique(ties["kind"]):
    own = ties["kind"] == kind
    graph = igraph.Graph(int(ties["people"]), ties["ends"][own].tolist(), bool(ties["directed"]))
    layers.append(leidenalg.ModularityVertexPartition(graph, weights=ties["weight"][own].tolist()))
optimiser = leidenalg.Optimiser()
optimiser.set_rng_seed(0)
if len(layers) > 1:
    optimiser.consider_comms = leidenalg.ALL_COMMS
began = time.perf_counter()
optimiser.optimise_partition_multiplex(layers, [1] + [-1] * (len(layers) - 1))
print(json.dumps({"labels": layers[0].membership, "seconds": time.perf_counter() - began}))
