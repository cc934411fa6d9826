"""How far newcomers' scores, from their surroundings, are from a pass over the whole network.

python -m benchmarks.scoring [FOLDER]... [--days N] [--declared ODDS]

People without a label are held out of the run, and four of them come back each day. They are
scored, and then the day's run takes them in with `reuse`. With `--declared`, a tie is that many
times likelier within a type, nothing is learned, and each day's run is an ordinary one.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import labelled
from benchmarks.harness import print_table
from coterie.core.dataset import Dataset
from coterie.core.findings import MemoryRecord
from coterie.core.job import Job
from coterie.models import types
from coterie.settings import Settings

A_DAY = 4


def _fitted(data: Dataset, settings: Settings, previous: MemoryRecord | None = None) -> types.load:
    findings = types.fit(data, settings, Job(), previous)
    return types.load(MemoryRecord("types", findings, data, settings, 0))


def _gaps(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.Series:
    both = ours.join(theirs, on=["person", "variable", "value"])
    gap = (pl.col("probability") - pl.col("probability_right")).abs().max()
    return both.group_by("person").agg(gap)["probability"]


def declared(network: labelled.Labelled, odds: float) -> labelled.Labelled:
    table = (1 + (odds - 1) * np.eye(len(network.names))).tolist()
    tables = dict.fromkeys(network.data.ties["kind"].unique(), table)
    settings = network.settings.overridden("types", {"ties": tables})
    return replace(network, data=network.data.only("ties", "beliefs"), settings=settings)


def compared(network: labelled.Labelled, days: int) -> dict[str, object]:
    everyone, settings = network.data, network.settings
    held = np.random.default_rng(1).choice(network.unknown, days * A_DAY, replace=False)

    def on(day: int) -> Dataset:
        return everyone.among(~pl.int_range(len(everyone), eager=True).is_in(held[day * A_DAY :]))

    run, parts = _fitted(on(0), settings), []
    daily = settings.overridden("types", {"reuse": bool(run.info.learning)})
    drift = _gaps(run.types, _fitted(on(0), daily, run.record).types)
    for day in range(1, days + 1):
        data = on(day)
        scores = run.score(data.around(data.ids.filter(~run.record.knows(data.ids)).to_list()))
        run = _fitted(data, daily, run.record)
        parts.append(_gaps(scores, run.types))
    gaps = pl.concat(parts)
    return {
        "network": network.title,
        "people": len(everyone),
        "median gap": f"{gaps.median():.4f}",
        "largest": f"{gaps.max():.4f}",
        "over 0.01": f"{(gaps > 0.01).sum()} of {len(gaps)}",
        "largest move with no newcomer": f"{drift.max():.4f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--days", type=int, default=25)
    parser.add_argument("--declared", type=float, metavar="ODDS")
    given = parser.parse_args()
    networks = [labelled.from_folder(folder) for folder in given.folders]
    networks = networks or [labelled.planted(22_000, 170_000, 14)]
    if given.declared:
        networks = [declared(network, given.declared) for network in networks]
    print_table("Scores", [compared(network, given.days) for network in networks])


if __name__ == "__main__":
    main()
