"""How much and when people acted: summaries of their ties, by kind and direction, and choices."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.spelling import matched
from coterie.encoding.features import Features
from coterie.encoding.measures import Clock, Measure, Measured
from coterie.encoding.ties import tie_kinds
from coterie.numerics.arrays import Floats, starts_of_runs

CHOICES = "choices"
"""Stands in for the direction in a measure of choices."""

AMOUNTS = ("total", "mean", "least", "most", "sd", "balance")
TIMING = ("count", "first", "last", "span", "pace", "spread", "shortest gap", "recent", "latest")
COUNTS = ("count", "recent", "latest")
REWARDED = "rewarded"
TAG_COUNT = Measure("count", "", "tags")
"""How many tags a person has. The design matrix hides that, since its rows have unit length."""

# A budget: only so many of the largest kinds are summarised.
_MOST_KINDS = 6
# Set by hand: `latest` forgets so many times faster than `recent`.
_FASTER = 6
_OPPOSITE = {"out": "in", "in": "out"}


def choose(data: Dataset, directed: Collection[str], declared: Collection[str]) -> list[Measure]:
    """For the kinds without a table that have weights or times, and for choices."""
    measures, sized = [], []
    if data.ties["weight"].count() or data.ties["time"].count():
        for kind, words in tie_kinds(data.ties, {*declared, *directed}).items():
            if kind not in declared:
                sized.append((-data.ties["kind"].is_in(words).sum(), kind, words))
    for _, kind, words in sorted(sized)[:_MOST_KINDS]:
        ways = ("out", "in") if kind in directed else ("both",)
        statistics = _statistics(data.ties.filter(pl.col("kind").is_in(words)), "weight")
        measures += [Measure(statistic, kind, way) for way in ways for statistic in statistics]
    if len(choices := data.choices):
        statistics = ["count", *_statistics(choices, "count")]
        statistics += [REWARDED] if choices["reward"].count() else []
        measures += [Measure(statistic, "", CHOICES) for statistic in dict.fromkeys(statistics)]
    return [m for m in measures if m.statistic != "balance" or m.other == "out"]


def _statistics(rows: pl.DataFrame, amount: str) -> list[str]:
    amounts = AMOUNTS if rows[amount].min() != rows[amount].max() else ()
    return [*amounts, *(TIMING if rows["time"].count() else ())]


def measured(
    data: Dataset, features: Features, measures: Sequence[Measure], clock: Clock
) -> Measured:
    """`first` and `last` are ages. Whoever never acted has counts of 0, and no other values."""
    found: dict[Measure, Floats] = {TAG_COUNT: np.diff(features.tag_indptr).astype(np.float64)}
    for kind, way in dict.fromkeys(measure[1:] for measure in measures if measure != TAG_COUNT):
        acts = _acts(data, kind, way).sort("person", "time", "amount", nulls_last=True)
        for statistic, values in _summaries(len(data), acts, clock):
            if (measure := Measure(statistic, kind, way)) in measures:
                found[measure] = values
    for measure in measures:
        if measure.statistic == "balance":
            sent, received = (found[Measure("total", measure.subject, way)] for way in _OPPOSITE)
            with np.errstate(invalid="ignore"):
                found[measure] = sent / (sent + received)
    return Measured.of(len(data), {measure: found[measure] for measure in measures})


def _acts(data: Dataset, kind: str, way: str) -> pl.DataFrame:
    """Rows of `person, time, amount`, and for choices `reward`."""
    if way == CHOICES:
        amount = pl.col("count").fill_null(1).cast(pl.Float64)
        return data.choices.select("person", "time", "reward", amount=amount).filter(
            pl.col("amount") > 0
        )
    source, target = pl.col("source"), pl.col("target")
    words = [word for word in data.ties["kind"].unique() if matched(word, [kind])]
    ties = data.ties.filter(pl.col("kind").is_in(words), pl.col("weight").ne_missing(0))
    ties = ties.filter(source != target).with_columns(amount=pl.col("weight").fill_null(1.0))
    if way == "both":
        # A file may list an undirected tie once, or from both its ends.
        ends = {
            "source": pl.min_horizontal(source, target),
            "target": pl.max_horizontal(source, target),
        }
        ties = ties.select("time", "amount", **ends).unique()
    actors = {"out": [source], "in": [target], "both": [source, target]}[way]
    return pl.concat(ties.select("time", "amount", person=actor) for actor in actors)


def _summaries(people: int, acts: pl.DataFrame, clock: Clock) -> Iterator[tuple[str, Floats]]:
    """`acts` are sorted, so that no sum depends on the order of the study's rows."""
    amounts = _Runs(people, acts, "amount")
    yield "count", amounts.count
    yield "total", amounts.total(amounts.values)
    yield from zip(("mean", "sd"), amounts.mean_and_sd(), strict=True)
    yield "least", amounts.reduced(np.minimum, amounts.values)
    yield "most", amounts.reduced(np.maximum, amounts.values)
    if "reward" in acts.columns:
        yield REWARDED, _Runs(people, acts, "reward").mean_and_sd()[0]

    times = _Runs(people, acts, "time")
    age = np.maximum(np.broadcast_to(clock.now, people)[times.person] - times.values, 0)
    yield "first", times.reduced(np.maximum, age)
    yield "last", times.reduced(np.minimum, age)
    span = times.reduced(np.maximum, times.values) - times.reduced(np.minimum, times.values)
    yield "span", span
    yield "pace", span / np.where(times.count > 1, times.count - 1, np.nan)
    yield "spread", times.mean_and_sd()[1]
    gaps = np.diff(times.values, prepend=np.nan)
    gaps[times.starts] = np.nan
    yield "shortest gap", times.reduced(np.fmin, gaps)
    yield "recent", times.total(np.exp(-age / clock.period))
    yield "latest", times.total(np.exp(-age * _FASTER / clock.period))


class _Runs:
    """The filled cells of a column, in one run for each person."""

    def __init__(self, people: int, acts: pl.DataFrame, column: str) -> None:
        filled = acts.select("person", pl.col(column).cast(pl.Float64)).drop_nulls()
        self.people, self.person = people, filled["person"].to_numpy()
        self.values, self.starts = filled[column].to_numpy(), starts_of_runs(self.person)
        self.count = np.bincount(self.person, minlength=people).astype(np.float64)

    def total(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.person, values, self.people), np.float64)

    def reduced(self, by: np.ufunc, values: Floats) -> Floats:
        found = np.full(self.people, np.nan)
        found[self.person[self.starts]] = by.reduceat(values, self.starts)
        return found

    def mean_and_sd(self) -> tuple[Floats, Floats]:
        with np.errstate(invalid="ignore", over="ignore"):
            mean = self.total(self.values) / self.count
            return mean, np.sqrt(self.total((self.values - mean[self.person]) ** 2) / self.count)
