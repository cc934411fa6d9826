"""Strategies for a repeated game, as finite automata that start anew in each match."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np

from coterie.core.errors import InputError, did_you_mean
from coterie.encoding.games import OUTCOMES, Games
from coterie.numerics.arrays import Integers, Mask, offsets
from coterie.numerics.tiers import sized
from coterie.settings.cooperation import DeclaredAutomaton

State = TypeVar("State", bound=Hashable)


@dataclass(frozen=True)
class Automaton:
    """State 0 is the start. `successors` has a state's next after each of the `OUTCOMES`."""

    name: str
    cooperates: tuple[bool, ...]
    successors: tuple[tuple[int, ...], ...]


class Machine(NamedTuple):
    """Several automata with their states numbered through. `starts` has one for each."""

    starts: Integers
    cooperates: Mask
    successors: Integers

    @classmethod
    def of(cls, automata: Sequence[Automaton]) -> "Machine":
        starts = offsets(np.array([len(one.cooperates) for one in automata], np.int64))[:-1]
        successors = [
            np.add(row, start)
            for one, start in zip(automata, starts, strict=True)
            for row in one.successors
        ]
        cooperates = [move for one in automata for move in one.cooperates]
        table = np.array(successors, np.int64).reshape(-1, len(OUTCOMES))
        return cls(starts, np.array(cooperates, np.bool_), table)


def chosen(wanted: Sequence[str | DeclaredAutomaton] | None) -> list[Automaton]:
    """The strategies that the settings name or declare, or else all that are bundled."""
    if wanted is None:
        return list(bundled().values())
    automata = [_named(one) if isinstance(one, str) else _declared(one) for one in wanted]
    names = [one.name for one in automata]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"cooperation.strategies has {twice[0]!r} twice.")
    return automata


def find(name: str) -> Automaton | None:
    """A bundled strategy, in any letter case and with or without hyphens."""
    plain = name.upper().replace("-", "")
    return bundled().get(_OTHER_NAMES.get(plain, plain))


def prescribed(games: Games, automata: Sequence[Automaton]) -> Mask:
    """(games, automata): whether each would cooperate, given the match so far."""
    machine, match = Machine.of(automata), games.by_match.number
    outcome = 3 - 2 * (games.own > 0).astype(np.int64) - (games.other > 0)
    states = np.tile(machine.starts, (match.max(initial=0) + 1, 1))
    moves = np.empty((len(games), len(automata)), np.bool_)
    sized(_follow, moves.size)(machine, match, outcome, states, moves)
    return moves


def _follow(
    machine: Machine, match: Integers, outcome: Integers, states: Integers, moves: Mask
) -> None:
    for game in range(len(match)):
        for automaton in range(moves.shape[1]):
            state = states[match[game], automaton]
            moves[game, automaton] = machine.cooperates[state]
            states[match[game], automaton] = machine.successors[state, outcome[game]]


def _named(name: str) -> Automaton:
    if (automaton := find(name)) is None:
        raise InputError(f"There is no strategy {name!r}.{did_you_mean(name, bundled())}")
    return Automaton(name, automaton.cooperates, automaton.successors)


def _declared(automaton: DeclaredAutomaton) -> Automaton:
    states = {state.name: state for state in automaton.states}
    return _explored(
        automaton.name,
        automaton.states[0].name,
        lambda name: states[name].play == "C",
        lambda name, outcome: states[name].after(outcome),
    )


def _explored(
    name: str,
    start: State,
    cooperates: Callable[[State], bool],
    after: Callable[[State, str], State],
) -> Automaton:
    """Number every state that can be reached from the start."""
    states, successors = [start], []
    for state in states:
        following = [after(state, outcome) for outcome in OUTCOMES]
        states += [new for new in dict.fromkeys(following) if new not in states]
        successors.append(tuple(map(states.index, following)))
    return Automaton(name, tuple(map(cooperates, states)), tuple(successors))


def _retaliating(name: str, rounds: int, provoked: Callable[[str], bool]) -> Automaton:
    """It defects when provoked by the partner's last moves. Those before the match count as C."""
    return _explored(name, "C" * rounds, lambda s: not provoked(s), lambda s, o: s[1:] + o[1])


def _grim(name: str, patience: int) -> Automaton:
    """The state counts the rounds in a row in which somebody defected."""
    return _explored(
        name,
        0,
        lambda count: count < patience,
        lambda count, outcome: count if count == patience else (count + 1) * ("D" in outcome),
    )


def _suspicious(usual: Automaton) -> Automaton:
    """It defects in the first round, and then plays as the usual one would after that round."""
    return _explored(
        f"D{usual.name}",
        -1,
        lambda state: state >= 0 and usual.cooperates[state],
        lambda state, outcome: usual.successors[max(state, 0)][OUTCOMES.index(outcome)],
    )


@cache
def bundled() -> dict[str, Automaton]:
    """The twenty of Fudenberg, Rand and Dreber, American Economic Review 102 (2012)."""
    forgiven = (("CC", "CC"), ("DD", "DD"), ("DD", "CC"))
    lenient = [
        _retaliating("TFT", 1, lambda last: last == "D"),
        _retaliating("TF2T", 2, lambda last: last == "DD"),
        _retaliating("TF3T", 3, lambda last: last == "DDD"),
        _grim("GRIM2", 2),
        _grim("GRIM3", 3),
    ]
    automata = [
        _explored("ALLC", True, bool, lambda state, _: state),
        *lenient,
        _retaliating("2TFT", 2, lambda last: "D" in last),
        _retaliating("2TF2T", 3, lambda last: "DD" in last),
        _grim("GRIM", 1),
        _explored("T2", 0, lambda left: not left, lambda n, o: n - 1 if n else 2 * ("D" in o)),
        _explored("WSLS", True, bool, lambda _, outcome: outcome[0] == outcome[1]),
        _explored("2WSLS", forgiven[0], forgiven.__contains__, lambda last, o: (last[1], o)),
        _explored("ALLD", False, bool, lambda state, _: state),
        _explored("FC", True, bool, lambda *_: False),
        *map(_suspicious, lenient),
        _explored("DC", False, bool, lambda state, _: not state),
    ]
    return {automaton.name: automaton for automaton in automata}


# As that paper and the R package stratEst call them.
_OTHER_NAMES = {
    "PTFT": "WSLS",
    "2PTFT": "2WSLS",
    "PT2FT": "2WSLS",
    "T2FT": "2TFT",
    "T2F2T": "2TF2T",
    "CTOALLD": "FC",
    "DCALT": "DC",
}
