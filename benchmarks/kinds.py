"""How the cost of learning grows with the kinds of tie, from rows to results.

python -m benchmarks.kinds

The same 200,000 weighted ties among 20,000 people are dealt into ever more kinds.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from benchmarks import labelled
from benchmarks.harness import measure, print_table
from coterie.core.job import Job
from coterie.models import types


def main() -> None:
    network, rng, rows = labelled.planted(20_000, 200_000), np.random.default_rng(0), []
    ties = network.data.ties.with_columns(weight=rng.lognormal(size=len(network.data.ties)))
    for count in (2, 20, 200):
        kind = pl.Series(rng.integers(count, size=len(ties))).cast(pl.String)
        data = replace(network.data, ties=ties.with_columns(kind=kind))
        done = measure(partial(types.fit, data, network.settings, Job()))
        rows.append({"kinds": count, "seconds": done.seconds, "peak MB": done.peak})
    print_table("Learning from a tenth of the labels", rows)


if __name__ == "__main__":
    main()
