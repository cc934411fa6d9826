"""What came of a simulation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.core.limits import require_memory
from coterie.core.tables import PAYOFFS
from coterie.models.cooperation.minds import Beta
from coterie.models.cooperation.simulation.plan import Plan
from coterie.numerics.arrays import Floats, Mask


@dataclass(frozen=True, repr=False)
class Simulation:
    """The tables `rates`, `agents` and `games`, each made when it is first read."""

    plan: Plan
    _agents: pl.DataFrame
    _shapes: Floats
    _seats: NDArray[np.int32]
    _moves: Mask
    _opens: Mask
    _payoffs: Floats

    @cached_property
    def rates(self) -> pl.DataFrame:
        """`time, rate`: the share of moves that were C in each round."""
        time = np.arange(1, len(self._moves) + 1)
        return pl.DataFrame({"time": time, "rate": self._moves.mean(axis=1)})

    @cached_property
    def agents(self) -> pl.DataFrame:
        """Each agent's mind and true α, their final beliefs, and how often they cooperated."""
        seats, agents = self._seats.ravel(), len(self._agents)
        played = pl.Series(np.bincount(seats, minlength=agents))
        cooperated = pl.Series(np.bincount(seats[self._moves.ravel()], minlength=agents))
        return self._agents.select(
            "person",
            "session",
            "mind",
            pl.col("alpha").fill_nan(None),
            p=Beta(*self._shapes.T[:2]).mean,
            q=Beta(*self._shapes.T[2:]).mean,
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
        people, letters = self._agents.select("person", "session"), pl.Series(["D", "C"])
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

    @property
    def moves(self) -> int:
        """How many moves were made, which is two for each game."""
        return self._moves.size
