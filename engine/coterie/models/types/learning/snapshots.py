"""Learning from the past: who was found out next, given the study as it stood at earlier times.

The snapshots are laid side by side as one study, to which the usual terms are fitted. Its examples
are the people who had no label yet, and their later labels are never among its beliefs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from coterie.core.dataset import ROW_KINDS, Dataset
from coterie.core.tables import PERSON_COLUMNS, Kind
from coterie.models.types import timing
from coterie.models.types.learning.folds import MAX_EXAMPLES, Folds
from coterie.models.types.learning.labels import ENOUGH_LABELS, MIN_OF_A_TYPE
from coterie.models.types.schema import Schema
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.settings.types import TypesSettings

# Set by hand. Labels that were all given within this share of the history are one review of it.
_LEAST_SPREAD = 0.05
# Budgets: the snapshots, and their rows in all.
_MOST_SNAPSHOTS, _MOST_ROWS = 14, 2_000_000
_MOST_FOLDS, _FEWEST_FOLDS = 4, 3


@dataclass(frozen=True)
class History:
    """When each person was first seen, and when their type became `known`.

    What has no date was always so, which is minus infinity. Never is infinity.
    """

    seen: Floats
    labelled: Floats
    known: Integers
    background: int | None

    @classmethod
    def of(cls, data: Dataset, known: Integers, background: int | None) -> "History":
        active = _earliest(data, ["ties", "choices"])
        seen = np.where(active < np.inf, active, _earliest(data, ["features", "relations"]))
        labels = replace(data, beliefs=data.beliefs.filter(timing.IS_LABEL))
        labelled = np.nan_to_num(_earliest(labels, ["beliefs"]), posinf=-np.inf, neginf=-np.inf)
        seen = np.minimum(seen, _earliest(data, ["beliefs"]))
        return cls(seen, np.where(known >= 0, labelled, np.inf), known, background)

    @property
    def label_times(self) -> Floats:
        """Of the examples that have one."""
        times: Floats = self.labelled[np.isfinite(self.labelled) & (self.known != self.background)]
        return times

    def outcomes(self, time: float, horizon: float) -> tuple[Integers, Integers]:
        """Who was there without a label, and the type that they were then found to have.

        Whoever was not found out has the background type; without one, they are left out.
        """
        waiting = (self.seen <= time) & (self.labelled > time)
        found = self.labelled <= time + horizon
        if self.background is None:
            return np.flatnonzero(waiting & found), self.known[waiting & found]
        return np.flatnonzero(waiting), np.where(found, self.known, self.background)[waiting]


@dataclass(frozen=True)
class Forecast:
    """A snapshot is taken at each of `times`, and looks ahead by `horizon`."""

    history: History
    horizon: float
    times: Sequence[float]

    @classmethod
    def of(
        cls, data: Dataset, known: Integers, schema: Schema, settings: TypesSettings
    ) -> "Forecast | None":
        """None unless most labels came in bit by bit, while the ties or choices were being made."""
        span = timing.activity_span(data)
        acts = pl.concat([data.ties["time"], data.choices["time"]])
        if not span or not data.beliefs["time"].count() or 2 * acts.count() <= len(acts):
            return None
        history, (first, now) = History.of(data, known, schema.background), span
        times = history.label_times
        times = times[(first <= times) & (times <= now)]
        if 2 * len(times) <= ((known >= 0) & (known != schema.background)).sum():
            return None
        if np.ptp(np.quantile(times, [0.1, 0.9])) <= _LEAST_SPREAD * (now - first):
            return None
        dated = timing.clock_of(data, settings).dated
        horizon = timing.horizon(settings, dated) or timing.usual_period(now - times.min(), dated)
        rows = len(data) + sum(len(getattr(data, kind)) for kind in ROW_KINDS)
        # Snapshots overlap by half, so that fewer people come and are caught between two of them.
        step, room = horizon / 2, min(_MOST_SNAPSHOTS, max(_MOST_ROWS // rows, 1))
        count = max(min(room, int((now - times.min()) // step)), 1)
        starts = [now - horizon - back * step for back in reversed(range(count))]
        outcomes = {start: history.outcomes(start, horizon)[1] for start in starts}
        counts = np.bincount(np.concatenate([*outcomes.values()]), minlength=len(schema))
        examples = counts[np.arange(len(schema)) != schema.background].sum()
        if examples < ENOUGH_LABELS or (counts >= MIN_OF_A_TYPE).sum() < 2:
            return None
        return cls(history, horizon, [start for start in starts if len(outcomes[start])])

    def study(self, data: Dataset) -> tuple[Dataset, Floats]:
        """The snapshots side by side, and the time of each person's snapshot."""
        present = [self.history.seen <= time for time in self.times]
        parts = [timing.until(data, time) for time in self.times]
        return side_by_side(parts, present), np.repeat(self.times, np.sum(present, axis=1))

    def shares(self, n_types: int) -> Floats:
        """Of the outcomes in all the snapshots, under Jeffreys' prior."""
        types = np.concatenate([self.history.outcomes(t, self.horizon)[1] for t in self.times])
        counts = np.bincount(types, minlength=n_types) + 0.5
        return np.asarray(counts / counts.sum())

    def folds(self, n_types: int, prior: Floats | None, rng: np.random.Generator) -> Folds:
        """Runs of snapshots are hidden, so that what held at only one time gets no weight."""
        examples, start = [], 0
        for number, time in enumerate(self.times):
            present = self.history.seen <= time
            people, types = self.history.outcomes(time, self.horizon)
            places = start + np.cumsum(present)[people] - 1
            examples.append([places, types, people, np.full(len(people), number)])
            start += present.sum()
        places, types, people, snapshot = np.concatenate(examples, axis=1)
        if self.history.background is not None:
            prior = self.shares(n_types)
        # All who were found out come first, and `Folds.log_sampling` makes up for the others.
        order = rng.permutation(len(types))
        is_background = types[order] == self.history.background
        kept = np.concatenate(
            [order[~is_background][:MAX_EXAMPLES], order[is_background][:MAX_EXAMPLES]]
        )
        count = min(len(self.times) // 2, _MOST_FOLDS)
        fold = (
            snapshot * count // len(self.times)
            if count >= _FEWEST_FOLDS
            else people % _FEWEST_FOLDS
        )
        held, fold = np.unique(fold[kept], return_inverse=True)
        return Folds(places[kept], types[kept], fold, len(held), n_types, prior, None)


def has_rows(data: Dataset) -> Mask:
    """(people,): those whom some row names."""
    return _earliest(data, ROW_KINDS[:-1]) < np.inf


def side_by_side(studies: Sequence[Dataset], present: Sequence[Mask]) -> Dataset:
    """One study with the people who are present in each, in order, and the rows among them."""
    frames: dict[Kind, list[pl.DataFrame]] = {kind: [] for kind in ROW_KINDS[:-1]}
    start = 0
    for data, inside in zip(studies, present, strict=True):
        number = pl.Series(np.where(inside, start + np.cumsum(inside) - 1, -1), dtype=pl.Int32)
        start += int(inside.sum())
        for kind, parts in frames.items():
            rows, ends = getattr(data, kind), PERSON_COLUMNS[kind]
            rows = rows.with_columns(number.gather(rows[end]).alias(end) for end in ends)
            parts.append(rows.filter(pl.all_horizontal(pl.col(ends) >= 0)))
    ids = pl.int_range(start, eager=True).cast(pl.String).str.zfill(len(str(start))).alias("id")
    return Dataset.of(ids, {kind: pl.concat(parts) for kind, parts in frames.items()})


def _earliest(data: Dataset, kinds: Sequence[Kind]) -> Floats:
    """(people,): the time of the first row that names each."""
    earliest = np.full(len(data), np.inf)
    for kind in kinds:
        rows = getattr(data, kind)
        times = rows["time"].fill_null(-np.inf).to_numpy() if kind in timing.TIMED else -np.inf
        for end in PERSON_COLUMNS[kind]:
            np.minimum.at(earliest, rows[end].to_numpy(), times)
    return earliest
