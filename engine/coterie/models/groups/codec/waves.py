"""Each person's group at each wave, as one WAS_IN relationship for each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from coterie.core.findings import Findings, Links, Record, matrix
from coterie.numerics.arrays import Floats, Mask


def with_waves(
    found: Findings, names: Sequence[str], waves: Sequence[str], memberships: Floats, seen: Mask
) -> Findings:
    """`memberships` is (people, waves, groups), and `seen` is (people, waves)."""
    person, wave = np.indices(seen.shape).reshape(2, -1)
    each = np.ascontiguousarray(memberships).reshape(seen.size, -1)
    rows = {
        "start": found.people["id"].gather(person),
        "end": pl.Series(names).gather(each.argmax(axis=1)),
        "wave": pl.Series(waves).gather(wave),
        "waveNumber": wave + 1,
        "seen": seen.ravel(),
        "probability": each.max(axis=1),
        "probabilities": each,
    }
    links = {**found.links, "WAS_IN": Links("Person", "Group", pl.DataFrame(rows))}
    return replace(found, run={**found.run, "waves": list(waves)}, links=links)


def waves_of(record: Record) -> list[str]:
    return list(record.run.get("waves", ()))


def likeliest_by_wave(record: Record, ids: Sequence[str]) -> pl.DataFrame:
    """`wave, group, probability, seen` for each of these people in turn."""
    rows = record.links("WAS_IN", ids).sort("start", "waveNumber")
    return rows.select("wave", pl.col("end").alias("group"), "probability", "seen")


def wave_table(record: Record, names: Sequence[str]) -> pl.DataFrame:
    rows = record.links("WAS_IN").sort("start", "waveNumber")
    each = matrix(rows["probabilities"], len(names))
    row, group = np.indices(each.shape).reshape(2, -1)
    return rows[row].select(
        person="start",
        wave="wave",
        group=pl.Series(names).gather(group),
        probability=each.ravel(),
        seen="seen",
    )
