"""pyAgrum on a saved network whose components are runs of `size` people. Building is not timed.

Each component gets a network of its own, which pyAgrum solves far sooner than all in one.
"""

import json
import sys
import time

import numpy as np
import pyagrum as gum


def field_of(logs, first, second, tables):
    field = gum.MarkovRandomField()
    field.beginTopologyTransformation()
    for person, weights in enumerate(np.exp(logs)):
        field.add(gum.RangeVariable(f"p{person}", "", 0, len(weights) - 1))
        field.addFactor([f"p{person}"]).fillWith((weights / weights.sum()).tolist())
    for a, b, table in zip(first, second, np.exp(tables), strict=True):
        factor = field.addFactor([f"p{b}", f"p{a}"])
        table = table if factor.names[0] == f"p{b}" else table.T
        factor.fillWith((table / table.mean()).ravel().tolist())
    field.endTopologyTransformation()
    return field


def main(source, target, size):
    saved, size = np.load(source), int(size)
    logs, first, second, tables = (saved[key] for key in ("logs", "first", "second", "tables"))
    marginals, seconds = [], 0.0
    for start in range(0, len(logs), size):
        own = slice(*np.searchsorted(first, [start, start + size]))
        people = logs[start : start + size]
        field = field_of(people, first[own] - start, second[own] - start, tables[own])
        began = time.perf_counter()
        engine = gum.ShaferShenoyMRFInference(field)
        engine.makeInference()
        answers = [engine.posterior(person) for person in range(size)]
        seconds += time.perf_counter() - began
        marginals += [answer.tolist() for answer in answers]
    np.save(target, marginals)
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
