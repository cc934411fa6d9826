"""Whether α earns its place: the three motives, scored on moves that they were not fitted to."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax, stdtrit

from coterie.core.job import Job
from coterie.models.cooperation.lots import later_lots, turns
from coterie.models.cooperation.minds import TAILS
from coterie.models.cooperation.motives import Moves
from coterie.models.cooperation.population import fit, traits
from coterie.models.cooperation.threads import Reals, Threads

_MOST_MOVES = 60_000
_FEWEST_UNITS = 20
_UNIT_LENGTHS = (10, 2000)
# In log-loss per move. Where nobody varies, a gap can be certain and yet mean nothing.
_LEAST_GAP = 0.001


@dataclass(frozen=True)
class Contest:
    """`loss` is each motive's log-loss per move; `gap`, `low` and `high` its excess over α's.

    `starts` holds each motive's parameters, from which a fit to all moves soon converges.
    """

    moves: int
    loss: Reals
    gap: Reals
    low: Reals
    high: Reals
    starts: list[Reals]

    @property
    def verdict(self) -> str:
        clear = (self.low * self.high > 0) & (np.abs(self.gap) > _LEAST_GAP)
        if (clear & (self.gap < 0)).any():
            return "beaten"
        return "supported" if clear[1:].all() else "undecided"


def contest(motives: list[Moves], lots: Reals, job: Job) -> Contest | None:
    """Fit to half of the people, predict each move of the rest from their earlier ones, and swap.

    The product of those predictions is a person's evidence. Where people are few, stretches of
    their games stand in for them. Returns None if there is nothing to hold out.
    """
    person = motives[0].unit
    length = int(np.clip(len(person) // _FEWEST_UNITS, *_UNIT_LENGTHS))
    nth = Threads(person).place // length
    stretch = Threads(person, nth)
    if stretch.number[-1] == 0:
        return None
    turn = turns(later_lots(lots[person], nth)[stretch.place == 0])[stretch.number]
    units = int(np.searchsorted(np.cumsum(np.bincount(turn)), _MOST_MOVES, side="right"))
    turn = np.where(turn < units, turn, -1)

    halves = [(0, units // 2), (units // 2, units)]
    tasks = [
        (drawn.between(*seen), drawn.between(*hidden))
        for drawn in (moves.regrouped(turn, units) for moves in motives)
        for seen, hidden in (halves, halves[::-1])
    ]
    answers = job.map(partial(_score, job=Job(threads=1)), tasks, "Comparing α with its rivals")
    starts = [(a[0] + b[0]) / 2 for a, b in zip(answers[::2], answers[1::2], strict=True)]
    losses = -np.concatenate([evidence for _, evidence in answers]).reshape(len(motives), units)

    moves = int((turn >= 0).sum())
    gaps = (losses - losses[0]) * units / moves
    gap = gaps.mean(axis=1)
    margin = stdtrit(units - 1, TAILS[1]) * gaps.std(axis=1, ddof=1) / np.sqrt(units)
    return Contest(moves, losses.sum(axis=1) / moves, gap, gap - margin, gap + margin, starts)


def _score(fold: tuple[Moves, Moves], job: Job) -> tuple[Reals, Reals]:
    seen, hidden = fold
    population = fit(seen, job)
    return population.parameters, traits(hidden, population, job).evidence


def attribute(evidence: Reals) -> Reals:
    """The chance that each motive (rows) is each person's, with the shares learned by EM."""
    likelihood = softmax(evidence, axis=0)
    shares = np.full(len(evidence), 1 / len(evidence))
    for _ in range(200):
        expected = shares * (likelihood @ (1 / (shares @ likelihood)))
        shares = (expected + 1) / (expected + 1).sum()
    return np.asarray(shares[:, None] * likelihood / (shares @ likelihood))
