"""graph-tool's degree-corrected block model, with a layer for each kind of tie.

python graph_tool_groups.py TIES.npz, or `collection NAME PROPERTY` for a bundled network
"""

import json
import sys
import time

import graph_tool.all as gt
import numpy as np

if sys.argv[1] == "collection":
    graph = gt.collection.data[sys.argv[2]]
    truth = [str(graph.vp[sys.argv[3]][vertex]) for vertex in graph.vertices()]
    print(json.dumps({"ends": graph.get_edges().tolist(), "truth": truth}))
    sys.exit()

ties = np.load(sys.argv[1])
gt.seed_rng(0)
np.random.seed(0)
graph = gt.Graph(directed=bool(ties["directed"]))
graph.add_vertex(int(ties["people"]))
graph.add_edge_list(ties["ends"])
options = {}
if ties["kind"].any():
    kinds = graph.new_ep("int", vals=ties["kind"])
    options = {"state": gt.LayeredBlockState, "state_args": {"ec": kinds, "layers": True}}
elif (ties["weight"] != 1).any():
    logs = graph.new_ep("double", vals=np.log(ties["weight"]))
    options = {"state_args": {"recs": [logs], "rec_types": ["real-normal"]}}
began = time.perf_counter()
state = gt.minimize_blockmodel_dl(graph, **options)
seconds = time.perf_counter() - began
print(json.dumps({"labels": state.get_blocks().a.tolist(), "seconds": seconds}))
