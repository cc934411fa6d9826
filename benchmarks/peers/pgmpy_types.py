"""pgmpy's junction tree on a saved connected network. Building the network is not timed."""

import json
import sys
import time

import numpy as np
from pgmpy.factors.discrete import DiscreteFactor
from pgmpy.inference import BeliefPropagation
from pgmpy.models import DiscreteMarkovNetwork


def main(source, target):
    saved = np.load(source)
    pairs = list(zip(saved["first"].tolist(), saved["second"].tolist(), strict=True))
    model, own = DiscreteMarkovNetwork(pairs), np.exp(saved["logs"])
    for person, weights in enumerate(own):
        model.add_factors(DiscreteFactor([person], weights.shape, weights / weights.sum()))
    for pair, table in zip(pairs, np.exp(saved["tables"]), strict=True):
        model.add_factors(DiscreteFactor(pair, table.shape, table / table.mean()))
    began = time.perf_counter()
    engine = BeliefPropagation(model)
    engine.calibrate()
    for belief in engine.get_clique_beliefs().values():
        for axis, person in enumerate(belief.variables):
            own[person] = np.einsum(belief.values, range(belief.values.ndim), [axis])
    print(json.dumps({"seconds": time.perf_counter() - began}))
    np.save(target, own / own.sum(axis=1, keepdims=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
