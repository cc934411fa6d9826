"""What a finished run of cooperation answers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.models.cooperation.games import Games
from coterie.models.cooperation.inference import games_of
from coterie.models.cooperation.minds import advantage, beliefs
from coterie.models.model import Fitted

_BELIEFS = ("p", "q", "advantage", "move")
_FITTED = (
    "alpha",
    "alpha_low",
    "alpha_high",
    "motive",
    "motive_probability",
    "liking",
    "reciprocity",
)
_DETAILS = ("p_low", "p_high", "q_low", "q_high", "least_alpha", "games", "rate")
_RIVALS = ("log_loss", "excess", "excess_low", "excess_high", "share", "mean", "sharpness")


class FittedCooperation(Fitted[Any, Any, Any]):
    model = "cooperation"

    @property
    def hierarchical(self) -> bool:
        return bool(self.run["mind"] == "fitted")

    @cached_property
    def cooperation(self) -> pl.DataFrame:
        """Each person's beliefs and best move, and when fitted their α and its rivals."""
        return self._people(None)

    @cached_property
    def rivals(self) -> pl.DataFrame:
        """How well α, a liking for cooperation and reciprocity predict held-out moves."""
        if not self.hierarchical:
            raise InputError(
                f'This run took the {self.run["mind"]} mind; rivals need "fitted" and payoffs.'
            )
        motives = self.record.nodes("Motive")
        return motives.select(motive="name", **{c: _camel(c) for c in _RIVALS})

    @cached_property
    def contrasts(self) -> pl.DataFrame:
        """For each pair of treatments, the second's mean less the first's."""
        if not self.run.get("by"):
            raise InputError("This run compared nothing. Try `infer cooperation --by COLUMN`.")
        return self.record.nodes("Contrast").drop("name")

    def _people(self, ids: Sequence[str] | None) -> pl.DataFrame:
        people = self.record.people(ids)
        columns = (*_BELIEFS, *(_FITTED if self.hierarchical else ()), *_DETAILS)
        return people.select(person="id", **{c: _camel(f"cooperation_{c}") for c in columns})

    def belief_path(self, person: str, most: int = 500) -> pl.DataFrame:
        """p and q with intervals, and the advantage, after each of a person's games.

        Game 0 is before the first. A long history is thinned to `most` evenly spaced rows.
        """
        return self._path(self._people([person]).row(0, named=True), self._games(person), most)

    def _games(self, person: str) -> pl.DataFrame:
        """A person's games in order, with their partners' ids."""
        data = self.record.data(("games",), around=[person])
        own = data.games.filter(pl.col("person") == int(data.numbers([person])[0]))
        rows = Games.of(own, self.record.settings.cooperation.game).rows
        return rows.with_columns(partner=data.ids.gather(rows["partner"]))

    def _path(self, person: dict[str, Any], rows: pl.DataFrame, most: int) -> pl.DataFrame:
        games = Games(rows)
        after = np.unique(np.linspace(0, len(games), most).round().astype(np.int64))
        counts = np.pad(games.outcomes, ((0, 0), (1, 0))).cumsum(axis=1, dtype=float)[:, after]
        alpha = person.get("alpha", self.run.get("alpha")) or 0.0
        width = person["alpha_high"] - person["alpha_low"] if self.hierarchical else 0.0
        # A 90% interval of a normal distribution is 3.29 standard deviations wide.
        p, q = beliefs(self.run["mind"], counts, alpha, width / 3.29)
        played = pl.concat([rows.clear(1), rows])[after]
        payoffs = Games(played.fill_null(strategy="backward")).payoffs
        return played.select(
            pl.Series("game", after),
            "time",
            "move",
            "partner_move",
            **p.columns("p", "p_low", "p_high"),
            **q.columns("q", "q_low", "q_high"),
            advantage=pl.Series(advantage(p.mean, q.mean, payoffs), nan_to_null=True),
        )

    @property
    def info(self) -> Any:
        return self.run

    def score(self, newcomers: Dataset) -> pl.DataFrame:
        raise InputError("A run of cooperation does not place newcomers.")

    def query(self, people: Sequence[str], given: Sequence[str] = ()) -> Any:
        return self._people(people)

    def explain(self, person: str) -> Any:
        raise InputError("A run of cooperation has no explanations; try `coterie show`.")

    def predict(self, what: str, rows: Table, *, new: bool = False) -> pl.Series:
        if what != "moves":
            return super().predict(what, rows, new=new)
        from coterie.models.cooperation.prediction import predict

        data, settings = self.record.data(("games",)), self.record.settings.cooperation
        stored = games_of(data, settings)
        chances = predict(stored, data.ids, rows, settings.game, Job(seed=self.run["seed"]))
        return pl.Series("probability", chances)


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)
