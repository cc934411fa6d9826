"""The compiled loop of a simulation."""

import math

import numpy as np
from numpy.typing import NDArray

from coterie.models.cooperation.automata import Machine
from coterie.numerics.arrays import Floats, Integers, Mask
from coterie.numerics.jit import kernel


@kernel
def play(
    seats: NDArray[np.int32],
    opens: Mask,
    payoffs: Floats,
    uniforms: NDArray[np.float32],
    error: float,
    policy: Floats,
    pseudo_counts: Floats,
    machine: Machine,
    automaton: Integers,
    shapes: Floats,
    state: Integers,
    seen_by_seat: NDArray[np.int8],
    seen_by_agent: NDArray[np.int8],
    moves: Mask,
) -> None:
    """Play some rounds, filling `moves` and updating the Beta `shapes` and the last moves seen.

    Seats 2k and 2k + 1 play each other. `seats`, `uniforms` and `moves` have shape (rounds, seats),
    `policy` has the columns of `agents.POLICY`, and `pseudo_counts` is by agent, shape and outcome.
    An agent with an `automaton` likes its move, whichever that is. `state` is by seat.
    """
    for turn in range(len(seats)):
        reward, sucker = payoffs[turn, 0], payoffs[turn, 1]
        temptation, punishment = payoffs[turn, 2], payoffs[turn, 3]
        for pair in range(0, seats.shape[1], 2):
            for seat in range(pair, pair + 2):
                agent = seats[turn, seat]
                p = shapes[agent, 0] / (shapes[agent, 0] + shapes[agent, 1])
                q = shapes[agent, 2] / (shapes[agent, 2] + shapes[agent, 3])
                gain = sucker + p * (reward - sucker) - punishment - q * (temptation - punishment)
                if automaton[agent] >= 0:
                    if opens[turn]:
                        state[seat] = machine.starts[automaton[agent]]
                    sign = 1 if machine.cooperates[state[seat]] else -1
                    probability = 1 / (1 + math.exp(-sign * policy[agent, 1]))
                elif math.isinf(policy[agent, 0]):
                    probability = 1.0 if gain > 1e-14 else 0.0
                else:
                    last = 0 if opens[turn] else seen_by_seat[seat]
                    last = seen_by_agent[agent] if policy[agent, 4] else last
                    answer = policy[agent, 2] * last if last else policy[agent, 3]
                    odds = policy[agent, 0] * gain + policy[agent, 1] + answer
                    probability = 1 / (1 + math.exp(-odds))
                moves[turn, seat] = uniforms[turn, seat] < error + (1 - 2 * error) * probability
            for seat in range(pair, pair + 2):
                agent, theirs = seats[turn, seat], moves[turn, seat ^ 1]
                outcome = 3 - 2 * moves[turn, seat] - theirs
                if automaton[agent] >= 0:
                    state[seat] = machine.successors[state[seat], outcome]
                for side in range(4):
                    shapes[agent, side] += pseudo_counts[agent, side, outcome]
                seen_by_seat[seat] = seen_by_agent[agent] = 2 * theirs - 1
