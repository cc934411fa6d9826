"""A person's past, as the numbers from which their next move is predicted.

No number depends on the moves of its own game, or on anyone else's games. The lags and
rates of decay were chosen by hand.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from coterie.encoding.games import Games
from coterie.encoding.sequences import Sequences
from coterie.models.cooperation.minds import advantage_line
from coterie.numerics.arrays import Floats, Integers

Columns = Iterator[NDArray[Any]]
Rows = NDArray[Any]

_SLOPES = 3

_PAIRS = (4, 2, -2, -4)
"""CC, CD, DC and DD as `last_pair` codes them; 0 is no game."""


def situation(games: Games) -> Rows:
    """What a person faces, as against who they are. Each of these three is (games, features)."""
    by_person, known = games.by_person, np.abs(games.own)
    mine, theirs = by_person.previous(games.own), by_person.previous(games.other)
    columns = [theirs, by_person.mean(games.other, known, 0.8), games.switched]
    columns += [mine, mine * theirs, games.switched * mine, games.switched * theirs]
    columns += [by_person.previous(games.other, 2), np.log1p(by_person.position)]
    columns += [by_person.mean(games.other, known, decay) for decay in (0.5, 0.95)]
    return _stacked(columns)


def outline(games: Games) -> Rows:
    """With the `situation`, all that describes a simple learner: their own discounted history."""
    by_person, own, known = games.by_person, games.own, np.abs(games.own)
    columns = [by_person.previous(own, 2), by_person.total(own * (by_person.position == 0))]
    columns += [by_person.mean(own, known, decay) for decay in (0.5, 0.8, 0.95)]
    return _stacked(columns)


def effects(games: Games, faced: Rows, expected: Floats) -> Rows:
    """Each person's random effects so far, by one Newton step from what was `expected` of anyone.

    They are an intercept that lasts, one that drifts, and slopes on the first of what they `faced`.
    """
    by_person, known = games.by_person, np.abs(games.own)
    residual, variance = ((games.own > 0) - expected) * known, expected * (1 - expected) * known
    ones = np.ones(len(games))
    terms = [(ones, 1.0), (ones, 0.85), *((column, 1.0) for column in faced.T[:_SLOPES])]
    columns = (
        x * by_person.total(x * residual, decay) / (1 + by_person.total(x**2 * variance, decay))
        for x, decay in terms
    )
    return _stacked(columns)


def history(games: Games, wanted: Integers | slice) -> Rows:
    """All else, from which a strategy can be told. Shape (wanted games, features)."""
    spells = Sequences(np.cumsum(games.switched))
    parts = (_lately(games, spells), _habits(games, spells), _last_matches(games, spells))
    return _stacked(column[wanted] for column in chain(*parts, _stakes(games)))


def _stacked(columns: Iterable[NDArray[Any]]) -> Rows:
    rows = np.array([column.astype(np.float32) for column in columns])
    # Running sums leave a trace of the person before in the last digits, where trees could split.
    rows[np.abs(rows) < 1e-9] = 0
    return rows.T


def last_pair(games: Games, sequences: Sequences, lag: int = 1) -> Integers:
    return sequences.previous(3 * games.own + games.other, lag)


def _lately(games: Games, spells: Sequences) -> Columns:
    """The last few games. A spell is an unbroken stretch of one match."""
    by_person, known = games.by_person, np.abs(games.own)
    pairs = [last_pair(games, spells), last_pair(games, spells, 2)]
    pairs += [
        last_pair(games, sequences) * games.switched for sequences in (by_person, games.by_match)
    ]
    yield from (pair == code for pair in pairs for code in _PAIRS)
    for moves in (games.own, games.other):
        yield spells.previous(moves, 3)
        yield spells.total(moves < 0) > 0
        yield spells.total(moves * (spells.position == 0))
        yield games.by_match.mean(moves, known)
        yield by_person.mean(moves, known, 0.99)
    yield from (spells.position == number for number in range(4))
    yield np.log1p(spells.position)
    yield np.log1p(_periods(games, spells))
    yield by_person.mean(games.own * games.other, known, 0.8)
    yield from (by_person.mean(games.other, games.own == move, 0.7) for move in (1, -1))


def _periods(games: Games, spells: Sequences) -> Floats:
    """Rounds before this match, if they are counted on through a change of partner; else 0."""
    earlier = (pl.col("round") - spells.position - 1).clip(0)
    return games.rows.select(earlier).to_series().to_numpy()


def _habits(games: Games, spells: Sequences) -> Columns:
    """What the person did when in the same position, which is the best guide to a strategy."""
    own, other, known = games.own, games.other, np.abs(games.own)
    last, before, round_ = last_pair(games, spells), last_pair(games, spells, 2), spells.position
    for position in ((), (last,), (last, before), (last, round_), (round_,)):
        alike = Sequences(games.person, *position)
        previous = alike.previous(own)
        yield previous
        yield from (np.arctanh(alike.mean(own, known, decay)) for decay in (0.7, 0.95, 1))
        streaks = Sequences(alike.number, alike.total(own != previous))
        yield previous * np.log1p(streaks.position)
        yield alike.mean(own * previous, np.abs(own * previous), 0.95)
        yield 1 / (1 + alike.position)
        yield alike.previous(other)
        yield alike.mean(other, known, 0.8)
    for code in (0, *_PAIRS):
        yield games.by_person.mean(own, known * (last == code), 0.97)


def _last_matches(games: Games, spells: Sequences) -> Columns:
    """How the last matches went, and how this round compares with where they turned or ended."""
    spell, round_ = spells.number, spells.position
    series = Sequences(games.person[games.switched])
    length = np.bincount(spell)
    yield series.previous(np.log(length))[spell]
    yield series.mean(np.log(length), np.ones(len(length)), 0.9)[spell]
    steady = series.previous(length) == series.previous(length, 2)
    left = series.previous(length)[spell] - round_
    yield steady[spell] / np.maximum(left, 1) * (left > 0)
    for moves in (games.own, games.other):
        loyal = np.bincount(spell, (spells.total(moves < 0) == 0) & (moves >= 0))
        for lag in (1, 2):
            ahead = series.previous(loyal, lag)[spell] - round_
            yield np.tanh((ahead - 0.5) / 2) * series.previous(loyal < length, lag)[spell]
        yield series.previous(np.bincount(spell, moves) / length)[spell]


def _stakes(games: Games) -> Columns:
    """The payoffs on a scale of 0 to 1, their change, and the advantage that minds would see."""
    payoffs = np.where(games.has_payoffs, games.payoffs, 0.0)
    span = np.ptp(payoffs, axis=0)
    payoffs = (payoffs - payoffs.min(axis=0)) / np.where(span > 0, span, 1)
    for payoff in payoffs:
        yield payoff
        yield (payoff - games.by_person.previous(payoff)) * (games.by_person.position > 0)
    at_zero, slope = advantage_line(games.counts_before(), payoffs)
    yield from (at_zero, slope)
    # Whether the present stakes are better than those at which the person made each move.
    for move in (1, -1):
        yield at_zero - games.by_person.mean(at_zero, games.own == move)
