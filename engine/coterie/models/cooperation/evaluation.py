"""How well the last part of each person's moves is predicted from the part before."""

import numpy as np
import polars as pl

from coterie.core.dataset import Dataset
from coterie.core.errors import InputError
from coterie.core.job import Job
from coterie.encoding.games import Games, games_of
from coterie.models.cooperation.history import last_pair
from coterie.models.cooperation.training import train
from coterie.numerics.arrays import Floats, Integers
from coterie.numerics.metrics import measures, score_table
from coterie.settings import Settings


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    games = games_of(data, settings.cooperation.game)
    played = np.bincount(games.person)
    # Rounding at random hides the right share even where everyone has a game or two.
    kept = played - np.floor(played * hide + job.rng(3).random(len(played)))
    hidden = games.by_person.position >= kept[games.person]
    if hidden.all() or not hidden.any():
        raise InputError(
            f"{len(games):,} games are too few to hide {hide:.0%} and learn from the rest."
        )

    job.progress("Predicting hidden moves", None)
    predictor = train(Games(games.rows.filter(~hidden)), job)
    by_person, cooperated = games.by_person, games.own > 0

    def rate_by(position: Integers) -> Floats:
        """For each hidden move, how often people were seen to cooperate in the same position."""
        position = position - position.min()
        yes, seen = np.bincount(position, cooperated & ~hidden), np.bincount(position, ~hidden)
        return np.asarray(((yes + 1) / (seen + 2))[position[hidden]])

    own_rate = (by_person.total(cooperated) + 1) / (by_person.position + 2)
    probabilities = {
        "coterie": predictor.probabilities(games, np.flatnonzero(hidden)),
        "last pair of moves": rate_by(2 * last_pair(games, by_person) + games.switched),
        "partner's last move": rate_by(2 * by_person.previous(games.other) + games.switched),
        "own rate so far": own_rate[hidden],
        "overall rate": rate_by(np.zeros(len(games), np.int64)),
    }
    truth = cooperated[hidden]
    scores = {
        name: measures(np.column_stack([1 - c, c]), truth) for name, c in probabilities.items()
    }
    return score_table("moves", scores)
