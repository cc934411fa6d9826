"""What came of a simulation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.limits import require_memory
from coterie.core.tables import PAYOFFS
from coterie.models.cooperation.minds import Belief
from coterie.models.cooperation.simulation.plan import Plan
from coterie.models.cooperation.threads import Mask, Reals
from coterie.present.sections import Section

_STRETCHES = 10


@dataclass(frozen=True, repr=False)
class Simulation:
    """The tables `rates`, `agents` and `games`, each made when it is first read."""

    plan: Plan
    _cast: pl.DataFrame
    _evidence: Reals
    _seats: NDArray[np.int32]
    _moves: Mask
    _opens: Mask
    _payoffs: Reals

    @cached_property
    def rates(self) -> pl.DataFrame:
        """`time, rate`: the share of moves that were C in each round."""
        time = np.arange(1, len(self._moves) + 1)
        return pl.DataFrame({"time": time, "rate": self._moves.mean(axis=1)})

    @cached_property
    def agents(self) -> pl.DataFrame:
        """Each agent's mind and true α, their final beliefs, and how often they cooperated."""
        seats, agents = self._seats.ravel(), len(self._cast)
        played = pl.Series(np.bincount(seats, minlength=agents))
        cooperated = pl.Series(np.bincount(seats[self._moves.ravel()], minlength=agents))
        return self._cast.select(
            "person",
            "session",
            "mind",
            pl.col("alpha").fill_nan(None),
            p=Belief(*self._evidence.T[:2]).mean,
            q=Belief(*self._evidence.T[2:]).mean,
            games=played,
            rate=(cooperated / played).fill_nan(None),
        )

    @cached_property
    def games(self) -> pl.DataFrame:
        """Every game from both sides, as a games table that can be ingested."""
        require_memory(300 * self._moves.size, "A table of all these games")
        rounds, places = self._moves.shape
        across, turn = np.arange(places) ^ 1, np.repeat(np.arange(rounds), places)
        match = np.cumsum(self._opens)
        round_ = np.arange(rounds) - np.flatnonzero(self._opens)[match - 1] + 1
        people, letters = self._cast.select("person", "session"), pl.Series(["D", "C"])
        games = people[self._seats.ravel()].select(
            "person",
            move=letters.gather(self._moves.ravel().view(np.uint8)),
            partner_move=letters.gather(self._moves[:, across].ravel().view(np.uint8)),
            partner=people["person"].gather(self._seats[:, across].ravel()),
            time=turn + 1,
            match=match[turn],
            round=round_[turn],
            **dict(zip(PAYOFFS, self._payoffs.T[:, turn], strict=True)),
            session="session",
        )
        treatment = self.plan.treatment
        return games.with_columns(treatment=pl.lit(treatment)) if treatment else games

    def summary(self) -> list[Section]:
        stretch = (pl.col("time") - 1) * _STRETCHES // len(self.rates)
        span = pl.concat_list("first", "last").list.unique(maintain_order=True)
        span = span.cast(pl.List(pl.String)).list.join("–")
        over_time = (
            self.rates.group_by(stretch.alias("stretch"), maintain_order=True)
            .agg(first=pl.min("time"), last=pl.max("time"), cooperated=pl.mean("rate"))
            .select("cooperated", rounds=span)
        )
        minds = (
            self.agents.filter(pl.col("games") > 0)
            .group_by("mind", maintain_order=True)
            .agg(agents=pl.len(), p=pl.mean("p"), q=pl.mean("q"), cooperated=pl.mean("rate"))
        )
        text = (
            f"{len(self._cast):,} agents played {self._moves.size // 2:,} games and cooperated "
            f"in {self._moves.mean():.0%} of their moves."
        )
        return [
            Section(
                "Cooperation over time",
                [text],
                over_time.select("rounds", "cooperated"),
                bars="cooperated",
            ),
            Section("Final beliefs by mind", rows=minds, bars="cooperated"),
        ]
