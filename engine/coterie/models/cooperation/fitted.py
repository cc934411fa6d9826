"""What a finished run of cooperation answers."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.core.tables import Table
from coterie.encoding.games import OUTCOMES, Games, games_of
from coterie.models.cooperation import codec, explaining
from coterie.models.cooperation.answers import (
    AlphaEvidence,
    Beliefs,
    Explanation,
    Histories,
    RunInfo,
)
from coterie.models.cooperation.inference import HOW_TO_GIVE_PAYOFFS, people_table
from coterie.models.cooperation.minds import advantage, beliefs
from coterie.models.cooperation.predictor import Predictor
from coterie.models.model import Fitted

# A 90% interval of a normal distribution is this many standard deviations wide.
_INTERVAL_WIDTH = 3.29
# Set by hand: up to this share of the players, it is quicker to read their games alone.
_FEW_PEOPLE = 0.2


class FittedCooperation(Fitted[RunInfo, Beliefs, Explanation]):
    """A run of cooperation."""

    model = "cooperation"

    @cached_property
    def info(self) -> RunInfo:
        return codec.info(self.record)

    @property
    def names(self) -> Sequence[str]:
        return ("p", "q", "alpha") if self.info.fit else ("p", "q")

    def standings(self, ids: Sequence[str] | None = None) -> pl.DataFrame:
        values = pl.concat_list(pl.col(self.names).fill_null(np.nan))
        return codec.people(self.record, ids).select(id="person", values=values, known=False)

    @cached_property
    def cooperation(self) -> pl.DataFrame:
        """Each person's beliefs and best move, and when fitted their α and its rivals."""
        return codec.people(self.record)

    @cached_property
    def rivals(self) -> pl.DataFrame:
        """How well α, a liking for cooperation and reciprocity predict held-out moves."""
        if not (self.info.fit or (self.info.strategies and self.info.payoffs)):
            raise InputError(
                f'This run took the {self.info.mind} mind; rivals need "fitted" or "strategies", '
                "and payoffs."
            )
        return codec.rivals(self.record)

    @cached_property
    def contrasts(self) -> pl.DataFrame:
        """For each pair of treatments, the second's mean less the first's."""
        if not (self.info.fit and self.info.fit.by):
            raise InputError(
                "This run compared nothing. Infer again with `by` set to the treatment's column."
            )
        return codec.contrasts(self.record)

    @cached_property
    def strategies(self) -> pl.DataFrame:
        """Each strategy's share in each treatment, with its standard error and the tremble."""
        if not self.info.strategies:
            raise InputError('This run has no strategies. Infer again with the mind "strategies".')
        return codec.strategies(self.record)

    def strategies_of(self, person: Mapping[str, Any]) -> pl.DataFrame:
        """`strategy, share, probability` for a row of the table `cooperation`."""
        shares = self.strategies.filter(treatment=person["treatment"]).select("strategy", "share")
        return shares.with_columns(probability=pl.Series(person["strategy_probabilities"]))

    def belief_path(self, person: str, most: int = 500) -> pl.DataFrame:
        """p and q with intervals, and the advantage, after each of a person's games.

        Game 0 is before the first. A long history is thinned to `most` evenly spaced rows.
        """
        row, games = codec.people(self.record, [person]).row(0, named=True), self._games(person)
        _, after, counts = explaining.counts_along(games, most)
        if not len(games):
            after, counts = np.zeros(1, np.int64), np.zeros((len(OUTCOMES), 1))
        alpha = row.get("alpha", self.info.alpha) or 0.0
        width = row["alpha_high"] - row["alpha_low"] if self.info.fit else 0.0
        p, q = beliefs(self.info.mind, counts, alpha, width / _INTERVAL_WIDTH)
        played = pl.concat([games.rows.clear(1), games.rows])[after]
        payoffs = Games(played.fill_null(strategy="backward")).payoffs
        return played.select(
            pl.Series("game", after),
            "time",
            "move",
            "partner_move",
            p=p.mean,
            **p.interval("p_low", "p_high"),
            q=q.mean,
            **q.interval("q_low", "q_high"),
            advantage=pl.Series(advantage(p.mean, q.mean, payoffs), nan_to_null=True),
        )

    def query(self, people: Sequence[str], given: Sequence[str] = ()) -> Beliefs:
        if given:
            raise InputError("A run of cooperation takes no supposed facts.")
        rows = codec.people(self.record, people)
        if len(people) != 2:
            return Beliefs(rows)
        first, second = people
        # Either of the two may have recorded their games; both records tell of the same ones.
        met = max(
            self._games(first).rows.filter(partner=second).select(a="move", b="partner_move"),
            self._games(second).rows.filter(partner=first).select(a="partner_move", b="move"),
            key=len,
        )
        return Beliefs(rows, tuple(len(met.filter(a=o[0], b=o[1])) for o in OUTCOMES))

    def explain(self, person: str) -> Explanation:
        row, games = codec.people(self.record, [person]).row(0, named=True), self._games(person)
        alpha, evidence = row.get("alpha", self.info.alpha) or 0.0, None
        if self.info.fit and games.has_payoffs.any():
            mean, sharpness = self.rivals.filter(motive="alpha").select("mean", "sharpness").row(0)
            table = explaining.situations(games, alpha, mean, sharpness / self.info.fit.payoff_span)
            evidence = AlphaEvidence(alpha, row["alpha_low"], row["alpha_high"], mean, table)
        counts = games.outcomes.sum(axis=1, keepdims=True)
        shifts = explaining.belief_shifts(counts, self.info.mind, np.array([alpha]))
        return Explanation(
            person, row["p"], row["q"], shifts, evidence, self._why_that_strategy(row)
        )

    def histories(self, most: int = 25) -> Histories:
        """Everyone's belief path, of at most so many rows, with its reasons and their partners."""
        data, mind = self.record.data(("games",)), self.info.mind
        games, ids = Games.of(data.games), data.ids.alias("person")
        alpha = np.full(len(ids), self.info.alpha or 0.0)
        if self.info.fit:
            own = ids.replace_strict(
                self.cooperation["person"], self.cooperation["alpha"], default=0
            )
            alpha = own.fill_null(0).to_numpy()
        whose, after, counts = explaining.counts_along(games, most)
        p, q = beliefs(mind, counts, alpha[whose])
        paths = pl.DataFrame({"person": ids.gather(whose), "game": after, "p": p.mean, "q": q.mean})
        shifts = explaining.belief_shifts(games.counts(len(ids)), mind, alpha)
        shifts = shifts.insert_column(0, ids.gather(np.arange(len(shifts)) // len(OUTCOMES)))
        met = games.rows.drop_nulls("partner").group_by("person", "partner").len("games")
        met = met.sort("person", "games", "partner", descending=[False, True, False])
        met = met.with_columns(ids.gather(met[end]).alias(end) for end in ("person", "partner"))
        return Histories(paths, shifts, met)

    def score(self, newcomers: Dataset) -> pl.DataFrame:
        """The table `cooperation` for other people's games, under this run's population."""
        settings, traits = self.record.settings.cooperation, None
        games = games_of(newcomers, settings.game)
        if self.info.fit:
            from coterie.models.cooperation import hierarchical

            if not games.has_payoffs.any():
                raise InputError(f"Fitting a newcomer's α takes payoffs. {HOW_TO_GIVE_PAYOFFS}")
            if (kept := codec.populations(self.record)) is None:
                raise InputError("This run kept no population to place people in. Infer again.")
            traits = hierarchical.score(games, len(newcomers), self.info.fit, *kept)
        table = people_table(newcomers.ids, games, self.info, settings, traits)
        if self.info.strategies:
            from coterie.models.cooperation import strategies

            table = table.hstack(strategies.score(games, newcomers, settings, self.strategies))
        return table

    def predict(self, what: str, rows: Table, *, new: bool = False) -> pl.Series:
        if what != "moves":
            return super().predict(what, rows, new=new)
        from coterie.models.cooperation.prediction import predict

        if rows.rows.is_empty():
            return pl.Series("probability", [], pl.Float64)
        payoffs = self.record.settings.cooperation.game
        found = predict(*self._predictors, self._games_of(rows.rows["person"]), rows, payoffs)
        return pl.Series("probability", found)

    @cached_property
    def _predictors(self) -> tuple[list[Predictor], list[str]]:
        """With the columns that told them of matches. A run made by 0.1.0 kept none."""
        if kept := codec.predictors(self.record):
            return kept
        from coterie.models.cooperation.training import train_both

        games = games_of(self.record.data(("games",)), self.record.settings.cooperation.game)
        return train_both(games, Job(codec.seed(self.record))), games.tells_matches

    def _games_of(self, people: pl.Series) -> Dataset:
        """At least these people's games, which may have come since the run."""
        people = people.unique()
        if len(people) <= _FEW_PEOPLE * self.info.players:
            known = people.filter(self.record.knows(people))
            if len(known) == len(people) or not self.record.run["stale"]:
                return self.record.data(("games",), around=known.to_list())
        return self.record.data(("games",))

    def _why_that_strategy(self, person: Mapping[str, Any]) -> pl.DataFrame | None:
        if not person.get("strategy"):
            return None
        from coterie.models.cooperation.strategies import latest_misses

        data = self.record.data(("games", "features"), around=[person["person"]])
        own = Games.of(data.games.filter(person=int(data.numbers([person["person"]])[0])))
        missed = latest_misses(own, data, self.record.settings.cooperation)
        return self.strategies_of(person).insert_column(2, pl.Series("missed", missed))

    def _games(self, person: str) -> Games:
        """A person's games in order, with their partners' ids."""
        data = self.record.data(("games",), around=[person])
        own = data.games.filter(pl.col("person") == int(data.numbers([person])[0]))
        rows = Games.of(own, self.record.settings.cooperation.game).rows
        return Games(rows.with_columns(partner=data.ids.gather(rows["partner"])))
