"""Seeded studies of accounts that pay each other, of which a few are bad.

Each seed draws how much each sign shows: thresholds and interactions among the features, bursts of
payments, amounts just under a limit, and bad accounts paying each other.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.labelled import Labelled
from coterie.core.dataset import Dataset
from coterie.core.tables import Table
from coterie.core.times import DAY
from coterie.settings import Settings

START, DAYS = 1_700_000_000, 720
_SETTINGS = {"names": ["good", "bad"], "directed": ["paid"]}


def _people(rng: np.random.Generator, bad: np.ndarray) -> pl.DataFrame:
    count = len(bad)

    def sign() -> np.ndarray:
        return rng.random(count) < np.where(bad, rng.uniform(0.03, 0.4), 0.03)

    home, limit = rng.integers(8, size=count), rng.lognormal(7, 1, count)
    first, second = rng.normal(size=(2, count))
    second = np.where(sign() | sign(), np.abs(second) * np.sign(first), second)
    columns = {
        "person": np.arange(count),
        "income": pl.Series(np.where(sign(), np.nan, rng.lognormal(10, 1, count))).fill_nan(None),
        "home": np.array(list("ABCDEFGH"))[home],
        "bank": np.array(list("ABCDEFGH"))[np.where(sign(), (home + 3) % 8, home)],
        "limit": np.where(sign(), rng.uniform(1800, 2000, count), limit),
        "age": rng.normal(45 - rng.uniform(0, 8) * bad, 12),
        "first": first,
        "second": second,
    }
    return pl.DataFrame(columns | {f"noise{at}": rng.normal(size=count) for at in range(4)})


def _payments(rng: np.random.Generator, bad: np.ndarray, busy: np.ndarray) -> pl.DataFrame:
    """`busy` is the day on which each account's burst begins, if it has one."""
    count, activity = len(bad), rng.lognormal(0, 0.8, len(bad))
    source, target = rng.choice(count, (2, 4 * count), p=activity / activity.sum())
    usual = [source, target, rng.lognormal(5, 1, 4 * count), rng.uniform(0, DAYS, 4 * count)]
    bursting = np.flatnonzero(rng.random(count) < np.where(bad, rng.uniform(0.2, 0.7), 0.05))
    target = bursting.repeat(rng.poisson(3, len(bursting)))
    amount = np.where(
        rng.random(len(target)) < rng.uniform(0, 0.6) * bad[target],
        rng.uniform(450, 500, len(target)),
        rng.lognormal(5, 1, len(target)),
    )
    day = busy[target] + rng.exponential(3, len(target))
    bursts = [rng.integers(count, size=len(target)), target, amount, day]
    source, target = rng.choice(np.flatnonzero(bad), (2, int(rng.uniform(0, 2) * bad.sum())))
    rings = [source, target, rng.lognormal(5, 1, len(source)), busy[source]]
    source, target, weight, day = map(np.concatenate, zip(usual, bursts, rings, strict=True))
    ties = {"source": source, "target": target, "weight": weight, "time": START + DAY * day}
    return (
        pl.DataFrame(ties)
        .with_columns(kind=pl.lit("paid"))
        .filter((source != target) & (day < DAYS))
    )


def accounts(seed: int, people: int = 4_000) -> tuple[Labelled, np.ndarray]:
    """With nobody's type known, and the time at which each account would be reviewed."""
    rng = np.random.default_rng(seed)
    bad, busy = rng.random(people) < rng.uniform(0.06, 0.25), rng.uniform(0, DAYS, people)
    frames = {"people": _people(rng, bad), "ties": _payments(rng, bad, busy)}
    data = Dataset.from_tables(Table.of(kind, kind, rows) for kind, rows in frames.items())
    order = data.ids.cast(pl.Int64).to_numpy()
    truth = pl.Series(np.where(bad, "bad", "good")[order])
    network = Labelled.of(f"accounts {seed}", data, Settings.of({"types": _SETTINGS}), truth)
    return network, START + DAY * (busy + rng.exponential(90, people))[order]


def caught_in_time(seed: int, people: int = 4_000) -> Labelled:
    """Only bad accounts get a label, which comes some months after their burst."""
    network, reviewed = accounts(seed, people)
    caught = np.flatnonzero((network.truth == 1) & (reviewed < START + DAY * DAYS))
    data = network.knowing(caught).data
    data = replace(data, beliefs=data.beliefs.with_columns(time=reviewed[caught]))
    settings = network.settings.overridden("types", {"background": "good", "prior": [0.9, 0.1]})
    return replace(network, data=data, settings=settings)
