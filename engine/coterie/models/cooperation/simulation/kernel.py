"""The compiled loop of a simulation."""

import math

import numpy as np
from numpy.typing import NDArray

from coterie.models.cooperation.threads import Mask, Reals
from coterie.numerics.jit import kernel


@kernel
def play(
    seats: NDArray[np.int32],
    opens: Mask,
    payoffs: Reals,
    luck: NDArray[np.float32],
    error: float,
    conduct: Reals,
    lessons: Reals,
    evidence: Reals,
    seen_by_seat: NDArray[np.int8],
    seen_by_agent: NDArray[np.int8],
    moves: Mask,
) -> None:
    """Play some rounds, filling `moves` and updating `evidence` and the last moves seen.

    Seats 2k and 2k + 1 play each other. `seats`, `luck` and `moves` have shape (rounds, seats),
    `conduct` has the columns of `agents.CONDUCT`, and `lessons` is by agent, evidence and outcome.
    """
    for turn in range(len(seats)):
        reward, sucker = payoffs[turn, 0], payoffs[turn, 1]
        temptation, punishment = payoffs[turn, 2], payoffs[turn, 3]
        for pair in range(0, seats.shape[1], 2):
            for seat in range(pair, pair + 2):
                agent = seats[turn, seat]
                p = evidence[agent, 0] / (evidence[agent, 0] + evidence[agent, 1])
                q = evidence[agent, 2] / (evidence[agent, 2] + evidence[agent, 3])
                gain = sucker + p * (reward - sucker) - punishment - q * (temptation - punishment)
                if math.isinf(conduct[agent, 0]):
                    chance = 1.0 if gain > 1e-14 else 0.0
                else:
                    last = 0 if opens[turn] else seen_by_seat[seat]
                    last = seen_by_agent[agent] if conduct[agent, 4] else last
                    answer = conduct[agent, 2] * last if last else conduct[agent, 3]
                    odds = conduct[agent, 0] * gain + conduct[agent, 1] + answer
                    chance = 1 / (1 + math.exp(-odds))
                moves[turn, seat] = luck[turn, seat] < error + (1 - 2 * error) * chance
            for seat in range(pair, pair + 2):
                agent, theirs = seats[turn, seat], moves[turn, seat ^ 1]
                outcome = 3 - 2 * moves[turn, seat] - theirs
                for side in range(4):
                    evidence[agent, side] += lessons[agent, side, outcome]
                seen_by_seat[seat] = seen_by_agent[agent] = 2 * theirs - 1
