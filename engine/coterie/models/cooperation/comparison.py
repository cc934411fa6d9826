"""Model comparison: α and its two rivals, scored by two-fold cross-validation over people."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
from scipy.special import stdtrit

from coterie.core.job import Job
from coterie.encoding.sequences import Sequences
from coterie.models.cooperation.answers import Verdict
from coterie.models.cooperation.hashing import ranks, spread_evenly
from coterie.models.cooperation.minds import TAILS
from coterie.models.cooperation.motives import Moves
from coterie.models.cooperation.population import fit, traits
from coterie.numerics.arrays import Floats, Integers, softmax

# These four were set by hand. The first bounds the time that a large study takes. Histories are
# cut into blocks of the lengths given, so that the t interval has about this many units.
_MOST_MOVES = 60_000
_FEWEST_UNITS = 20
_UNIT_LENGTHS = (10, 2000)
# In log-loss per move. Where nobody varies, an excess can be certain and yet mean nothing.
_LEAST_EXCESS = 0.001
# Set by hand. A step costs little, so there is no test of convergence.
_SHARE_STEPS = 200


class Candidate(Protocol):
    """Moves as some model sees them, by unit."""

    @property
    def unit(self) -> Integers: ...

    def regrouped(self, unit: Integers, units: int) -> Self: ...

    def between(self, first: int, stop: int) -> Self: ...


@dataclass(frozen=True)
class Comparison:
    """Each motive's held-out log-loss per move, and its excess over α's with an interval.

    `starts` holds each motive's parameters, from which a fit to all moves soon converges.
    """

    moves: int
    log_loss: Floats
    excess: Floats
    low: Floats
    high: Floats
    starts: Sequence[Floats]

    @property
    def verdict(self) -> Verdict:
        clear = (self.low * self.high > 0) & (np.abs(self.excess) > _LEAST_EXCESS)
        if (clear & (self.excess < 0)).any():
            return "beaten"
        return "supported" if clear[1:].all() else "undecided"


def cross_validate(motives: Sequence[Candidate], uniforms: Floats, job: Job) -> Comparison | None:
    """Fit to half of the people, predict each move of the rest from their earlier ones, and swap.

    The product of those predictions is a person's marginal likelihood. Where people are few,
    blocks of their games stand in for them. Returns None if there is nothing to hold out.
    """
    person = motives[0].unit
    length = int(np.clip(len(person) // _FEWEST_UNITS, *_UNIT_LENGTHS))
    nth = Sequences(person).position // length
    blocks = Sequences(person, nth)
    if blocks.number[-1] == 0:
        return None
    rank = ranks(spread_evenly(uniforms[person], nth)[blocks.position == 0])[blocks.number]
    units = int(np.searchsorted(np.cumsum(np.bincount(rank)), _MOST_MOVES, side="right"))
    rank = np.where(rank < units, rank, -1)

    halves = [(0, units // 2), (units // 2, units)]
    folds = [
        (drawn.between(*train), drawn.between(*test))
        for drawn in (moves.regrouped(rank, units) for moves in motives)
        for train, test in (halves, halves[::-1])
    ]
    answers = job.map(partial(_score, job=Job(threads=1)), folds, "Comparing α with its rivals")
    starts = [(a[0] + b[0]) / 2 for a, b in zip(answers[::2], answers[1::2], strict=True)]
    losses = -np.concatenate([held_out for _, held_out in answers]).reshape(len(motives), units)

    moves = int((rank >= 0).sum())
    by_unit = (losses - losses[0]) * units / moves
    excess = by_unit.mean(axis=1)
    margin = stdtrit(units - 1, TAILS[1]) * by_unit.std(axis=1, ddof=1) / np.sqrt(units)
    log_loss = losses.sum(axis=1) / moves
    return Comparison(moves, log_loss, excess, excess - margin, excess + margin, starts)


def score_columns(held_out: Comparison | None, candidates: int) -> dict[str, Floats]:
    """Those of the table `rivals`."""
    scores = np.full((4, candidates), np.nan)
    if held_out:
        scores[:] = held_out.log_loss, held_out.excess, held_out.low, held_out.high
    return dict(zip(("log_loss", "excess", "excess_low", "excess_high"), scores, strict=True))


def _score(fold: tuple[Any, Any], job: Job) -> tuple[Floats, Floats]:
    train, test = fold
    if not isinstance(train, Moves):
        return np.zeros(0), train.held_out(test)
    population = fit(train, job)
    return population.parameters, traits(test, population, job).log_marginal


def mixing_proportions(log_marginal: Floats) -> Floats:
    """The share of people (columns) who act on each motive (rows), with add-one smoothing.

    The likelihoods are fixed, so this is the fixed point of the responsibilities' mean.
    """
    likelihood = softmax(log_marginal, axis=0)
    shares = np.full(len(log_marginal), 1 / len(log_marginal))
    for _ in range(_SHARE_STEPS):
        expected = shares * (likelihood @ (1 / (shares @ likelihood)))
        shares = (expected + 1) / (expected + 1).sum()
    return shares
