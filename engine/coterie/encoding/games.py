"""Everyone's games in the order of play, and what they knew before each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.tables import PAYOFFS
from coterie.encoding.sequences import Sequences
from coterie.numerics.arrays import Floats, Integers, Mask

CLOCK = ("time", "match", "round")
MATCHING = ("match", "round", "partner")
"""The columns that can tell where one match ends and the next begins."""
OUTCOMES = ("CC", "CD", "DC", "DD")
"""The person's own move comes first."""


@dataclass(frozen=True)
class Games:
    """`rows` is sorted by person, then by time. Moves are 1 for C, -1 for D and 0 if unknown."""

    rows: pl.DataFrame

    @classmethod
    def of(cls, rows: pl.DataFrame, payoffs: Sequence[float] | None = None) -> "Games":
        """From a dataset's games. `payoffs` stand in wherever a row has none of its own."""
        if payoffs:
            rows = rows.with_columns(
                pl.col(name).fill_null(value) for name, value in zip(PAYOFFS, payoffs, strict=True)
            )
        clock = [column for column in CLOCK if has(rows, column)]
        return cls(rows.sort("person", *clock, nulls_last=True, maintain_order=True))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def person(self) -> Integers:
        return self.rows["person"].to_numpy()

    @cached_property
    def own(self) -> Integers:
        return _signs(self.rows["move"])

    @cached_property
    def other(self) -> Integers:
        return _signs(self.rows["partner_move"])

    @cached_property
    def outcomes(self) -> Mask:
        """Which of the `OUTCOMES` each game was, shape (4, games)."""
        return np.array([(self.own == a) & (self.other == b) for a in (1, -1) for b in (1, -1)])

    @cached_property
    def payoffs(self) -> Floats:
        """Shape (4, games); NaN where one is missing."""
        return self.rows.select(PAYOFFS).to_numpy().T

    @cached_property
    def has_payoffs(self) -> Mask:
        """The games whose four payoffs are known."""
        return np.asarray(~np.isnan(self.payoffs).any(axis=0))

    @cached_property
    def by_person(self) -> Sequences:
        return Sequences(self.person)

    @cached_property
    def by_match(self) -> Sequences:
        """A person's games with one partner in one match, as far as the columns tell."""
        partner, match, round_ = (
            self.rows[column].rank("dense").fill_null(0).to_numpy().astype(np.int64)
            for column in ("partner", "match", "round")
        )
        pairs = Sequences(self.person, match, partner)
        restarts = (round_ > 0) & (round_ <= pairs.previous(round_))
        return Sequences(pairs.number, pairs.total(restarts) + restarts)

    @cached_property
    def switched(self) -> Mask:
        """The games that do not continue the match of the person's game before."""
        return np.asarray(np.diff(self.by_match.number, prepend=-1) != 0)

    @property
    def tells_matches(self) -> list[str]:
        """The `MATCHING` columns that these games have."""
        return [column for column in MATCHING if has(self.rows, column)]

    def without(self, columns: Sequence[str]) -> "Games":
        """In the same order, with these columns blank."""
        return Games(self.rows.with_columns(pl.when(False).then(c).alias(c) for c in columns))

    @property
    def match_length(self) -> float:
        return len(self) / int((self.by_match.position == 0).sum())

    def counts_before(self) -> Floats:
        """How often the person had met each outcome before each game, shape (4, games)."""
        return np.array([self.by_person.total(outcome) for outcome in self.outcomes])

    def counts(self, people: int) -> Floats:
        """How often each person met each outcome, shape (4, people)."""
        return np.array([np.bincount(self.person, met, people) for met in self.outcomes], float)

    def latest_payoffs(self, people: int, otherwise: Sequence[float] | None) -> Floats:
        """The payoffs of each person's last game that has any, shape (4, people)."""
        latest = np.full((people, 4), otherwise or np.nan).T
        priced = np.flatnonzero(self.has_payoffs)
        last = priced[np.diff(self.person[priced], append=-1) != 0]
        latest[:, self.person[last]] = self.payoffs[:, last]
        return latest


def games_of(data: Dataset, payoffs: Sequence[float] | None) -> Games:
    if data.games.is_empty():
        raise InputError(
            "There are no games. Ingest a table with the columns person, move and partner_move."
        )
    return Games.of(data.games, payoffs)


def has(rows: pl.DataFrame, column: str) -> bool:
    return rows[column].null_count() < len(rows)


def _signs(moves: pl.Series) -> Integers:
    return ((moves == "C").cast(pl.Int8) * 2 - 1).fill_null(0).to_numpy()
