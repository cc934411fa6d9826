"""How well the last part of each person's moves is predicted from the part before."""

import numpy as np
import polars as pl

from coterie.dataset import Dataset
from coterie.errors import InputError
from coterie.job import Job
from coterie.models.cooperation.games import Games
from coterie.models.cooperation.history import last_pair
from coterie.models.cooperation.inference import games_of
from coterie.models.cooperation.prediction import Predictor
from coterie.models.cooperation.threads import Mask, Numbers, Reals
from coterie.models.scores import measures, score_table
from coterie.settings import Settings


def evaluate(data: Dataset, settings: Settings, job: Job, hide: float) -> pl.DataFrame:
    games = games_of(data, settings.cooperation)
    played = np.bincount(games.person)
    # Rounding at random hides the right share even where everyone has a game or two.
    kept = played - np.floor(played * hide + job.rng(3).random(len(played)))
    hidden = games.lives.place >= kept[games.person]
    if hidden.all() or not hidden.any():
        raise InputError(
            f"{len(games):,} games are too few to hide {hide:.0%} and learn from the rest."
        )

    job.progress("Predicting hidden moves", None)
    predictor = Predictor(Games(games.rows.filter(~hidden)), job)
    lives, cooperated = games.lives, games.own > 0
    own_rate = (lives.total(cooperated) + 1) / (lives.place + 2)
    chances = {
        "coterie": predictor.chances(games, np.flatnonzero(hidden)),
        "last pair of moves": _rate_by(last_pair(games, games.matches) + 4, cooperated, hidden),
        "partner's last move": _rate_by(
            games.matches.previous(games.other) + 1, cooperated, hidden
        ),
        "own rate so far": own_rate[hidden],
        "overall rate": _rate_by(np.zeros(len(games), np.int64), cooperated, hidden),
    }
    truth = cooperated[hidden]
    scores = {name: measures(np.column_stack([1 - c, c]), truth) for name, c in chances.items()}
    return score_table("moves", scores)


def _rate_by(position: Numbers, cooperated: Mask, hidden: Mask) -> Reals:
    """For each hidden move, how often people cooperated in the same position."""
    rates = (np.bincount(position, cooperated & ~hidden) + 1) / (np.bincount(position, ~hidden) + 2)
    return np.asarray(rates[position[hidden]])
