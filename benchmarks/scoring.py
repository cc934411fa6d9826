"""How far newcomers' scores, from their surroundings, are from a whole pass with `reuse`.

python -m benchmarks.scoring [FOLDER]...

Thirty people without a label are held out of the run. They come back five at a time. `reuse`
propagates from the start again, so it also moves some people when nobody has come.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import labelled
from benchmarks.harness import print_table
from coterie.core.dataset import Dataset
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.models import types

HELD_OUT, AT_A_TIME = 30, 5


def compared(network: labelled.Labelled) -> dict[str, object]:
    everyone, reusing = network.data, network.settings.overridden("types", {"reuse": True})
    held = everyone.ids.gather(np.random.default_rng(0).choice(network.unknown, HELD_OUT, False))

    def without(people: pl.Series) -> Dataset:
        return everyone.among(~everyone.ids.is_in(people.implode()))

    def fitted(data: Dataset, previous: MemoryRecord | None = None) -> types.load:
        settings = reusing if previous else network.settings
        findings = types.fit(data, settings, Job(), previous)
        return types.load(MemoryRecord("types", findings, data, settings, 0))

    def gaps(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.Series:
        both = ours.join(theirs, on=["person", "variable", "value"])
        gap = (pl.col("probability") - pl.col("probability_right")).abs().max()
        return both.group_by("person").agg(gap)["probability"]

    run, parts = fitted(without(held)), []
    for first in range(0, HELD_OUT, AT_A_TIME):
        new = held.slice(first, AT_A_TIME).to_list()
        data = without(held.filter(~held.is_in(new)))
        parts.append(gaps(run.score(data.around(new)), fitted(data, run.record).types))
    found, drift = pl.concat(parts), gaps(run.types, fitted(without(held), run.record).types)
    return {
        "network": network.title,
        "people": len(everyone),
        "median gap": found.median(),
        "largest": found.max(),
        "over 0.01": f"{(found > 0.01).sum()} of {len(found)}",
        "moved that far by reuse alone": f"{(drift > 0.01).mean():.1%}",
    }


if __name__ == "__main__":
    networks = [labelled.from_folder(Path(folder)) for folder in sys.argv[1:]]
    print_table(
        "Scores", [compared(n) for n in networks or [labelled.planted(22_000, 170_000, 14)]]
    )
